import io
import warnings

import numpy as np
import pytest
import skimage.data
from PIL import Image

from benchmarks.scene import camera_tags
from glimt.io.images.photos import read_colors, read_photo
from glimt.pipelines.collection.cameras import camera_of

PICTURE = Image.fromarray(skimage.data.astronaut()[100:164, 200:283])
GRAY = np.asarray(PICTURE.convert("L"))


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        ("RGB", "a.jpg", {"progressive": True}),
        ("CMYK", "a.jpg", {}),
        ("L", "a.jpg", {}),
        ("RGB", "a.mpo", {"save_all": True, "append_images": [PICTURE.rotate(180)]}),
        ("RGBA", "a.png", {}),
        ("P", "a.png", {}),
        ("RGB", "a.tif", {"compression": "tiff_lzw"}),
        ("L", "a.pgm", {}),
    ],
)
def test_grey_as_stored(tmp_path, mode, name, options):
    exif = camera_tags()
    exif[274] = 6
    picture = PICTURE.quantize() if mode == "P" else PICTURE.convert(mode)
    picture.save(tmp_path / name, exif=exif, **options, **{"quality": 98} if "p" in name else {})
    photo = read_photo(tmp_path / name, 6400)
    assert (photo.size, photo.reduction) == (GRAY.shape, 1)
    assert np.abs(photo.gray - GRAY.astype(int)).mean() < 2


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
def test_deep_grey_keeps_its_bits(tmp_path, name):
    deep = GRAY * np.uint16(251)
    Image.fromarray(deep).save(tmp_path / name)
    np.testing.assert_array_equal(read_photo(tmp_path / name, 6400).gray, deep, strict=True)


@pytest.mark.parametrize(("max_size", "reduction"), [(83, 1), (82, 2), (21, 4), (5, 8)])
def test_a_large_jpeg_is_decoded_smaller(tmp_path, max_size, reduction):
    PICTURE.save(tmp_path / "a.jpg", quality=98)
    photo = read_photo(tmp_path / "a.jpg", max_size)
    assert (photo.size, photo.reduction) == (GRAY.shape, reduction)
    assert np.abs(photo.gray - np.array(Image.fromarray(GRAY).reduce(reduction), int)).mean() < 2


def test_damaged_exif_costs_neither_the_pixels_nor_the_run(tmp_path):
    rng, exif, file = np.random.default_rng(0), camera_tags(), io.BytesIO()
    exif.get_ifd(0x8769).update({37386: 5.4, 41486: 640.5, 41488: 2})
    exif.get_ifd(0x8825).update({1: "S", 2: (33.0, 51.0, 3.0), 3: "W", 4: (7.0, 1.0, 2.0), 6: 1.5})
    PICTURE.save(file, "JPEG", exif=exif)
    start = file.getvalue().index(b"Exif") + 6
    for _ in range(200):
        content = np.frombuffer(file.getvalue(), np.uint8).copy()
        content[start + rng.integers(0, len(exif.tobytes()) - 6, 3)] = rng.integers(0, 256, 3)
        content.tofile(tmp_path / "a.jpg")
        with warnings.catch_warnings(action="ignore"):
            photo = read_photo(tmp_path / "a.jpg", 6400)
        assert photo.gray.shape == GRAY.shape
        assert 0 < camera_of(photo.tags, photo.size, "SIMPLE_RADIAL").params[0] < np.inf


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize(("least_size", "size"), [(60, (50, 90)), (20, (13, 23))])
def test_a_jpegs_colours_are_pillows(mode, least_size, size, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (50, 90, 3), np.uint8)
    Image.fromarray(pixels).convert(mode).save(tmp_path / "a.jpg")
    photo = read_colors(tmp_path / "a.jpg", least_size)
    assert (photo.size, photo.pixels.shape) == ((50, 90), (*size, 3))
    with Image.open(tmp_path / "a.jpg") as picture:
        picture.draft(mode, (size[1] - 1, size[0] - 1))
        np.testing.assert_array_equal(photo.pixels, picture.convert("RGB"))
