import dataclasses
import pickle

import numpy as np
import pytest

import glimt
from tests.features.common import SMALL
from tests.helpers import assert_same_bytes

# What version 1 stores. Every later version must read this.
VERSION_1 = {
    "format": "glimt.Features",
    "version": 1,
    "xy": np.float32([[1, 2], [3, 4]]),
    **dict.fromkeys(("scale", "angle", "response"), np.float32([5, 6])),
    **dict.fromkeys(("octave", "layer"), np.int32([0, 1])),
    "depth": np.float32([0.5, 2]),
    "descriptors": np.arange(256, dtype=np.uint8).reshape(2, 128),
    "found": 7,
    "origin": "corner",
    "skipped_octaves": 1,
}


def test_version_1_opens_whole_and_is_what_is_written(tmp_path):
    np.savez(tmp_path / "old.npz", **VERSION_1)
    features = glimt.Features.load(tmp_path / "old.npz")
    features.save(tmp_path / "new")
    with np.load(tmp_path / "new", allow_pickle=False) as written:
        assert set(written) == set(VERSION_1)
        for name, value in VERSION_1.items():
            np.testing.assert_array_equal(written[name], value, strict=True)


def test_round_trips(device, tmp_path):
    sift, path = glimt.SIFT(max_features=30, device=device), tmp_path / "tårn 1.npz"
    for features in (
        sift(glimt.asarray(SMALL, device=device), depth=np.ones((1, 1))),
        sift.detect(SMALL),
        sift(SMALL[:1]),
        glimt.SIFT(dtype="f4", normalization="root")(SMALL),
    ):
        features.save(path)
        loaded = glimt.Features.load(path)
        assert_same_bytes(loaded, features)
        assert (loaded.depth is None) == (features.depth is None)
        assert loaded.normalization == features.normalization


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "format version 2, from a later glimt"),
        ({"format": "glimt.ScaleSpace"}, "holds glimt.ScaleSpace, not glimt.Features"),
        ({"format": None}, "holds other arrays"),
        ({"scale": None}, "lacks 'scale'"),
        ({"angle": np.zeros(3)}, r"angle has shape \(3,\)"),
        ({"descriptors": np.zeros((2, 128))}, "descriptors is float64"),
        ({"xy": np.array([{}, {}])}, "damaged"),
        ({"origin": "middle"}, "origin='middle'"),
        ({"normalization": "l1"}, "normalization='l1'"),
    ],
)
def test_other_archives_are_refused(tmp_path, change, message):
    entries = {name: value for name, value in (VERSION_1 | change).items() if value is not None}
    np.savez(tmp_path / "other.npz", **entries)
    with pytest.raises(ValueError, match=f"other.npz .*{message}"):
        glimt.Features.load(tmp_path / "other.npz")


def test_a_damaged_file_is_refused_or_whole(tmp_path):
    path = tmp_path / "features.npz"
    np.savez(path, **VERSION_1)
    whole, expected = path.read_bytes(), glimt.Features.load(path)
    damaged = [whole[:length] for length in (0, 10, len(whole) // 2, len(whole) - 1)]
    damaged += [whole[:at] + b"\xff" + whole[at + 1 :] for at in range(0, len(whole), 7)]
    refusals = []
    for content in damaged:
        path.write_bytes(content)
        try:
            assert_same_bytes(glimt.Features.load(path), expected)
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > len(damaged) / 2
    assert all(message.startswith(str(path)) for message in refusals)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    features = glimt.SIFT()(SMALL)
    features.save(tmp_path / "a.npz")
    with pytest.raises(ValueError, match="scale has shape"):
        dataclasses.replace(features, scale=features.scale[1:]).save(tmp_path / "a.npz")
    assert_same_bytes(glimt.Features.load(tmp_path / "a.npz"), features)


def test_a_pickle_without_the_optional_fields_opens():
    features = glimt.SIFT()(SMALL)
    for name in ("depth", "normalization", "origin", "skipped_octaves", "timings"):
        del vars(features)[name]
    loaded = pickle.loads(pickle.dumps(features))[:5]
    assert_same_bytes(loaded, glimt.SIFT()(SMALL)[:5])
    assert (loaded.normalization, loaded.origin, loaded.skipped_octaves) == (None, "center", 0)
