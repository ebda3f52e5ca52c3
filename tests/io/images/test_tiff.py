import io

import numpy as np
import pytest
import skimage.data
import tifffile
from PIL import Image

import glimt
from tests.helpers import assert_same_bytes, random_image

PHOTO = skimage.data.astronaut()[60:160, 150:310]
RNG = np.random.default_rng(0)


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
def test_every_type_byte_order_layout_and_compression(dtype):
    layouts = {}, {"tile": (16, 16)}, {"bigtiff": True, "rowsperstrip": 3}
    compressions = [{"compression": name} for name in (None, "lzw", "packbits", "zstd")]
    compressions.append({"compression": "zlib", "predictor": True})
    for index, compression in enumerate(compressions):
        for order in "<>":
            options = {"byteorder": order, **compression, **layouts[index % 3]}
            image = random_image(RNG, (18, 21, 3), dtype)
            planar = {"photometric": "rgb", "planarconfig": "separate"}
            bands = {"photometric": "minisblack", "planarconfig": "contig"}
            assert_same_bytes(glimt.read_image(tiff(image[..., 0], **options)), image[..., 0])
            assert_same_bytes(glimt.read_image(tiff(image, **options, **bands)), image)
            planes = image.transpose(2, 0, 1)
            assert_same_bytes(glimt.read_image(tiff(planes, **options, **planar)), image)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        *[(mode, "tiff_lzw") for mode in ("L", "P", "RGB", "RGBA", "LA", "CMYK")],
        *[(mode, "jpeg") for mode in ("L", "RGB", "YCbCr", "CMYK")],
        ("1", "group4"),
    ],
)
def test_what_libtiff_writes_is_read_as_it_reads_it(mode, compression):
    file = io.BytesIO()
    Image.fromarray(PHOTO).convert(mode).save(file, "TIFF", compression=compression)
    plain = {"1": "L", "P": "RGB", "CMYK": "RGB", "YCbCr": "RGB"}.get(mode, mode)
    expected = np.asarray(Image.open(file).convert(plain), int)
    np.testing.assert_allclose(glimt.read_image(file.getvalue()), expected, atol=1)


def test_16_bit_samples_that_are_not_plain_colours():
    gray = random_image(RNG, (6, 7), np.uint16)
    assert_same_bytes(glimt.read_image(tiff(gray, photometric="miniswhite")), 65535 - gray)
    assert_same_bytes(glimt.read_image(tiff(gray >> 4, bitspersample=12)), gray >> 4)
    colors = random_image(RNG, (3, 65536), np.uint16)
    assert_same_bytes(glimt.read_image(tiff(gray, colormap=colors)), colors.T[gray])
    inks = np.uint16([[[65535, 0, 0, 0], [0, 0, 0, 32768]]])
    read = glimt.read_image(tiff(inks, photometric="separated"))
    assert read.tolist() == [[[0, 65535, 65535], [32767] * 3]]
    premultiplied = np.uint16([[[100, 200, 13107, 13107], [0, 0, 0, 0]]])
    read = glimt.read_image(tiff(premultiplied, photometric="rgb", extrasamples=[1]))
    assert read.tolist() == [[[500, 1000, 65535, 13107], [0, 0, 0, 0]]]
    with pytest.raises(ValueError, match="CIELAB"):
        glimt.read_image(tiff(colors.T[gray], photometric="cielab"))


def test_what_is_left_out_is_noted():
    pages = random_image(RNG, (2, 6, 7), np.int16)
    with pytest.warns(UserWarning, match="only the first"):
        assert_same_bytes(glimt.read_image(tiff(pages, photometric="minisblack")), pages[0])
    infrared = tiff(np.dstack([PHOTO, PHOTO[..., 0]]), photometric="rgb", extrasamples=[0])
    with pytest.warns(UserWarning, match="1 more band"):
        assert_same_bytes(glimt.read_image(infrared), PHOTO)


@pytest.mark.filterwarnings("error")
def test_a_thumbnail_is_not_the_picture():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(PHOTO[::8, ::8], subfiletype=1)
        writer.write(PHOTO)
        writer.write(PHOTO[::2, ::2], subfiletype=1)
    assert_same_bytes(glimt.read_image(file.getvalue()), PHOTO)


@pytest.mark.parametrize("compression", [None, "lzw", "jpeg"])
def test_a_file_cut_short_is_refused(compression):
    with pytest.raises(ValueError, match="cannot read"):
        glimt.read_image(tiff(PHOTO, compression=compression)[:-100])


def test_a_picture_past_the_limit_is_refused_by_its_header(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", shape=(20_000, 20_000), dtype=np.uint8)  # a sparse file
    with pytest.raises(ValueError, match=r"a\.tif.*400,000,000 pixels exceed the limit"):
        glimt.read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("options", [{}, {"byteorder": ">", "bigtiff": True}])
def test_palettes_of_8_or_16_bits_and_jpeg_tiles(options):
    indices, colors = random_image(RNG, (6, 7), np.uint8), random_image(RNG, (3, 256), np.uint8)
    for white in (255, 65535):
        content = tiff(indices, colormap=np.uint16(colors) * (white // 255), **options)
        assert_same_bytes(glimt.read_image(content), colors.T[indices])
    content = tiff(PHOTO, compression="jpeg", tile=(32, 32), **options)
    assert np.abs(glimt.read_image(content) - PHOTO.astype(int)).mean() < 3
