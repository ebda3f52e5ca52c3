"""The whole of `glimt scan`: its time as cases, and its meshes of real recordings as a program.

python -m benchmarks.scanning [--device NAME]
"""

import argparse
import functools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

import glimt
from benchmarks.features import data_folder
from benchmarks.timing import Case
from glimt.geometry import poses
from glimt.runtime.discovery import get_device

KITCHEN, RPY = "7scenes_kitchen_whole", "tum_fr1_rpy_whole"
FREIBURG1 = glimt.Camera(
    517.3, 516.5, 318.6, 255.3, distortion=(0.2624, -0.9531, -0.0054, 0.0026, 1.1633)
)


def run_command(out, device, *flags):
    """Seconds, from starting Python to its end, and the report."""
    kitchen = data_folder() / "rgbd" / KITCHEN
    arguments = "scan", kitchen, "--out", out, "--device", str(device), *flags
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "glimt", *arguments], capture_output=True, check=True)
    seconds = time.perf_counter() - start
    report = json.loads(Path(out, "report.json").read_text())
    assert report["mesh"]["frames"] == 200
    assert report["errors"]["ate_m"] < 0.03
    return seconds, report


def whole_command(devices, *, with_poses):
    with tempfile.TemporaryDirectory() as scratch:
        known = Path(scratch, "poses.npy")
        np.save(known, glimt.read_rgbd(data_folder() / "rgbd" / KITCHEN).ground_truth())
        flags = ("--poses", known) if with_poses else ()
        for device in devices:
            runs = [run_command(Path(scratch, "out"), device, *flags)[0] for _ in range(4)]
            yield f"glimt {device}", statistics.median(runs[1:])  # the first may compile


CASES = [
    Case(
        f"Scanning: `glimt scan` of the kitchen, {name}",
        "s",
        functools.partial(whole_command, with_poses=with_poses),
        needs_data=True,
    )
    for name, with_poses in (("tracked", False), ("at given poses", True))
]


def gaps_to_mesh(report, sequence, step=8):
    """From the raw points of every fifth frame, at its pose, to their nearest vertices."""
    trajectory, points, pixels = report.trajectory, [], np.mgrid[:640:step, :480:step].T
    for index, pose in zip(trajectory.indices[::5], trajectory.T_world_camera[::5], strict=True):
        z = sequence[int(index)].depth[::step, ::step] * sequence.depth_scale
        seen = sequence.camera.unproject(pixels, z)[(z > 0) & (z <= 4)]
        points.append(poses.apply(pose, seen[np.isfinite(seen).all(axis=1)]))
    return cKDTree(report.mesh.vertices).query(np.concatenate(points))[0]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scanning", description=__doc__)
    parser.add_argument("--device", help="default: the best one")
    device = get_device(parser.parse_args().device)
    print("| Recording | Frames | ATE | Triangles | Area | Median distance | Within 3 cm |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for title, name, camera in (("Kitchen", KITCHEN, None), ("fr1/rpy", RPY, FREIBURG1)):
        sequence = glimt.read_rgbd(data_folder() / "rgbd" / name, camera=camera)
        report = glimt.scan(sequence, device=device)
        gaps, mesh = gaps_to_mesh(report, sequence), report.mesh
        cells = title, f"{report.fused} of {len(sequence)}", f"{100 * report.errors.ate:.2f} cm"
        cells += f"{len(mesh.faces):,}", f"{mesh.area:.1f} m²"
        cells += f"{1e3 * np.median(gaps):.1f} mm", f"{np.mean(gaps < 0.03):.1%}"
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
