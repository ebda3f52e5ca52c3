"""Record a release's interface, and one file of each kind that it stores, from rendered input.

PYTHONPATH=RELEASE/src python -m tests.release.record tests/release/NAME
"""

import contextlib
import json
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import glimt
from benchmarks.room import Room, lap
from benchmarks.scene import Walk
from glimt.cli.main import run
from tests.release import interface
from tests.release.samples import TRACK_FLAGS, observed, samples


def render():
    Path("photos").mkdir()
    Walk(5, (180, 240)).save(Path("photos"))
    room = Room(size=(96, 128))
    for number, pose in enumerate(lap(4, 0.04)):
        for kind, image in zip(("color", "depth"), room.view(pose), strict=True):
            Path("recording", kind).mkdir(parents=True, exist_ok=True)
            glimt.write_image(f"recording/{kind}/{number}.png", image)
        Path("recording/pose").mkdir(exist_ok=True)
        np.savetxt(f"recording/pose/{number}.txt", pose)


def store():
    report = glimt.build_colmap_database("photos", "scene.db", map="sparse", max_features=300)
    assert run(["track", "recording", "--out", "tracked", *TRACK_FLAGS]) == 0
    for path in Path("tracked").iterdir():
        if path.name != "report.json":
            path.unlink()
    made = samples(report)
    made["Features"].save("features.npz")
    made["ScaleSpace"].save("scale_space.npz")
    Path("observed.pickle").write_bytes(pickle.dumps({k: observed(v) for k, v in made.items()}))
    Path("pickles").mkdir()
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        each = {name: pickle.dumps(sample, protocol) for name, sample in made.items()}
        each |= {f"glimt.{n}": pickle.dumps(getattr(glimt, n), protocol) for n in glimt.__all__}
        Path(f"pickles/{protocol}.pickle").write_bytes(pickle.dumps(each))


def as_lines(entries):
    return ",\n".join(f"  {json.dumps(key)}: {json.dumps(each)}" for key, each in entries.items())


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    target.mkdir(exist_ok=True)
    parts = interface.calls, interface.members, interface.commands
    text = ",\n".join(f'"{part.__name__}": {{\n{as_lines(part())}\n}}' for part in parts)
    (target / "interface.json").write_text(f"{{\n{text}\n}}\n", encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        render()
        store()
        shutil.make_archive(str(target / "stored"), "zip")
