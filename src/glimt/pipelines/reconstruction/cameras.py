"""The cameras that the mapper starts from: given by the user, from EXIF, or guessed."""

import dataclasses
import math
import warnings
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import Camera, checked_camera
from glimt.io.colmap.model.cameras import LACKED_MODELS
from glimt.io.colmap.records import CameraRecord
from glimt.pipelines.reconstruction.mapper.scene import FocalSource

Size = tuple[int, int]

_FISHEYE_FIELD = math.radians(130)  # along the longer side: between an action camera and a circle


@dataclass(frozen=True)
class Calibration:
    """The user's camera for all photos, as they are stored."""

    camera: Camera
    size: Size | None = None  # of the photos that it was made for, if that is known
    is_fixed: bool = False

    def __post_init__(self) -> None:
        checked_camera("camera", self.camera)

    def for_photos(self, sizes: Sequence[Size]) -> tuple[Camera, Size]:
        """The camera, and the size of those photos that it serves."""
        counts = Counter(sizes)
        if self.size is None and len(counts) > 1:
            raise ValueError(
                f"the photos have several sizes ({', '.join(map(_spelled, list(counts)[:3]))}), "
                "and one camera fits only one: give a camera file that states its size"
            )
        size = self.size if self.size in counts else counts.most_common(1)[0][0]
        camera = self.camera if self.size in (None, size) else self._resized_to(size)
        height, width = size
        off_middle = max(abs(camera.cx / width - 0.5), abs(camera.cy / height - 0.5))
        if_turned = max(abs(camera.cx / height - 0.5), abs(camera.cy / width - 0.5))
        if off_middle >= 0.45 or (off_middle > 0.1 and if_turned < off_middle / 4):
            raise ValueError(
                f"the camera's principal point ({camera.cx:g}, {camera.cy:g}) does not suit photos "
                f"of {_spelled(size)}: give fx, fy, cx and cy in pixels, for the photos as they "
                "are stored, before any EXIF rotation"
            )
        if others := len(sizes) - counts[size]:
            warnings.warn(
                f"the given camera is for photos of {_spelled(size)}; the other {others:,} get "
                "cameras of their own",
                stacklevel=2,
            )
        return camera, size

    def _resized_to(self, size: Size) -> Camera:
        assert self.size is not None
        down, across = (new / old for new, old in zip(size, self.size, strict=True))
        about = f"the camera is for photos of {_spelled(self.size)}, and these are {_spelled(size)}"
        if abs(down - across) * min(self.size) > 1:
            raise ValueError(f"{about}, as they are stored before any EXIF rotation")
        warnings.warn(f"{about}: it is scaled to suit", stacklevel=2)
        old = self.camera
        cx, cy = (old.cx + 0.5) * across - 0.5, (old.cy + 0.5) * down - 0.5
        return dataclasses.replace(old, fx=old.fx * across, fy=old.fy * down, cx=cx, cy=cy)


class StoredCamera(NamedTuple):
    """What a store has for one photo."""

    camera_id: int
    record: CameraRecord
    is_edited: bool = False  # by the user, in the database


class Start(NamedTuple):
    camera: Camera
    size: Size
    focal_source: FocalSource
    is_fixed: bool


def starting_cameras(
    stored: Sequence[StoredCamera], calibration: Calibration | None, fix_edited: bool = False
) -> tuple[list[Start], NDArray[np.int32]]:
    """The cameras, and each photo's. Photos of one size that tell nothing of theirs share one."""
    given = calibration and calibration.for_photos([each.record.size for each in stored])
    starts: list[Start] = []
    numbers: dict[Hashable, int] = {}
    camera_of = np.empty(len(stored), np.int32)
    for photo, (camera_id, record, is_edited) in enumerate(stored):
        is_given = given is not None and record.size == given[1]
        is_known = is_edited or record.has_prior_focal
        key = "given" if is_given else camera_id if is_known else record
        if key not in numbers:
            numbers[key] = len(starts)
            if calibration and given and is_given:
                starts.append(Start(*given, "given", calibration.is_fixed))
            elif is_edited:
                starts.append(Start(record.camera(), record.size, "given", fix_edited))
            else:
                starts.append(_from_record(record))
        camera_of[photo] = numbers[key]
    return starts, camera_of


def lacking_model(record: CameraRecord) -> str | None:
    """Why the mapper cannot place a photo with this camera."""
    if record.model not in LACKED_MODELS:
        return None
    if record.model == "EQUIRECTANGULAR":
        return "it is a 360-degree panorama, which needs cutting into ordinary views"
    return f"its camera has the model {record.model}, which glimt lacks"


def _from_record(record: CameraRecord) -> Start:
    camera = record.camera()
    if record.has_prior_focal:
        return Start(camera, record.size, "exif", False)
    if camera.model == "fisheye" and camera.fx >= max(record.size):  # COLMAP's guess is a pinhole's
        focal = max(record.size) / _FISHEYE_FIELD
        camera = dataclasses.replace(camera, fx=focal, fy=focal)
    return Start(camera, record.size, "guess", False)


def _spelled(size: Size) -> str:
    return f"{size[1]}x{size[0]}"
