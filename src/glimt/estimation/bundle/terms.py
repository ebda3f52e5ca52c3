"""The terms of cameras that an adjustment may refine, and their place among the unknowns."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.bundle.schur.structure import running_sums
from glimt.geometry.camera import Camera
from glimt.util import arguments

POSE = 6
TERMS = ("focal", "aspect", "cx", "cy", "k1", "k2", "k3", "k4", "p1", "p2")  # as in view.h
_CHOICES = {
    "focal": ("focal",),
    "aspect": ("aspect",),
    "center": ("cx", "cy"),
    **{name: (name,) for name in ("k1", "k2", "k3", "k4")},
    "tangential": ("p1", "p2"),
}
_LACKS = {"pinhole": ("k4",), "fisheye": ("p1", "p2")}


def free_terms(refine: Any, cameras: Sequence[Camera]) -> NDArray[np.bool_]:
    """(cameras, TERMS), from one collection of names, or one for each camera."""
    if not isinstance(refine, Iterable) or isinstance(refine, dict):
        raise TypeError(
            f"refine={refine!r} must be a tuple of names, such as ('focal', 'k1') or ()"
        )
    each = [refine] if isinstance(refine, str) else list(refine)
    if not each or not all(isinstance(names, tuple | list | set | frozenset) for names in each):
        each = [each] * len(cameras)
    if len(each) != len(cameras):
        raise ValueError(
            f"refine has {len(each)} tuples; it must have {len(cameras)}, one a camera"
        )
    is_free = np.zeros((len(cameras), len(TERMS)), bool)
    for row, names, camera in zip(is_free, each, cameras, strict=True):
        for name in names:
            arguments.choice("refine", name, list(_CHOICES))
            row[[TERMS.index(t) for t in _CHOICES[name] if t not in _LACKS[camera.model]]] = True
    return is_free


class Layout:
    """Numbers the unknowns: photo by photo, each camera's after the pose of its first photo.

    Attributes
    ----------
    unknown_of, groups : as `Unknowns` takes them
    unknown_of_term : (cameras, TERMS), or -1
    terms : the terms of a photo's block, 4 bits each, as view.h's TERM_AT reads them
    """

    def __init__(
        self, camera_of: NDArray[Any], is_free_photo: NDArray[Any], is_free_term: NDArray[Any]
    ) -> None:
        used, first_photo, users = np.unique(camera_of, return_index=True, return_counts=True)
        sizes = np.zeros((len(camera_of), 2), np.int64)
        sizes[:, 0], sizes[first_photo, 1] = POSE * is_free_photo, is_free_term[used].sum(axis=1)
        edges = running_sums(sizes.ravel())
        ranks = np.cumsum(is_free_term[used], axis=1) - 1
        self.unknown_of_term = np.full(is_free_term.shape, -1)
        self.unknown_of_term[used] = np.where(
            is_free_term[used], edges[2 * first_photo + 1, None] + ranks, -1
        )

        # Blocks come in few sizes, since each size compiles its own kernels.
        columns = np.flatnonzero(is_free_term[used].any(axis=0)).tolist()
        width = max(2, len(columns) + len(columns) % 2)
        padded = columns + [len(TERMS)] * (width - len(columns))
        self.terms = sum(term << 4 * place for place, term in enumerate(padded))
        self.unknown_of = np.full((len(camera_of), POSE + width), -1)
        self.unknown_of[is_free_photo, :POSE] = edges[:-1:2][is_free_photo, None] + np.arange(POSE)
        self.unknown_of[:, POSE : POSE + len(columns)] = self.unknown_of_term[camera_of][:, columns]

        # An unshared camera joins its photo's group, since focal length trades with distance.
        self.groups = np.unique(np.delete(edges, 2 * first_photo[users == 1] + 1))


def camera_from(record: Any, was: Camera) -> Camera:
    """From a kernel's `Camera`, with at least as many terms of distortion as it had."""
    k, p = record["k"].tolist(), record["p"].tolist()
    if was.model == "fisheye":
        distortion = k[:4]
    else:
        distortion = [*k[:2], *p, *k[2:]][: max(len(was.distortion), 5 if k[2] else 4)]
    pinhole = (float(record[name]) for name in ("fx", "fy", "cx", "cy"))
    return Camera(*pinhole, distortion=tuple(distortion), model=was.model)
