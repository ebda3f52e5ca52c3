"""Time the whole of `glimt colmap` on rendered photos, and print where the time goes."""

import argparse
import importlib.util
import json
import math
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import glimt
from benchmarks.features import data_folder
from benchmarks.scene import Walk
from benchmarks.timing import Case, Contender
from glimt.io.colmap.library import pycolmap, quiet
from glimt.pipelines.collection import retrieval
from glimt.pipelines.collection.retrieval import COARSE_FEATURES, NUMBER_BITS
from glimt.util.threads import cores


def by_pycolmap(photos: Path, database: Path) -> None:
    with quiet():
        pycolmap().extract_features(database, photos)
        pycolmap().match_exhaustive(database)


def verified_pairs(database: Path) -> set[frozenset[str]]:
    with pycolmap().Database.open(database) as stored:
        names = {image.image_id: image.name for image in stored.read_all_images()}
        numbers, _ = stored.read_two_view_geometry_num_inliers()
    return {frozenset(map(names.get, pycolmap().pair_id_to_image_pair(n))) for n in numbers}


def kermit(devices):
    if not importlib.util.find_spec("pycolmap"):
        print("COLMAP database of kermit: skipped, pycolmap is missing", file=sys.stderr)
        return
    photos = data_folder() / "photos" / "kermit"

    def contender(name, build):
        def run():
            database.unlink(missing_ok=True)
            build(photos, database)

        def check(_):
            assert len(verified_pairs(database)) >= 35

        return Contender(name, run, check)

    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch, "kermit.db")
        for device in devices:
            yield contender(
                f"glimt {device}",
                lambda *paths, d=device: glimt.build_colmap_database(*paths, device=d),
            )
        yield contender("pycolmap", by_pycolmap)


def first_pass(devices):
    """One block; in it, each photo has one twin, which must come out as its best partner."""
    for device in devices:
        photos = 1024 if device.traits.kind == "gpu" else 64
        shape = photos, COARSE_FEATURES, 128
        descriptors = np.random.default_rng(0).integers(0, 80, shape, np.uint8)
        ids, counts = np.arange(1, photos + 1), np.full(photos, COARSE_FEATURES, np.int32)
        sets = (retrieval.CoarseSet(n, n, counts, descriptors) for n in (ids, ids + photos))
        block = retrieval.RankBlock(*sets, 40)

        def check(ranked, ids=ids):
            for best, twins in (ranked.earlier, ids + len(ids)), (ranked.later, ids):
                assert (best[:, 0] == COARSE_FEATURES << NUMBER_BITS | twins).all()

        yield Contender(
            f"glimt {device}", lambda b=block, d=device: b.compute(d), check, items=photos**2
        )


CASES = [
    Case("COLMAP database of kermit", "s", kermit, needs_data=True),
    Case("COLMAP first pass, a pair", "us", first_pass),
]


def _render(folder: Path, count: int, size: tuple[int, int], indices: list[int]) -> None:
    Walk(count, size).save(folder, indices)


def render(folder: Path, count: int, size: tuple[int, int]) -> None:
    with ProcessPoolExecutor(cores()) as pool:
        shares = np.array_split(np.arange(count), min(cores(), count))
        for task in [pool.submit(_render, folder, count, size, s.tolist()) for s in shares]:
            task.result()


def run_command(photos: Path, database: Path, options: list[str]) -> tuple[float, dict]:
    command = [sys.executable, "-m", "glimt", "colmap", photos, "--database", database, "--json"]
    start = time.perf_counter()
    done = subprocess.run([*command, *options], stdout=subprocess.PIPE, check=True)
    return time.perf_counter() - start, json.loads(done.stdout)


def check_walk(database: Path, count: int) -> None:
    """Photos up to three steps apart overlap well, and those over twelve apart not at all."""
    gaps = [abs(int(a[:4]) - int(b[:4])) for a, b in verified_pairs(database)]
    assert [gaps.count(gap) for gap in (1, 2, 3)] == [max(count - gap, 0) for gap in (1, 2, 3)]
    assert sum(12 < gap < count - 12 for gap in gaps) <= 0.01 * len(gaps)


def table(total: float, report: dict) -> str:
    stages = {"Python and imports": total - sum(report["seconds"].values()), **report["seconds"]}
    lines = ["| Stage | Seconds | Share | Other threads, seconds |", "|---|--:|--:|--:|"]
    for stage, seconds in {**stages, "total": total}.items():
        others = report["background_seconds"].get(stage)
        beside = "" if others is None else f"{others:.2f}"
        lines.append(f"| {stage} | {seconds:.2f} | {seconds / total:.0%} | {beside} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.collection",
        description=__doc__,
        epilog="Other options, such as --device and --pairs, go to the command.",
    )
    parser.add_argument("--photos", type=int, default=128)
    parser.add_argument("--megapixels", type=float, default=12)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the photos for later runs")
    parser.add_argument("--pycolmap", action="store_true", help="time that too, on all pairs")
    chosen, options = parser.parse_known_args()
    height = round(math.sqrt(chosen.megapixels * 0.75e6))
    size = height, height * 4 // 3

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        photos = (chosen.keep or scratch) / f"walk-{chosen.photos}-{height}"
        if len(list(photos.glob("*.jpg"))) != chosen.photos:
            render(photos, chosen.photos, size)
        (scratch / "few").mkdir()
        for path in sorted(photos.glob("*.jpg"))[:3]:
            shutil.copy(path, scratch / "few" / path.name)
        run_command(scratch / "few", scratch / "few.db", options)  # compiles the kernels
        total, report = run_command(photos, scratch / "glimt.db", options)
        check_walk(scratch / "glimt.db", chosen.photos)
        megabytes = sum(path.stat().st_size for path in photos.glob("*.jpg")) / 1e6
        print(
            f"{report['photos']:,} photos of {size[1]}x{size[0]} ({megabytes:,.0f} MB), "
            f"{report['features']:,} features, {report['pairs']:,} pairs, "
            f"{report['verified_pairs']:,} verified, on {report['device']} with {cores()} cores; "
            f"the database has {(scratch / 'glimt.db').stat().st_size / 1e6:,.0f} MB.\n"
        )
        print(table(total, report))
        if chosen.pycolmap:
            start = time.perf_counter()
            by_pycolmap(photos, scratch / "colmap.db")
            print(f"\npycolmap {pycolmap().__version__}: {time.perf_counter() - start:.2f} s")
            check_walk(scratch / "colmap.db", chosen.photos)


if __name__ == "__main__":
    main()
