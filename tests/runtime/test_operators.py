import itertools
import operator
import weakref

import numpy as np
import pytest

import glimt
from glimt.runtime.kernel import Variant
from tests.helpers import assert_same_bytes, random_image

COMPARISONS = operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt
TYPES = "?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"
NUMBERS = 0, 1, True, -1, 100, 100.5, 255, 256, -0.5, 0.1, 1e30, np.inf, -np.inf, np.nan
NUMBERS += np.float64(0.1), np.float32(100), np.int64(-3), np.float64(-1e300), np.array(7)
BYTES = random_image(np.random.default_rng(0), (5, 67, 3), np.uint8)


def samples(name):
    dtype = np.dtype(name)
    if dtype.kind == "b":
        return np.arange(37) % 3 == 0
    if dtype.kind == "f":
        tiny, most = np.finfo(dtype).smallest_subnormal, np.finfo(dtype).max
        special = -0.0, 0.1, 100.5, -2.5, np.nan, np.inf, -np.inf, tiny, most, 1 + 2**-11 + 2**-40
    else:
        special = np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max - 1
    return np.resize(np.array([0, 1, 7, 100, 101, 127, *special], dtype), 37)


def some(*quick):
    return [t if t in quick else pytest.param(t, marks=pytest.mark.large) for t in TYPES]


@pytest.mark.parametrize("dtype", some("u1", "f4"))
def test_comparing_with_a_number_is_numpys(device, dtype, monkeypatch):
    values = samples(dtype)
    array = glimt.asarray(values, device=device)
    for compare, number in itertools.product(COMPARISONS, NUMBERS):
        result = compare(array, number)
        assert type(result) is glimt.Array
        with np.errstate(over="ignore"):
            assert_same_bytes(result, compare(values, number))
        monkeypatch.setattr(Variant, "build", None)  # a new number compiles nothing
    assert_same_bytes(operator.lt(7, array), values > 7)


@pytest.mark.parametrize(
    "types",
    [
        ("u1", "f4"),
        *(
            pytest.param(pair, marks=pytest.mark.large)
            for pair in zip(TYPES * 2, ("i8",) * 12 + TYPES[::-1], strict=True)
        ),
    ],
    ids=str,
)
def test_comparing_two_arrays_is_numpys(device, types):
    first, second = samples(types[0])[:, None], samples(types[1])
    a, b = (glimt.asarray(values, device=device) for values in (first, second))
    for compare in COMPARISONS:
        assert_same_bytes(compare(a, b), compare(first, second))


def test_views_colours_and_other_devices(device):
    array = glimt.asarray(BYTES, device=device)
    assert_same_bytes(array[1:] > array[:-1], BYTES[1:] > BYTES[:-1])
    assert_same_bytes(array[::-1, ::2] >= array[2, 3, 1], BYTES[::-1, ::2] >= BYTES[2, 3, 1])
    assert_same_bytes(array == tuple(BYTES[0, 0]), BYTES[0, 0] == BYTES)
    assert (array[:0] == 0).shape == (0, 67, 3)
    assert array[0, 0, 0] == BYTES[0, 0, 0]
    for other in glimt.devices():
        assert (array == glimt.asarray(BYTES, device=other)).all()


def test_with_a_numpy_array_numpy_answers(device):
    array = glimt.asarray(BYTES, device=device)
    assert (array == BYTES).sum() == operator.eq(BYTES, array).sum() == BYTES.size
    assert_same_bytes(np.all(array, axis=1), BYTES.all(axis=1))
    assert_same_bytes(np.any(array, keepdims=True), BYTES.any(keepdims=True))


def test_logic(device):
    first, second = BYTES > 99, BYTES % 2 == 0
    a = glimt.asarray((np.uint8(first) * 254).view(bool), device=device)  # any byte is True
    b = glimt.asarray(second, device=device)
    for combine in operator.and_, operator.or_, operator.xor:
        assert_same_bytes(combine(a, b), combine(first, second))
        assert_same_bytes(combine(True, a), combine(True, first))
    assert_same_bytes(~a, ~first)
    with pytest.raises(TypeError, match="compare first"):
        ~glimt.asarray(np.float32(first), device=device)


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["i1", "u2", "i8"])
def test_logic_on_integers(device, dtype):
    values = samples(dtype)
    array = glimt.asarray(values, device=device)
    assert_same_bytes(
        [~array, array & 6, array | (array > 7)], [~values, values & 6, values | (values > 7)]
    )


@pytest.mark.parametrize(
    "types",
    [
        pair if pair in (("?", "u1"), ("f4", "i2")) else pytest.param(pair, marks=pytest.mark.large)
        for pair in itertools.product(TYPES, TYPES)
    ],
    ids=str,
)
def test_astype_is_numpys_and_saturates(device, types):
    values, target = samples(types[0]), np.dtype(types[1])
    if values.dtype.kind == "f" and target.kind in "iu":
        limits = np.iinfo(target)
        floats = np.nan_to_num(np.float64(values)).tolist()
        expected = np.array([min(max(int(v), limits.min), limits.max) for v in floats], target)
    else:
        with np.errstate(over="ignore"):
            expected = values.astype(target)
    found = glimt.asarray(values, device=device)[::-1].astype(target)
    np.testing.assert_array_equal(found.numpy()[::-1], expected, strict=True)


def test_astype_copies_unless_told_not_to(device):
    array = glimt.asarray(BYTES, device=device)
    assert array.astype(np.uint8, copy=False) is array
    assert not array.astype("uint8").may_overlap(array)
    with pytest.raises(TypeError, match="real numbers"):
        array.astype(complex)


def test_all_and_any(device):
    values = np.full(300_001, -0.0, np.float32)
    for place in None, 0, -1:
        values[:] = -0.0
        values[slice(0) if place is None else place] = np.nan
        array = glimt.asarray(values, device=device)
        assert (array.any(), np.any(array), (array == 0).all()) == (
            *[values.any()] * 2,
            place is None,
        )
        assert not array.all()
    assert (array[:0].all(), array[:0].any()) == (True, False)


def test_hashing_and_in_go_by_identity(device):
    a, twin = (glimt.asarray(BYTES, device=device) for _ in range(2))
    other = a[:, :5]
    assert (bool(a == a), bool(a == twin), bool(a != twin), bool(a != a)) == (
        True,
        False,
        True,
        False,
    )
    assert (a == twin).all()
    assert not (a != twin).any()
    assert [other, None, "a", twin, a].index(a) == 4
    assert a not in (twin, other)
    assert {a: 1, twin: 2}[twin] == weakref.WeakKeyDictionary({a: 2})[a]
    assert a[0] not in a
    assert (int(BYTES[1, 1, 1]) in a, 256 in a) == (True, False)
    with pytest.raises(ValueError, match="ambiguous"):
        bool(a == 0)
    for ask in (lambda: (a == other).all(), lambda: np.asarray(a != other), lambda: a < other):
        with pytest.raises(ValueError, match=r"shapes \(5, 67, 3\) and \(5, 5, 3\)"):
            ask()
