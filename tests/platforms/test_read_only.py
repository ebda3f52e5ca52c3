"""A read-only `out=` is refused, whatever the operation, the device and the array's library."""

import numpy as np
import pytest

import glimt
from glimt.runtime.foreign import is_read_only

IMAGE = np.zeros((8, 12, 3), np.uint8)
CALLS = {
    "blur": lambda image, **options: glimt.gaussian_blur(image, 1, **options),
    "erode": lambda image, **options: glimt.erode(image, (3, 3), **options),
    "gray": glimt.to_gray,
    "resize": lambda image, **options: glimt.resize(image, (4, 6), **options),
    "preprocess": lambda image, **options: glimt.preprocess(image, (4, 6), **options),
    "to yuv": lambda image, **options: glimt.rgb_to_yuv(image, "nv12", **options),
    "to rgb": lambda image, **options: glimt.yuv_to_rgb(image[:6, :, 0], "nv12", **options),
}


class Interface:
    def __init__(self, array, read_only):
        described = array.__cuda_array_interface__
        self.array = array
        self.__cuda_array_interface__ = {**described, "data": (described["data"][0], read_only)}


def unwritable(like, device):
    frozen = np.full(like.shape, 7, like.dtype)
    frozen.flags.writeable = False
    yield frozen
    steps = (0, *frozen.strides[1:])
    yield np.lib.stride_tricks.as_strided(frozen.copy(), like.shape, steps)
    rows = glimt.asarray(frozen, device=device)
    yield glimt.Array(device, rows.buffer, like.shape, like.dtype, 0, steps)
    if device.name.startswith("cuda"):
        yield Interface(rows, True)
        yield glimt.asarray(Interface(rows, True))[:]


@pytest.mark.parametrize("name", CALLS)
def test_it_is_refused_and_left_as_it_was(device, name):
    like = CALLS[name](IMAGE, device=glimt.devices()[0])
    for image in IMAGE, glimt.asarray(IMAGE, device=device):
        for out in unwritable(like, device):
            with pytest.raises(ValueError, match="out is read-only"):
                CALLS[name](image, out=out, device=None if image is not IMAGE else device)
            assert (np.asarray(getattr(out, "array", out)) == 7).all()


@pytest.mark.parametrize("read_only", [False, True])
def test_both_protocols_flags_are_read(read_only):
    values = np.zeros(3)
    values.flags.writeable = not read_only
    described = type("Described", (), {"__cuda_array_interface__": {"data": (1, read_only)}})
    assert is_read_only(described) is read_only
    if np.lib.NumpyVersion(np.__version__) >= "2.1.0":  # the first with DLPack 1
        assert is_read_only(values) is read_only
