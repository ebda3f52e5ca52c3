import io
import os
import struct
import zlib
from types import SimpleNamespace

import cv2
import imagecodecs
import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageOps

import glimt
from glimt.io.images.files import open_image
from tests.helpers import assert_same_bytes, full_disk, random_image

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
        *[(f"a.{x}", (5, 7, n), np.uint16) for x in ("png", "tif", "jp2") for n in (2, 3, 4)],
        ("a.ppm", (5, 7, 3), np.uint16),
        ("a.jp2", (5, 7), np.uint16),
        ("a.jp2", (5, 7, 4), np.uint8),
        ("a.tif", (3, 4, 3), np.float32),
        ("a.tif", (5, 3), np.int16),
        ("a.tif", (1, 1), np.float64),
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
        ("a.tif", 4, [cv2.IMWRITE_TIFF_COMPRESSION, 1]),
        ("a.jp2", 3, [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000]),
    ],
)
def test_16_bit_colour_keeps_its_depth(tmp_path, name, channels, options):
    image = random_image(np.random.default_rng(1), (70, 90, channels), np.uint16)
    assert cv2.imwrite(str(tmp_path / name), image[..., [2, 1, 0, 3][:channels]], options)
    assert_same_bytes(glimt.read_image(tmp_path / name), image)
    glimt.write_image(tmp_path / name, image)
    read = cv2.imread(str(tmp_path / name), cv2.IMREAD_UNCHANGED)
    assert_same_bytes(read[..., [2, 1, 0, 3][:channels]], image)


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


@pytest.mark.parametrize(
    ("bits", "kind", "key", "row", "expected"),
    [
        (1, 0, [1], b"\x80", [[255, 0], [0, 255]]),
        (2, 0, [2], b"\x90", [[170, 0], [85, 255]]),
        (4, 0, [15], b"\xf3", [[255, 0], [51, 255]]),
        (8, 0, [7], b"\7\3", [[7, 0], [3, 255]]),
        (16, 0, [258], b"\1\2\1\3", [[258, 0], [259, 65535]]),
        (16, 2, [1, 1, 1], b"\0\1" * 5 + b"\0\2", [[1, 1, 1, 0], [1, 1, 2, 65535]]),
    ],
)
def test_a_pngs_transparent_colour_at_every_depth(bits, kind, key, row, expected):
    chunks = [
        b"IHDR" + struct.pack(">2I5B", 2, 1, bits, kind, 0, 0, 0),
        b"tRNS" + np.array(key, ">u2").tobytes(),
        b"IDAT" + zlib.compress(b"\0" + row),
        b"IEND",
    ]
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    assert glimt.read_image(b"\x89PNG\r\n\x1a\n" + b"".join(framed)).tolist() == [expected]


@pytest.mark.parametrize("bits", [10, 12])
def test_deep_avif_fills_16_bits(bits):
    deep = np.rint(PHOTO / 255 * (2**bits - 1)).astype(np.uint16)
    read = glimt.read_image(imagecodecs.avif_encode(deep, 100, speed=10, bitspersample=bits))
    assert read.dtype == np.uint16
    np.testing.assert_allclose(read / 257, PHOTO, atol=0.2)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm"])
def test_bytes_and_file_objects(tmp_path, suffix):
    image, path = PHOTO * np.uint16(250), tmp_path / f"a{suffix}"
    glimt.write_image(path, image)
    content = path.read_bytes()
    after_other_data = io.BytesIO(b"abc" + content)
    after_other_data.seek(3)
    only_reads = SimpleNamespace(read=lambda: content)
    with path.open("rb") as file:
        for source in (content, memoryview(content), file, after_other_data, only_reads):
            assert_same_bytes(glimt.read_image(source), image)
        assert not file.closed
    with path.open() as text, pytest.raises(TypeError, match="binary"):
        glimt.read_image(text)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "palette.tif", "a.webp"])
@pytest.mark.parametrize("orientation", [2, 5, 6, 7, 8])
def test_an_opened_image_is_as_stored(tmp_path, name, orientation):
    exif = Image.Exif()
    exif.update({0x0112: orientation, 0x010F: "Maker"})
    picture = Image.fromarray(PHOTO).convert("P" if "palette" in name else "RGB")
    picture.save(tmp_path / name, exif=exif)
    with (tmp_path / name).open("rb") as file:
        image = open_image(file)
        assert (image.size, image.orientation) == (PHOTO.shape[:2], orientation)
        assert image.exif[0x010F] == "Maker"
        assert np.abs(image.pixels() - np.asarray(picture.convert("RGB"), int)).mean() < 5
    with Image.open(io.BytesIO((tmp_path / name).read_bytes())) as reference:
        expected = np.asarray(ImageOps.exif_transpose(reference).convert("RGB"))
    assert_same_bytes(glimt.read_image(tmp_path / name), expected)


@pytest.mark.parametrize("suffix", [".jpg", ".tif", ".bmp", ".ppm", ".jp2", ".png", ".tga"])
def test_a_full_disk_keeps_the_old_file(tmp_path, suffix):
    (path := tmp_path / f"a{suffix}").write_text("precious")
    with pytest.raises(OSError, match=f"too large.*a{suffix}"), full_disk(2000):
        glimt.write_image(path, PHOTO)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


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
