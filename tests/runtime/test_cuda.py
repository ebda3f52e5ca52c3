"""Sharing arrays and streams with CuPy, PyTorch and JAX."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes, random_image

if not any(device.name.startswith("cuda") for device in glimt.devices()):
    pytest.skip("needs an NVIDIA GPU", allow_module_level=True)

import cupy

IMAGE = random_image(np.random.default_rng(0), (300, 500), np.float32)
DELAY = 100_000_000  # cycles
_spin = cupy.RawKernel(
    'extern "C" __global__ void spin(long long n) { for (n += clock64(); clock64() < n;); }', "spin"
)


def stall():
    _spin((1,), (1,), (np.int64(DELAY),))


def blur(image, **options):
    return glimt.gaussian_blur(image, 1.5, **options)


@pytest.fixture(scope="module")
def expected():
    return blur(IMAGE, device="cuda")


def new_stream():
    return cupy.cuda.Stream(non_blocking=True)


def slow_copy():
    """IMAGE, but only once the current stream has stalled."""
    ready, late = cupy.asarray(IMAGE), cupy.zeros(IMAGE.shape, np.float32)
    stall()
    late[...] = ready
    return late


class OnlyTheInterface:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


def test_cupy_shares_memory_both_ways():
    source = cupy.asarray(IMAGE)[::-1, 3::2]
    array = glimt.asarray(source)
    for back in (cupy.asarray(array), cupy.from_dlpack(array)):
        assert (back.data.ptr, back.strides) == (source.data.ptr, source.strides)
    assert_same_bytes(blur(source), blur(IMAGE[::-1, 3::2]))


def test_a_slow_cupy_producer_on_another_stream(expected):
    with new_stream():
        assert_same_bytes(blur(slow_copy(), stream=new_stream()), expected)
        described = OnlyTheInterface(slow_copy())
        with new_stream():
            assert_same_bytes(blur(described), expected)


def test_a_slow_result_is_awaited_by_its_consumers(expected):
    for consume in (cupy.asarray, cupy.from_dlpack, lambda array: array[::1].numpy()):
        with new_stream():
            result = blur(slow_copy())
        with new_stream():
            assert_same_bytes(cupy.asnumpy(consume(result)), expected)


@pytest.mark.parametrize("wrap", [cupy.asarray, glimt.asarray])
def test_an_input_deleted_at_once_lives_until_it_is_read(expected, wrap):
    stream = new_stream()
    source = wrap(IMAGE)
    with stream:
        stall()
    result = blur(source, stream=stream)
    del source
    junk = [cupy.zeros(IMAGE.shape, np.float32) for _ in range(20)]
    assert_same_bytes(result, expected)
    assert not junk[0].any()


def test_a_cupy_out_is_ready_on_the_callers_stream(expected):
    stream = new_stream()
    source, out = glimt.asarray(IMAGE), cupy.zeros(IMAGE.shape[::-1], np.float32).T
    with stream:
        stall()
    assert blur(source, out=out, stream=stream.ptr) is out
    assert_same_bytes(np.ascontiguousarray(out.get()), expected)


def test_a_call_does_not_wait_for_the_gpu():
    source = glimt.asarray(IMAGE)
    with new_stream() as stream:
        blur(source)
        stall()
        blur(source)
        assert not stream.done
        stream.synchronize()


def test_pytorch_on_its_own_streams(expected):
    torch = pytest.importorskip("torch")
    ready = torch.from_numpy(IMAGE).cuda()
    with torch.cuda.stream(torch.cuda.Stream()):
        late, out = torch.zeros_like(ready), torch.zeros_like(ready)
        torch.cuda._sleep(DELAY)
        late.copy_(ready)
        result = blur(late, stream=torch.cuda.Stream())
        blur(late, out=out, stream=new_stream())
        del late
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.from_dlpack(result)
        assert tensor.data_ptr() == result.__cuda_array_interface__["data"][0]
        assert_same_bytes([tensor.cpu().numpy(), out.cpu().numpy()], [expected] * 2)
    assert_same_bytes(blur(ready.T), blur(IMAGE.T))
    assert type(blur(torch.from_numpy(IMAGE))) is np.ndarray


def test_jax(expected):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    source = jnp.asarray(IMAGE) * 1
    assert_same_bytes(np.asarray(jnp.from_dlpack(blur(source))), expected)
    with pytest.raises(ValueError, match="read-only"):
        blur(source, out=source)


def test_one_sift_object_on_changing_streams():
    sift = glimt.SIFT(device="cuda")
    expected = sift(IMAGE)
    results = []
    for _ in range(3):
        with new_stream():
            results.append(sift(slow_copy(), stream=new_stream()))
    for features in results:
        assert_same_bytes(features, expected)
    with new_stream():
        assert len(glimt.match(*results[:2])) == len(expected) > 100


def test_a_stream_given_by_its_handle_may_be_destroyed(expected):
    handle = cupy.cuda.runtime.streamCreateWithFlags(cupy.cuda.runtime.streamNonBlocking)
    sift = glimt.SIFT(device="cuda")
    result, features = blur(slow_copy(), stream=handle), sift(IMAGE, stream=handle)
    cupy.cuda.runtime.streamDestroy(handle)
    assert_same_bytes(result, expected)
    assert_same_bytes(sift(IMAGE), features)


def test_per_thread_streams_are_told_apart(expected):
    def produce():
        with cupy.cuda.Stream.ptds:
            return blur(slow_copy())

    with ThreadPoolExecutor(1) as pool, cupy.cuda.Stream.ptds:
        assert_same_bytes(pool.submit(produce).result(), expected)


def test_a_wrapped_out_is_ready_for_its_owner(expected):
    stream, source = new_stream(), glimt.asarray(IMAGE)
    out = cupy.zeros(IMAGE.shape, np.float32)
    with stream:
        stall()
    blur(source, out=glimt.asarray(out), stream=stream)
    assert_same_bytes(out.get(), expected)
