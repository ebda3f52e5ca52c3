import dataclasses
import pickle

import numpy as np
import pytest
import skimage.data
from scipy import ndimage

import glimt
from glimt.image.segment.labels.components import _CENTROIDS
from glimt.runtime.kernel import Variant
from glimt.runtime.plan import Plan
from tests.helpers import assert_same_bytes
from tests.image.segment.masks import SHAPES, checkerboard, patterns, spiral

NEIGHBORS = {4: ndimage.generate_binary_structure(2, 1), 8: np.ones((3, 3), bool)}
COINS = skimage.data.coins() > 110


def assert_scipys(found, mask, connectivity=8):
    labels, count = ndimage.label(mask, NEIGHBORS[connectivity])
    assert_same_bytes(found.labels, labels)
    assert found.count == count
    y, x = np.nonzero(labels)
    rows = labels[y, x] - 1
    areas = np.bincount(rows, minlength=count)
    assert_same_bytes(found.areas, areas.astype(np.int32))
    sums = np.stack([np.bincount(rows, axis, count) for axis in (x, y)], axis=1)
    assert_same_bytes(found.centroids, sums / areas[:, None])
    boxes = np.tile(np.int32([mask.size, mask.size, 0, 0]), (count, 1))
    for column, values in enumerate((x, y, x + 1, y + 1)):
        (np.minimum if column < 2 else np.maximum).at(boxes[:, column], rows, np.int32(values))
    assert_same_bytes(found.boxes, boxes)


def large_ones(mask, area, connectivity=8):
    labels, _ = ndimage.label(mask, NEIGHBORS[connectivity])
    return (np.bincount(labels.ravel()) >= area)[labels] & (labels > 0)


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_all_equal_scipys(device, shape, connectivity):
    options = {"connectivity": connectivity, "device": device}
    for mask in patterns(*shape):
        assert_scipys(glimt.label(mask, **options), mask, connectivity)
        kept = glimt.remove_small(mask, 7, **options)
        assert_same_bytes(kept, large_ones(mask, 7, connectivity))
        filled = ndimage.binary_fill_holes(mask, NEIGHBORS[12 - connectivity])
        assert_same_bytes(glimt.fill_holes(mask, **options), filled)


def test_a_spiral_is_one_component(device):
    mask = spiral(301, 523)
    assert glimt.label(mask, connectivity=4, device=device).areas.tolist() == [mask.sum()]


def test_a_real_mask(device, data):
    mask = glimt.read_image(data / "photos/cudasift/left.pgm") > 100
    assert_scipys(glimt.label(mask, device=device), mask)


def test_boxes_are_scipys_slices(device):
    found = glimt.label(COINS, device=device)
    slices = [np.s_[y0:y1, x0:x1] for x0, y0, x1, y1 in found.boxes]
    assert slices == ndimage.find_objects(found.labels)


def test_sums_past_32_bits(device):
    mask = np.ones((3, 200_000), bool)
    mask[1, 5:70_000] = False
    assert_scipys(glimt.label(mask, device=device), mask)


