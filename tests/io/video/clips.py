"""Small video files, and FFmpeg's reading of them."""

from fractions import Fraction

import numpy as np
import pytest
import skimage.data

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
        stream = container.add_stream(codec, Fraction(25))
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt = format
        context = stream.codec_context
        context.colorspace, context.color_range = MATRIX_CODES[matrix], RANGE_CODES[range]
        context.color_trc = more.get("transfer", 2)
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
