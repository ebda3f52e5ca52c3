"""Team shapes that follow a frame's width."""

from collections.abc import Sequence

from glimt.runtime.kernel import round_up

LEAST_BYTES = 1 << 18  # on a GPU, a smaller image is not worth compiling a kernel of its own


def fitting_width(needed: int, widths: Sequence[int], slack: float = 1.25) -> int:
    """The first of a team's `widths` to cover `needed` lanes within `slack` times the fewest."""
    fewest = min(round_up(needed, width) for width in widths)
    return next(width for width in widths if round_up(needed, width) <= slack * fewest)
