"""Fusion beside Open3D: its speed as cases, and its accuracy and processor time as a program.

python -m benchmarks.fusion [--device NAME]
"""

import argparse
import dataclasses
import functools
import importlib.util
import time

import numpy as np
from scipy.spatial import cKDTree

import glimt
from benchmarks.features import data_folder
from benchmarks.timing import Case, Contender
from benchmarks.tracking import recorded
from glimt.runtime.discovery import get_device

VOXEL_SIZE, FURTHEST = 0.01, 4.0
HAS_OPEN3D = importlib.util.find_spec("open3d") is not None


def kitchen():
    return recorded(data_folder(), "7scenes_kitchen_whole")


def even_frames():
    return kitchen().picked(range(0, 200, 2))


def fused(recording, device):
    """At the true poses."""
    volume = glimt.TSDFVolume(VOXEL_SIZE, device=device)
    options = {"depth_scale": recording.depth_scale, "depth_range": (0.1, FURTHEST)}
    for (color, depth), pose in zip(recording.frames, recording.truth, strict=True):
        volume.integrate(depth, recording.camera, pose, color=color, **options)
    return volume


def fused_by_open3d(recording):
    """In its tensor interface's VoxelBlockGrid, with the same voxels, truncation and blocks."""
    import open3d

    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    tensor, image = open3d.core.Tensor, open3d.t.geometry.Image
    kinds = ("tsdf", "weight", "color"), (open3d.core.float32,) * 3, (1, 1, 3)
    grid = open3d.t.geometry.VoxelBlockGrid(*kinds, VOXEL_SIZE, 8, 20_000)
    matrix, options = tensor(recording.camera.matrix), (1 / recording.depth_scale, FURTHEST, 4.0)
    for frame, pose in zip(recording.frames, recording.truth, strict=True):
        color, depth = (image(tensor.from_numpy(np.require(a, requirements="W"))) for a in frame)
        placed = matrix, tensor(np.linalg.inv(pose))
        touched = grid.compute_unique_block_coordinates(depth, *placed, *options)
        grid.integrate(touched, depth, color, *placed, *options)
    return grid


def open3d_vertices(grid):
    return grid.extract_triangle_mesh(weight_threshold=0.5).vertex.positions.numpy()


def open3d_view(grid, recording, index):
    import open3d

    matrices = recording.camera.matrix, np.linalg.inv(recording.truth[index])
    return grid.ray_cast(
        grid.hashmap().key_tensor()[grid.hashmap().active_buf_indices().to(open3d.core.int64)],
        *(*map(open3d.core.Tensor, matrices), 640, 480, ["depth", "normal", "color"]),
        depth_scale=1,
        depth_max=6,
        weight_threshold=0.5,
        trunc_voxel_multiplier=4,
    )


def gaps_to(vertices, recording, step=8):
    """From the odd frames' points to their nearest vertices."""
    points, pixels = [], np.mgrid[:640:step, :480:step].T
    for (_, depth), pose in zip(recording.frames[1::2], recording.truth[1::2], strict=True):
        z = depth[::step, ::step] * recording.depth_scale
        seen = recording.camera.unproject(pixels, z)[(z > 0) & (z <= FURTHEST)]
        points.append(seen @ pose[:3, :3].T + pose[:3, 3])
    return cKDTree(vertices).query(np.concatenate(points))[0]


def check(vertices):
    assert np.median(gaps_to(np.asarray(vertices), kitchen(), step=32)) < 0.008


def integrating(devices, *, on_device):
    """Into a new volume, so its growth is timed too."""
    recording = even_frames()
    for device in devices:
        put = functools.partial(glimt.asarray, device=device) if on_device else np.asarray
        frames = [tuple(map(put, frame)) for frame in recording.frames]
        run = functools.partial(fused, dataclasses.replace(recording, frames=frames), device)
        yield Contender(
            f"glimt {device}", run, lambda v: check(v.mesh().vertices), device.synchronize, 100
        )
    if HAS_OPEN3D and not on_device:
        run = functools.partial(fused_by_open3d, recording)
        yield Contender("Open3D", run, lambda grid: check(open3d_vertices(grid)), items=100)


def meshing(devices, *, on_device):
    def check_mesh(mesh):
        check(mesh.vertices.numpy() if on_device else mesh.vertices)

    for device in devices:
        run = functools.partial(fused(kitchen(), device).mesh, on_device=on_device)
        yield Contender(f"glimt {device}", run, check_mesh, device.synchronize)
    if HAS_OPEN3D and not on_device:
        grid = fused_by_open3d(kitchen())
        yield Contender("Open3D", functools.partial(open3d_vertices, grid), check)


def rendering(devices):
    recording = kitchen()
    seen = recording.frames[51][1] * recording.depth_scale

    def check_depth(depth):
        assert np.median(abs(depth.numpy().squeeze() - seen)[seen > 0]) < 0.02

    for device in devices:
        view = recording.camera, recording.truth[51], seen.shape
        run = functools.partial(fused(recording, device).render, *view, on_device=True)
        yield Contender(f"glimt {device}", run, lambda v: check_depth(v.depth), device.synchronize)
    if HAS_OPEN3D:
        run = functools.partial(open3d_view, fused_by_open3d(recording), recording, 51)
        yield Contender("Open3D", run, lambda view: check_depth(view["depth"]))


CASES = [
    Case(f"Fusion: {name}", "ms", contenders, needs_data=True)
    for name, contenders in {
        "integrate a frame": functools.partial(integrating, on_device=True),
        "integrate a frame from NumPy": functools.partial(integrating, on_device=False),
        "mesh the kitchen": functools.partial(meshing, on_device=True),
        "mesh the kitchen to NumPy": functools.partial(meshing, on_device=False),
        "render 640x480": rendering,
    }.items()
]


def print_processor_times(rounds=5):
    """The best of interleaved runs. Unlike wall time, it hardly depends on other programs."""
    print("\n| Milliseconds of processor time | glimt `cpu` | Open3D |\n|---|--:|--:|")
    for case in CASES[1], *CASES[3:]:
        contenders = list(case.contenders([get_device("cpu")]))
        seconds = np.empty((rounds, len(contenders)))
        for number, which in np.ndindex(seconds.shape):
            start = time.process_time()
            contenders[which].run()
            seconds[number, which] = (time.process_time() - start) / contenders[which].items
        print(f"| {case.name} | {' | '.join(f'{1e3 * best:.3g}' for best in seconds.min(0))} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fusion", description=__doc__)
    parser.add_argument("--device", help="default: the best one")
    meshes = {"glimt": fused(even_frames(), parser.parse_args().device).mesh().vertices}
    if HAS_OPEN3D:
        meshes["Open3D"] = open3d_vertices(fused_by_open3d(even_frames()))
    print("| | Vertices | Median distance | Within 3 cm |\n|---|--:|--:|--:|")
    for name, vertices in meshes.items():
        gaps = gaps_to(vertices, kitchen())
        figures = f"{1e3 * np.median(gaps):.2f} mm | {np.mean(gaps < 0.03):.1%}"
        print(f"| {name} | {len(vertices):,} | {figures} |")
    print_processor_times()


if __name__ == "__main__":
    main()
