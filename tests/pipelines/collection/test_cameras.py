"""What EXIF and XMP say of a photo's camera and place, and when not to believe it."""

import math

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from benchmarks.scene import camera_tags
from glimt.io.images.photos import read_photo
from glimt.pipelines.collection.cameras import CameraChooser, camera_key, camera_of
from glimt.pipelines.collection.extraction import PhotoFeatures
from glimt.pipelines.collection.settings import PhotoSettings

# A 5 mm lens on a sensor of 4000 x 3000 pixels, 625 to the millimetre: 3125 px at that size.
COMPACT = {
    Base.FocalLength: 5.0,
    Base.ExifImageWidth: 4000,
    Base.ExifImageHeight: 3000,
    Base.FocalPlaneXResolution: 15875.0,
    Base.FocalPlaneResolutionUnit: 2,
}
FIX = {1: "N", 2: (59.0, 30.0, 0.0), 3: "W", 4: (18.0, 15.0, 0.0), 6: 40.0}
SPHERE = b'<rdf:Description GPano:ProjectionType="equirectangular"/>'


@pytest.fixture
def photo(tmp_path):
    def saved(size=(400, 300), details=None, gps=None, xmp=b""):
        exif = Image.Exif() if details else camera_tags()
        exif.update({Base.Make: "Example", Base.Model: "Compact"})
        exif.get_ifd(IFD.Exif).update(details or {})
        exif.get_ifd(IFD.GPSInfo).update(gps or {})
        Image.new("L", size).save(tmp_path / "a.jpg", exif=exif, xmp=xmp)
        return read_photo(tmp_path / "a.jpg", 6400)

    return saved


def chosen(photos, **settings):
    chooser = CameraChooser(PhotoSettings(**settings), None)
    found = [PhotoFeatures("a.jpg", None, p.size, p.tags, None, None) for p in photos]
    return [*map(chooser.with_camera, found)], " ".join(chooser.doubts())


@pytest.mark.parametrize(
    ("size", "changes", "focal", "is_trusted"),
    [
        ((400, 300), {}, 312.5, True),
        ((300, 400), {}, 312.5, True),  # turned as well
        ((1001, 750), {}, 782, True),
        ((400, 225), {}, 312.5, False),  # cropped as well
        ((400, 300), {Base.ExifImageWidth: 400, Base.ExifImageHeight: 300}, 480, False),
        ((400, 300), {Base.FocalLengthIn35mmFilm: 27}, 312, True),
        ((300, 300), {Base.FocalLengthIn35mmFilm: 27}, 264.7, False),
    ],
)
def test_a_photo_that_was_edited_with_its_exif_kept(photo, size, changes, focal, is_trusted):
    found = photo(size, COMPACT | changes)
    camera = camera_of(found.tags, found.size, "SIMPLE_RADIAL")
    assert (camera.params[0], camera.has_prior_focal) == (pytest.approx(focal, 1e-3), is_trusted)


@pytest.mark.parametrize(
    ("changes", "position"),
    [
        ({}, (59.5, -18.25, 40)),
        ({GPS.GPSStatus: "A"}, (59.5, -18.25, 40)),
        ({GPS.GPSStatus: "V"}, None),  # an old position, repeated
        ({2: (0.0, 0.0, 0.0), 4: (0.0, 0.0, 0.0)}, None),
        ({2: (0.0, 0.0, 0.0)}, (0, -18.25, 40)),
        ({2: (255.0, 0.0, 0.0)}, None),
    ],
)
def test_a_void_gps_fix_is_no_position(photo, changes, position):
    assert chosen([photo(gps=FIX | changes)])[0][0].position == position


def test_a_fix_with_no_altitude_places_a_scene_but_is_no_prior_of_colmaps(photo):
    found = photo(gps={tag: value for tag, value in FIX.items() if tag != GPS.GPSAltitude})
    np.testing.assert_equal(found.tags.position, (59.5, -18.25, math.nan))
    assert chosen([found])[0][0].position is None


def test_two_bodies_share_no_camera_unless_told_to(photo):
    photos = [photo(details=COMPACT | {Base.BodySerialNumber: n}) for n in ("1", "1", "2")]
    keys = [camera_key(each.tags, each.size, False) for each in photos]
    assert keys[0] == keys[1] != keys[2]
    stored, doubts = chosen(photos, single_camera=True)
    assert len({each.camera_key for each in stored}) == 1
    assert "2 camera bodies" in doubts


@pytest.mark.parametrize(
    ("size", "xmp", "model", "doubt"),
    [
        ((400, 200), SPHERE, "EQUIRECTANGULAR", "is a 360-degree panorama"),
        ((400, 200), b"<GPano:ProjectionType>equirectangular<", "EQUIRECTANGULAR", "360-degree"),
        ((400, 100), SPHERE, "SIMPLE_RADIAL", "is part of a panorama"),
        ((2000, 1000), b"", "SIMPLE_RADIAL", "shaped like a 360-degree panorama"),
    ],
)
def test_a_panorama_is_not_taken_for_an_ordinary_photo(photo, size, xmp, model, doubt):
    (stored,), doubts = chosen([photo(size, xmp=xmp)])
    assert stored.camera.model == model
    assert doubt in doubts
