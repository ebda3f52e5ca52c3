import numpy as np
import pytest

import glimt
from glimt.image.resample.resize import launch
from glimt.runtime.kernel import Variant
from tests.helpers import assert_same_bytes, assert_same_on_all_devices, random_image
from tests.image.resample.references import grid, resized, transformed

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
IMAGE = random_image(np.random.default_rng(0), (62, 300, 3), np.uint8)


def tensor(image, size, white=255, **options):
    return resized(image, size, **options).clip(0, white).transpose(2, 0, 1) / white


def assert_near(found, expected):
    """Within a twentieth of a level: for bytes, the weights down have 14 bits."""
    np.testing.assert_allclose(found, expected, rtol=0, atol=0.05 / 255)


def test_it_resizes_and_normalises(device):
    mean, std = np.reshape([MEAN, STD], (2, 3, 1, 1))
    for name in "linear", "cubic", "area", "nearest":
        found = glimt.preprocess(
            IMAGE, (25, 71), mean=MEAN, std=STD, interpolation=name, device=device
        )
        assert found.dtype == np.float32
        assert_near(found * std + mean, tensor(IMAGE, (25, 71), interpolation=name))


def test_orders_of_channels(device):
    options = {"fit": "pad", "device": device}
    rgb = glimt.preprocess(IMAGE, (30, 40), mean=MEAN, cval=(1, 2, 3), **options)
    bgr = IMAGE[..., ::-1]
    assert_same_bytes(
        glimt.preprocess(bgr, (30, 40), format="bgr", mean=MEAN, cval=(1, 2, 3), **options), rgb
    )
    found = glimt.preprocess(
        IMAGE, (30, 40), order="bgr", mean=MEAN[::-1], cval=(3, 2, 1), **options
    )
    assert_same_bytes(found, rgb[::-1])
    assert_near(rgb[:, 0, 0] + MEAN, np.array([1, 2, 3]) / 255)


def test_other_types_and_layouts(device):
    rgba = random_image(np.random.default_rng(1), (20, 50, 4), np.float32)
    found = glimt.preprocess(rgba, (9, 70), layout="hwc", dtype=np.uint8, device=device)
    assert np.abs(found - 255 * resized(rgba[..., :3], (9, 70))).max() <= 0.501


@pytest.mark.parametrize("format", ["nv12", "yv12", "p010", "uyvy", "yuv444p", "gray"])
def test_yuv_gives_what_converting_first_would(device, format):
    """Noise is far out of gamut, so this fails if the planes are resized before they are mixed."""
    rng = np.random.default_rng(2)
    for shape, standard in ((46, 560), {}), ((21, 37), {"matrix": "bt709", "range": "full"}):
        like = glimt.rgb_to_yuv(np.zeros((*shape, 3), np.uint8), format)
        frame = random_image(rng, like.shape, like.dtype)
        rgb = glimt.yuv_to_rgb(frame, format, size=shape, dtype=np.float32, **standard)
        for size in (11, 30), (50, 64):
            options = {"format": format, "source_size": shape, "device": device, **standard}
            found = glimt.preprocess(frame, size, dtype=np.float16, **options)
            assert np.abs(found - tensor(rgb, size, 1)).max() < 2.6e-4  # half a step of float16


def test_padded_planes_and_batches(device):
    coded = random_image(np.random.default_rng(3), (2, 48, 64), np.uint8)
    options = {"format": "nv12", "dtype": np.float16, "fit": "pad", "cval": 114, "device": device}
    batch = glimt.preprocess(coded, (16, 16), source_size=(30, 50), **options)
    planes = [(frame[:30, :50], frame[32:47, :50]) for frame in coded]
    assert_same_bytes(glimt.preprocess(planes[1], (16, 16), **options), batch[1])
    assert_same_bytes(glimt.preprocess(planes, (16, 16), **options), batch)
    assert (batch[:, :, 0] == np.float16(114 / 255)).all()


