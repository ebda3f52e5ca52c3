from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
from PIL import ImageShow
from scipy import ndimage

import glimt
from tests.helpers import assert_same_bytes, full_disk

PHOTO = skimage.data.chelsea()
EDGES = "-3 0 -1 0 2; 0 -1 0 2 0; -1 0 4 0 -1; 0 2 0 -1 0; 2 0 -1 0 -3"


@pytest.fixture(autouse=True)
def photo(tmp_path):
    glimt.write_image(tmp_path / "in.jpg", PHOTO)
    return glimt.read_image(tmp_path / "in.jpg")


def filter2d(image, rows):
    weights = np.float32([row.split() for row in rows.split(";")])
    return cv2.filter2D(image, -1, weights, borderType=cv2.BORDER_REPLICATE)


def test_a_colour_jpeg_under_an_edge_filter_is_exactly_opencvs(command, photo, device):
    outcome = command(
        "filter", "in.jpg", "out.png", "--weights", EDGES, "--device", device, "--timings"
    )
    assert_same_bytes(glimt.read_image("out.png"), filter2d(photo, EDGES))
    assert "5 x 5 weights" in outcome.out
    assert {"upload", "kernel", "download"} < set(outcome.err.split())


def test_weights_from_a_file_normalized(command, photo):
    Path("w.csv").write_bytes(b"1,2,1,\r\n2,4,2,\r\n1,2,1,\r\n")
    command("filter", "in.jpg", "out.png", "-w", "w.csv", "--normalize")
    assert_same_bytes(
        glimt.read_image("out.png"),
        filter2d(photo, ".0625 .125 .0625;.125 .25 .125;.0625 .125 .0625"),
    )


def test_named_filters_leave_alpha_alone(command):
    glimt.write_image("in.png", np.dstack([PHOTO, PHOTO[..., 0]]))
    expected = {
        "sharpen": filter2d(PHOTO, "0 -1 0; -1 5 -1; 0 -1 0"),
        "edges": filter2d(PHOTO, "-1 -1 -1; -1 8 -1; -1 -1 -1"),
        "emboss": filter2d(PHOTO, "-2 -1 0; -1 1 1; 0 1 2"),
        "blur": ndimage.gaussian_filter(PHOTO / 1, (2, 2, 0), mode="nearest"),
    }
    for name, colors in expected.items():
        command("filter", "in.png", "out.png", "--filter", name)
        np.testing.assert_allclose(
            glimt.read_image("out.png"), np.dstack([colors, PHOTO[..., 0]]), atol=0.501, rtol=0
        )


@pytest.mark.parametrize(
    ("arguments", "code", "footprint", "iterations"),
    [
        (["erode", "--size", "5x3"], cv2.MORPH_ERODE, np.ones((5, 3)), 1),
        (["open", "--iterations", "2"], cv2.MORPH_OPEN, np.ones((3, 3)), 2),
        (["Top_Hat", "--shape", "ellipse", "--size", "9"], cv2.MORPH_TOPHAT, glimt.ellipse(9), 1),
        (["gradient", "--shape", "disk", "--size", "5"], cv2.MORPH_GRADIENT, glimt.disk(2), 1),
    ],
)
def test_morph(command, photo, arguments, code, footprint, iterations):
    assert command("morph", arguments[0], "in.jpg", "out.png", *arguments[1:]).status == 0
    expected = cv2.morphologyEx(photo, code, np.uint8(footprint), iterations=iterations)
    assert_same_bytes(glimt.read_image("out.png"), expected)


def test_a_folder_with_stray_and_damaged_files(command):
    glimt.write_image("deep.PNG", PHOTO[..., 0] * np.uint16(257))
    for name in ("notes.txt", "._in.jpg", "broken.png"):
        Path(name).write_text("not an image")
    outcome = command("morph", "dilate", ".", "new/folder")
    assert sorted(path.name for path in Path("new/folder").iterdir()) == ["deep.PNG", "in.jpg"]
    assert_same_bytes(
        glimt.read_image("new/folder/deep.PNG"), cv2.dilate(glimt.read_image("deep.PNG"), None)
    )
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert "skipped broken.png" in outcome.err
    assert "2 of 3 images" in outcome.out


def test_quality_and_show(command, monkeypatch):
    shown = []
    monkeypatch.setattr(ImageShow, "show", shown.append)
    command("filter", "in.jpg", "usual.jpg", "-f", "sharpen")
    command("filter", "in.jpg", "95.jpg", "-f", "sharpen", "--quality", 95)
    outcome = command("filter", "in.jpg", "30.jpg", "-f", "sharpen", "--quality", 30, "--show")
    assert Path("usual.jpg").read_bytes() == Path("95.jpg").read_bytes()
    assert Path("30.jpg").stat().st_size < Path("95.jpg").stat().st_size / 2
    assert [picture.width > 2 * PHOTO.shape[1] for picture in shown] == [True]
    assert "no image viewer" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("filter in.jpg out.png", "--filter"),
        ("filter in.jpg out.png -f fuzzy", "'sharpen'"),
        ("filter in.jpg out.png -f edges --sigma 2", "--sigma"),
        ("filter in.jpg out.png -w gone.txt", "gone.txt: No such file"),
        ("filter in.jpg out.png -w 1,2;3", "row 2"),
        ("filter in.jpg out.png -w 1,-1 --normalize", "sum to 0"),
        ("filter in.jpg in.jpg -f blur", "also an input"),
        ("filter in.jpg . -f blur", "also an input"),
        ("filter . . -f blur", "also the input"),
        ("filter . in.jpg -f blur", "folder"),
        ("filter gone.jpg out.png -f blur", "gone.jpg"),
        ("filter in.jpg out.jpg -f blur --quality 0", "--quality"),
        ("morph melt in.jpg out.png", "'erode'"),
        ("morph erode in.jpg out.png --size 0", "--size"),
        ("morph erode in.jpg out.png --size 4 --shape disk", "odd"),
        ("morph erode in.jpg out.png --size 99999 --shape cross", "2048"),
    ],
)
def test_failures_are_one_line(refusal, arguments, cause):
    assert cause in refusal(*arguments.split())


@pytest.mark.parametrize(
    ("name", "value", "dtype"),
    [("a.png", 40001, np.uint16), ("a.tif", 40001, np.uint16), ("a.tif", 0.25, np.float64)],
)
def test_deep_colour_stays_deep(command, name, value, dtype):
    glimt.write_image(name, np.full((9, 9, 3), value, dtype))
    assert command("morph", "erode", name, f"out-{name}").status == 0
    assert (glimt.read_image(f"out-{name}") == value).all()


def test_a_full_disk_stops_a_folder_at_once(command, refusal):
    glimt.write_image("second.jpg", PHOTO)
    assert command("morph", "erode", ".", "out").status == 0
    with full_disk(2000):
        assert "too large" in refusal("morph", "erode", ".", "out")
