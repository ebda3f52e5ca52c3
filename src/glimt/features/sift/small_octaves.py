"""Fused blurs for octaves too small to fill a GPU: fewer launches, at the price of halos."""

from glimt.features.sift.pyramid import Pyramid
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div, table

_BLUR = Kernel(
    "features/sift/small_octaves.c",
    "blur_small_octaves",
    gpu={"TEAM_X": 256, "TILE_W": 16, "TILE_H": 16},
)
_SMALL_BELOW = 1200  # values in a level, for each of the device's processors
_MOST_BLURS = 4
_TEAM_MEMORY = 31_000


def groups(pyramid: Pyramid) -> list[range]:
    """Each large octave alone, then the small ones together."""
    count = len(pyramid.octaves)
    large = next((index for index in range(count) if _is_small(pyramid, index)), count)
    return [range(i, i + 1) for i in range(large)] + [range(large, count)] * (large < count)


def blurring(pyramid: Pyramid, group: range, octaves: Array) -> list[Launch]:
    """Fills one of the `groups`, and the first level of the octave after it."""
    if not _is_small(pyramid, group[0]):
        return pyramid.blurring(group[0])
    leading, last = _chains(pyramid)
    return [
        *(_fused(pyramid, range(i, i + 1), leading, octaves, i != group[-1]) for i in group),
        _fused(pyramid, group, last, octaves, False),
    ]


def _chains(pyramid: Pyramid) -> tuple[range, range]:
    """The levels that the next octave waits for, and the two after them."""
    layers = pyramid.settings.layers
    return range(1, layers + 1), range(layers + 1, layers + 3)


def _radii(pyramid: Pyramid, levels: range) -> list[int]:
    return [pyramid.weights(level).anchor[0] for level in levels]


def _is_small(pyramid: Pyramid, index: int) -> bool:
    device, octave = pyramid.values.device, pyramid.octaves[index]
    values = pyramid.extent.frames * octave.height * octave.width
    if device.traits.kind != "gpu" or values >= _SMALL_BELOW * device.traits.processors:
        return False
    shape = _BLUR.shape(device)

    def fits(radii: list[int]) -> bool:
        rows, columns = (shape[side] + 2 * sum(radii) for side in ("TILE_H", "TILE_W"))
        nbytes = 4 * (2 * rows - 2 * radii[0] + 3) * (columns + 4)
        return len(radii) <= _MOST_BLURS and min(radii) > 0 and nbytes <= _TEAM_MEMORY

    return all(fits(_radii(pyramid, levels)) for levels in _chains(pyramid))


def _fused(pyramid: Pyramid, group: range, levels: range, octaves: Array, halves: bool) -> Launch:
    radii = (*_radii(pyramid, levels), 0, 0, 0)[:_MOST_BLURS]
    kernel = _BLUR.on(octaves.device, **{f"R{k + 1}": radius for k, radius in enumerate(radii)})
    tiles = sum(
        ceil_div(octave.width, kernel["TILE_W"]) * ceil_div(octave.height, kernel["TILE_H"])
        for octave in pyramid.octaves[group.start : group.stop]
    )
    taps = table(*(pyramid.weights(level).down for level in levels))
    touched = pyramid.span(range(group.start, group.stop + halves))
    where = group[0], levels[0] - 1, halves
    return kernel((tiles, pyramid.extent.frames), touched, octaves, taps, *where)
