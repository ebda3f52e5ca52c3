"""A tracker's map as a `.npz` file: its options as JSON, and plain arrays for the rest."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import Camera
from glimt.pipelines.tracking.sensor.alignment import Alignment
from glimt.pipelines.tracking.settings import Settings
from glimt.pipelines.tracking.slam import Slam
from glimt.runtime.device import Device
from glimt.util import arguments
from glimt.util.archive import load_archive, save_archive
from glimt.util.files import PathLike

_KIND, _VERSION = "glimt.RGBDTracker", 1
_LONGEST_SIDE = 1 << 18

T = TypeVar("T")
State = dict[str, NDArray[Any]]


def save_map(path: PathLike, settings: Settings, slam: Slam, more: Mapping[str, Any]) -> None:
    options = json.dumps(dataclasses.asdict(settings), default=np.ndarray.tolist)
    state: dict[str, Any] = {"options": options, **more, **slam.atlas.state()}
    if slam.rig is not None and slam.views is not None:
        state |= {"sizes": [slam.rig.size, slam.rig.depth_size], "alignment": slam.rig.alignment}
        with slam.views.device.scope():
            state |= slam.views.state(np.flatnonzero(slam.atlas.views["is_key"]).tolist())
    save_archive(path, _KIND, _VERSION, state)


def load_map(path: PathLike, build: Callable[[dict[str, Any], State], T]) -> T:
    """`build` gets the tracker's options, and what `restore` takes."""

    def parsed(state: State) -> T:
        options = dict(json.loads(str(state["options"])))
        for name in ("camera", "depth_camera"):
            options[name] = options[name] and Camera(**options[name])
        try:
            return build(options, state)
        except IndexError:
            raise ValueError("its parts do not fit together") from None

    return load_archive(path, _KIND, _VERSION, parsed)


def restore(slam: Slam, device: Device, state: State) -> None:
    """Fills a new `slam`. What kernels will index by is checked first."""
    keyframes = state["keyframes"]
    if "sizes" in state or len(keyframes):
        height, width, rows, columns = (
            arguments.integer("its size", side, 1, _LONGEST_SIDE) for side in state["sizes"].ravel()
        )
        with device.scope():
            views = slam.set_up(device, (height, width), (rows, columns))
            views.restore(state, len(keyframes))
        if not ((keyframes["features"] >= 0) & (keyframes["features"] <= views.capacity)).all():
            raise ValueError("a keyframe has more features than there is room for")
    numbers = keyframes["pose"], state["edges"]["motion"], state["evidence"]
    if not all(np.isfinite(values).all() for values in numbers):
        raise ValueError("it holds numbers that are not finite")
    slam.resume(Alignment(*state["alignment"].tolist()) if "alignment" in state else None, state)
