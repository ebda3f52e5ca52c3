import numpy as np
import pytest

import glimt
from tests.estimation.ransac.scenes import LENSES, PINHOLE, calibrated, pose_errors, sampson
from tests.helpers import assert_same_bytes, random_image

SCENES = [
    {"deep": 200, "wrong": 80},
    {"flat": 300, "wrong": 50},
    {"deep": 99, "move": (0, 0, 0)},
    {"wrong": 99},
    {"deep": 300, "wrong": 80, "cameras": LENSES[1:]},
]


def photos():
    """Two for each scene, with one camera each; and the true poses."""
    rng, features, cameras, poses = np.random.default_rng(0), [], [], []
    for seed, scene in enumerate(SCENES):
        _, source, target, pose = calibrated(seed, **scene)
        descriptors, ones = random_image(rng, (len(source), 128), np.uint8), np.ones(len(source))
        for xy, order in ((source, slice(None)), (target, slice(None, None, -1))):
            rest = dict.fromkeys(("scale", "angle", "response", "octave", "layer"), ones)
            given = {"xy": np.float32(xy[order]), "descriptors": descriptors[order]}
            features.append(glimt.Features(**given, **rest, found=len(xy)))
        cameras += scene.get("cameras", [PINHOLE] * 2)
        poses.append(pose)
    return features, cameras, poses


PAIRS = np.arange(10).reshape(5, 2)


def test_without_cameras(device):
    features, _, _ = photos()
    found = glimt.verify_pairs(features, PAIRS[:4], device=device)
    assert [estimate.kind for _, estimate in found] == ["general", "planar", "planar", None]
    for (matches, _), expected in zip(found, glimt.match_pairs(features, PAIRS[:4]), strict=True):
        assert_same_bytes(matches, expected)
    matches, estimate = found[0]
    errors = sampson(estimate.matrix, *matches.points(*features[:2]))
    assert_same_bytes(estimate.inliers, errors < 4)
    assert estimate.rmse == pytest.approx(np.sqrt(np.mean(errors[errors < 4] ** 2)), rel=1e-3)
    assert_same_bytes(matches[estimate.inliers].indices, matches.indices[errors < 4])
    assert found[1].estimate.matrix is found[1].estimate.homography
    assert not found[3].estimate.inliers.any()


def test_with_cameras_in_any_company(device):
    features, cameras, poses = photos()
    found = glimt.verify_pairs(features, PAIRS, cameras=cameras, device=device)
    assert [e.kind for _, e in found] == ["general", "planar", "rotation", None, "general"]
    for (_, estimate), true, pair in zip(found, poses, PAIRS, strict=True):
        fitting = [pose for pose in (estimate.matrix, estimate.alternative) if pose is not None]
        assert not estimate or any((pose_errors(p, true) < (0.3, 2)).all() for p in fitting)
        (alone,) = glimt.verify_pairs(features, [pair], cameras=cameras, device=glimt.devices()[0])
        assert_same_bytes(alone.estimate, estimate)
    assert found[4].estimate.inliers[:300].all()


def test_wrong_cameras_are_named(device):
    wrong = [PINHOLE, glimt.Camera(300, 900, 100, 300)]
    ((_, estimate),) = glimt.verify_pairs(photos()[0][:2], [(0, 1)], cameras=wrong, device=device)
    assert "not with these cameras" in estimate.reason
    assert not estimate.inliers.any()


def test_features_on_a_device_give_results_there(device):
    image = glimt.gaussian_blur(np.random.default_rng(0).random((150, 200), np.float32), 2)
    sift = glimt.SIFT(contrast_threshold=0.005, device=device)
    parts = image[:, :170], image[:, 30:]
    (expected,) = glimt.verify_pairs([sift(part) for part in parts], [(0, 1)])
    features = [sift(glimt.asarray(part, device=device)) for part in parts]
    ((matches, estimate),) = glimt.verify_pairs(features, [(0, 1)])
    kept = matches[estimate.inliers]
    assert kept.indices.device is device
    assert len(kept) > 20
    assert_same_bytes(kept.indices.numpy(), expected.matches[expected.estimate.inliers].indices)


def test_wrong_arguments():
    features = photos()[0]
    assert glimt.verify_pairs(features, []) == []
    with pytest.raises(ValueError, match="cameras has 3 entries; give one, or 10"):
        glimt.verify_pairs(features, PAIRS, cameras=LENSES)
    with pytest.raises(TypeError, match=r"features\[0\] is a ndarray"):
        glimt.verify_pairs([f.descriptors for f in features], PAIRS)
    with pytest.raises(TypeError, match="0 cannot pick matches"):
        glimt.match(*features[:2])[0]