def test_all_devices_give_the_same_bytes():
    frame, boxes = IMAGE[:60, :, 0], [[3.3, 1.7, 290.1, 44], [100, 10, 103.5, 12]]
    options = {"boxes": boxes, "mean": MEAN, "std": STD, "fit": "pad"}
    assert_same_on_all_devices(lambda d: glimt.preprocess(IMAGE, (20, 33), device=d, **options))
    options |= {"format": "nv12", "dtype": np.float16}
    assert_same_on_all_devices(lambda d: glimt.preprocess(frame, (20, 33), device=d, **options))


@pytest.mark.parametrize("format", ["nv12", "yuv422p"])
def test_whole_yuv_frames_equal_a_box_around_them(device, format, monkeypatch):
    """On a GPU they take different kernels. One walks down tiles, here made as tall as they get."""
    monkeypatch.setattr(launch, "_BUSY_LANES", 1)
    rng = np.random.default_rng(4)
    for shape, skew in ((150, 1104), 0), ((150, 1104), 3), ((75, 1035), 0):
        like = glimt.rgb_to_yuv(np.zeros((*shape, 3), np.uint8), format)
        values = random_image(rng, (like.size + skew,), like.dtype)
        frame = glimt.asarray(values, device=device)[skew:]
        for size, more in (
            ((25, 184), {}),
            ((41, 150), {"fit": "pad"}),
            ((27, 500), {"fit": "pad", "interpolation": "cubic"}),
            ((17, 300), {"fit": "crop", "antialias": False}),
            ((161, 1200), {}),
        ):
            options = {"format": format, "source_size": shape, "dtype": np.float16, **more}
            boxed = glimt.preprocess(frame, size, boxes=[[0, 0, *shape[::-1]]], **options)
            assert_same_bytes(glimt.preprocess(frame, size, **options).numpy(), boxed.numpy()[0])


@pytest.mark.parametrize(
    ("shape", "inner", "corner"),
    [
        ((2, 3000), (1, 640), (319, 0)),
        ((481, 640), (481, 640), (79, 0)),
        ((90, 31), (640, 220), (0, 210)),
    ],
)
def test_letterboxes(device, shape, inner, corner):
    image = random_image(np.random.default_rng(4), (*shape, 3), np.uint8)
    expected = np.full((3, 640, 640), 114 / 255)
    expected[:, corner[0] :, corner[1] :][:, : inner[0], : inner[1]] = tensor(image, inner)
    assert_near(glimt.preprocess(image, (640, 640), fit="pad", cval=114, device=device), expected)


def test_crop_keeps_the_middle(device):
    found = glimt.preprocess(IMAGE, (31, 40), fit="crop", device=device)
    assert_near(found, tensor(IMAGE, (31, 150))[..., 55:95])