def test_centroids_are_rounded_as_a_division_is(device):
    rng = np.random.default_rng(0)
    areas = np.r_[(2 ** rng.uniform(0, 31, 999)).astype(np.int64), 1, 2**31 - 1, 2**30]
    sums = np.minimum(areas[:, None] * 2 ** rng.uniform(-31, 28, (len(areas), 2)), 2**58)
    sums = sums.astype(np.int64) + 1
    sums[-3:] = (0, 2**28 - 1), (1, 2**31 - 2), (2**57 + 2**4, 2**57 + 3 * 2**4)  # two halves
    expected = [[int(s) / int(area) for s in pair] for pair, area in zip(sums, areas, strict=True)]
    arrays = [glimt.asarray(a, device=device) for a in (np.int32(areas), np.uint64(sums))]
    kernel = _CENTROIDS.on(device)
    with device.scope():
        kernel((len(areas) // kernel["TILE"] + 1,), *arrays, len(areas)).run()
    assert arrays[1].numpy().view(np.float64).tolist() == expected


def test_each_frame_of_a_batch_is_alone(device):
    masks = np.stack(list(patterns(37, 45)))
    found = glimt.label(glimt.asarray(masks, device=device), channel_axis=None)
    assert found.labels.shape == masks.shape
    assert len(found) == len(masks)
    for number, (frame, mask) in enumerate(zip(found, masks, strict=True)):
        assert_scipys(frame, mask)
        assert (frame.count, frame.areas) == (found.count[number], found.areas[number])
    assert found[-1].count == glimt.label(masks[..., None], device=device).count[-1]
    kept = glimt.remove_small(masks, 4, channel_axis=None, device=device)
    assert_same_bytes(list(kept), [large_ones(mask, 4) for mask in masks])


def test_each_channel_is_a_mask_of_its_own(device):
    masks = np.stack(list(patterns(37, 45))[:6]).reshape(2, 3, 37, 45)
    filled = ndimage.binary_fill_holes(masks, NEIGHBORS[4][None, None])
    assert_same_bytes(glimt.fill_holes(masks, channel_axis=1, device=device), filled)
    interleaved = glimt.fill_holes(np.moveaxis(masks, 1, -1), device=device)
    assert_same_bytes(interleaved, np.moveaxis(filled, 1, -1))


def test_all_but_zero_is_true(device):
    for true, false in (np.uint8(128), 0), (np.float32("nan"), -0.0), (np.int32(1 << 31 - 1), 0):
        assert_scipys(glimt.label(np.where(COINS, true, false), device=device), COINS)
    assert_scipys(glimt.label((np.uint8(COINS) * 255).view(bool), device=device), COINS)


def test_views_and_out(device):
    on_device = glimt.asarray(COINS, device=device)
    for key in np.s_[::-1, ::2], np.s_[1:], np.s_[:, 3:]:
        assert_scipys(glimt.label(on_device[key]), COINS[key])
    shifted = glimt.asarray(COINS.ravel(), device=device).part(5, (300, 384))
    assert_scipys(glimt.label(shifted), COINS.ravel()[5:][: shifted.size].reshape(300, 384))
    out = np.empty(COINS.shape, np.int32).T
    assert glimt.label(COINS.T, out=out, device=device).labels is out
    assert_same_bytes(out, ndimage.label(COINS.T, NEIGHBORS[8])[0])
    assert glimt.remove_small(on_device, 30, out=on_device) is on_device
    assert_same_bytes(on_device, large_ones(COINS, 30))


def test_measures_are_of_the_mask_as_it_was(device):
    mask = COINS.copy()
    found = glimt.label(mask, device=device)
    labels = found.labels.copy()
    mask[:], found.labels[:] = False, 99
    glimt.label(~COINS, device=device)
    assert_scipys(dataclasses.replace(found, labels=labels), COINS)


def test_results_come_back_as_the_mask_came(device):
    for mask, kind in (COINS, np.ndarray), (glimt.asarray(COINS, device=device), glimt.Array):
        found = glimt.label(mask, device=device)
        for each in found, pickle.loads(pickle.dumps(found)):
            arrays = each.labels, each.areas, each.boxes, each.centroids
            assert {type(array) for array in arrays} == {kind}
            assert_scipys(each, COINS)
    batch = pickle.dumps(glimt.label(np.stack([COINS, ~COINS])[..., None], device=device))
    assert b"Measures" not in batch
    assert pickle.loads(batch)[1].count == ndimage.label(~COINS, NEIGHBORS[8])[1]


def test_empty_masks(device):
    for shape in (0, 5), (5, 0):
        found = glimt.label(np.ones(shape, bool), device=device)
        assert (found.labels.shape, found.count, found.boxes.shape) == (shape, 0, (0, 4))
        assert glimt.fill_holes(np.ones(shape, bool), device=device).shape == shape
    assert glimt.label(np.ones((0, 5, 5, 1), bool), device=device).areas == []


def test_a_new_area_plans_and_compiles_nothing(device, monkeypatch):
    glimt.remove_small(COINS, 1, device=device)
    monkeypatch.delattr(Plan, "__init__")
    monkeypatch.delattr(Variant, "build")
    for area in 0, 2.5, np.int32(1200), 10**30:
        assert_same_bytes(glimt.remove_small(COINS, area, device=device), large_ones(COINS, area))


def test_mistakes_are_named():
    with pytest.raises(ValueError, match=r"connectivity=2 must be 8 or 4.*scikit-image"):
        glimt.label(COINS, connectivity=2)
    with pytest.raises(ValueError, match="3 channels"):
        glimt.label(np.ones((5, 5, 3), bool))
    with pytest.raises(ValueError, match="area=-1"):
        glimt.remove_small(COINS, -1)
    with pytest.raises(ValueError, match="out has shape"):
        glimt.label(COINS, out=np.empty(COINS.shape, np.int64))
    with pytest.raises(TypeError, match=r"use \.labels, \.count"):
        _labels, _count = glimt.label(COINS)
    for function in glimt.label, glimt.fill_holes:
        with pytest.raises(ValueError, match="the limit is 2,147,483,647"):
            function(np.broadcast_to(True, (1 << 20, 1 << 20)))


@pytest.mark.large
def test_eight_million_components(device):
    mask = checkerboard(4000, 4000)
    found = glimt.label(mask, connectivity=4, device=device)
    assert found.count == 8_000_000
    assert_scipys(found, mask, 4)


@pytest.mark.large
def test_more_than_65535_tiles_down(device):
    mask = np.random.default_rng(0).random((2_200_000, 3)) < 0.6
    assert_scipys(glimt.label(mask, device=device), mask)
