"""The undistorted copies agree with their model, and points get their colours."""

import dataclasses

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage

import glimt
from glimt.pipelines.collection.folders import Collection
from glimt.pipelines.collection.progress import Meter
from glimt.pipelines.reconstruction.names import plain_stems
from glimt.pipelines.reconstruction.photo_pass import Copying, view_photos
from glimt.pipelines.reconstruction.undistortion import pinhole_for, undistorted_model
from tests.scenes import CAMERAS, SIZE

SPOTS = np.array([[-0.3, -0.2, 1], [0.25, -0.15, 1], [0.1, 0.3, 1]])
COLORS = np.uint8([[250, 0, 0], [0, 250, 0], [0, 0, 250]])


def spotted(folder, camera, orientations):
    """Photos from one place of a red, a green and a blue spot, and their model."""
    xy, count = camera.project(SPOTS), len(orientations)
    offsets = np.dstack(np.mgrid[: SIZE[0], : SIZE[1]][::-1])[:, :, None] - xy
    pixels = np.rint(np.exp(-(offsets**2).sum(axis=-1) / 200) @ COLORS).astype(np.uint8)
    names = [f"{number}.tif" for number in range(count)]
    for name, orientation in zip(names, orientations, strict=True):
        Image.fromarray(pixels).save(folder / name, tiffinfo={274: orientation})
    return glimt.Reconstruction(
        cameras=[camera],
        camera_of=[0] * count,
        T_camera_world=[np.eye(4)] * count,
        points=SPOTS,
        observed_photo=np.repeat(range(count), 3),
        observed_point=np.tile(range(3), count),
        observed_xy=np.tile(xy, (count, 1)),
        names=names,
        sizes=[SIZE],
    )


def copied(folder, model, masks=None):
    copying = Copying(folder, plain_stems(model.names), glimt.get_device())
    collection = Collection(folder, model.names, {}, masks or {})
    viewed = view_photos(model, collection, copying, Meter(None))
    orientations = [tags.orientation for tags in viewed.tags]
    return undistorted_model(viewed.model, viewed.pinholes, orientations, viewed.copy_names)


@pytest.mark.parametrize(
    ("lens", "orientations"), [("tangential", [1, 3, 6, 8]), ("fisheye", [1, 7])]
)
def test_each_point_lies_where_the_model_says_in_every_copy(tmp_path, lens, orientations):
    model = copied(tmp_path, spotted(tmp_path, CAMERAS[lens], orientations))
    assert abs(model.colors - COLORS.astype(int)).max() <= 2
    assert model.reprojection_errors().max() < 1e-6
    for photo, name in enumerate(model.names):
        camera, size = (each[model.camera_of[photo]] for each in (model.cameras, model.sizes))
        assert (camera.distortion, camera.cx, camera.cy) == (
            (),
            size[1] / 2 - 0.5,
            size[0] / 2 - 0.5,
        )
        expected = model.observed_xy[model.observed_photo == photo]
        for reduction, suffix in (1, ""), (2, "_2"), (4, "_4"), (8, "_8"):
            picture = Image.open(tmp_path / f"images{suffix}" / name)
            assert (picture.height * reduction, picture.width * reduction) == size
            assert not picture.getexif()
            found = [ndimage.center_of_mass(c)[::-1] for c in np.moveaxis(np.array(picture), 2, 0)]
            np.testing.assert_allclose((np.add(found, 0.5)) * reduction - 0.5, expected, atol=0.5)


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_a_copy_is_the_photo_as_a_viewer_shows_it(tmp_path, orientation):
    model = spotted(tmp_path, glimt.Camera(500, 500, 319.5, 239.5), [orientation] * 2)
    copy = Image.open(tmp_path / "images" / copied(tmp_path, model).names[0])
    np.testing.assert_array_equal(copy, ImageOps.exif_transpose(Image.open(tmp_path / "0.tif")))


@pytest.mark.parametrize(
    "lens", [*CAMERAS.values(), glimt.Camera(204, 204, 300, 250, model="fisheye")]
)
@pytest.mark.parametrize("size", [SIZE, (477, 643)])
def test_no_pixel_of_a_copy_is_blank_and_little_is_cut(lens, size):
    camera, shape = pinhole_for(lens, size)
    seen = lens.project(
        camera.unproject(np.dstack(np.mgrid[: shape[0] : 7, : shape[1] : 7][::-1]), 1)
    )
    assert ((seen > -0.01) & (seen < np.subtract(size[::-1], 0.99))).all()
    assert (np.ptp(seen, axis=(0, 1)) > 0.7 * np.array(size[::-1])).all()
    assert camera.fx / camera.fy == pytest.approx(lens.fx / lens.fy)


def test_alpha_masks_grey_and_16_bits(tmp_path):
    model = spotted(tmp_path, glimt.Camera(500, 500, 319.5, 239.5), [1] * 3)
    model = dataclasses.replace(model, names=["cut.png", "deep.png", "grey.jpg"])
    left = np.zeros(SIZE, np.uint8)
    left[:, :324] = 255
    glimt.write_image(tmp_path / "cut.png", np.dstack([~left, left, 0 * left, left]))
    glimt.write_image(tmp_path / "deep.png", np.full(SIZE, 4000, np.uint16))  # of 12 bits
    glimt.write_image(tmp_path / "grey.jpg", np.full(SIZE, 90, np.uint8))
    glimt.write_image(tmp_path / "mask.png", left[::2, ::2])
    assert copied(tmp_path, model, {"grey.jpg": tmp_path / "mask.png"}).names == model.names
    cut, deep, grey = (glimt.read_image(tmp_path / "images_8" / name) for name in model.names)
    assert cut[0, 39:42, 3].tolist() == [255, 128, 0]
    assert cut[0, 40, :3].tolist() == [0, 255, 0]  # the hidden red does not bleed in
    assert (deep[0, 0].tolist(), grey[0, 0].tolist()) == ([250] * 3, [90] * 3)
    np.testing.assert_array_equal(glimt.read_image(tmp_path / "masks/grey.png"), left)
    assert glimt.read_image(tmp_path / "masks_4/deep.png").min() == 255


def test_a_photo_that_was_replaced_meanwhile_is_named(tmp_path):
    model = spotted(tmp_path, CAMERAS["pinhole"], [1, 1])
    Image.new("L", (20, 10)).save(tmp_path / "1.tif")
    with pytest.raises(ValueError, match=r"1\.tif: it is 20x10, but its features"):
        copied(tmp_path, model)


def test_names_are_flat_plain_and_distinct():
    stems = {
        "a/1.jpg": "a_1-2",
        "a/1.png": "a_1-3",
        "A_1.JPG": "A_1",
        "b/1.jpg": "b_1",
        "my photo (2).jpg": "my_photo_2",
        "Åre 1.5.heic": "Are_1_5",
        "東京.jpg": "photo",
        "大阪.jpg": "photo-3",
        "photo-2.jpg": "photo-2",
        "_DSC1.jpg": "_DSC1",
        "face_mask.jpg": "face-mask",
        "../up.jpg": "up",
    }
    assert plain_stems(stems) == stems
