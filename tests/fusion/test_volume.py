import itertools
import pickle

import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from skimage.measure import marching_cubes

import glimt
from benchmarks import fusion as benchmark
from benchmarks.room import Room, lap, pose_at
from benchmarks.tracking import recorded
from glimt.fusion import volume as volume_module
from glimt.fusion.blocks import Contents
from glimt.fusion.integration import integrator
from glimt.fusion.rendering import ray_casting
from tests.helpers import assert_same_bytes, digest

SIZE, CAMERA = (120, 160), glimt.Camera(200, 200, 79.5, 59.5)
PIXELS = np.mgrid[:160, :120].T


def plane(normal, offset, camera=CAMERA):
    """The depth of the points with ``normal @ point == offset``."""
    return offset / (camera.unproject(PIXELS, 1) @ normal)


def sphere(pose, radius):
    rays, eye = CAMERA.unproject(PIXELS, 1) @ pose[:3, :3].T, pose[:3, 3]
    a, b = np.vecdot(rays, rays), rays @ eye
    with np.errstate(invalid="ignore"):
        return (-b - np.sqrt(b * b - a * (eye @ eye - radius**2))) / a


def around(count, distance):
    """Cameras on all sides of the origin, looking at it."""
    for step in range(count):
        pose = pose_at((0, 0, 0), 2.4 * step, np.arcsin(2 * (step + 0.5) / count - 1))
        pose[:3, 3] = -distance * pose[:3, 2]
        yield pose


@pytest.fixture(scope="module")
def frames():
    room = Room(size=(72, 96))
    return [
        {"depth": depth, "camera": room.camera, "T_world_camera": pose, "color": color}
        | {"depth_scale": 0.001}
        for pose in lap(40)[:5]
        for color, depth in [room.view(pose)]
    ]


def fused(frames, device, voxel_size=0.04):
    volume = glimt.TSDFVolume(voxel_size, device=device)
    for frame in frames:
        volume.integrate(**frame)
    return volume


@pytest.mark.parametrize("axis", ["x", "y"])
@pytest.mark.parametrize("degrees", [-60, 0, 60])
def test_a_tilted_plane_has_no_bias(device, axis, degrees):
    normal = Rotation.from_euler(axis, degrees, degrees=True).apply([0, 0, 1])
    volume = glimt.TSDFVolume(0.01, device=device)
    volume.integrate(plane(normal, 2 * normal[2]), CAMERA, np.eye(4))
    mesh = volume.mesh()
    gaps = mesh.vertices @ normal - 2 * normal[2]
    assert len(gaps) > 15_000
    assert abs(gaps.mean()) < 1e-4
    assert gaps.std() < 5e-4
    assert np.median(mesh.normals @ normal) < -0.999
    assert mesh.colors is None


def test_a_sphere_is_closed_and_faces_outwards(device):
    volume = glimt.TSDFVolume(0.01, device=device)
    for pose in around(24, 1.0):
        volume.integrate(sphere(pose, 0.25), CAMERA, pose)
    mesh = volume.mesh()
    radii = np.linalg.norm(mesh.vertices, axis=1)
    assert np.sqrt(np.mean((radii - 0.25) ** 2)) < 0.001
    assert (np.vecdot(mesh.normals, mesh.vertices) / radii).min() > 0.9
    theirs = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    assert (theirs.is_watertight, theirs.is_winding_consistent) == (True, True)
    assert theirs.euler_number == 2
    assert theirs.volume == pytest.approx(4 / 3 * np.pi * 0.25**3, rel=0.015)
    assert mesh.area == pytest.approx(theirs.area, rel=1e-5)

    pose = next(around(7, 1.2))
    view, expected = volume.render(CAMERA, pose, SIZE), sphere(pose, 0.25)
    assert np.mean((view.depth > 0) != np.isfinite(expected)) < 0.005
    both = (view.depth > 0) & np.isfinite(expected)
    assert np.median(abs(view.depth - expected)[both]) < 0.001
    hits = CAMERA.unproject(PIXELS, view.depth)[both] @ pose[:3, :3].T + pose[:3, 3]
    assert np.median(np.vecdot(view.normals[both], hits / 0.25)) > 0.995
    assert view.color is None
    assert not volume.render(CAMERA, pose, SIZE, depth_range=(0.1, 0.9)).depth.any()


