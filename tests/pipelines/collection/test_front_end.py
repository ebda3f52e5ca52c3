"""The store in memory ends up with what a database does."""

import dataclasses

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD

from benchmarks.scene import Walk, camera_tags
from glimt.io.colmap.records import image_ids
from glimt.pipelines.collection import executors
from glimt.pipelines.collection.front_end import open_front_end
from glimt.pipelines.collection.options import FrontEndOptions
from glimt.pipelines.collection.selection import Selection
from tests.helpers import run_python
from tests.io.video.clips import encode


def held_by(options):
    with open_front_end(options) as front_end:
        front_end.extract()
        front_end.match(front_end.selected_pairs())
        store = front_end.store
        pair_ids, inliers = store.pairs()
        return {
            "photos": store.photos(),
            "cameras": store.cameras(),
            "features": [store.features(image_id) for image_id in front_end.ids.values()],
            "pairs": (pair_ids, inliers, store.feature_count()),
            "lists": (store.matches(pair_ids), store.inliers(pair_ids)),
        }


def test_both_stores_hold_the_same(photos, database):
    pytest.importorskip("pycolmap")
    exif = camera_tags("Other")
    exif[274] = 1
    exif.get_ifd(IFD.GPSInfo).update({1: "S", 2: (33.0, 30.0), 3: "E", 4: (70.0,), 6: 12.5})
    Image.open(photos / "0001.jpg").save(photos / "0001.jpg", exif=exif)
    Image.open(photos / "0002.jpg").save(photos / "0002.jpg")
    Image.new("L", (40, 30)).save(photos / "blank.png")
    selection = Selection(pairs="sequential+similar", overlap=1, candidates=3)
    options = FrontEndOptions(source=photos, selection=selection)
    in_memory = held_by(options)
    np.testing.assert_equal(in_memory, held_by(dataclasses.replace(options, database=database)))
    assert in_memory["photos"]["0001.jpg"][1:] == (2, (0, 1, 0), (-33.5, 70, 12.5))
    assert [c.has_prior_focal for c in in_memory["cameras"].values()] == [True, True, False, False]
    assert np.count_nonzero(in_memory["pairs"][1]) >= 9


def test_photos_in_batches_have_the_same_features(photos, monkeypatch):
    Image.new("F", (40, 30), 255).save(photos / "0002 not from 0 to 1.tif")
    Image.new("LA", (40, 30)).save(photos / "0008 transparent.png")
    options, held = FrontEndOptions(source=photos, selection=Selection(pairs="sequential")), []
    for pixels in 0, 70_000:
        monkeypatch.setattr(executors, "_BATCH_PIXELS", {"cpu": pixels, "gpu": pixels})
        with pytest.warns(UserWarning, match="cannot read 0002 not from"):
            held.append(held_by(options))
    assert len(held[0]["photos"]) == 11
    np.testing.assert_equal(*held)


def test_more_pairs_can_be_asked_for_later(walk):
    with open_front_end(FrontEndOptions(source=walk)) as front_end:
        front_end.extract()
        partners, scores = front_end.similar_photos(2)
        assert (abs(partners[:, 0] - np.arange(1, 11)) <= 2).all()
        assert (scores[:, 0] >= scores[:, 1]).all()
        first = front_end.match([(2, 1), (1, 2), (3, 3)])
        more = front_end.match([(1, 2), (1, 3)])
        assert (image_ids(first).tolist(), image_ids(more).tolist()) == ([[1, 2]], [[1, 3]])
        front_end.store.forget_pairs(first)
        assert front_end.match([(1, 2), (1, 3)]).tolist() == first.tolist()
        assert (front_end.store.pairs()[1] > 15).all()


def test_only_a_database_needs_pycolmap(walk, tmp_path):
    frames = [np.array(Walk(3, (120, 160)).photo(index)) for index in range(3)]
    code = """
    import sys, warnings
    from pathlib import Path
    sys.modules["pycolmap"] = None
    warnings.simplefilter("ignore")
    from glimt.pipelines.collection.front_end import open_front_end
    from glimt.pipelines.collection.options import FrontEndOptions
    photos, video, frames = map(Path, sys.argv[1:])
    for options in FrontEndOptions(source=photos), FrontEndOptions(source=video, frames=frames):
        with open_front_end(options) as front_end:
            front_end.extract()
            front_end.match([(1, 2), (2, 3)])
            store = front_end.store
            print(len(store.photos()), len(store.cameras()), store.pairs()[1].all())
    """
    printed = run_python(code, walk, encode(tmp_path / "clip.mp4", frames), tmp_path / "frames")
    assert printed.splitlines() == ["10 1 True", "3 1 True"]
