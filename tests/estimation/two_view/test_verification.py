import itertools

import numpy as np
import pytest
import skimage.data

import glimt
from benchmarks.accuracy import project
from glimt.estimation.two_view.verification import verify_pairs
from glimt.features.matching import pairs as batched
from tests.estimation.ransac.scenes import sampson, true_error, views
from tests.helpers import assert_same_bytes, digest, random_image

SCENES = [
    ({"deep": 300, "wrong": 200}, "general", True, True),
    ({"deep": 25}, "general", True, False),
    ({"flat": 700, "wrong": 99}, "planar", False, True),
    ({"deep": 99, "wrong": 30, "move": (0, 0, 0)}, "planar", False, True),
    ({"deep": 30, "flat": 400, "wrong": 30}, "planar", True, True),
    ({"flat": 20, "wrong": 60}, "planar", False, True),
    ({"wrong": 200}, "none", False, False),
    ({"deep": 14}, "none", False, False),
    ({}, "none", False, False),
]


def made_up(device):
    """Each scene's two sets share their descriptors, in opposite orders."""
    rng, descriptors, xy, ranges = np.random.default_rng(0), [], [], []
    for seed, (scene, *_) in enumerate(SCENES):
        source, target, _ = views(seed, **scene)
        start, count = sum(map(len, xy)), len(source)
        values = random_image(rng, (count, 16), np.uint8)
        descriptors += [values, values[::-1]]
        xy += [source, target[::-1]]
        ranges.append([start, count, start + count, count])
    arrays = np.vstack(descriptors), np.vstack(xy).astype(np.float32)
    return *(glimt.asarray(values, device=device) for values in arrays), np.int32(ranges)


def test_each_kind_of_scene(device):
    results = verify_pairs(*made_up(device))
    for seed, (found, (scene, *expected)) in enumerate(zip(results, SCENES, strict=True)):
        assert [found.kind, found.F is not None, found.H is not None] == expected, scene
        source, target, exact = views(seed, **scene)
        rows = np.arange(len(source), dtype=np.int32)
        assert_same_bytes(found.matches, np.column_stack([rows, rows[::-1]]))
        errors = np.full(len(source), np.inf)
        if found.F is not None:
            errors = sampson(found.F, source, target)
            assert true_error(found.F, exact) < 0.7
        elif found.H is not None:
            errors = np.linalg.norm(project(found.H, source) - target, axis=1)
        assert_same_bytes(found.inliers, found.matches[errors < 4])
        assert found.kind == "none" or (errors < 4)[: len(rows) - scene.get("wrong", 0)].all()


def test_a_result_is_the_same_in_any_company_and_on_any_device(device, monkeypatch):
    expected = verify_pairs(*made_up(glimt.devices()[0]))
    assert digest([found.inliers for found in expected]) == "36ea72459ec2d39d"
    *arrays, ranges = made_up(device)
    order = [3, 8, 0, 5, 5, 1, 7, 2, 4, 6, 0]
    together = verify_pairs(*arrays, ranges[order])
    monkeypatch.setattr(batched, "_GPU_CHUNK", 1024)
    monkeypatch.setattr(batched, "_CPU_CHUNK_PER_THREAD", 1024)
    for results in (together, verify_pairs(*arrays, ranges[order])):
        for found, number in zip(results, order, strict=True):
            assert_same_bytes(found, expected[number])


def test_options(device):
    *arrays, ranges = made_up(device)
    assert verify_pairs(*arrays, ranges[:0]) == []
    assert verify_pairs(*arrays, ranges[1:2], min_inliers=26)[0].kind == "none"
    (strict,) = verify_pairs(*arrays, ranges[:1], threshold=0.5)
    assert 170 < len(strict.inliers) < 240  # 68% of the errors are within one sigma


def test_positions_that_are_not_finite_are_outliers(device):
    descriptors, xy, ranges = made_up(device)
    spoilt = xy.numpy()
    spoilt[:3, 0] = np.nan, np.inf, -1e30
    (found,) = verify_pairs(descriptors, glimt.asarray(spoilt, device=device), ranges[:1])
    assert found.inliers[:297, 0].tolist() == list(range(3, 300))


