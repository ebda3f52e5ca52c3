import pickle

import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes, random_image

VALUES = random_image(np.random.default_rng(0), (6, 10, 3), np.int16)
at = np.s_


@pytest.mark.parametrize(
    "key",
    [
        *(at[2], at[-1, 3, 2], at[1:4], at[::-1], at[:, ::3], at[..., 1], at[None, 4:1:-2, -3:]),
        *(at[3:3], at[np.int64(2)], at[[5, 0, 0, -2]], at[[]], at[np.array([[1], [2]], np.uint8)]),
        *(at[VALUES[:, 0, 0] > 0], at[[1, 2], ::-2]),
    ],
    ids=str,
)
def test_indexing_is_numpys(device, key):
    assert_same_bytes(glimt.asarray(VALUES, device=device)[key].numpy(), VALUES[key])


def test_views_of_many_axes(device):
    values = random_image(np.random.default_rng(1), (3,) * 6, np.uint8)
    key = (at[::-2],) * 6
    assert_same_bytes(glimt.asarray(values, device=device)[key].numpy(), values[key])


def test_gathering_by_a_device_array(device):
    array = glimt.asarray(VALUES, device=device)
    indices = glimt.asarray(np.int32([[4, 6], [-1, 0]]), device=device)
    assert_same_bytes(array[indices[:, 0]].numpy(), VALUES[[4, -1]])
    with pytest.raises(IndexError, match="index 6"):
        array[indices[:, 1]]


@pytest.mark.parametrize("key", [at[6], at[[6]], at[[0.5]], at[0, 0, 0, 0], at[:, [1]], at[[True]]])
def test_bad_indices_raise(device, key):
    with pytest.raises(IndexError):
        glimt.asarray(VALUES, device=device)[key]


def test_the_rest_of_the_interface(device):
    source = VALUES.copy()
    array = glimt.asarray(source, device=device)
    source[:] = 0
    array.numpy()[:] = 0
    assert (len(array), array.shape, array.dtype, array.device) == (6, (6, 10, 3), np.int16, device)
    assert glimt.asarray(array) is array
    assert_same_bytes(np.asarray(array), VALUES)
    assert_same_bytes(list(array), list(VALUES))
    assert_same_bytes(pickle.loads(pickle.dumps(array)), VALUES)
    for other in glimt.devices():
        moved = glimt.asarray(array[::2], device=other)
        assert moved.device is other
        assert_same_bytes(moved, VALUES[::2])
    with pytest.raises(TypeError):
        array + 1


def test_only_cuda_has_its_array_interface(device):
    array = glimt.asarray(VALUES, device=device)
    assert hasattr(array, "__cuda_array_interface__") == device.name.startswith("cuda")
    if device.name.startswith("opencl"):
        with pytest.raises(BufferError, match=r"\.numpy\(\)"):
            array.__dlpack__()


def test_cpu_arrays_export_dlpack(cpu):
    array = glimt.asarray(VALUES, device=cpu)[1:, ::2]
    assert_same_bytes(np.from_dlpack(array), VALUES[1:, ::2])
    assert np.shares_memory(np.from_dlpack(array), np.from_dlpack(array))


def test_pinned_arrays_work_as_input_and_output(device):
    source, target = (glimt.pinned_empty(VALUES.shape, np.int16, device=device) for _ in range(2))
    source[:] = VALUES
    glimt.gaussian_blur(source, 1, out=target, device=device)
    assert_same_bytes(target, glimt.gaussian_blur(VALUES, 1, device=device))
    assert glimt.pinned_empty(0, np.uint8, device=device).shape == (0,)


def test_running_out_of_memory_gives_the_bytes_and_does_no_harm(device):
    with device.scope(), pytest.raises(glimt.DeviceError, match="10,000,000,000,000 bytes"):
        glimt.Array.empty(device, (10**13,), np.uint8)
    assert_same_bytes(glimt.asarray(VALUES, device=device), VALUES)
