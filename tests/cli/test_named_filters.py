from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data

import glimt
from tests.helpers import assert_same_bytes

PHOTO = skimage.data.chelsea()[50:150, 100:260]
GRAY = cv2.cvtColor(PHOTO, cv2.COLOR_RGB2GRAY)


@pytest.fixture
def filtered(command):
    def run(image, options):
        glimt.write_image("in.png", image)
        outcome = command("filter", "in.png", "out.png", "--filter", *options.split())
        assert outcome.status == 0, outcome.err
        return glimt.read_image("out.png")

    return run


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("median", cv2.medianBlur(GRAY, 3)),
        ("Median --size 5x5", cv2.medianBlur(GRAY, 5)),
        ("clahe --clip-limit 3 --tiles 2x4", cv2.createCLAHE(3, (4, 2)).apply(GRAY)),
        ("threshold", cv2.threshold(GRAY, 0, 255, cv2.THRESH_OTSU)[1]),
        ("threshold --value 99.5", cv2.threshold(GRAY, 99, 255, 0)[1]),
        ("adaptive-threshold", cv2.adaptiveThreshold(GRAY, 255, 0, 0, 31, 10)),
        (
            "adaptive_threshold --size 3 --offset -1 --method gaussian",
            cv2.adaptiveThreshold(GRAY, 255, 1, 0, 3, -1),
        ),
        ("canny", cv2.Canny(GRAY, 100, 200)),
        ("canny --low 30", cv2.Canny(GRAY, 30, 60)),
        ("canny --high 90", cv2.Canny(GRAY, 45, 90)),
        ("canny --low 20 --high 150", cv2.Canny(GRAY, 20, 150)),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_grey_file_comes_out_as_opencvs(filtered, options, expected):
    assert_same_bytes(filtered(GRAY, options), expected)


def test_a_mask_of_colour_is_grey_and_keeps_its_alpha(filtered):
    expected = np.where(glimt.to_gray(PHOTO) > 99, 255, 0).astype(np.uint8)
    assert_same_bytes(filtered(PHOTO, "threshold --value 99"), expected)
    result = filtered(np.dstack([PHOTO, GRAY]), "threshold --value 99")
    assert_same_bytes(result, np.dstack([expected, GRAY]))


def test_defaults_scale_with_the_depth_and_given_levels_do_not(filtered):
    deep = GRAY * np.uint16(257)
    deep[::7, ::5] = 0
    assert_same_bytes(filtered(deep, "bilateral"), glimt.bilateral_blur(deep, 2, 25 * 257))
    expected = glimt.bilateral_blur(deep, 1.8, 9000, hole=0, mode="wrap")
    options = "bilateral --sigma 1.8 --sigma-value 9000 --hole 0 --mode wrap"
    assert_same_bytes(filtered(deep, options), expected)


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_clahe_of_colour_changes_only_the_luma(filtered, scale):
    photo = PHOTO * scale
    before, after = (
        cv2.cvtColor(a, cv2.COLOR_RGB2YCrCb) for a in (photo, filtered(photo, "clahe"))
    )
    expected = np.dstack([cv2.createCLAHE(2).apply(before[..., 0]), before[..., 1:]])
    assert np.abs(expected / 1 - before).mean() > scale
    assert np.median(np.abs(after / 1 - expected), axis=(0, 1)).max() <= scale


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("blur --size 3", "--size goes with --filter median or adaptive-threshold"),
        ("edges --sigma-value 3", "--sigma-value goes with --filter bilateral"),
        ("clahe --mode wrap", "--mode"),
        ("median --normalize", "--normalize"),
        ("median --size 0", "--size"),
        ("median --size 5000", "4095"),
        ("bilateral --sigma 0", "--sigma=0"),
        ("bilateral --sigma-value -1", "--sigma-value"),
        ("clahe --tiles 999", "--tiles"),
        ("threshold --value nan", "--value"),
        ("adaptive-threshold --size 4", "odd"),
        ("adaptive-threshold --method mode", "'gaussian'"),
        ("canny --low 9 --high 3", "--high"),
    ],
)
def test_a_wrong_option_stops_a_folder_before_it_starts(refusal, options, cause):
    glimt.write_image("in.png", GRAY)
    assert cause in refusal("filter", ".", "out", "--filter", *options.split())
    assert not Path("out").exists()