def test_memory_does_not_grow_with_the_pairs(device, monkeypatch):
    *arrays, ranges = made_up(device)
    monkeypatch.setattr(batched, "_GPU_CHUNK", 1 << 14)
    monkeypatch.setattr(batched, "_CPU_CHUNK_PER_THREAD", 1 << 10)
    sizes, allocate, largest = [], device.allocate, []
    monkeypatch.setattr(device, "allocate", lambda n: sizes.append(n) or allocate(n))
    for count in (64, 256):
        assert len(verify_pairs(*arrays, ranges[[7] * count])) == count
        largest.append(max(sizes))
    assert largest[0] == largest[1]


def verified(photos, pairs, **options):
    sift = glimt.SIFT(normalization="root", contrast_threshold=0.02, max_features=2000)
    features = [sift(photo) for photo in photos]
    spans = np.column_stack([np.cumsum([0, *map(len, features)])[:-1], list(map(len, features))])
    arrays = (np.vstack([getattr(f, name) for f in features]) for name in ("descriptors", "xy"))
    ranges = np.int32(spans[pairs].reshape(-1, 4))
    return features, verify_pairs(*map(glimt.asarray, arrays), ranges, **options)


@pytest.mark.parametrize("options", [{}, {"ratio": 0.9}, {"cross_check": False}], ids=str)
def test_unrelated_photos_give_none(options):
    names = "camera", "brick", "page", "coins", "text", "astronaut"
    pairs = list(itertools.permutations(range(len(names)), 2))
    _, results = verified([getattr(skimage.data, name)() for name in names], pairs, **options)
    assert max(len(found.matches) for found in results) >= 15  # enough to be tried
    assert {(found.kind, len(found.inliers)) for found in results} == {("none", 0)}


@pytest.mark.parametrize("name", ["boat", "graf"])
def test_the_oxford_sets_are_planar(data, name):
    photos = [glimt.read_image(path) for path in sorted((data / "affine" / name).glob("img*"))]
    features, results = verified(photos[:4], [(0, 1), (0, 2), (0, 3)])
    for number, found in enumerate(results, start=2):
        assert found.kind == "planar"
        source = features[0].xy[found.inliers[:, 0]]
        truth = np.loadtxt(data / "affine" / name / f"H1to{number}p")
        gaps = np.linalg.norm(project(found.H, source) - project(truth, source), axis=1)
        assert np.median(gaps) < 1.5


def test_kermit_agrees_with_colmap(data):
    pycolmap = pytest.importorskip("pycolmap")
    photos = [glimt.read_image(path) for path in sorted((data / "photos/kermit").glob("*.jpg"))]
    pairs = list(itertools.combinations(range(len(photos)), 2))
    features, results = verified(photos, pairs)
    camera = pycolmap.Camera(model="SIMPLE_PINHOLE", width=640, height=480, params=[661, 320, 240])
    options = pycolmap.TwoViewGeometryOptions(ransac={"random_seed": 0, "max_num_trials": 2000})
    kinds = {"UNCALIBRATED": "general", "PLANAR_OR_PANORAMIC": "planar", "DEGENERATE": "none"}
    same_kind = shared = either = 0
    for (i, j), found in zip(pairs, results, strict=True):
        first, second = (np.float64(features[k].xy) for k in (i, j))
        theirs = pycolmap.estimate_two_view_geometry(
            camera, first, camera, second, np.uint32(found.matches), options
        )
        is_same = found.kind == kinds[pycolmap.TwoViewGeometryConfiguration(theirs.config).name]
        assert is_same or len(theirs.inlier_matches) < 30
        ours, others = set(found.inliers[:, 0]), set(theirs.inlier_matches[:, 0])
        same_kind += is_same
        shared, either = shared + len(ours & others), either + len(ours | others)
    assert same_kind >= 0.9 * len(pairs)
    assert shared > 0.97 * either > 4000
