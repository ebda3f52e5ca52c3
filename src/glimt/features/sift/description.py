"""SIFT descriptors (Lowe 2004, section 6) and RootSIFT (Arandjelovic and Zisserman 2012)."""

from collections.abc import Mapping

from glimt.features.sift.detection import point_teams
from glimt.features.sift.pyramid import Pyramid
from glimt.features.sift.settings import SHIFTS
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch

_DESCRIBE = Kernel(
    "features/sift/descriptor.c",
    "describe_keypoints",
    gpu={"TEAM_X": 8, "TEAM_Y": 16, "COPIES": 16},
    cpu={"COPIES": 8},
)
DESCRIBED_FROM = ("xy", "scale", "angle", "octave", "layer")


def describing(
    pyramid: Pyramid,
    table: Array,
    status: Array,
    keypoints: Mapping[str, Array],
    descriptors: Array,
    origin: str,
) -> Launch:
    """Keypoints that have a "size" are upright rectangles."""
    frames, sizes = pyramid.extent.frames, keypoints.get("size")
    room = len(descriptors) // frames
    kernel = _DESCRIBE.on(
        status.device,
        ROOT=pyramid.settings.normalization == "root",
        VALUE=descriptors.dtype,
        RECTANGLES=sizes is not None,
    )
    return kernel(
        point_teams(status.device, room, frames),
        *(pyramid.values, table, *(keypoints[name] for name in DESCRIBED_FROM), sizes),
        *(status, descriptors, room, pyramid.extent.first_octave, SHIFTS[origin]),
    )
