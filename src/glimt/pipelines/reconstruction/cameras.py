"""The cameras that the mapper starts from: given by the user, from EXIF, or guessed."""

import dataclasses
import math
import warnings
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import Camera, checked_camera, resized_camera
from glimt.io.colmap.model.cameras import UNSUPPORTED_MODELS
from glimt.io.colmap.records import PANORAMA, CameraRecord
from glimt.pipelines.collection.store import Results
from glimt.pipelines.reconstruction.mapper.scene import FocalSource
from glimt.util.sizes import Size, width_by_height

_FISHEYE_FIELD = math.radians(130)  # along the longer side: between an action camera and a circle


@dataclass(frozen=True)
class Calibration:
    """The user's camera for all photos as they are stored, if there is one."""

    camera: Camera | None = None
    size: Size | None = None  # of the photos that it was made for, if that is known
    is_fixed: bool = False  # also goes for the cameras that the user put in a database
    is_fisheye: bool = False  # the user says so, whatever a database does

    def __post_init__(self) -> None:
        if self.camera is not None:
            checked_camera("camera", self.camera)
            if self.is_fisheye and self.camera.model != "fisheye":
                raise ValueError(
                    "the camera model is a fisheye, but the given camera is a pinhole: state the "
                    'model "fisheye" in the camera or its file too'
                )

    def for_photos(self, sizes: Sequence[Size]) -> tuple[Camera, Size] | None:
        """The camera, and the size of those photos that it serves."""
        if self.camera is None:
            return None
        counts = Counter(sizes)
        if self.size is None and len(counts) > 1:
            listed = ", ".join(map(width_by_height, list(counts)[:3]))
            raise ValueError(
                f"the photos have several sizes ({listed}), and one camera fits only one: give a "
                "camera file that states its size"
            )
        size = self.size if self.size and self.size in counts else counts.most_common(1)[0][0]
        camera = self.camera if self.size in (None, size) else self._resized(self.camera, size)
        height, width = size
        off_middle = max(abs(camera.cx / width - 0.5), abs(camera.cy / height - 0.5))
        if_turned = max(abs(camera.cx / height - 0.5), abs(camera.cy / width - 0.5))
        if off_middle >= 0.45 or (off_middle > 0.1 and if_turned < off_middle / 4):
            raise ValueError(
                f"the camera's principal point ({camera.cx:g}, {camera.cy:g}) does not suit photos "
                f"of {width_by_height(size)}: give fx, fy, cx and cy in pixels, for the photos "
                "as they are stored, before any EXIF rotation"
            )
        if others := len(sizes) - counts[size]:
            warnings.warn(
                f"the given camera is for photos of {width_by_height(size)}; the other {others:,} "
                "get cameras of their own",
                stacklevel=2,
            )
        return camera, size

    def _resized(self, old: Camera, size: Size) -> Camera:
        assert self.size is not None
        down, across = (new / old for new, old in zip(size, self.size, strict=True))
        meant, found = width_by_height(self.size), width_by_height(size)
        about = f"the camera is for photos of {meant}, and these are {found}"
        if abs(down - across) * min(self.size) > 1:
            raise ValueError(f"{about}, as they are stored before any EXIF rotation")
        warnings.warn(f"{about}: it is scaled to suit", stacklevel=2)
        return resized_camera(old, self.size, size)


class Start(NamedTuple):
    camera: Camera
    size: Size
    focal_source: FocalSource
    is_fixed: bool


class SceneCameras(NamedTuple):
    names: list[str]  # of the photos that the mapper can take
    camera_of: NDArray[np.int32]
    starts: list[Start]
    left_out: dict[str, str]  # the others, and why


def cameras_of(
    store: Results,
    names: Iterable[str],
    calibration: Calibration,
    edited: Container[int],
    single_camera: bool = False,
) -> SceneCameras:
    """Photos of one size that tell nothing of their camera share one. `edited` has the ids of the
    cameras that the user calibrated in the store."""
    photos, records = store.photos(), store.cameras()
    ids = {name: photos[name].camera_id for name in names}
    left_out = {name: why for name, i in ids.items() if (why := _lacking_model(records[i]))}
    ids = {name: camera_id for name, camera_id in ids.items() if name not in left_out}
    if not ids:
        name, reason = next(iter(left_out.items()))
        raise ValueError(f"none of the photos can be placed; as for {name}, {reason}")
    given = calibration.for_photos([records[camera_id].size for camera_id in ids.values()])
    starts: list[Start] = []
    numbers: dict[Hashable, int] = {}
    camera_of = np.empty(len(ids), np.int32)
    for photo, camera_id in enumerate(ids.values()):
        record = records[camera_id]
        is_given = given is not None and record.size == given[1]
        is_known = camera_id in edited or record.has_prior_focal
        key = record.size if is_given or single_camera else camera_id if is_known else record
        if key not in numbers:
            numbers[key] = len(starts)
            if given and is_given:
                starts.append(Start(*given, "given", calibration.is_fixed))
            elif camera_id in edited:
                starts.append(Start(record.camera(), record.size, "given", calibration.is_fixed))
            else:
                starts.append(_from_record(record, calibration.is_fisheye))
        camera_of[photo] = numbers[key]
    return SceneCameras(list(ids), camera_of, starts, left_out)


def _lacking_model(record: CameraRecord) -> str | None:
    """Why the mapper cannot place a photo with this camera."""
    if record.model not in UNSUPPORTED_MODELS:
        return None
    if record.model == PANORAMA:
        return "it is a 360-degree panorama, which needs cutting into ordinary views"
    return f"its camera has the model {record.model}, which glimt lacks"


def _from_record(record: CameraRecord, is_fisheye: bool) -> Start:
    camera = record.camera()
    if is_fisheye and camera.model != "fisheye":
        camera = dataclasses.replace(camera, model="fisheye", distortion=())
    if record.has_prior_focal:
        return Start(camera, record.size, "exif", False)
    if camera.model == "fisheye" and camera.fx >= max(record.size):  # COLMAP's guess is a pinhole's
        focal = max(record.size) / _FISHEYE_FIELD
        camera = dataclasses.replace(camera, fx=focal, fy=focal)
    return Start(camera, record.size, "guess", False)
