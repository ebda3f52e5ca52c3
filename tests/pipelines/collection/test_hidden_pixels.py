"""Captions, watermarks, transparent backgrounds and masks join nothing."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from benchmarks.scene import Walk
from glimt.io.images.photos import read_mask
from glimt.pipelines.collection.front_end import open_front_end
from glimt.pipelines.collection.options import FrontEndOptions

SIZE = 180, 240


def unrelated(count=2):
    return [Walk(1, SIZE, seed).photo(0) for seed in range(count)]


def matched(folder, pictures, suffix=".png", **options):
    """Each photo's keypoints, and the first pair's inliers as (N, 2, 2) pixels."""
    folder.mkdir(exist_ok=True)
    for number, picture in enumerate(pictures):
        picture.save(folder / f"{number}{suffix}")
    with open_front_end(FrontEndOptions(source=folder, **options)) as front_end:
        front_end.extract()
        (inliers,) = front_end.store.inliers(front_end.match([(1, 2)]))
        front_end.end_matching()
        xy = [front_end.store.xy(image_id) for image_id in front_end.ids.values()]
    return xy, np.stack([xy[0][inliers[:, 0]], xy[1][inliers[:, 1]]], axis=1)


def caption(picture, text="SHOT ON A PHONE 2031/04/07 12:45", left=4):
    pen = ImageDraw.Draw(picture)
    pen.rectangle([0, picture.height - 24, picture.width, picture.height], "black")
    pen.text((left, picture.height - 21), text, "white", ImageFont.load_default(13))
    return picture


def logo(picture):
    picture.paste(Walk(1, SIZE, 9).photo(0).crop((0, 0, 80, 70)), (80, 55))
    return picture


@pytest.mark.parametrize(
    "marked",
    [
        lambda a, b: (caption(a), caption(b)),
        lambda a, b: (caption(a), caption(b, "SHOT ON A PHONE 2031/04/09 17:02")),
        lambda a, b: (caption(a), caption(b, left=14)),
        lambda a, b: (caption(a), caption(b).resize((320, 240), Image.Resampling.BICUBIC)),
        lambda a, b: (logo(a), logo(b)),
    ],
    ids=["caption", "timestamp", "shifted", "resized", "logo"],
)
def test_what_never_moves_joins_nothing(tmp_path, marked):
    with pytest.warns(UserWarning, match="1 of the pairs match only in a caption"):
        _, inliers = matched(tmp_path, marked(*unrelated()))
    assert not len(inliers)


def test_photos_that_overlap_keep_their_own_geometry_under_a_caption(tmp_path):
    walk = Walk(5, SIZE)
    _, inliers = matched(tmp_path, [caption(walk.photo(0)), caption(walk.photo(4))])
    assert len(inliers) > 30
    assert np.mean(abs(inliers[:, 0] - inliers[:, 1]).max(axis=1) < 2) < 0.3


def test_a_copy_is_no_watermark(tmp_path):
    xy, inliers = matched(tmp_path, [caption(unrelated(1)[0])] * 2)
    assert len(inliers) > 0.9 * len(xy[0])


def cut_outs():
    """Unrelated middles on one backdrop, and where the middle is."""
    middle = Image.new("L", SIZE[::-1])
    middle.paste(255, (70, 50, 170, 130))
    *things, backdrop = unrelated(3)
    return [Image.composite(thing, backdrop, middle) for thing in things], middle


def assert_only_the_middles_count(xy, inliers):
    assert min(map(len, xy)) > 20
    assert (abs(np.concatenate(xy) - (120, 90)) <= (51, 41)).all()
    assert not len(inliers)


@pytest.mark.parametrize(("mode", "suffix"), [("RGBA", ".png"), ("LA", ".png"), ("RGBA", ".tif")])
def test_transparent_pixels(tmp_path, mode, suffix):
    pictures, middle = cut_outs()
    pictures = [picture.convert(mode) for picture in pictures]
    for picture in pictures:
        picture.putalpha(middle)
    assert_only_the_middles_count(*matched(tmp_path, pictures, suffix))


@pytest.mark.parametrize("names", [["0.jpg.png", "1.jpg.png"], ["0.png", "1.jpg"], []])
def test_masks_among_the_photos(tmp_path, names):
    pictures, middle = cut_outs()
    assert len(matched(tmp_path / "bare", pictures, ".jpg")[1]) > 100
    masks = tmp_path / "photos" / ("masks" if names else "for all.png")
    (masks if names else masks.parent).mkdir(parents=True)
    for path in [masks / name for name in names] or [masks]:
        middle.save(path, quality=95)
    xy, inliers = matched(tmp_path / "photos", pictures, ".jpg", masks=masks)
    assert len(xy) == 2
    assert_only_the_middles_count(xy, inliers)


def test_masks_that_do_not_fit_are_named(tmp_path):
    masks = tmp_path / "masks"
    masks.mkdir()
    Image.new("L", (50, 50), 255).save(masks / "other.png")
    with pytest.raises(ValueError, match=r"no mask for any .* 0\.png\.png or 0\.png"):
        matched(tmp_path / "photos", unrelated(3), masks=masks)
    (masks / "other.png").rename(masks / "2.png")
    with pytest.warns(UserWarning, match="no mask for 2 of|2.png is 50x50, which is not") as said:
        assert len(matched(tmp_path / "photos", unrelated(3), masks=masks)[0]) == 2
    assert len(said) == 2


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 3), (8, 1), (6, 0)])
@pytest.mark.parametrize("white", [np.uint8(1), np.uint16(65535), np.uint8([0, 200, 0])])
def test_a_mask_lies_over_the_photo_as_shown_or_as_stored(tmp_path, orientation, turns, white):
    stored = np.random.default_rng(0).random((6, 8)) < 0.5
    Image.fromarray(np.multiply.outer(np.rot90(stored, turns), white)).save(tmp_path / "m.png")
    found = read_mask(tmp_path / "m.png", (12, 16), orientation, (12, 16))
    np.testing.assert_array_equal(found, stored.repeat(2, 0).repeat(2, 1))
