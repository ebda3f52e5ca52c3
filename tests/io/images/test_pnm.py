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


@pytest.mark.parametrize("shape", [(5, 11), (5, 11, 3)])
def test_pfm_is_read_and_written_as_opencv_does(tmp_path, shape):
    values = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    glimt.write_image(tmp_path / "a.pfm", values)
    theirs = cv2.imread(tmp_path / "a.pfm", cv2.IMREAD_UNCHANGED)
    assert_same_bytes(theirs if values.ndim == 2 else theirs[..., ::-1], values)
    assert_same_bytes(glimt.read_image(cv2.imencode(".pfm", theirs)[1].tobytes()), values)


def test_big_endian_colour_pfm():
    content = b"PF\n1 2\n1.0\n" + np.arange(6, dtype=">f4").tobytes()
    assert glimt.read_image(content).tolist() == [[[3, 4, 5]], [[0, 1, 2]]]


@pytest.mark.parametrize(
    ("depth", "largest", "body", "expected"),
    [
        (1, 1, b"\0\1", [0, 255]),
        (1, 4095, b"\1\0\0\7", [256, 7]),
        (2, 15, b"\1\x0f\2\0", [[17, 255], [34, 0]]),
        (4, 255, b"\nBCDEFGH", [[10, 66, 67, 68], [69, 70, 71, 72]]),
    ],
)
def test_pam(depth, largest, body, expected):
    head = f"P7\n# WIDTH 9\nHEIGHT 1\nWIDTH 2\nDEPTH {depth}\nMAXVAL {largest}\nENDHDR\n".encode()
    assert glimt.read_image(head + body).tolist() == [expected]
    for cut in (head + body[:-1], head[:30]):
        with pytest.raises(ValueError, match="cut short"):
            glimt.read_image(cut)