@pytest.mark.parametrize("middle", [0, 0.003, 0.005])
def test_a_thin_board_keeps_both_faces(device, middle):
    volume = glimt.TSDFVolume(0.01, device=device)
    for pose in pose_at((0, 0, middle - 1)), pose_at((0, 0, middle + 1), np.pi):
        volume.integrate(np.full(SIZE, 0.985), CAMERA, pose)
    mesh = volume.mesh()
    inner = (abs(mesh.vertices[:, :2]) < 0.25).all(axis=1)
    heights, sides = mesh.vertices[inner, 2] - middle, np.sign(mesh.normals[inner, 2])
    assert (sides > 0).sum() == (sides < 0).sum() == 2500
    np.testing.assert_allclose(heights, 0.015 * sides, atol=0.002)


def test_random_fields_give_closed_meshes_with_scikit_images_vertices(device):
    """Noise has all 256 cases, and every ambiguous face, across the blocks' borders."""
    field = np.pad(np.random.default_rng(0).choice([-90, -30, 40, 70], (22,) * 3), 1, "maximum")
    places = np.array([*itertools.product(range(3), repeat=3)], np.int32)
    sums = np.ones((27, 2, 512), np.int32)
    for block, (x, y, z) in enumerate(8 * places):
        sums[block, 0] = field[x : x + 8, y : y + 8, z : z + 8].T.ravel()
    volume = glimt.TSDFVolume(1.0)
    volume._fill(device, Contents(places - 1, sums, None))
    mesh = volume.mesh()
    theirs = marching_cubes(field, 0, method="lorensen")[0] - 7.5
    assert len(mesh.vertices) == len(theirs)
    assert cKDTree(theirs).query(mesh.vertices)[0].max() < 1e-5
    solid = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    assert (solid.is_watertight, solid.is_winding_consistent, solid.volume > 0) == (True,) * 3


def test_the_bytes_depend_on_neither_device_nor_order(device, frames):
    def results(volume):
        view = volume.render(frames[0]["camera"], frames[2]["T_world_camera"], (72, 96))
        return [*vars(volume.mesh()).values(), *view]

    expected = results(fused(frames, glimt.devices()[0]))
    assert_same_bytes(results(fused(frames[::-1], device)), expected)
    assert np.median(abs(expected[-1].astype(int) - frames[2]["color"])) < 8
    assert np.median(abs(expected[-3] - frames[2]["depth"] / 1000)) < 0.01