@pytest.mark.parametrize("fit", ["stretch", "pad", "crop"])
@pytest.mark.parametrize("boxes", [None, [[100.5, 80.25, 431, 300]]])
@pytest.mark.parametrize("shape", [(481, 640), (481, 1999)])
def test_fit_matrix_takes_a_spot_back(fit, boxes, shape):
    spot = np.array([290.3, 207.6]) + (0 if boxes else (shape[1] // 2 - 320, 0))
    blob = 255 * np.exp(-((grid(shape) - spot) ** 2).sum(axis=2) / 200)
    result = glimt.preprocess(
        np.dstack([blob] * 3).round().astype(np.uint8), (640, 640), fit=fit, boxes=boxes
    )
    weights = result.reshape(3, 640, 640)[0]
    found = np.average(grid((640, 640)).reshape(-1, 2), axis=0, weights=weights.ravel())
    matrix = glimt.fit_matrix(shape, (640, 640), fit, boxes=boxes).reshape(3, 3)
    assert np.abs(transformed(np.linalg.inv(matrix), found) - spot).max() < 0.02


def test_boxes_are_slices(device, monkeypatch):
    boxes = np.array([[0, 0, 300, 62], [17, 5, 41, 21], [280, 50, 283, 62], [5, 5, 6, 6]])
    expected = [tensor(IMAGE[y0:y1, x0:x1], (16, 24)) for x0, y0, x1, y1 in boxes]
    assert_near(glimt.preprocess(IMAGE, (16, 24), boxes=boxes[1:2], device=device), expected[1:2])
    monkeypatch.setattr(Variant, "build", None)  # new boxes compile nothing
    on_device = glimt.asarray(boxes.astype(np.float32), device=device)
    assert_near(glimt.preprocess(IMAGE, (16, 24), boxes=on_device, device=device), expected)
    assert glimt.preprocess(IMAGE, (16, 24), boxes=[], device=device).shape == (0, 3, 16, 24)


def test_outside_the_frame_is_cval(device):
    boxes = [[-10, -4, 30, 20], [280, 50, 320, 74], [900, 0, 940, 24], [-1e6, -1e6, -5, -5]]
    expected = np.full((4, 3, 12, 20), 0.2)
    expected[0, :, 2:, 5:] = tensor(IMAGE[:20, :30], (10, 15))
    expected[1, :, :6, :10] = tensor(IMAGE[50:, 280:], (6, 10))
    assert_near(glimt.preprocess(IMAGE, (12, 20), boxes=boxes, cval=51, device=device), expected)


def test_frames_of_different_sizes_with_their_boxes(device):
    frames = [IMAGE, IMAGE[:9, :7], glimt.asarray(IMAGE[20:], device=device)]
    found = glimt.preprocess(frames, (8, 8))
    assert_near(found.numpy(), [tensor(np.asarray(frame), (8, 8)) for frame in frames])
    boxes = [[[0, 0, 9, 9], [5, 5, 50, 20]], [], [[1, 2, 30, 40]]]
    crops = IMAGE[:9, :9], IMAGE[5:20, 5:50], IMAGE[22:60, 1:30]
    out = np.empty((3, 3, 8, 8), np.float32)
    assert glimt.preprocess(frames, (8, 8), boxes=boxes, out=out) is out
    assert_near(out, [tensor(crop, (8, 8)) for crop in crops])
    batch = np.stack([IMAGE[:40], IMAGE[:40], IMAGE[20:60]])
    assert_same_bytes(glimt.preprocess(batch, (8, 8), boxes=boxes, device=device), out)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "rgb24"}, "must be rgb, bgr, i420"),
        ({"frame": IMAGE[..., 0]}, "For YUV give its format="),
        ({"frame": IMAGE / 255}, "frame is float64"),
        ({"frame": IMAGE[:0]}, "no pixel"),
        ({"frame": [IMAGE[None]]}, "single frames"),
        ({"frame": [IMAGE] * 2, "boxes": [[0, 0, 1, 1]]}, "for each of 2 frames"),
        ({"boxes": [0, 0, 5, 5]}, r"must be \(K, 4\)"),
        ({"boxes": [[0, 0, 5, 5], [9, 0, 4, 4]]}, r"boxes\[1\]=\[9.0, 0.0, 4.0, 4.0\]"),
        ({"boxes": [[0, 0, np.nan, 5]]}, r"boxes\[0\]"),
        ({"fit": "letterbox"}, "'stretch', 'pad', 'crop'"),
        ({"std": 0}, "std=0"),
        ({"mean": 0.5, "dtype": np.uint8}, "need dtype float32"),
        ({"source_size": (63, 300)}, "exceeds"),
        ({"cval": np.nan}, "cval=nan"),
    ],
)
def test_wrong_arguments(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        glimt.preprocess(**{"frame": IMAGE, "size": (4, 4), **options})


def test_a_loop_over_device_frames(device):
    for frame, options in (
        (IMAGE, {}),
        (IMAGE[:60, :, 0].copy(), {"format": "nv12", "dtype": "float16"}),
    ):
        expected = glimt.preprocess(frame, (9, 9), mean=list(MEAN), device=device, **options)
        on_device, out = (glimt.asarray(a, device=device) for a in (frame, 0 * expected))
        assert_same_bytes(glimt.preprocess(on_device, (9, 9), mean=list(MEAN), **options), expected)
        assert glimt.preprocess(on_device, (9, 9), mean=MEAN, out=out, **options) is out
        assert_same_bytes(out, expected)
        with pytest.raises(ValueError, match=r"must have \(3, 9, 8\)"):
            glimt.preprocess(on_device, (9, 8), out=out, **options)
