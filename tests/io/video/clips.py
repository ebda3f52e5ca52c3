"""Small video files, and FFmpeg's reading of them."""

import struct
import warnings
from fractions import Fraction

import numpy as np
import pytest
import skimage.data

import glimt

MATRIX_CODES = {"bt601": 6, "bt709": 1, "bt2020": 9, "ycgco": 8, None: 2}
RANGE_CODES = {"limited": 1, "full": 2, None: 0}


def pan(count, height=96, width=150):
    """A camera moving over the colourful part of a photo."""
    photo = skimage.data.astronaut()
    return [photo[250 + 2 * i :, 20 + 3 * i :][:height, :width].copy() for i in range(count)]


def encode(
    path, images, *, codec="libx264", format="yuv420p", matrix="bt709", range="limited", **more
):
    av = pytest.importorskip("av")
    with av.open(str(path), "w", options=more.get("options")) as container:
        stream = container.add_stream(codec, Fraction(25), more.get("codec_options"))
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = format
        context = stream.codec_context
        context.colorspace, context.color_range = MATRIX_CODES[matrix], RANGE_CODES[range]
        context.color_trc = more.get("transfer", 2)
        if "aspect" in more:
            context.sample_aspect_ratio = more["aspect"]
        if "turn" in more:
            stream.set_display_rotation(*more["turn"])
        for image in images:
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame = frame.reformat(
                format=format,
                dst_colorspace={"bt709": 1, "bt2020": 9}.get(matrix, 5),
                dst_color_range=RANGE_CODES[range or "limited"],
            )
            frame.colorspace, frame.color_range = context.colorspace, context.color_range
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def by_ffmpeg(path, **raw):
    av = pytest.importorskip("av")
    with av.open(str(path), format="rawvideo" if raw else None, options=raw) as container:
        frames = container.decode(video=0)
        return np.array([frame.to_ndarray(format="rgb24") for frame in frames], int)


def read(path, **options):
    """The frames, and what was said about them."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        frames = np.array(list(glimt.read_video(path, **options)))
    return frames, [str(warning.message).removeprefix(f"{path} ") for warning in said]


def remux(source, target, *, skip=0, shift=0, filter="null"):
    """Without the first packets, or with `shift` frames moved before time 0."""
    av = pytest.importorskip("av")
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        filtering = av.bitstream.BitStreamFilterContext(filter, old.streams.video[0], stream)
        for given in [packet for packet in old.demux() if packet.size][skip:]:
            for packet in filtering.filter(given):
                earlier = int(shift / 25 / old.streams.video[0].time_base)
                packet.pts, packet.dts = packet.pts - earlier, packet.dts - earlier
                packet.stream = stream
                new.mux(packet)
    return target


def replace_edit_list(path, parts):
    """In a file of 25 frames a second whose index is at its end. A part is (first, count)."""
    content = bytearray(path.read_bytes())
    start = content.rindex(b"moov")
    scale, media_scale = (
        int.from_bytes(content[content.index(name, start) + 16 :][:4])
        for name in (b"mvhd", b"mdhd")
    )
    at = content.index(b"elst", start) - 4
    old_size, delay = struct.unpack_from(">I16xi", content, at)
    entries = [(n * scale // 25, delay + first * media_scale // 25, 1 << 16) for first, n in parts]
    box = struct.pack(">I4s2I", 16 + 12 * len(parts), b"elst", 0, len(parts))
    content[at : at + old_size] = box = box + b"".join(struct.pack(">3I", *e) for e in entries)
    for parent in b"moov trak edts".split():
        start = content.index(parent, start)
        size = int.from_bytes(content[start - 4 : start])
        content[start - 4 : start] = (size + len(box) - old_size).to_bytes(4)
    path.write_bytes(content)
    return path


def add_clean_aperture(path, width, height, right=0, down=0):
    """Gives an H.264 file, whose index is at its end, a `clap` box: a size and its offset."""
    content = bytearray(path.read_bytes())
    clap = struct.pack(">I4s8i", 40, b"clap", width, 1, height, 1, right, 1, down, 1)
    start = content.rindex(b"moov")
    for parent in b"moov trak mdia minf stbl stsd avc1".split():
        start = content.index(parent, start)
        size = int.from_bytes(content[start - 4 : start])
        content[start - 4 : start] = (size + len(clap)).to_bytes(4)
    end = start - 4 + size
    path.write_bytes(content[:end] + clap + content[end:])
    return path
