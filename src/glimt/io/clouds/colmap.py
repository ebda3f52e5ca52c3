"""The points of a COLMAP model, whose files share their suffixes with other clouds."""

import re
from pathlib import Path

import numpy as np

from glimt.io.colmap.model.points import read_points
from glimt.spatial.cloud import Cloud

_HEADER = re.compile(rb"^#\s*POINT3D_ID,? X,? Y,? Z,? R,? G,? B,? ERROR", re.MULTILINE)
_FIRST_ROW = re.compile(rb"(?:\s*+#[^\r\n]*+)*+\s*+\d+( \S+){3}( \d+){3} \S+( \d+ \d+)*+ *[\r\n]")


def is_colmap(path: Path, start: bytes) -> bool:
    """By its name, or for text by COLMAP's header, which `start` holds if the file does."""
    is_named = path.stem.lower().startswith("points3d")
    if path.suffix.lower() == ".bin":
        return is_named
    is_text = path.suffix.lower() == ".txt"
    start = start.removeprefix(b"\xef\xbb\xbf") + b"\n"
    return is_text and bool(_HEADER.search(start) or (is_named and _FIRST_ROW.match(start)))


def read_colmap(path: Path) -> Cloud:
    records = read_points(path).records
    return Cloud(np.ascontiguousarray(records["xyz"]), np.ascontiguousarray(records["rgb"]))