def test_the_bytes_are_those_of_every_machine(device):
    y, x = np.mgrid[:120, :160]
    depth = (1500 + 3 * x + (y - 50) ** 2 // 9 - 400 * (x // 40 == 2)).astype(np.uint16)
    pose = [[0.8, 0, 0.6, 0.25], [0, 1, 0, -1], [-0.6, 0, 0.8, 3], [0, 0, 0, 1]]
    volume = glimt.TSDFVolume(0.02, device=device)
    volume.integrate(depth, CAMERA, pose, color=np.uint8(x + y // 2), depth_scale=0.001)
    assert digest(volume.mesh()) == "413f47aef6888c8f"
    assert digest([*volume.render(CAMERA, pose, SIZE)]) == "118ea387f295c4bd"


def test_a_frame_comes_out_exactly(device, frames):
    volume = fused(frames, device)
    for wrong in {"T_world_camera": np.eye(4)}, {"color": None}, {"depth": frames[0]["depth"]}:
        with pytest.raises(ValueError, match="holds no such frame"):
            volume.remove(**frames[4] | wrong)
    volume.remove(**frames[4])
    volume.remove(**frames[0])
    assert_same_bytes(volume.mesh(), fused(frames[1:4], device).mesh())
    for frame in frames[1:4]:
        volume.remove(**frame)
    assert (volume.frames, len(volume.mesh().vertices)) == (0, 0)


def test_small_lists_grow(device, frames, monkeypatch):
    expected = fused(frames, device).mesh()
    monkeypatch.setattr(integrator, "_FIRST_ROOM", 4)
    monkeypatch.setattr("glimt.fusion.blocks._FIRST_CAPACITY", 1)
    assert_same_bytes(fused(frames, device).mesh(), expected)


def test_a_failed_allocation_loses_nothing(cpu, frames, monkeypatch):
    volume, allocate = fused([frames[0] | {"depth_scale": 0.0005}], cpu, 0.02), cpu.allocate
    before, limit = volume.mesh(), volume.nbytes // 2
    with monkeypatch.context() as patch:
        patch.setattr(cpu, "allocate", lambda n: allocate(n if n < limit else 1 << 60))
        with pytest.raises(glimt.DeviceError, match="memory"):
            volume.integrate(**frames[3] | {"depth": 2 * frames[3]["depth"]})
    assert_same_bytes(volume.mesh(), before)


def test_far_from_the_origin_the_mesh_is_the_same(device, frames):
    shift = pose_at((100_000, -64_000, 32))
    far = [frame | {"T_world_camera": shift @ frame["T_world_camera"]} for frame in frames]
    here, there = fused(frames, device).mesh(), fused(far, device).mesh()
    assert there.vertices.dtype == np.float64
    np.testing.assert_array_equal(there.faces, here.faces)
    np.testing.assert_allclose(there.vertices - shift[:3, 3], here.vertices, atol=1e-5)


def test_an_empty_volume(device, tmp_path):
    volume = glimt.TSDFVolume(0.01, device=device)
    for junk in 0, np.nan, np.inf, -1, 7, 65535:
        assert volume.mesh().vertices.shape == volume.mesh().faces.shape == (0, 3)
        volume.integrate(np.full(SIZE, junk, np.float32), CAMERA, np.eye(4))
    assert not volume.render(CAMERA, np.eye(4), (3, 5)).depth.any()
    volume.save(tmp_path / "v.npz")
    assert not len(glimt.TSDFVolume.load(tmp_path / "v.npz", device=device).mesh().faces)


@pytest.mark.parametrize(
    "lens", [{"distortion": (-0.3, 0, 0, 0)}, {"distortion": (0.05, 0, 0, 0), "model": "fisheye"}]
)
def test_lenses_bend_nothing(device, lens):
    camera, normal = glimt.Camera(150, 150, 79.5, 59.5, **lens), np.array([0.28, 0, 0.96])
    volume = glimt.TSDFVolume(0.02, device=device)
    volume.integrate(depth := plane(normal, 1, camera), camera, np.eye(4))
    vertices = volume.mesh().vertices
    assert abs(vertices @ normal - 1).max() < 0.002
    assert (abs(camera.project(vertices) - (79.5, 59.5)) < (81, 61)).all()
    assert np.median(abs(volume.render(camera, np.eye(4), SIZE).depth - depth)) < 0.001


FOLD = np.tan(np.radians(46.51))  # where a lens with k1 = -0.3 turns back
WIDE_LENS = glimt.Camera(80, 80, 79.5, 59.5, distortion=(-0.3, 0, 0, 0))


def test_a_lens_that_turns_back_within_the_image_sees_nothing_beyond(device):
    """Its polynomial takes points beyond the fold back into the image."""
    volume = glimt.TSDFVolume(0.02, device=device)
    volume.integrate(np.ones(SIZE), WIDE_LENS, np.eye(4))
    vertices = volume.mesh().vertices
    assert abs(vertices[:, 2] - 1).max() < 0.001
    assert FOLD - 0.03 < np.hypot(*vertices[:, :2].T).max() < FOLD

    depth = volume.render(WIDE_LENS, pose_at((0, 0, 0.2)), SIZE).depth
    radii = np.linalg.norm(PIXELS - (79.5, 59.5), axis=-1) / 80
    np.testing.assert_allclose(depth[radii < 0.69], 0.8, atol=0.001)
    assert not depth[radii > 0.703].any()


def test_colour_beyond_the_fold_is_unseen(device):
    volume = glimt.TSDFVolume(0.02, device=device)
    red = np.full((*SIZE, 3), (255, 0, 0), np.uint8)
    wider = glimt.Camera(55, 55, 79.5, 59.5)
    volume.integrate(np.ones(SIZE), wider, np.eye(4), color=red, color_camera=WIDE_LENS)
    mesh = volume.mesh()
    radii = np.hypot(*mesh.vertices[:, :2].T)
    assert radii.max() > 1.7
    assert (mesh.colors[radii < FOLD - 0.04] == (255, 0, 0)).all()
    assert (mesh.colors[radii > FOLD + 0.04] == 128).all()


@pytest.mark.parametrize(
    "camera",
    [
        CAMERA,
        glimt.Camera(40, 50, 20, 90),
        WIDE_LENS,
        glimt.Camera(60, 60, 80, 60, model="fisheye"),
    ],
)
def test_the_range_map_skips_only_empty_space(device, frames, camera, monkeypatch):
    volume = fused(frames, device)
    poses = [*lap(40)[:6:2], pose_at((0, 0, 2.45), 1.5), pose_at((1, 0, -9))]
    views = [volume.render(camera, pose, SIZE) for pose in poses]
    assert all(view.depth.any() for view in views)
    monkeypatch.setattr(ray_casting, "_ZEROS", np.tile(np.int32([1 << 19, 500]), 66 * 66))
    for pose, view in zip(poses, views, strict=True):
        assert_same_bytes([*volume.render(camera, pose, SIZE)], [*view])


def test_colour_from_another_camera_lands_where_it_belongs(device):
    other, offset = glimt.Camera(300, 300, 150, 110), pose_at((0.05, 0.02, 0))
    seen = other.unproject(np.mgrid[:320, :240].T, 1) - offset[:3, 3]
    volume = glimt.TSDFVolume(0.01, device=device)
    volume.integrate(
        *(np.ones(SIZE), CAMERA, np.eye(4)),
        color=(0.5 + seen * (1, 1, 0)).clip(0, 1),
        color_camera=other,
        T_color_depth=offset,
    )
    mesh = volume.mesh()
    assert abs(mesh.colors - 255 * (0.5 + mesh.vertices * (1, 1, 0))).max() < 2.5


def test_forms_of_input_give_the_same_mesh(device, frames):
    frame = frames[0]
    color, depth, expected = frame["color"], frame["depth"], fused([frame], device).mesh()
    for form in (
        {
            "depth": glimt.asarray(depth, device=device),
            "color": glimt.asarray(color, device=device),
        },
        {"depth": depth.astype(">u2")[..., None], "color": np.dstack([color, color[..., 0]])},
        {"depth": np.asfortranarray(depth, np.int32), "color": color.repeat(3, 0).repeat(3, 1)},
        {"color": color * np.uint16(257)},
    ):
        assert_same_bytes(fused([frame | form], device).mesh(), expected)
    kept = fused([frame], device).mesh(on_device=True)
    assert isinstance(kept.faces, glimt.Array)
    assert_same_bytes([part.numpy() for part in vars(kept).values()], expected)


def test_a_saved_volume_goes_on(device, frames, tmp_path):
    volume, path = fused(frames[:4], device), tmp_path / "room.npz"
    volume.save(path)
    for copy in glimt.TSDFVolume.load(path, device=device), pickle.loads(pickle.dumps(volume)):
        copy.integrate(**frames[4])
        copy.remove(**frames[0])
        assert_same_bytes(copy.mesh(), fused(frames[1:], device).mesh())

    stored = dict(np.load(path))
    faults = {
        "from a later glimt": {"version": 2},
        "not a glimt volume": {"format": "a map"},
        "its blocks repeat": {"coordinates": 0 * stored["coordinates"]},
        "its distances are": {"distances": stored["distances"][1:]},
    }
    for message, change in faults.items():
        np.savez(path, **stored | change)
        with pytest.raises(ValueError, match=message):
            glimt.TSDFVolume.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"depth_scale": None}, "needs depth_scale"),
        ({"depth_scale": 1000}, "give 0.001"),
        ({"T_world_camera": None}, "as a lost frame's pose is"),
        ({"T_world_camera": np.diag([2, 2, 2, 1])}, "finite and rigid"),
        ({"T_world_camera": np.diag([1, 1, -1, 1])}, "finite and rigid"),
        ({"T_world_camera": pose_at((1, 2, 3)).T}, "finite and rigid"),
        ({"T_world_camera": pose_at((1e9, 0, 0))}, "must be within"),
        ({"camera": np.eye(3)}, "Camera.from_matrix"),
        ({"color": np.zeros((96, 72, 3), np.uint8)}, "give both cameras"),
        ({"color": np.full((72, 96, 3), 200.0)}, "expected range of 0 to 1"),
        ({"depth": np.ones((72, 96, 3))}, "one value a pixel"),
        ({"depth_scale": 1, "depth_range": (0, 9000)}, "lower depth_range"),
    ],
)
def test_a_refused_frame_changes_nothing(device, frames, change, message):
    volume = fused(frames[:1], device)
    before = volume.mesh()
    with pytest.raises((TypeError, ValueError), match=message):
        volume.integrate(**frames[1] | change)
    assert volume.frames == 1
    assert_same_bytes(volume.mesh(), before)
    volume.integrate(**frames[1])
    assert_same_bytes(volume.mesh(), fused(frames[:2], device).mesh())


