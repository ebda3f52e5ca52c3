"""Time the whole of `glimt reconstruct` on public and rendered scenes, and print its errors."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import glimt
from benchmarks.collection import render
from benchmarks.features import data_folder
from benchmarks.scene import Walk
from benchmarks.surveys import center_errors, pose_auc, surveyed
from glimt.geometry import poses
from glimt.io.colmap.library import pycolmap, quiet
from glimt.util.threads import cores

WALK_SIZE = 720, 1280


class Scene(NamedTuple):
    source: Path
    truth: Callable[[str], np.ndarray] | None = None  # a photo's T_world_camera
    is_metric: bool = True
    options: tuple[str, ...] = ()


def survey(name: str, *options: str) -> Scene:
    folder = data_folder() / "scenes" / name
    paths, _, truth = surveyed(folder)
    known = {path.name: pose for path, pose in zip(paths, poses.inverse(truth), strict=True)}
    return Scene(folder / "images", known.get, options=options)


def bonsai(_: Path) -> Scene:
    folder = data_folder() / "scenes" / "bonsai"
    names = sorted(path.name for path in (folder / "images").iterdir())
    columns = np.load(folder / "poses_bounds.npy")[:, :15].reshape(-1, 3, 5)
    truth = poses.from_parts(columns[..., [1, 0, 2]] * (1, 1, -1), columns[..., 3])
    return Scene(folder / "images", dict(zip(names, truth, strict=True)).get, False)


def kitchen(scratch: Path) -> Scene:
    folder, truth = data_folder() / "rgbd" / "7scenes_kitchen_whole", {}
    shutil.copytree(folder, scratch / "kitchen", ignore=shutil.ignore_patterns("*.png", "*.txt"))
    for line in (folder / "sfm_poses.txt").read_text().splitlines():
        name, w, x, y, z, *shift, _ = line.split()
        turn = Rotation.from_quat(np.float64([x, y, z, w])).as_matrix()
        truth[f"{Path(name).stem}.jpg"] = poses.inverse(poses.from_parts(turn, np.float64(shift)))
    return Scene(scratch / "kitchen", truth.get)


def walk(scratch: Path, count: int) -> Scene:
    """It closes a loop. A unit is the width of a panel; the ring's diameter is count / 7.85."""
    photos, path = scratch / f"walk-{count}", Walk(count, WALK_SIZE)
    if len(list(photos.glob("*.jpg"))) != count:
        render(photos, count, WALK_SIZE)

    def truth(photo):
        rotation, centre = path.pose(int(photo[:4]))
        return poses.from_parts(rotation.T, centre)

    return Scene(photos, truth, False)


_HERZ_JESUS_CAMERA = "--intrinsics", "2759.48", "2764.16", "1520.69", "1006.81", "--fix-camera"
SCENES = {
    "bonsai": bonsai,
    "herz-jesus": lambda _: survey("herz_jesus_p8"),
    "herz-jesus-given": lambda _: survey("herz_jesus_p8", *_HERZ_JESUS_CAMERA),
    "castle": lambda _: survey("castle_p19"),
    "caliterra": lambda _: Scene(data_folder() / "scenes" / "caliterra" / "images"),
    "golf": lambda _: Scene(data_folder() / "scenes" / "golf.mov", options=("--frame-step", "2")),
    "kitchen": kitchen,
}


def accuracy(model: glimt.Reconstruction, scene: Scene, photos: int) -> dict[str, float]:
    errors = model.reprojection_errors() / model.track_lengths[model.observed_point]
    found = {"placed": len(model.camera_of), "points": len(model.points)}
    found["pixels"] = errors.sum() / len(model.points)
    if scene.truth is not None:
        truth = np.array([scene.truth(name) for name in model.names])
        distances = center_errors(model.centers, truth[:, :3, 3])
        size = poses.lengths(np.ptp(truth[:, :3, 3], axis=0))
        found |= {"median": np.median(distances), "worst share": distances.max() / size}
        found["auc"] = pose_auc(model.T_world_camera, truth, photos)
    return found


