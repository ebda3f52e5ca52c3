"""Timestamps in file names, their units, and pairing colour with depth by them."""

import re
import warnings
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from glimt.geometry.poses import Floats

_MOST_LAG = 0.02  # seconds between a colour image and its depth, as in the TUM benchmark's tools
_MOST_LAG_IN_FRAMES = 0.7  # which is less, above 35 frames a second
_UNITS = 1.0, 1e3, 1e6, 1e9  # in a second
_EPOCH = 3e8, 5e9  # seconds since 1970 that a clock may show
_WINDOWS_EPOCH = 1.25e10, 1.5e10  # the same since 1601, which Windows counts in ticks of 100 ns
_SHORTEST_STEP = 8  # milliseconds; smaller steps are those of seconds or frame numbers
_MOST_REPEATS = 0.1  # of the timestamps
_FEWEST_TO_JUDGE = 100  # stamps; fewer may lack a leading zero by chance
_DATE = re.compile(r"(?<!\d)(20\d\d)" + r"[-_.: T]?(\d\d)" * 5 + r"(?:[-_.,]?(\d+))?")
_SECONDS_AND_PART = re.compile(r"(?<![\d.])(\d{10})([-_.])(\d{1,9})(?!\.?\d)")


class Pair(NamedTuple):
    timestamp: float
    color: int
    depth: int


def stamps_in(names: Sequence[str]) -> Floats | None:
    """The number that orders these names: of several, such as a count and a time, the finer."""
    dated = [_DATE.sub(_as_seconds, name) for name in names]
    names = dated if all(map(str.__ne__, dated, names)) else with_decimals(names)
    found = [re.findall(r"\d{1,30}(?:\.\d+)?", name)[::-1] for name in names]
    fields = [np.array(field, float) for field in zip(*found, strict=False)]
    fields = [field for field in fields if (np.diff(field) >= 0).all()]
    if len(names) > 1:
        fields = [field for field in fields if np.ptp(field)]
    return max(
        fields,
        key=lambda f: (len(np.unique(f)), len(f) > 1 and (f % 1).any(), np.ptp(f)),
        default=None,
    )


def with_decimals(texts: Sequence[str]) -> list[str]:
    """Stamps of two whole numbers, the seconds and their milli-, micro- or nanoseconds, as one.

    Recorders of ROS topics often leave out the second number's leading zeros, even after a point.
    """
    found = [stamp for text in texts if (stamp := _SECONDS_AND_PART.search(text))]
    parts = [stamp[3] for stamp in found]
    width = max(map(len, parts), default=0)
    if not found or found[0][2] == ".":
        # True decimals would have leading zeros; and if their lengths differ, no trailing ones.
        is_stamp = width == 9 and not any(re.match(r"0\d", part) for part in parts)
        is_stamp &= len(parts) >= _FEWEST_TO_JUDGE or any(re.search(r"\d0$", p) for p in parts)
    else:  # a count of frames would stay small, or rise on from one second to the next
        numbers = [int(part) for _, part in sorted((s[1], int(s[3])) for s in found)]
        is_count = numbers == sorted(numbers) or max(numbers) < 10 ** (width - 1)
        is_stamp = width == 9 or (width in (3, 6) and not is_count)
    if not is_stamp:
        return list(texts)
    return [_SECONDS_AND_PART.sub(lambda s: f"{s[1]}.{s[3]:0>{width}}", text) for text in texts]


def per_second(stamps: Floats) -> float:
    """How many units make a second, by the date that they give or else by the frame rate.

    1 also for what cannot be told apart: frame numbers, and milliseconds since a start.
    """
    step = _step(stamps)
    for units in _UNITS:
        if _EPOCH[0] < stamps[0] / units < _EPOCH[1] and step / units < _SHORTEST_STEP:
            return units
    if _WINDOWS_EPOCH[0] < stamps[0] / 1e7 < _WINDOWS_EPOCH[1]:
        return 1e7
    return 1e9 if step >= 2e6 else 1e6 if step >= 2e3 else 1.0


