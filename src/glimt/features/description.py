"""Descriptors for keypoints."""

from glimt.features.detection import TEAMS_PER_PROCESSOR
from glimt.features.results import FeatureBlock
from glimt.features.scale_space import ScaleSpace
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch

_DESCRIBE = Kernel(
    "features/descriptor.c",
    "describe_keypoints",
    gpu={"TEAM_X": 8, "TEAM_Y": 16, "COPIES": 8},
    cpu={"COPIES": 1},
)


def describing(space: ScaleSpace, status: Array, block: FeatureBlock) -> Launch:
    device = status.device
    return _DESCRIBE.on(device, ROOT=space.settings.normalization == "root")(
        (min(block.capacity, device.traits.processors * TEAMS_PER_PROCESSOR),),
        *(space.values, space.table, block.xy, block.scale, block.angle, block.octave, block.layer),
        *(status, block.descriptors, block.capacity, space.settings.first_octave),
    )
