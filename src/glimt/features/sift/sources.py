"""What fills a pyramid: frames to be blurred, or a scale space that is handed back."""

import warnings
from typing import Any

import numpy as np

from glimt.features.sift.pyramid import GAINS, Extent
from glimt.features.sift.scale_space import ScaleSpace
from glimt.features.sift.settings import Settings
from glimt.features.sift.workspace import Workspace
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.interchange import View, view_of
from glimt.runtime.layout import Layout
from glimt.runtime.slices import frames_of
from glimt.util import arguments


def note_unused_bits(image: View, name: str) -> None:
    """Cameras store 10 to 14 bits in 16, and the contrast threshold takes 65535 for white."""
    if not (
        isinstance(image, np.ndarray) and image.dtype.itemsize == 2 and image.dtype.kind == "u"
    ):
        return
    colors = image[..., :3] if image.ndim > 2 and image.shape[-1] == 4 else image
    if 0 < (bits := int(colors.max(initial=0)).bit_length()) <= 14:
        bits = max(8, bits + bits % 2)
        warnings.warn(
            f"{name} uses at most {bits} of its 16 bits, so it looks dark and has few features: "
            f"multiply it by {1 << 16 - bits}, or divide the contrast threshold by that",
            stacklevel=2,
        )


class Frames:
    """One image, or frames of a batch, the first of which has the number `number`."""

    is_blurred = False
    skipped_octaves = 0  # that are left out even if the limits would allow them

    def __init__(self, view: View, layout: Layout, number: int | None = None) -> None:
        # Any float type will do on the host, since the levels are float32 in any case.
        self._converts = isinstance(view, np.ndarray) and view.dtype.kind == "f"
        if not self._converts:
            arguments.element_type("image", view.dtype, GAINS)
        note_unused_bits(view, "an image")
        self._view, self.layout, self._number = view, layout, number
        self.count = layout.frames
        self.size = layout.height, layout.width

    def extent(self, settings: Settings) -> Extent:
        extent = Extent.of_frame(*self.size, settings.first_octave, settings.octaves)
        for _ in range(min(self.skipped_octaves, extent.octaves - 1)):
            extent = extent.without_finest()
        return extent

    def upload(self, call: Call, first: int, frames: int) -> list[Array]:
        view = self._view if self._number is None else frames_of(self._view, first, frames)
        return [call.input(np.asarray(view, np.float32) if self._converts else view)]

    def load(self, uploaded: list[Array], workspace: Workspace, stamp: int) -> None:
        workspace.load(uploaded[0], self.layout, stamp)

    def out_of_range(self, frame: int) -> ValueError:
        name = "image" if self._number is None else f"images[{self._number + frame}]"
        return ValueError(
            f"{name} is a float image with NaN or values far outside the expected range of "
            "0 to 1: divide it by its white level, or pass uint8"
        )


class Levels:
    """A `ScaleSpace`, which must be of the kind that these settings make."""

    is_blurred = True
    count = 1

    def __init__(self, space: ScaleSpace, settings: Settings) -> None:
        made_with = {
            "first_octave": space.first_octave - space.skipped_octaves,
            "layers": space.layers if space.gaussians else settings.layers,
            "sigma": space.sigma,
        }
        for name, value in made_with.items():
            if value != getattr(settings, name):
                raise ValueError(
                    f"the scale space was made with {name}={value}, and this SIFT has "
                    f"{name}={getattr(settings, name)}; they must agree"
                )
        self.size, self.skipped_octaves = space.size, space.skipped_octaves
        most = settings.octaves and max(0, settings.octaves - space.skipped_octaves)
        self._octaves: tuple[Any, ...] = space.gaussians[:most]

    def extent(self, settings: Settings) -> Extent:
        first = settings.first_octave + self.skipped_octaves
        return Extent(1, *self.size, first, len(self._octaves))

    def upload(self, call: Call, first: int, frames: int) -> list[Array]:
        return [call.input(view_of(levels, "gaussians")) for levels in self._octaves]

    def load(self, uploaded: list[Array], workspace: Workspace, stamp: int) -> None:
        workspace.pyramid.load_levels(uploaded, workspace.status, stamp)

    def out_of_range(self, frame: int) -> ValueError:
        return ValueError(
            "the scale space holds NaN or values far outside the expected range of 0 to 255"
        )


Source = Frames | Levels
