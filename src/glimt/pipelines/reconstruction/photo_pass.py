"""The second pass over the placed photos: their tags, their points' colours, and their copies.

Threads decode ahead of the device and encode behind it, so each photo is read once.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.reconstruction import Reconstruction
from glimt.io.images.photo_tags import PhotoTags
from glimt.io.images.photos import ColorPhoto, read_colors, read_mask
from glimt.pipelines.collection.folders import Collection, decoding_threads
from glimt.pipelines.collection.progress import Meter
from glimt.pipelines.reconstruction import copies
from glimt.pipelines.reconstruction.names import copy_name
from glimt.pipelines.reconstruction.undistortion import Pinhole, pinhole_for
from glimt.runtime.device import Device
from glimt.util.groups import rows_of_groups
from glimt.util.read_ahead import read_ahead
from glimt.util.sizes import width_by_height
from glimt.util.threads import cores

_SIDE_FOR_COLORS = 1000  # pixels are enough
_MOST_THREADS = 16
_MOST_PIXELS_UNDER_WAY = 400e6


class Copying(NamedTuple):
    folder: Path
    stems: dict[str, str]  # by the photo's name
    device: Device


class Viewed(NamedTuple):
    """A model with colours, and what its photos told."""

    model: Reconstruction
    tags: list[PhotoTags]
    pinholes: list[Pinhole]  # if there are copies: one for each camera,
    copy_names: list[str]  # and one for each photo


class _Decoded(NamedTuple):
    photo: ColorPhoto
    mask: NDArray[np.bool_] | None


def view_photos(
    model: Reconstruction, collection: Collection, copying: Copying | None, meter: Meter
) -> Viewed:
    names, sizes = model.names, model.sizes
    assert names is not None
    assert sizes is not None
    rows_of = rows_of_groups(model.observed_photo, len(names))
    seen = np.empty((len(model.observed_xy), 3), np.uint8)
    files, tags = [*map(collection.file, names)], [PhotoTags()] * len(names)

    def decode(index: int) -> _Decoded:
        file, size = files[index], sizes[model.camera_of[index]]
        try:
            photo, mask = read_colors(file.path, None if copying else _SIDE_FOR_COLORS), None
            if photo.size != size:
                raise ValueError(
                    f"it is {width_by_height(photo.size)}, but its features are those of a photo "
                    f"of {width_by_height(size)}"
                )
            if copying and file.mask:
                mask = read_mask(file.mask, size, photo.tags.orientation, size)
            elif copying and collection.masks:  # nerfstudio takes masks for all or for none
                mask = np.ones(size, bool)
        except ValueError as error:
            raise ValueError(f"cannot use {file.path}: {error}") from None
        tags[index] = photo.tags
        seen[rows_of[index]] = _colors_at(photo, model.observed_xy[rows_of[index]])
        return _Decoded(photo, mask)

    largest = max(height * width for height, width in sizes)
    most = max(min(_MOST_THREADS, int(_MOST_PIXELS_UNDER_WAY / 2 / largest)), 1)
    threads = min(most, cores()) if copying else decoding_threads(files, most)
    pinholes: list[Pinhole] = []
    copy_names: list[str] = []
    with closing(read_ahead(decode, range(len(names)), threads, threads)) as photos:
        if copying:
            pinholes = [*map(pinhole_for, model.cameras, sizes)]
            copy_names = _copy(model, photos, pinholes, copying, threads, meter)
        else:
            for _ in photos:
                meter.advance(1)
    colored = dataclasses.replace(model, colors=_mean_colors(model, seen))
    return Viewed(colored, tags, pinholes, copy_names)


def _copy(
    model: Reconstruction,
    photos: Iterator[_Decoded],
    pinholes: Sequence[Pinhole],
    copying: Copying,
    threads: int,
    meter: Meter,
) -> list[str]:
    names: list[str] = []

    def resampled() -> Iterator[list[tuple[str, NDArray[Any]]]]:
        for name, camera, (photo, mask) in zip(
            model.names or (), model.camera_of.tolist(), photos, strict=True
        ):
            names.append(copy_name(copying.stems[name], photo))
            lenses = model.cameras[camera], pinholes[camera]
            yield list(copies.undistorted_copies(photo, mask, names[-1], *lenses, copying.device))

    saved = read_ahead(
        lambda c: copies.save_copies(copying.folder, c), resampled(), threads, threads
    )
    with closing(saved):
        for _ in saved:
            meter.advance(1)
    return names


def _colors_at(photo: ColorPhoto, xy: NDArray[np.float64]) -> NDArray[np.uint8]:
    extent = np.array(photo.pixels.shape[1::-1])
    x, y = ((xy + 0.5) * extent / photo.size[::-1]).astype(int).clip(0, extent - 1).T
    return np.asarray(photo.pixels[y, x, :3])


def _mean_colors(model: Reconstruction, seen: NDArray[np.uint8]) -> NDArray[np.uint8]:
    sums = [np.bincount(model.observed_point, levels, len(model.points)) for levels in seen.T]
    means = np.column_stack(sums) / np.maximum(model.track_lengths, 1)[:, None]
    return np.asarray(np.rint(means), np.uint8)
