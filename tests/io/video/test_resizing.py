import numpy as np
import pytest
from PIL import Image

import glimt
from tests.helpers import assert_same_bytes
from tests.io.video.clips import add_clean_aperture, encode, pan, read

OPTIONS = {"resize": (64, 64), "fit": "pad", "cval": (114, 20, 200), "layout": "chw", "mean": 0.5}


def letterboxed_by_pillow(frame):
    height, width = (round(side * 64 / max(frame.shape)) for side in frame.shape[:2])
    canvas = Image.new("RGB", (64, 64), OPTIONS["cval"])
    small = Image.fromarray(frame).resize((width, height), Image.Resampling.BILINEAR)
    canvas.paste(small, ((64 - width) // 2, (64 - height) // 2))
    return np.asarray(canvas).transpose(2, 0, 1) / 255 - 0.5


@pytest.mark.parametrize(
    "kind", [{}, {"format": "yuv420p10le"}, {"turn": (90, True)}, {"format": "yuv444p"}, None]
)
def test_frames_are_letterboxed_as_a_player_shows_them(tmp_path, cpu, kind):
    path = encode(tmp_path / "a.mov", pan(2), **(kind or {}))
    if kind is None:
        add_clean_aperture(path, 120, 80, right=4)
    expected = [letterboxed_by_pillow(frame) for frame in read(path, device=cpu)[0]]
    assert np.abs(read(path, device=cpu, **OPTIONS)[0] - expected).max() < 1.6 / 255


def test_stored_planes_go_straight_to_preprocess(tmp_path, device):
    frames, colors = (
        glimt.rgb_to_yuv(np.array(pan(2)), "i420"),
        {"matrix": "bt709", "range": "full"},
    )
    frames.tofile(tmp_path / "a.i420")
    options = {"device": device, **colors, **OPTIONS}
    found = list(glimt.read_video(tmp_path / "a.i420", size=(96, 150), on_device=True, **options))
    assert [frame.device for frame in found] == [device] * 2
    size = options.pop("resize")
    assert_same_bytes(found, list(glimt.preprocess(frames, size, format="i420", **options)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fit": "pad"}, "need resize="),
        ({"resize": (0, 4)}, "resize"),
        ({"resize": (4, 4), "fit": "fill"}, "fit='fill'"),
        ({"resize": (4, 4), "order": "gray"}, "order='rgb' or 'bgr'"),
    ],
)
def test_wrong_options_are_refused_before_the_file_is_opened(options, message):
    with pytest.raises(ValueError, match=message):
        glimt.read_video("missing.mp4", **options)
