import numpy as np
import pytest

import glimt
from glimt.image.color.gray import _TO_GRAY
from glimt.runtime.backends.dependencies import direct_dependencies, on_longest_chain
from glimt.runtime.kernel import record

UINT8 = np.dtype(np.uint8)


def copier(device):
    return _TO_GRAY.on(device, PIXEL=UINT8, IS_FLOAT=0, CHANNELS=1, PLANAR=0)


def test_arguments_are_checked_against_the_signature(device):
    array = glimt.asarray(np.zeros(4, np.uint8), device=device)
    floats = glimt.asarray(np.zeros(4, np.float32), device=device)
    wrong = [
        ((array, array), r"to_gray\(src, dst, pixels\) was given 2"),
        ((floats, array, 4), "src must be an array of uint8"),
        ((array, np.zeros(4, np.uint8), 4), f"dst must be an array of uint8 on {device}"),
        ((array, array, 4.5), "pixels must be a number that fits int64"),
        ((array, array, 2**63), "pixels must be a number that fits int64"),
    ]
    for other in set(glimt.devices()) - {device}:
        wrong.append(((glimt.asarray(array, device=other), array, 4), "src must be"))
    for arguments, message in wrong:
        with pytest.raises(TypeError, match=message):
            copier(device)((1,), *arguments)


def test_text_cannot_enter_a_kernel():
    variant = _TO_GRAY.on(glimt.devices()[0], PIXEL=UINT8, CHANNELS="1\n#error")
    with pytest.raises(ValueError, match="invalid literal"):
        variant.text()


def test_launches_wait_only_for_what_they_touch():
    device = glimt.devices()[0]
    rows = glimt.asarray(np.zeros((4, 8), np.uint8), device=device)
    moves = [(0, 1), (0, 2), (1, 3), (3, 0), (2, 2)]
    direct = direct_dependencies([copier(device)((1,), rows[a], rows[b], 8) for a, b in moves])
    assert direct == [[], [], [0], [2, 1], [1]]
    assert on_longest_chain(direct) == [True, False, True, True, False]


@pytest.mark.parametrize("has_direct_call", [True, False])  # Windows has none
def test_opencl_launches_or_says_why_not(device, monkeypatch, has_direct_call):
    if not device.name.startswith("opencl"):
        pytest.skip("it is about OpenCL")
    from glimt.runtime.backends import opencl_launch

    if not has_direct_call:
        monkeypatch.setattr(opencl_launch, "_enqueue_without_event", None)
    rows = glimt.asarray(np.uint8([[1, 2, 3], [0, 0, 0]]), device=device)
    launch = copier(device)((1,), rows[0], rows[1], 2)
    launch.run()
    assert rows.numpy().tolist() == [[1, 2, 3], [1, 2, 0]]
    unset = opencl_launch.Entry(device._queue, launch.variant.program.program, launch.variant)
    with pytest.raises(glimt.DeviceError, match=r"cannot run \w+ .*INVALID_KERNEL_ARGS"):
        unset.enqueue(opencl_launch.lanes_of(launch))


def test_a_recording_equals_its_launches_in_order(device):
    rng = np.random.default_rng(0)
    length = 300_000
    expected = rng.integers(0, 256, (12, length), np.uint8)
    rows = glimt.asarray(expected, device=device)
    moves = [(*rng.choice(12, 2, replace=False), rng.integers(1, length)) for _ in range(30)]
    kernel = copier(device)
    tiles = (-(-length // kernel["TILE"]),)
    with device.scope():
        replay = record(device, [kernel(tiles, rows[a], rows[b], n) for a, b, n in moves])
        for _ in range(2):
            replay()
            for a, b, n in moves:
                expected[b, :n] = expected[a, :n]
            np.testing.assert_array_equal(rows.numpy(), expected)
