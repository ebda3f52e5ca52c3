import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes, random_image

IMAGE = random_image(np.random.default_rng(0), (40, 300), np.float32)


def blur(image, **options):
    return glimt.gaussian_blur(image, 1.5, **options)


HOST_VIEWS = {
    "transposed": IMAGE.T,
    "stepped": IMAGE[::2, 1::3],
    "reversed": IMAGE[::-1, ::-1],
    "broadcast": np.broadcast_to(IMAGE[0], (9, 300)),
    "read-only": np.frombuffer(IMAGE.tobytes(), np.float32).reshape(IMAGE.shape),
    "unaligned": np.frombuffer(b"x" + IMAGE.tobytes(), np.float32, offset=1).reshape(IMAGE.shape),
    "big-endian": IMAGE.astype(">f4"),
}


@pytest.mark.parametrize("kind", HOST_VIEWS)
def test_a_host_view_equals_its_copy(device, kind):
    view = HOST_VIEWS[kind]
    result = blur(view, device=device)
    assert type(result) is np.ndarray
    assert_same_bytes(result, blur(np.array(view, np.float32, order="C"), device=device))


@pytest.mark.parametrize("key", [np.s_[3:], np.s_[::-2, 1::3], np.s_[5:9, 7:200]], ids=str)
def test_device_input_stays_on_its_device(device, key):
    result = blur(glimt.asarray(IMAGE, device=device)[key])
    assert type(result) is glimt.Array
    assert result.device is device
    assert_same_bytes(result, blur(IMAGE[key], device=device))


def test_unaligned_device_memory(device):
    raw = glimt.asarray(np.frombuffer(b"x" + IMAGE.tobytes(), np.uint8), device=device)
    assert_same_bytes(blur(raw.part(1, IMAGE.shape, np.float32)), blur(IMAGE, device=device))


def test_the_device_argument_wins(device):
    for other in glimt.devices():
        result = blur(glimt.asarray(IMAGE, device=other), device=device)
        assert result.device is device
        assert_same_bytes(result, blur(IMAGE, device=device))


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("key", [np.s_[:40], np.s_[3:43], np.s_[40:], np.s_[::-2]], ids=str)
def test_out_may_overlap_the_input_and_have_any_strides(device, on_device, key):
    expected = np.concatenate([IMAGE, IMAGE])
    memory = glimt.asarray(expected, device=device) if on_device else expected.copy()
    out = memory[key]
    assert blur(memory[:40], out=out, device=device) is out
    expected[key] = blur(IMAGE, device=device)
    assert_same_bytes(memory, expected)


def test_out_may_be_anywhere_and_gives_the_type(device):
    expected = blur(IMAGE * 255, dtype=np.uint16, device=device)
    zeros = np.zeros(IMAGE.shape, np.uint16)
    for out in [zeros.astype(">u2"), *(glimt.asarray(zeros, device=d) for d in glimt.devices())]:
        blur(glimt.asarray(IMAGE * 255, device=device), out=out)
        np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros((40, 299), np.float32), ValueError, r"must have \(40, 300\)"),
        (np.zeros((40, 300), np.uint8), ValueError, "float32"),
        (HOST_VIEWS["read-only"], ValueError, "read-only"),
        (IMAGE.tolist(), TypeError, "not a list"),
    ],
)
def test_a_wrong_out_is_refused(out, error, message):
    with pytest.raises(error, match=message):
        blur(IMAGE, out=out, dtype=np.float32)


def test_a_wrong_stream_is_refused(device):
    with pytest.raises((TypeError, ValueError), match="stream='fast'"):
        blur(IMAGE, device=device, stream="fast")
