import io
import struct
import sys

import numpy as np
import pytest
import skimage.data
from PIL import Image

import glimt
from glimt.io.images.files import open_image

av = pytest.importorskip("av")
PHOTO = skimage.data.astronaut()[:128, 128:384]


def box(kind, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)


def hevc(picture, layout):
    """The decoder's configuration, and one coded picture."""
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as container:
        options = {"x265-params": "log-level=none:qp=10:keyint=1:bframes=0"}
        stream = container.add_stream("libx265", options=options)
        context = stream.codec_context
        context.height, context.width, context.pix_fmt = *picture.shape[:2], layout
        context.colorspace, context.color_range = 6, 1
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture.copy())) + stream.encode())
    with av.open(io.BytesIO(file.getvalue())) as container:
        return container.streams.video[0].codec_context.extradata, bytes(next(container.demux()))


def phone_photo(layout):
    """Items 1 and 2 are the tiles of the grid 3, which is turned clockwise; item 4 is its EXIF."""
    pack, version = struct.pack, bytes(4)
    (setup, left), (_, right) = (hevc(half, layout) for half in np.hsplit(PHOTO, 2))
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Maker"})
    items = left, right, pack(">4B2H", 0, 0, 0, 1, 256, 128), pack(">I", 6) + exif.tobytes()
    kinds = enumerate([b"hvc1", b"hvc1", b"grid", b"Exif"], 1)
    names = [box(b"infe", pack(">B3xH2x4sx", 2, item, kind)) for item, kind in kinds]
    start = box(b"ftyp", b"heic", version, b"mif1heic")
    places = len(start) + 8 + np.cumsum([0, *map(len, items)])
    extents = [pack(">3H2I", i + 1, 0, 1, places[i], len(items[i])) for i in range(4)]
    links = box(b"dimg", pack(">4H", 3, 2, 1, 2)), box(b"cdsc", pack(">3H", 4, 1, 3))
    sizes = [box(b"ispe", version, pack(">2I", width, 128)) for width in (128, 256)]
    uses = [pack(">H3B", item, 2, *two) for item, two in enumerate([(129, 2)] * 2 + [(3, 132)], 1)]
    properties = box(b"ipco", box(b"hvcC", setup), *sizes, box(b"irot", b"\3"))
    meta = [
        box(b"hdlr", version, bytes(4), b"pict", bytes(13)),
        box(b"pitm", version, pack(">H", 3)),
        box(b"iloc", version, pack(">BxH", 0x44, 4), *extents),
        box(b"iinf", version, pack(">H", 4), *names),
        box(b"iref", version, *links),
        box(b"iprp", properties, box(b"ipma", version, pack(">I", 3), *uses)),
    ]
    return start + box(b"mdat", *items) + box(b"meta", version, *meta)


@pytest.mark.parametrize(("layout", "dtype"), [("yuv420p", np.uint8), ("yuv420p10le", np.uint16)])
def test_tiles_are_joined_and_turned_once(layout, dtype):
    pytest.importorskip("pi_heif")
    content = phone_photo(layout)
    read = glimt.read_image(content)
    assert read.dtype == dtype
    assert np.abs(read / np.iinfo(dtype).max * 255 - np.rot90(PHOTO, -1)).mean() < 3
    image = open_image(io.BytesIO(content))
    assert (image.size, image.orientation, image.exif[0x010F]) == ((256, 128), None, "Maker")
    with pytest.raises(ValueError, match="cannot read"):
        glimt.read_image(content[:2000])


def test_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    with pytest.raises(ImportError, match=r"glimt\[heic\]"):
        glimt.read_image(box(b"ftyp", b"heic", bytes(4)))
