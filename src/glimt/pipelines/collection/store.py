"""Where the front end keeps its results: the interface, and the store in memory.

The other store is `glimt.io.colmap.database.Database`. Both follow COLMAP: ids count from 1, the
first pixel's centre is (0.5, 0.5), and a pair goes from its lower image id to its higher.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.two_view.verification import TwoView
from glimt.io.colmap.records import CameraRecord, ExtractedPhoto, PhotoRecord


class Results(Protocol):
    """What a mapper reads. Arrays that it returns are its own: do not write to them."""

    def photos(self) -> dict[str, PhotoRecord]:
        """By name."""

    def cameras(self) -> dict[int, CameraRecord]: ...

    def xy(self, image_id: int) -> NDArray[np.float32]:
        """(N, 2): where a photo's features are."""

    def pairs(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The ids of the pairs that were matched, in order, and how many inliers each has."""

    def matches(self, pair_ids: NDArray[np.int64]) -> list[NDArray[np.int32]]: ...

    def inliers(self, pair_ids: NDArray[np.int64]) -> list[NDArray[np.int32]]: ...


class Store(Results, Protocol):
    """Photos are in the order of their ids, and features from the coarsest to the finest."""

    keeps_poses: bool  # of calibrated pairs, for mappers that do not work out their own

    def add_photos(self, photos: Sequence[ExtractedPhoto]) -> None: ...

    def features(self, image_id: int) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        """`xy`, and the (N, 128) descriptors."""

    def feature_count(self) -> int: ...

    def add_pairs(self, pair_ids: NDArray[np.int64], views: Sequence[TwoView]) -> None: ...

    def forget_pairs(self, pair_ids: NDArray[np.int64]) -> None: ...

    def candidates(self) -> dict[int, NDArray[np.int64]]:
        """By image id: the lists of likely partners that `retrieval` keeps."""

    def set_candidates(self, lists: Mapping[int, NDArray[np.int64]]) -> None: ...

    def forget_candidates(self, image_ids: Iterable[int]) -> None: ...

    def state(self) -> dict[str, Any]:
        """Notes on how the rest was made."""

    def set_state(self, key: str, value: Any) -> None: ...


class MemoryStore:
    """It hands out features and matches without copying them."""

    keeps_poses = False

    def __init__(self) -> None:
        self._photos: dict[str, PhotoRecord] = {}
        self._cameras: dict[int, CameraRecord] = {}
        self._camera_ids: dict[str | None, int] = {}
        self._features: dict[int, tuple[NDArray[np.float32], NDArray[np.uint8]]] = {}
        self._views: dict[int, TwoView] = {}
        self._candidates: dict[int, NDArray[np.int64]] = {}
        self._state: dict[str, Any] = {}

    def add_photos(self, photos: Sequence[ExtractedPhoto]) -> None:
        for photo in photos:
            if photo.camera_key is None or photo.camera_key not in self._camera_ids:
                self._camera_ids[photo.camera_key] = len(self._cameras) + 1
                self._cameras[len(self._cameras) + 1] = photo.camera
            image_id, camera_id = len(self._photos) + 1, self._camera_ids[photo.camera_key]
            record = PhotoRecord(image_id, camera_id, photo.gravity, photo.position)
            self._photos[photo.name] = record
            self._features[image_id] = photo.keypoints[:, :2].copy(), photo.descriptors

    def photos(self) -> dict[str, PhotoRecord]:
        return dict(self._photos)

    def cameras(self) -> dict[int, CameraRecord]:
        return dict(self._cameras)

    def xy(self, image_id: int) -> NDArray[np.float32]:
        return self._features[image_id][0]

    def features(self, image_id: int) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        return self._features[image_id]

    def feature_count(self) -> int:
        return sum(len(xy) for xy, _ in self._features.values())

    def add_pairs(self, pair_ids: NDArray[np.int64], views: Sequence[TwoView]) -> None:
        self._views.update(zip(pair_ids.tolist(), views, strict=True))

    def pairs(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        pair_ids = sorted(self._views)
        inliers = [len(self._views[pair_id].inliers) for pair_id in pair_ids]
        return np.array(pair_ids, np.int64), np.array(inliers, np.int64)

    def matches(self, pair_ids: NDArray[np.int64]) -> list[NDArray[np.int32]]:
        return [self._views[pair_id].matches for pair_id in pair_ids.tolist()]

    def inliers(self, pair_ids: NDArray[np.int64]) -> list[NDArray[np.int32]]:
        return [self._views[pair_id].inliers for pair_id in pair_ids.tolist()]

    def forget_pairs(self, pair_ids: NDArray[np.int64]) -> None:
        for pair_id in pair_ids.tolist():
            self._views.pop(pair_id, None)

    def candidates(self) -> dict[int, NDArray[np.int64]]:
        return dict(self._candidates)

    def set_candidates(self, lists: Mapping[int, NDArray[np.int64]]) -> None:
        self._candidates.update(lists)

    def forget_candidates(self, image_ids: Iterable[int]) -> None:
        for image_id in image_ids:
            self._candidates.pop(image_id, None)

    def state(self) -> dict[str, Any]:
        return dict(self._state)

    def set_state(self, key: str, value: Any) -> None:
        self._state[key] = value
