import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

import glimt
from benchmarks import icp as benchmark


def rigid(degrees, shift):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix(), shift
    return pose


def before(pose, points):
    """The points that `pose` takes to these."""
    return ((points - pose[:3, 3]) @ pose[:3, :3]).astype(points.dtype)


def errors(result, truth):
    """In length and in degrees."""
    difference = np.linalg.inv(truth) @ result.T_target_source
    turn = Rotation.from_matrix(difference[:3, :3]).magnitude()
    return np.linalg.norm(difference[:3, 3]), np.degrees(turn)


def hills(count, seed):
    x, y = np.random.default_rng(seed).uniform(-1, 1, (2, count))
    return np.stack([x, y, np.sin(3 * x) * np.cos(2 * y) / 3], axis=1).astype(np.float32)


MOTION = rigid([2, -3, 4], [0.05, -0.03, 0.04])


@pytest.fixture(scope="module")
def lidar(data):
    folder = data / "clouds" / "lidar_pair"
    scans = [glimt.read_cloud(folder / f"{name}.ply").points for name in ("source", "target")]
    return *(scan[scan.any(axis=1)] for scan in scans), np.loadtxt(folder / "T_target_source.txt")


def test_two_lidar_scans_are_aligned_from_the_identity(device, lidar):
    source, target, truth = lidar
    result = glimt.icp(source, target, max_distance=1, device=device)
    length, degrees = errors(result, truth)
    assert result.ok
    assert length < 0.05
    assert degrees < 0.5


@pytest.mark.parametrize("options", [{"max_distance": 0.3}, {"method": "point_to_point"}])
def test_scan_rings_that_lock_onto_each_other_are_not_ok(lidar, options):
    source, target, truth = lidar
    result = glimt.icp(source, target, **{"max_distance": 1, **options})
    assert errors(result, truth)[0] > 0.3
    assert result.converged
    assert "local minimum" in result.reason


@pytest.mark.parametrize("method", ["point_to_plane", "point_to_point"])
@pytest.mark.parametrize("loss", ["none", "huber", "cauchy", "tukey"])
def test_a_moved_copy_is_put_back(device, method, loss):
    target = hills(1500, 0)
    options = {"max_distance": 0.3, "method": method, "loss": loss, "device": device}
    result = glimt.icp(before(MOTION, target), target, **options)
    assert result
    assert (result.overlap, result.converged) == (1, True)
    np.testing.assert_allclose(result.T_target_source, MOTION, atol=1e-5)


def test_robust_weights_resist_what_only_one_cloud_has(device):
    source, target = hills(4000, 0), hills(4000, 1)
    source[:1200, 2] += np.linspace(0.03, 0.3, 1200)  # undergrowth
    source = before(MOTION, source)
    robust, plain = (
        glimt.icp(source, target, max_distance=0.3, loss=loss, loss_scale=0.01, device=device)
        for loss in ("cauchy", "none")
    )
    assert robust.ok
    assert errors(robust, MOTION)[0] < 0.003 < 0.02 < errors(plain, MOTION)[0]
    gaps = cKDTree(target).query(before(np.linalg.inv(robust.T_target_source), source))[0]
    assert robust.overlap == (gaps <= 0.3).mean()
    assert robust.rmse == pytest.approx(np.sqrt((gaps[gaps <= 0.3] ** 2).mean()), rel=1e-4)


def test_half_overlapping_clouds_far_from_the_origin_and_each_other(cpu):
    far = rigid([0, 0, 120], [500_000, 5_000_000, 100])
    source, target = hills(9000, 0).astype(float), hills(9000, 1).astype(float)
    source, target = (
        source[source[:, 0] < 0.4],
        before(np.linalg.inv(far), target[target[:, 0] > -0.4]),
    )
    result = glimt.icp(source, target, max_distance=0.1, initial=far @ MOTION, device=cpu)
    assert result.ok
    assert 0.5 < result.overlap < 0.7
    assert max(errors(result, far)) < 0.1
    assert errors(result, far)[0] < 0.002


def test_every_device_gives_the_same_pose():
    source, target = before(MOTION, hills(3000, 0)), hills(3000, 1)
    results = [glimt.icp(source, target, max_distance=0.3, device=d) for d in glimt.devices() * 2]
    assert len({result.T_target_source.tobytes() for result in results}) == 1


def test_a_targets_own_normals_are_used(device):
    points = hills(1000, 0)
    upright = glimt.Cloud(points, normals=np.tile([0, 0, 5.0], (1000, 1)))
    result = glimt.icp(points + np.float32([0.01, 0, 0]), upright, max_distance=0.2, device=device)
    assert abs(result.T_target_source[0, 3]) < 1e-3
    assert "leave a motion open" in result.reason


SHAPES = {
    "plane": lambda rng: rng.uniform(-1, 1, (2000, 3)) * (1, 1, 0),
    "rough plane": lambda rng: rng.uniform(-1, 1, (2000, 3)) * (1, 1, 0.003),
    "sphere": lambda rng: (v := rng.normal(size=(2000, 3))) / np.linalg.norm(v, axis=1)[:, None],
    "tube": lambda rng: np.stack([np.cos(a := rng.uniform(0, 7, 2000)), np.sin(a), a**9 % 4], 1),
    "unrelated": lambda rng: rng.random((2000, 3)),
}