@pytest.mark.parametrize(("value", "scale"), [(1500.0, None), (1.5, 0.001)])
def test_depth_in_another_unit_is_named(cpu, value, scale):
    volume = glimt.TSDFVolume(0.01, device=cpu)
    with pytest.warns(UserWarning, match="check depth_scale"):
        volume.integrate(np.full(SIZE, value), CAMERA, np.eye(4), depth_scale=scale)


def test_a_lidars_one_row_in_another_unit_is_named(cpu):
    depth = np.zeros(SIZE)
    depth[3] = 1500
    with pytest.warns(UserWarning, match="median depth of 1500 m"):
        glimt.TSDFVolume(0.01, device=cpu).integrate(depth, CAMERA, np.eye(4))


def test_a_baseline_in_millimetres_is_named(cpu):
    offset = np.eye(4) + 25 * np.eye(4, k=3)
    volume, depth = glimt.TSDFVolume(0.04, device=cpu), np.ones((48, 64))
    camera = glimt.Camera(60, 60, 31.5, 23.5)
    with pytest.warns(UserWarning, match="25 m apart") as notes:
        volume.integrate(depth, camera, np.eye(4), color=depth, T_color_depth=offset)
    assert notes[0].filename == __file__


def test_limits_are_named(cpu, frames, monkeypatch):
    with pytest.raises(ValueError, match="truncation=4 must be in metres"):
        glimt.TSDFVolume(0.01, truncation=4)
    monkeypatch.setattr(volume_module, "MOST_FRAMES", 2)
    with pytest.raises(ValueError, match="at most 2 frames"):
        fused(frames, cpu)


