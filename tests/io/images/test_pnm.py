import cv2
import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("magic", ["P2", "P5", "P3", "P6"])
@pytest.mark.parametrize("largest", [255, 256, 4095, 65535])
def test_values_are_as_stored_with_any_line_ends(magic, largest):
    shape = (6, 7) if magic in ("P2", "P5") else (6, 7, 3)
    dtype = np.dtype("u1" if largest < 256 else "u2")
    values = np.random.default_rng(2).integers(0, largest, shape, dtype)
    values.flat[[0, -1]] = ord("\n")
    for end in ("\n", "\r\n", "\r"):
        text = f" # 1 value{end}".join(map(str, values.ravel())).encode()
        body = text if magic in ("P2", "P3") else values.astype(dtype.newbyteorder(">")).tobytes()
        header = f"{magic}\n# a comment\n7 6\n{largest}\n".replace("\n", end).encode()
        for trailer in (b"", end.encode()):
            assert_same_bytes(glimt.read_image(header + body + trailer), values)
        with pytest.raises(ValueError, match=r"cut short|where its header asks for"):
            glimt.read_image(header + body[:30])


@pytest.mark.parametrize("suffix", [".pbm", ".pfm"])
def test_bits_and_floats_are_read_as_opencv_wrote_them(suffix):
    values = np.random.default_rng(0).random((5, 11), np.float32)
    values = values if suffix == ".pfm" else np.uint8(255) * (values > 0.5)
    content = cv2.imencode(suffix, values)[1].tobytes()
    assert_same_bytes(glimt.read_image(content), values)
    from_windows = content.replace(b"\n", b"\r\n", 3 if suffix == ".pfm" else 2)
    assert_same_bytes(glimt.read_image(from_windows), values)


def test_shallow_colour_is_shown_as_a_viewer_does():
    assert glimt.read_image(b"P3 1 1 15 1 2 15").tolist() == [[[17, 34, 255]]]
    assert glimt.read_image(b"P2 1 1 15 7").tolist() == [[7]]
    assert glimt.read_image(b"P1 3 1 101").tolist() == [[0, 255, 0]]


@pytest.mark.parametrize(
    ("content", "expected", "note"),
    [
        (b"P5 2 1 255 \nAB", [65, 66], "1 spare byte"),
        (b"P5 2 1 255\n# by hand\n\nAB", [65, 66], "11 spare byte"),
        (b"P5 2 1 255\nABP5 2 1 255\nCD", [65, 66], "several frames"),
        (b"P5 2 1 1000\n\1\0\xe8\3", [256, 59395], "maximum of 1000; its bytes may be swapped"),
    ],
)
def test_doubts_are_noted(content, expected, note):
    with pytest.warns(UserWarning, match=note):
        assert glimt.read_image(content).tolist() == [expected]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"P2 2 1 255 1 2 3", "holds 3 values, where its header asks for 2"),
        (b"P2 2 1 255 ", "holds 0 values"),
        (b"P2 2 1 255 1 -2 3", "whole numbers between spaces, unlike '1 -2 3'"),
        (b"P2 2 1 255 1,2", "unlike '1,2'"),
        (b"P2 2 1 255 1 300", "300, above its stated maximum of 255"),
        (b"P2 2 1 255 1 " + b"9" * 30, "above its stated maximum"),
        (b"P5\r\n3 1\r\n255\r\nA\r\nB", "text mode"),
    ],
)
def test_refusals_name_the_cause(content, cause):
    with pytest.raises(ValueError, match=cause):
        glimt.read_image(content)
