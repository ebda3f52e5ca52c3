"""The `--frames` option."""

import re
import sys


def parse_frames(text: str) -> range:
    parts = re.fullmatch(r"(\d{0,18})(?::(\d{0,18})(?::([1-9]\d{0,17})?)?)?", text)
    if parts is None or not text:
        raise ValueError(f"--frames {text} must be N or START:STOP:STEP, such as 7, 10:20 or ::5")
    start = int(parts[1] or 0)
    stop = start + 1 if parts[2] is None else int(parts[2] or sys.maxsize)
    return range(start, stop, int(parts[3] or 1))