def row(name: str, seconds: str, photos: int, found: dict[str, float], scene: Scene) -> str:
    cells = [name, seconds, f"{found['placed']} of {photos}", f"{found['points']:,}"]
    cells += [f"{found['pixels']:.2f}", "", "", ""]
    if "auc" in found:
        median = f"{1e3 * found['median']:.1f}" if scene.is_metric else ""
        cells[-3:] = median, f"{found['worst share']:.3%}", f"{found['auc']:.1f}"
    return f"| {' | '.join(cells)} |"


def run_command(scene: Scene, out: Path, options: list[str]) -> tuple[float, dict, dict]:
    """Seconds, the memory of measured.py, and the report."""
    arguments = ["reconstruct", scene.source, "--out", out, "--json", *scene.options, *options]
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.measured", *arguments], capture_output=True
    )
    if done.returncode:
        sys.exit(done.stderr.decode())
    seconds = time.perf_counter() - start
    return seconds, json.loads(done.stderr.splitlines()[-1]), json.loads(done.stdout)


def by_pycolmap(name: str, scene: Scene, scratch: Path, mappers: list[str], device: str | None):
    """Its mappers alone, on the database of `glimt colmap` with one camera."""
    database, step = scratch / f"{name}.db", 2 if "--frame-step" in scene.options else 1
    options = {"single_camera": True, "frame_step": step, "device": device}
    report = glimt.build_colmap_database(scene.source, database, **options)
    for mapper in mappers:
        (folder := scratch / f"{name}-{mapper}").mkdir()
        start = time.perf_counter()
        with quiet():
            models = getattr(pycolmap(), f"{mapper}_mapping")(database, report.folder, folder)
        label, seconds = f"{name}, pycolmap's {mapper} mapper", f"{time.perf_counter() - start:.2f}"
        if models:
            largest = max(models, key=lambda number: models[number].num_reg_images())
            found = accuracy(glimt.read_reconstruction(folder / str(largest)), scene, report.photos)
            yield row(label, seconds, report.photos, found, scene)
        else:
            yield f"| {label} | {seconds} | no model |" + " |" * 5


def print_stages(title: str, scenes: dict[str, dict], form: str) -> None:
    print(f"\n| {title} | {' | '.join(scenes)} |")
    print("|---|" + "--:|" * len(scenes))
    for stage in dict.fromkeys(stage for each in scenes.values() for stage in each):
        cells = (form.format(each[stage]) if stage in each else "" for each in scenes.values())
        print(f"| {stage} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.reconstruction",
        description=__doc__,
        epilog="Other options, such as --seed and --pairs, go to the command.",
    )
    parser.add_argument("scenes", nargs="*", help=f"of {', '.join(SCENES)} and walk-N; default all")
    parser.add_argument("--device")
    parser.add_argument("--undistort", action="store_true", help="write the copies too")
    parser.add_argument("--once", action="store_true", help="the kernels are compiled already")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the walks for later runs")
    parser.add_argument("--pycolmap", action="append", choices=["global", "incremental"])
    chosen, options = parser.parse_known_args()
    options += ["--device", chosen.device] * bool(chosen.device)
    options += ["--no-undistort"] * (not chosen.undistort)

    stages, memory = {}, {}
    print("| Scene | Seconds | Photos | Points | Pixels | Median, mm | Worst, of the size | AUC |")
    print("|---|" + "--:|" * 7)
    for name in chosen.scenes or SCENES:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            if name.startswith("walk-"):
                scene = walk(chosen.keep or scratch, int(name[5:]))
            else:
                scene = SCENES[name](scratch)
            if not (stages or chosen.once):
                run_command(scene, scratch / "compiling", options)
            seconds, memory[name], report = run_command(scene, scratch / "out", options)
            model = glimt.read_reconstruction(scratch / "out" / "unrectified" / "0")
            found = accuracy(model, scene, report["photos"])
            print(row(name, f"{seconds:.2f}", report["photos"], found, scene), flush=True)
            stages[name] = {"Python and imports": seconds - sum(report["timings"].values())}
            stages[name] |= report["timings"]
            if chosen.pycolmap and not name.endswith("-given"):
                print(*by_pycolmap(name, scene, scratch, chosen.pycolmap, chosen.device), sep="\n")

    print_stages(f"Seconds on {report['device']} with {cores()} cores", stages, "{0:.2f}")
    print_stages("Peak GB so far: host, CUDA", memory, "{0[0]:.1f}, {0[1]:.1f}")


if __name__ == "__main__":
    main()
