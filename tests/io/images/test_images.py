import os

import cv2
import numpy as np
import pytest
import skimage.data
import tifffile
from PIL import Image

import glimt
from tests.helpers import assert_same_bytes, random_image

PHOTO = skimage.data.astronaut()[60:160, 150:310]


@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [
        ("a.png", (5, 7), np.uint8),
        ("a.png", (5, 7, 2), np.uint8),
        ("SNØ 雪.PNG", (5, 7, 3), np.uint8),
        ("a.png", (5, 7, 4), np.uint8),
        ("a.png", (5, 7), np.uint16),
        ("a.pgm", (5, 7), np.uint16),
        ("a.tif", (5, 7), np.uint16),
        ("a.tiff", (5, 7), np.float32),
        ("a.ppm", (5, 7, 3), np.uint8),
        ("a.bmp", (5, 7, 3), np.uint8),
    ],
)
def test_what_is_written_is_read_back(tmp_path, name, shape, dtype):
    image = random_image(np.random.default_rng(0), shape, dtype)
    glimt.write_image(tmp_path / name, image)
    read = glimt.read_image(tmp_path / name)
    assert_same_bytes(read, image)
    assert read.flags.writeable
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize(
    ("name", "channels", "options"),
    [
        ("a.png", 3, []),
        ("a.png", 4, []),
        ("a.ppm", 3, []),
        ("a.tif", 3, []),
        ("a.tif", 3, [cv2.IMWRITE_TIFF_COMPRESSION, 1]),
    ],
)
def test_16_bit_colour_keeps_its_depth(tmp_path, name, channels, options):
    image = random_image(np.random.default_rng(1), (70, 90, channels), np.uint16)
    assert cv2.imwrite(str(tmp_path / name), image[..., [2, 1, 0, 3][:channels]], options)
    assert_same_bytes(glimt.read_image(tmp_path / name), image)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_as_opencv_does(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(PHOTO).save(tmp_path / "a.JPG", exif=exif, subsampling=0)
    expected = cv2.imread(str(tmp_path / "a.JPG"))[..., ::-1]
    np.testing.assert_allclose(glimt.read_image(tmp_path / "a.JPG"), expected.astype(int), atol=3)


@pytest.mark.parametrize(("mode", "name"), [("CMYK", "a.jpg"), ("P", "a.png"), ("P", "a.gif")])
def test_cmyk_and_palettes_become_rgb(tmp_path, mode, name):
    picture = Image.fromarray(PHOTO)
    (picture.quantize() if mode == "P" else picture.convert(mode)).save(tmp_path / name, quality=98)
    assert np.abs(glimt.read_image(tmp_path / name) - PHOTO.astype(int)).mean() < 3


def test_a_transparent_palette_entry_becomes_alpha(tmp_path):
    picture = Image.fromarray(PHOTO).quantize(4)
    picture.save(tmp_path / "a.png", transparency=0)
    alpha = glimt.read_image(tmp_path / "a.png")[..., 3]
    np.testing.assert_array_equal(alpha, np.where(np.array(picture) == 0, 0, 255))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".ppm", ".tif", ".webp"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5])
def test_a_file_cut_short_is_named(tmp_path, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    glimt.write_image(path, PHOTO)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=path.name):
        glimt.read_image(path)


def test_deep_files_are_right_or_refused(tmp_path):
    planes = random_image(np.random.default_rng(2), (3, 6, 7), np.uint16)
    tifffile.imwrite(tmp_path / "white.tif", planes[0], photometric="miniswhite")
    assert_same_bytes(glimt.read_image(tmp_path / "white.tif"), 65535 - planes[0])
    tifffile.imwrite(tmp_path / "planar.tif", planes, photometric="rgb", planarconfig="separate")
    (tmp_path / "12.ppm").write_bytes(b"P6 7 6 4095 " + (planes >> 4).astype(">u2").tobytes())
    for name in ("planar.tif", "12.ppm"):
        with pytest.raises(ValueError, match=f"{name}.*full depth"):
            glimt.read_image(tmp_path / name)


def test_a_stack_of_signed_pages(tmp_path):
    pages = random_image(np.random.default_rng(3), (2, 6, 7), np.int16)
    tifffile.imwrite(tmp_path / "a.tif", pages, photometric="minisblack")
    with pytest.warns(UserWarning, match="only the first"):
        assert_same_bytes(glimt.read_image(tmp_path / "a.tif"), pages[0])


def test_a_header_past_the_limit_is_refused(tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 100000 100000 255 ")
    with pytest.raises(ValueError, match=r"huge\.pgm.*limit"):
        glimt.read_image(tmp_path / "huge.pgm")


def test_missing_files_and_folders_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.png"):
        glimt.read_image(tmp_path / "absent.png")
    with pytest.raises(FileNotFoundError, match=r"absent.a\.png"):
        glimt.write_image(tmp_path / "absent" / "a.png", PHOTO)


@pytest.mark.parametrize(
    ("name", "image", "error", "message"),
    [
        ("a.jpg", np.zeros((4, 4, 4), np.uint8), ValueError, "alpha"),
        ("a.webp", np.zeros((4, 4), np.uint16), ValueError, "8 bits"),
        ("a.png", np.zeros((4, 4), np.float32), ValueError, r"\.tif"),
        ("a.png", np.zeros((4, 4, 3)), TypeError, "float64"),
        ("a.png", np.zeros((3, 8, 8), np.uint8), ValueError, "shape"),
        ("a.ico", PHOTO, ValueError, "suffix"),
        ("a.txt", PHOTO, ValueError, "suffix"),
        (
            "a.jpg",
            np.zeros((1, 70_000), np.uint8),
            ValueError,
            r"a\.jpg: JPEG cannot hold 1 x 70000",
        ),
    ],
)
def test_a_failed_write_leaves_the_old_file(tmp_path, name, image, error, message):
    (tmp_path / name).write_text("precious")
    with pytest.raises(error, match=message):
        glimt.write_image(tmp_path / name, image)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_quality_and_device_input(tmp_path, device):
    errors = []
    for quality in (20, 95):
        glimt.write_image(tmp_path / "a.jpg", glimt.asarray(PHOTO, device=device), quality=quality)
        errors.append(np.abs(glimt.read_image(tmp_path / "a.jpg") - PHOTO.astype(int)).mean())
    assert errors[1] < 3 < errors[0]
