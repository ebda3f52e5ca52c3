"""Time glimt beside the peers that are installed, and print the table of docs/performance.md."""

import argparse
import os
import sys

import glimt
from benchmarks import (
    accuracy,
    beside,
    bundle,
    calls,
    collection,
    features,
    fusion,
    images,
    masks,
    neighbors,
    nonlinear,
    pairs,
    poses,
    resampling,
    rgbd_features,
    scanning,
    startup,
    tracking,
    video,
    yuv,
)
from benchmarks.timing import Contender, seconds_per_item
from glimt.runtime.discovery import get_device

TOPICS = images, yuv, calls, features, pairs, rgbd_features, neighbors, beside, startup, collection
TOPICS += tracking, video, resampling, poses, bundle, fusion, scanning, nonlinear, masks
CASES = [case for topic in TOPICS for case in topic.CASES]
PER_SECOND = {"us": 1e6, "ms": 1e3, "s": 1}
PEERS = ("cupy", "torch", "cv2", "scipy", "numpy", "pycolmap", "av", "PyNvVideoCodec")


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", help="run the cases whose names hold one of these")
    parser.add_argument("--device", action="append", help="default: the best one; may be repeated")
    parser.add_argument("--no-peers", action="store_true", help="time glimt alone")
    parser.add_argument("--accuracy", action="store_true", help="print SIFT's accuracy instead")
    options = parser.parse_args()
    devices = [get_device(name) for name in options.device or [None]]

    if options.accuracy:
        print(accuracy.table(features.data_folder()))
        return

    rows = {}
    for case in CASES:
        if any(word.lower() in case.name.lower() for word in options.words or [""]):
            if case.needs_data and not os.environ.get("GLIMT_TEST_DATA"):
                print(f"{case.name}: skipped, GLIMT_TEST_DATA is unset", file=sys.stderr)
                continue
            row = rows[f"{case.name} ({case.unit})"] = {}
            for contender in case.contenders(devices):
                is_timed = isinstance(contender, Contender)
                name = contender.name if is_timed else contender[0]
                if options.no_peers and not name.startswith("glimt"):
                    break
                if is_timed:
                    row[name] = figure(seconds_per_item(contender) * PER_SECOND[case.unit])
                else:
                    row[name] = figure(contender[1])
                print(f"{case.name}: {name} {row[name]}", file=sys.stderr)

    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    print("| Case | " + " | ".join(columns) + " |")
    print("|---|" + "--:|" * len(columns))
    for name, row in rows.items():
        print(f"| {name} | " + " | ".join(row.get(column, "") for column in columns) + " |")
    print("\n" + "; ".join(f"{device}: {device.description}" for device in devices) + ".")
    versions = [f"{name} {sys.modules[name].__version__}" for name in PEERS if name in sys.modules]
    print(", ".join([f"glimt {glimt.__version__}", *versions]) + ".")


if __name__ == "__main__":
    main()