@pytest.mark.parametrize("method", ["point_to_plane", "point_to_point"])
@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_that_fix_no_pose_are_not_ok(shape, method):
    rng = np.random.default_rng(0)
    source, target = (SHAPES[shape](rng).astype(np.float32) for _ in range(2))
    result = glimt.icp(source, target, max_distance=0.2, method=method, max_iterations=30)
    assert not result
    assert "leave a motion open" in result.reason


def test_an_upside_down_scan_is_not_ok(data):
    bunny = glimt.read_cloud(data / "clouds" / "bun_zipper_res2.ply").points
    bunny -= bunny.mean(axis=0)
    result = glimt.icp(before(rigid([0, 180, 0], 0), bunny[::2]), bunny[1::2], max_distance=1)
    assert "local minimum" in result.reason


def test_distant_empty_and_unsettled_clouds_say_so(device):
    points = hills(500, 0)
    for source, target in ((points + 9, points), (points[:0], points), (points, points[:0])):
        result = glimt.icp(source, target, max_distance=0.1, device=device)
        assert (result.ok, result.rmse, result.overlap) == (False, None, 0)
        assert "only 0 of" in result.reason
        np.testing.assert_array_equal(result.T_target_source, np.eye(4))
    result = glimt.icp(points + 0.1, points, max_distance=0.5, max_iterations=1, device=device)
    assert "not settled after 1" in result.reason


def test_unusable_rows_are_named_or_skipped(device):
    target = hills(1000, 0)
    source = before(MOTION, target)
    source[3] = target[3] = np.nan
    with pytest.raises(ValueError, match="row 3 of source"):
        glimt.icp(source, target, max_distance=0.3, device=device)
    result = glimt.icp(source, target, max_distance=0.3, skip_invalid=True, device=device)
    assert (result.ok, result.overlap) == (True, 1)


@pytest.mark.parametrize(
    "options",
    [
        {"max_distance": 0},
        {"method": "plane"},
        {"loss": "l2"},
        {"initial": np.eye(3)},
        {"initial": np.diag([2, 2, 2, 1])},
        {"initial": MOTION.T},
    ],
)
def test_wrong_arguments_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        glimt.icp(np.eye(3), np.eye(3), **{"max_distance": 1, **options})


def test_a_plausible_wrong_minimum_loses_to_a_rival(lidar, data):
    thinned = [glimt.voxel_downsample(scan, 0.1) for scan in lidar[:2]]
    folder = data / "clouds" / "lidar_pair"
    source, target = (glimt.read_cloud(folder / f"{n}.ply").points for n in ("source", "target"))
    for result in (
        glimt.icp(*thinned, max_distance=0.3, method="point_to_point"),
        glimt.icp(source[::4], target, max_distance=0.6),  # with its missing returns
    ):
        assert errors(result, lidar[2])[0] > 0.3
        assert "local minimum" in result.reason


@pytest.fixture(scope="module")
def kitchen(data):
    return glimt.read_rgbd(data / "rgbd" / "7scenes_kitchen_whole")


def kitchen_pair(kitchen, source, target, voxel_size):
    """Two frames, by their numbers in the unthinned recording, and their true motion."""
    clouds, truth = [], kitchen.ground_truth()
    for number in source, target:
        z = kitchen[number // 5].depth[::4, ::4] * kitchen.depth_scale
        points = kitchen.camera.unproject(np.mgrid[:640:4, :480:4].T, z)[(z > 0) & (z < 6)]
        clouds.append(glimt.voxel_downsample(np.float32(points), voxel_size))
    return *clouds, np.linalg.inv(truth[target // 5]) @ truth[source // 5]


@pytest.mark.parametrize("voxel_size", [0.03, 0.05])
@pytest.mark.parametrize("max_distance", [0.1, 0.3])
def test_a_kitchen_that_has_slid_along_its_counter_is_not_ok(kitchen, voxel_size, max_distance):
    source, target, truth = kitchen_pair(kitchen, 400, 300, voxel_size)
    slid = glimt.icp(source, target, max_distance=max_distance)
    assert errors(slid, truth)[0] > 0.5
    assert not slid.ok


def test_the_same_frames_are_ok_from_a_good_start(kitchen):
    source, target, truth = kitchen_pair(kitchen, 400, 300, 0.03)
    right = glimt.icp(source, target, max_distance=0.1, initial=truth)
    assert errors(right, truth)[0] < 0.1
    assert right.ok


@pytest.mark.large
@pytest.mark.parametrize("kind", ["Kitchen, second half", "fr1/rpy, second half"])
def test_the_verdict_on_many_real_pairs(data, kind):
    pairs = [benchmark.HELD_OUT[kind][0](np.random.default_rng(seed)) for seed in range(80)]
    results = [glimt.icp(pair.source, pair.target, **pair.options) for pair in pairs]
    misses = np.array([p.error(r.T_target_source) for p, r in zip(pairs, results, strict=True)])
    ok = np.array([result.ok for result in results])
    assert (misses > 2 * benchmark.WRONG).sum() > 20
    assert misses[ok].max() < 2 * benchmark.WRONG
    assert ok[misses < benchmark.RIGHT].mean() > 0.75