def paired(folder: Path, colors: Floats, depths: Floats, *, are_names: bool) -> list[Pair]:
    """Colour and depth of one moment. Whatever is assumed or left out gets a note.

    Numbers in names may also be two counts that start apart, or times on two clocks.
    """
    are_whole = not ((colors % 1).any() or (depths % 1).any())
    units = per_second(colors), per_second(depths)
    are_counts = are_whole and units == (1, 1) and colors[0] < _EPOCH[0]
    colors, depths = colors / units[0], depths / units[1]
    repeats = max(1 - len(np.unique(stamps)) / len(stamps) for stamps in (colors, depths))
    if repeats and np.array_equal(colors, depths):
        _note(folder, "timestamps repeat, alike for colour and depth, so these pair in order")
        return in_order(colors)
    if repeats > _MOST_REPEATS:
        raise ValueError(
            f"in {folder}, {repeats:.0%} of the timestamps repeat, so it is unclear which depth "
            "image goes with which colour image: write them with more digits, or one file for each"
        )
    if repeats:
        _note(folder, "some timestamps repeat, and the first image of each is used")

    pairs, lag = _closest(colors, depths)
    how = "of the same number" if are_counts else f"within {lag:.2g} s"
    could_be_milliseconds = units == (1, 1) and min(_step(colors), _step(depths)) >= _SHORTEST_STEP
    if could_be_milliseconds and len(pairs) < min(len(colors), len(depths)):
        finer, lag = _closest(colors / 1e3, depths / 1e3)
        if len(finer) > len(pairs):
            _note(folder, "the timestamps are taken for milliseconds, and pair by the nearest")
            pairs, how, are_counts = finer, f"within {lag:.2g} s", False
    if are_names and are_whole and len(colors) == len(depths):
        shifts = np.unique(depths - colors)
        if not pairs or (are_counts and len(shifts) == 1 and shifts[0]):
            if skip := first_skip(colors, depths):
                raise ValueError(
                    f"in {folder}, colour and depth are numbered differently, and one skips "
                    f"a frame after image {skip}, so it is unclear how they pair: number them alike"
                )
            note_paired_in_order(folder)
            return in_order(colors)
    if not pairs:
        raise ValueError(
            f"in {folder}, no colour image has a depth image {how}: colour runs from "
            f"{colors.min():.15g} to {colors.max():.15g}, and depth from {depths.min():.15g} to "
            f"{depths.max():.15g}"
        )
    note_unpaired(folder, len(colors), len(pairs), how)
    return pairs


def in_order(stamps: Floats) -> list[Pair]:
    return [Pair(stamp, index, index) for index, stamp in enumerate(stamps.tolist())]


def note_paired_in_order(folder: Path) -> None:
    _note(
        folder,
        "colour and depth are numbered differently, so they pair in order, which is wrong if a "
        "frame was dropped",
    )


def note_unpaired(folder: Path, colors: int, pairs: int, how: str) -> None:
    if not pairs:
        raise ValueError(f"in {folder}, no colour image has a depth image {how}")
    if pairs < colors:
        message = f"{colors - pairs:,} of {colors:,} colour images have no depth image {how}"
        warnings.warn(f"{message}, and are left out", stacklevel=1)


def first_skip(colors: Floats, depths: Floats) -> int | None:
    """How many images two equally long streams keep in step, if one of them then drops a frame."""
    step, offsets = _step(colors), depths - colors
    jumps = np.flatnonzero(np.abs(np.diff(offsets)) > 0.75 * step)
    return int(jumps[0]) + 1 if len(jumps) and abs(_step(depths) - step) < 0.25 * step else None


def _closest(colors: Floats, depths: Floats) -> tuple[list[Pair], float]:
    """The closest pairs first, and no image twice; and the most lag that was allowed."""
    most = min(_MOST_LAG, _MOST_LAG_IN_FRAMES * max(_step(colors), _step(depths)) or _MOST_LAG)
    (times, first), (depth_times, first_depth) = (
        np.unique(stamps, return_index=True) for stamps in (colors, depths)
    )
    lags = sorted(
        (abs(depth_times[j] - times[i]), i, j)
        for i, after in enumerate(np.searchsorted(depth_times, times).tolist())
        for j in range(max(after - 2, 0), min(after + 2, len(depth_times)))
    )
    partners: dict[int, int] = {}
    taken = set()
    for lag, i, j in lags:
        if lag <= most and i not in partners and j not in taken:
            partners[i] = j
            taken.add(j)
    pairs = sorted(partners.items())
    return [Pair(float(times[i]), int(first[i]), int(first_depth[j])) for i, j in pairs], most


def _step(stamps: Floats) -> float:
    steps = np.diff(np.unique(stamps))
    return float(np.median(steps)) if len(steps) else 0.0


def _as_seconds(date: re.Match[str]) -> str:
    year, month, day, hour, minute, second = map(int, date.groups()[:6])
    try:
        moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    except ValueError:
        return date[0]
    return f"{moment.timestamp():.0f}.{date[7] or 0}"


def _note(folder: Path, message: str) -> None:
    warnings.warn(f"in {folder}, {message}", stacklevel=1)
