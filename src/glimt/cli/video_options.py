"""Options of the commands that read video."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

SizeOption = Annotated[
    str | None, typer.Option(metavar="WxH", help="A raw YUV file's size, such as 1920x1080.")
]
FormatOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A raw file's format: i420, nv12, p010, yuyv, ... Default: the suffix's, else i420.",
    ),
]


def raw_options(path: Path, size: str | None, format: str | None) -> dict[str, Any]:
    """`size` and `format` as `read_video` takes them."""
    if size is None:
        raise ValueError(f"{path} is raw YUV, which has no header: give --size WIDTHxHEIGHT")
    sides = re.fullmatch(r"\s*(\d+)\s*[xX\u00d7]\s*(\d+)\s*", size)
    if sides is None:
        raise ValueError(f"--size {size} must be WIDTHxHEIGHT, such as 1920x1080")
    return {"size": (int(sides[2]), int(sides[1])), "format": format}