def test_small_pieces_go(cpu):
    depth = np.ones(SIZE)
    depth[50:58, 70:78] = 0.6
    volume = glimt.TSDFVolume(0.01, device=cpu)
    volume.integrate(depth, CAMERA, np.eye(4))
    mesh = volume.mesh()
    kept = mesh.without_small_pieces(0.01)
    assert mesh.vertices[:, 2].min() < 0.7 < kept.vertices[:, 2].min()
    is_far = mesh.vertices[mesh.faces[:, 0], 2] > 0.7
    np.testing.assert_array_equal(kept.vertices[kept.faces], mesh.vertices[mesh.faces[is_far]])


@pytest.mark.large
def test_the_kitchens_unused_frames_lie_on_its_mesh(data):
    recording = recorded(data, "7scenes_kitchen_whole")
    mesh = benchmark.fused(benchmark.even_frames(), None).mesh()
    gaps = benchmark.gaps_to(mesh.vertices, recording)
    assert np.median(gaps) < 0.0071
    assert np.mean(gaps < 0.03) > 0.96


@pytest.mark.parametrize("seed", range(8))
def test_rough_frames_of_any_size_agree_between_devices_and_come_out_again(device, seed):
    def results(device):
        rng = np.random.default_rng(seed)
        volume = glimt.TSDFVolume(0.03, truncation=rng.uniform(0.03, 0.3), device=device)
        added = []
        for size in rng.choice([1, 2, 5, 17, 33, 67, 130], (3, 2)).tolist():
            focal = max(size) * rng.uniform(0.7, 2)
            camera = glimt.Camera(focal, 1.1 * focal, size[1] / 2, size[0] / 2)
            pose = pose_at(rng.normal(0, 0.1, 3), *rng.normal(0, 0.2, 2))
            depth = rng.normal(800, 30, size) * rng.choice([0, 1, 1, 1, 1, 2], size)
            color = rng.integers(0, 256, (*size, rng.choice([1, 3, 4])), np.uint8)
            added.append({"depth": np.uint16(depth), "camera": camera, "T_world_camera": pose})
            added[-1] |= {"color": color, "depth_scale": 0.001}
            volume.integrate(**added[-1])
        found = [*vars(volume.mesh()).values(), *volume.render(camera, pose, size)]
        for frame in added:
            volume.remove(**frame)
        assert not len(volume.mesh().vertices)
        return found

    expected = results(glimt.devices()[0])
    assert len(expected[0])
    assert_same_bytes(results(device), expected)
