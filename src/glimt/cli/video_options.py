"""Options of the commands that read video."""

import re
from typing import Annotated

import typer

from glimt.io.video.clips import DECODERS
from glimt.pipelines.video_inputs import VideoOptions
from glimt.util import arguments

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
MatrixOption = Annotated[
    str | None, typer.Option(help="bt601, bt709 or bt2020. Default: the file's, else bt601.")
]
RangeOption = Annotated[
    str | None, typer.Option(help="limited or full. Default: the file's, else limited.")
]
DecoderOption = Annotated[
    str, typer.Option(metavar="NAME", help="Of compressed video: auto, software or nvdec.")
]


def video_options(
    size: str | None, format: str | None, decoder: str = "auto", size_flag: str = "--size"
) -> VideoOptions:
    arguments.choice("--decoder", decoder, DECODERS)
    if size is None:
        return VideoOptions(None, format, decoder, size_flag)
    sides = re.fullmatch(r"\s*(\d+)\s*[xX\u00d7]\s*(\d+)\s*", size)
    if sides is None:
        raise ValueError(f"{size_flag} {size} must be WIDTHxHEIGHT, such as 1920x1080")
    return VideoOptions((int(sides[2]), int(sides[1])), format, decoder, size_flag)
