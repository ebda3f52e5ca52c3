"""The user's camera, from a file."""

from pathlib import Path

from glimt.geometry.camera import Camera
from glimt.io import tables
from glimt.io.colmap.model.cameras import read_cameras
from glimt.io.rgbd import calibration
from glimt.io.rgbd.camera_files import read_fields


def read_camera(path: Path) -> tuple[Camera, tuple[int, int] | None]:
    """The camera, and the (height, width) that it is for if the file says."""
    path.stat()
    if path.name in ("cameras.txt", "cameras.bin"):
        found = set(read_cameras(path).values())
        if len(found) != 1:
            raise ValueError(f"{path} holds {len(found)} cameras; it must hold one")
        return found.pop()
    with tables.naming(path):
        fields = read_fields(path)
        size = calibration.size_of(fields)
        return calibration.camera_of(fields, path, size), size
