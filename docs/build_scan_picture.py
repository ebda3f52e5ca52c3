"""Draws the picture of scanning.md, by scanning a rendered room. Run it from the project's root."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import glimt

DOCS = Path(__file__).resolve().parent


def record(folder: Path) -> glimt.RGBDSequence:
    """Two laps: one that looks ahead, and one that looks down."""
    sys.path.insert(0, str(DOCS.parent))
    from benchmarks.room import Room, lap, pose_at

    room = Room(size=(360, 480))
    pitches = np.interp(np.arange(160), (0, 70, 90), (0, 0, -0.6))
    for name in ("color", "depth"):
        (folder / name).mkdir()
    for number, (pose, pitch) in enumerate(zip(lap(160, 2.1), pitches, strict=True)):
        color, depth = room.view(pose @ pose_at((0, 0, 0), pitch=pitch))
        glimt.write_image(folder / f"color/{number}.jpg", color)
        glimt.write_image(folder / f"depth/{number}.png", depth)
    return glimt.read_rgbd(folder, camera=room.camera, depth_scale=0.001)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        out = Path(name, "scan")
        glimt.scan(record(Path(name)), out=out)
        Image.open(out / "mesh.png").save(DOCS / "images/scan.jpg", quality=85)


if __name__ == "__main__":
    main()
