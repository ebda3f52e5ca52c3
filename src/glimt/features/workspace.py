"""The buffers and recorded launches that serve frames of one size."""

import numpy as np

from glimt.features.description import describing
from glimt.features.detection import Detector
from glimt.features.results import FeatureBlock, Features
from glimt.features.scale_space import ScaleSpace
from glimt.features.settings import Settings
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.kernel import build_all, record

_PIXELS_PER_CANDIDATE = 128  # of the finest octave; few photos have more, and then the buffers grow
_LEAST_CAPACITY = 4096
_MOST_CAPACITY = 1 << 28


class Workspace:
    def __init__(self, device: Device, height: int, width: int, settings: Settings) -> None:
        self.serves = device, height, width
        self._space = ScaleSpace(device, height, width, settings)
        self._status = Array.from_host(device, np.zeros(4, np.int32))
        self._counts = device.pinned_bytes(self._status.nbytes).view(np.int32)
        self._frame = 0
        finest = self._space.octaves[0]
        capacity = max(_LEAST_CAPACITY, finest.width * finest.height // _PIXELS_PER_CANDIDATE)
        self._record(capacity)

    def extract(self, call: Call, gray: Array, mask: Array | None) -> Features:
        cap = self._space.settings.max_features
        while True:
            self._frame = self._frame % (2**31 - 1) + 1
            self._space.loading(gray, self._status, self._frame).run()
            self._search()
            self._detector.refining(mask).run()  # not recorded, so that the mask may be anywhere
            self._describe()
            call.device.download(self._counts, self._status)
            candidates, _, found, bad_frame = self._counts.tolist()
            if bad_frame == self._frame:
                raise ValueError(
                    "image is a float image with NaN or values far outside the expected range of "
                    "0 to 1: divide it by its white level, or pass uint8"
                )
            count = found if cap is None else min(found, cap)
            needed = max(candidates % 2**32, count)
            if needed <= self._capacity:
                return self._block.features(call, count, found)
            # Which candidates were dropped depended on timing, so the whole frame is redone.
            self._record(needed + needed // 4)

    def _record(self, capacity: int) -> None:
        if capacity > _MOST_CAPACITY:
            raise ValueError(
                f"image has over {_MOST_CAPACITY:,} extrema, the limit: raise contrast_threshold"
            )
        device, space = self._status.device, self._space
        detector = Detector(space, self._status, capacity)
        block = FeatureBlock(device, min(capacity, space.settings.max_features or capacity))
        search = [
            launch
            for index in range(len(space.octaves))
            for launch in (*space.blurring(index), detector.searching(index))
        ]
        describe = [*detector.listing(block), describing(space, self._status, block)]
        build_all([*search, detector.refining(None), *describe])
        # Assigned together, so that running out of memory above leaves the workspace usable.
        self._search, self._describe = record(device, search), record(device, describe)
        self._detector, self._block, self._capacity = detector, block, capacity
