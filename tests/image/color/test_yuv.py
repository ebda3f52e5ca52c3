import itertools

import cv2
import numpy as np
import pytest
import skimage.data

import glimt
from glimt.runtime.interchange import home_of
from tests.helpers import assert_same_bytes, digest, random_image
from tests.image.color import yuv_reference as reference
from tests.image.color.yuv_reference import flat, random_yuv, stored_planes

STANDARDS = list(itertools.product(reference.SHARES, ("limited", "full")))
SIZES = [(1, 1), (3, 5), (5, 3), (2, 722), (16, 512), (41, 321), (7, 4171)]
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BYTE_ERROR = 0.6  # rounding's half a level, and that of the 16-bit arithmetic


def variants(device, every, sample):
    """PoCL takes over a second to compile each variant, so it gets a sample of them."""
    return sample if device.description.startswith(("pthread", "cpu-")) else every


def assert_close(found, expected, tolerance):
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() <= tolerance


@pytest.mark.parametrize("chroma", ["nearest", "bilinear"])
def test_every_format_size_and_standard_follows_the_formula(device, chroma):
    rng = np.random.default_rng(0)
    sampled = ["i420", "nv21", "uyvy", "p010"] + ["yuv422p10le", "yuv444p"] * (chroma == "nearest")
    for name in variants(device, reference.FORMATS, sampled):
        sitings = itertools.cycle(("left", "center", "topleft"))
        for size, (matrix, range) in zip(SIZES, itertools.cycle(STANDARDS)):
            yuv = random_yuv(rng, name, *size)
            options = {"matrix": matrix, "range": range, "chroma": chroma, "siting": next(sitings)}
            # Poisoned, so that a pixel that is not written shows.
            expected = 255 * reference.to_rgb(name, *yuv, **options)
            out = glimt.asarray(expected.astype(np.uint8) ^ 128, device=device)
            glimt.yuv_to_rgb(flat(name, *yuv), name, size=size, out=out, **options)
            assert_close(out.numpy(), expected, BYTE_ERROR)


@pytest.mark.parametrize(("matrix", "range"), STANDARDS)
def test_colour_bars_return_and_grey_stays_grey(device, matrix, range):
    bars = np.array(list(itertools.product((0, 0.75), repeat=3)))
    ramp = np.linspace(0, 1, 256)[:, None] * np.ones(3)
    picture = np.concatenate([bars, ramp])[None].repeat(2, 0).repeat(2, 1)
    for name in ("i420", "nv21", "p010"):
        yuv = [np.rint(p).astype(int) for p in reference.from_rgb(name, picture, matrix, range)]
        planes = stored_planes(name, *yuv)
        found = glimt.yuv_to_rgb(planes, name, matrix=matrix, range=range, device=device)
        assert_close(found, 255 * reference.to_rgb(name, *yuv, matrix, range), BYTE_ERROR)
        assert_close(found, 255 * picture, 2)
        greys = found[:, 16:]
        assert (greys == greys[..., :1]).all()
        assert (greys.min(), greys.max()) == (0, 255)


def test_every_legal_colour_is_within_a_level_of_opencv(device):
    u, v = np.mgrid[16:241, 16:241].reshape(2, 1, -1).repeat(55, 1)
    y = np.arange(16, 236).reshape(110, 2)[:, np.arange(2 * u.shape[1]) % 2]
    frame = flat("nv12", y, u, v).reshape(165, -1)
    found = glimt.yuv_to_rgb(frame, "NV12", device=device)
    assert cv2.absdiff(found, cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12)).max() <= 1


@pytest.mark.parametrize("name", ["I420", "YV12", "NV21", "YUYV", "UYVY", "YVYU"])
def test_opencvs_arrays_are_taken_as_they_are(device, name):
    shape = (48, 70, 2) if name.isalpha() else (72, 70)
    frames = np.random.default_rng(1).integers(16, 236, (3, *shape), np.uint8)
    code = getattr(cv2, f"COLOR_YUV2BGR_{name}")
    expected = np.array([cv2.cvtColor(frame, code) for frame in frames], int)
    assert_close(glimt.yuv_to_rgb(frames, name, order="bgr", device=device), expected, 1)
    assert_close(glimt.yuv_to_rgb(frames[1], name, order="bgr", device=device), expected[1], 1)


def test_mid_grey_in_high_bits_and_in_low_bits(device):
    for name, luma, chroma in (("P010", 502 << 6, 512 << 6), ("yuv420p10le", 502, 512)):
        frame = np.full((6, 4), chroma, np.uint16)
        frame[:4] = luma + (luma >> 8)  # a little above the tie between 127 and 128
        for given in (frame, frame.view(np.int16), frame.astype(">u2")):
            assert (glimt.yuv_to_rgb(given, name, device=device) == 128).all()
        assert (glimt.yuv_to_rgb(frame.tobytes(), name, size=(4, 4), device=device) == 128).all()


OUTPUTS = list(
    itertools.product(("uint8", "uint16", "float16", "float32"), ("hwc", "chw"), ("rgb", "bgra"))
)


def test_every_output(device):
    rng = np.random.default_rng(2)
    for dtype, layout, order in variants(device, OUTPUTS, [OUTPUTS[i] for i in (3, 4, 10, 14)]):
        white = np.iinfo(dtype).max if dtype[0] == "u" else 1
        tolerance = {"uint8": BYTE_ERROR, "uint16": 0.52, "float16": 2.5e-4, "float32": 3e-7}[dtype]
        for size in [(3, 5), (10, 256), (9, 531), (6, 534)]:
            frames = [random_yuv(rng, "nv12", *size) for _ in range(2)]
            expected = np.array([reference.to_rgb("nv12", *yuv) for yuv in frames])
            if order == "bgra":
                expected = np.concatenate([expected[..., ::-1], np.ones((2, *size, 1))], -1)
            expected = expected.transpose(0, 3, 1, 2) if layout == "chw" else expected
            batch = np.array([flat("nv12", *yuv) for yuv in frames])
            options = {"dtype": dtype, "layout": layout, "order": order, "device": device}
            found = glimt.yuv_to_rgb(batch, "nv12", size=size, **options)
            assert found.dtype == dtype
            assert_close(found, white * expected, tolerance)


@pytest.mark.parametrize(("mean", "std"), [(MEAN, STD), (0.5, None), (0, [1e-5, 3e3, 1e7])])
def test_normalisation_and_float16(device, mean, std):
    yuv = random_yuv(np.random.default_rng(3), "nv12", 64, 310)
    planes = stored_planes("nv12", *yuv)
    options = {"layout": "chw", "mean": mean, "std": std, "device": device}
    found = glimt.yuv_to_rgb(planes, "nv12", **options)
    assert found.dtype == np.float32
    assert_close(found.transpose(1, 2, 0) * (std or 1) + mean, reference.to_rgb("nv12", *yuv), 4e-7)
    with np.errstate(over="ignore"):  # the last case has infinities and subnormals
        expected = found.astype(np.float16)
    assert_same_bytes(glimt.yuv_to_rgb(planes, "nv12", dtype=np.float16, **options), expected)


def test_grey_is_the_expanded_luma(device):
    ramp = np.arange(256).reshape(2, 128)
    frame = flat("i420", ramp, *np.zeros((2, 1, 64), int)).reshape(3, 128)
    expanded = np.clip((ramp - 16) / 219, 0, 1)
    assert_same_bytes(
        glimt.yuv_to_gray(frame, "yu12", device=device), np.rint(255 * expanded).astype(np.uint8)
    )
    assert_same_bytes(glimt.yuv_to_gray(frame, "i420", range="full", device=device), frame[:2])
    floats = glimt.yuv_to_gray(frame[None], "i420", dtype=np.float32, device=device)
    assert_close(floats, expanded[None], 2e-7)
    assert floats.flat[235] == 1
    for name in variants(device, ["uyvy", "yuyv", "p010", "yuv444p10le"], ["uyvy"]):
        y, u, v = random_yuv(np.random.default_rng(4), name, 9, 301)
        neutral = np.full_like(u, 2 ** (reference.FORMATS[name][2] - 1))
        found = glimt.yuv_to_gray(flat(name, y, u, v), name, size=(9, 301), device=device)
        assert_close(found, 255 * reference.to_rgb(name, y, neutral, neutral)[..., 0], 0.501)


@pytest.mark.parametrize("name", ["i420", "nv12", "p010", "uyvy"])
def test_1080_rows_coded_as_1088(device, name):
    rng = np.random.default_rng(5)
    coded = random_yuv(rng, name, 1088, 96)
    down = reference.FORMATS[name][0]
    visible = [coded[0][:1080, :90], *(plane[: 1080 // down, :45] for plane in coded[1:])]
    options = {"format": name, "chroma": "bilinear", "device": device}
    expected = glimt.yuv_to_rgb(flat(name, *visible), size=(1080, 90), **options)
    assert_close(expected, 255 * reference.to_rgb(name, *visible, chroma="bilinear"), BYTE_ERROR)

    padded = stored_planes(name, *coded)
    stacked = flat(name, *coded).reshape(-1, padded[0].shape[1])
    shapes = [plane.shape for plane in stored_planes(name, *visible)]
    for put in (np.asarray, lambda array: glimt.asarray(array, device=device)):
        planes = [put(plane) for plane in padded]
        views = [
            plane[:rows, :length] for plane, (rows, length) in zip(planes, shapes, strict=True)
        ]
        assert_same_bytes(glimt.yuv_to_rgb(views, **options), expected)
        for frame in (planes, put(stacked)):
            assert_same_bytes(glimt.yuv_to_rgb(frame, size=(1080, 90), **options), expected)


def awkward_copy(rng, array, device):
    """The same values, amid junk: at any offset, pitched, stepped or reversed, on either side."""
    steps = rng.choice([1, 1, 1, 1, 1, 2, -1], array.ndim)
    margins = rng.integers(0, 4, array.ndim)
    shape = np.array(array.shape) * abs(steps)
    whole = random_image(rng, shape + 2 * margins, array.dtype)
    inner = tuple(slice(m, m + n) for m, n in zip(margins, shape, strict=True))
    stepped = tuple(slice(None, None, int(step)) for step in steps)
    whole[inner][stepped] = array
    return (glimt.asarray(whole, device=device) if rng.random() < 0.5 else whole)[inner][stepped]


@pytest.mark.parametrize("name", ["i420", "nv12", "p010", "yuyv", "yuv444p"])
def test_any_strides_and_alignment_give_the_same_picture(device, name):
    rng = np.random.default_rng(6)
    for _ in range(25):
        height, width = int(rng.integers(1, 12)), 2 * int(rng.integers(1, 60))
        frames = [random_yuv(rng, name, height, width) for _ in range(2)]
        planes = [np.array(p) for p in zip(*(stored_planes(name, *f) for f in frames), strict=True)]
        flats = np.array([flat(name, *yuv) for yuv in frames])
        expected = glimt.yuv_to_rgb(planes, name, device=device)
        assert_close(expected[1], 255 * reference.to_rgb(name, *frames[1]), BYTE_ERROR)
        inner = {"yuyv": (height, width, 2), "yuv444p": (3, height, width)}.get(name, (-1, width))
        if len(planes) == 2 and rng.random() < 0.5:
            planes[1] = planes[1].reshape(2, -1, width // 2, 2)
        for frame, size in (
            ([awkward_copy(rng, plane, device) for plane in planes], None),
            (awkward_copy(rng, flats.reshape(2, *inner), device), None),
            (awkward_copy(rng, flats, device), (height, width)),
        ):
            out = awkward_copy(rng, expected ^ 128, device)
            assert glimt.yuv_to_rgb(frame, name, size=size, out=out, device=device) is out
            assert_same_bytes(out, expected)


def test_nothing_is_written_around_the_output(device):
    frame = random_image(np.random.default_rng(7), (9, 262), np.uint8)
    expected = glimt.yuv_to_rgb(frame, "nv12", device=device)
    for offset in range(1, 18):
        memory = glimt.asarray(np.full(expected.size + 64, 77, np.uint8), device=device)
        glimt.yuv_to_rgb(frame, "nv12", out=memory.part(offset, expected.shape))
        padded = np.pad(expected.ravel(), (offset, 64 - offset), constant_values=77)
        assert_same_bytes(memory, padded)


def test_results_return_as_the_input_came(device):
    frame = random_image(np.random.default_rng(8), (6, 8), np.uint8)
    expected = glimt.yuv_to_rgb(frame, "nv12", layout="chw", dtype="float32", device=device)
    resident = glimt.asarray(frame, device=device)
    assert home_of(glimt.yuv_to_rgb(resident, "nv12")) is device
    out = np.empty_like(expected)
    assert_same_bytes(glimt.yuv_to_rgb(resident, "nv12", layout="chw", out=out), expected)
    repeated = glimt.yuv_to_rgb(np.broadcast_to(frame, (3, 6, 8)), "nv12", device=device)
    assert_same_bytes(repeated, np.array([glimt.yuv_to_rgb(frame, "nv12", device=device)] * 3))
    assert glimt.yuv_to_rgb(np.zeros((0, 6, 8), np.uint8), "nv12", device=device).shape == (
        0,
        4,
        8,
        3,
    )
    assert glimt.yuv_to_rgb(b"", "i420", size=(0, 4), device=device).shape == (0, 4, 3)


def test_a_frame_becomes_a_tensor_on_the_callers_stream():
    torch = pytest.importorskip("torch")
    if "cuda:0" not in map(str, glimt.devices()):
        pytest.skip("needs CUDA")
    frame = random_image(np.random.default_rng(9), (1620, 2048), np.uint8)
    options = {"layout": "chw", "mean": MEAN, "std": STD}
    expected = glimt.yuv_to_rgb(frame[:, :1920].copy(), "nv12", **options)
    stream, source = torch.cuda.Stream(), torch.from_numpy(frame).cuda()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(20_000_000)
        surface = source.clone()[:, :1920]
        result = glimt.yuv_to_rgb(surface, "nv12", stream=stream, **options)
        tensor = torch.from_dlpack(result)
        assert tensor.data_ptr() == result.buffer.address
        assert_same_bytes(tensor.cpu().numpy(), expected)


@pytest.mark.parametrize("siting", ["center", "left", "topleft"])
def test_encoding_follows_the_formula(device, siting):
    rng = np.random.default_rng(10)
    names = list(reference.FORMATS) if siting == "center" else ["i420", "p010", "yuyv"]
    sampled = ["i420", "nv21", "uyvy", "yuv444p10le"] if siting == "center" else ["p010"]
    for name in variants(device, names, sampled):
        for size, (matrix, range) in zip(SIZES, itertools.cycle(STANDARDS)):
            images = random_image(rng, (2, *size, 3), np.uint8)
            images[..., :4, :] = images[..., :1, :1, :] // 128 * 255  # the gamut's corners
            options = {"matrix": matrix, "range": range, "siting": siting}
            found = glimt.rgb_to_yuv(images, name, device=device, **options)[1].ravel()
            exact = reference.from_rgb(name, images[1] / 255, **options)
            low, high = (
                flat(name, *(np.rint(plane + slack).astype(int) for plane in exact))
                for slack in (-0.02, 0.02)
            )
            assert found.dtype == low.dtype
            assert ((low == found) | (found == high)).all()


def test_encoding_takes_any_kind_of_image(device):
    image = random_image(np.random.default_rng(11), (9, 150, 4), np.uint8)
    rgb = image[..., :3]
    expected = glimt.rgb_to_yuv(rgb, "i420", device=device)
    assert expected.shape == (14, 150)
    for same, options in (
        (image, {}),
        (rgb[..., ::-1], {"order": "bgr"}),
        (rgb.transpose(2, 0, 1), {"layout": "chw"}),
    ):
        assert_same_bytes(glimt.rgb_to_yuv(same, "i420", device=device, **options), expected)
    for scaled in (rgb * np.uint16(257), rgb / np.float32(255)):
        found = glimt.rgb_to_yuv(scaled, "i420", device=device)
        assert_close(found, expected.astype(int), 1)
        assert (found == expected).mean() > 0.999
    gray = glimt.rgb_to_yuv(image[..., 0], "i420", range="full", device=device)
    assert_same_bytes(gray[:9], image[..., 0])
    assert (gray[9:] == 128).all()
    beyond = np.float32([[np.nan, -3], [np.inf, 7]])[..., None].repeat(3, -1)
    assert glimt.rgb_to_yuv(beyond, "i420", device=device).tolist() == [
        [16] * 2,
        [235] * 2,
        [128] * 2,
    ]


def test_a_photo_is_encoded_as_by_opencv_and_survives_the_round_trip(device):
    photo = skimage.data.astronaut()
    found = glimt.rgb_to_yuv(photo, "i420", chroma="nearest", device=device)
    assert_close(found, cv2.cvtColor(photo, cv2.COLOR_RGB2YUV_I420).astype(int), 1)
    frame = glimt.rgb_to_yuv(photo, "i420", device=device)
    back = [
        cv2.PSNR(
            photo, glimt.yuv_to_rgb(frame, "i420", chroma=chroma, siting=siting, device=device)
        )
        for chroma, siting in (("nearest", "left"), ("bilinear", "left"), ("bilinear", "center"))
    ]
    assert min(back) > 37
    assert back[2] == max(back)


def test_every_device_gives_these_bytes(device):
    rng = np.random.default_rng(12)
    image = random_image(rng, (2, 45, 531, 3), np.uint8)
    results = []
    for name, siting, options in (
        ("i420", "center", {"matrix": "bt709"}),
        ("i420", "center", {"chroma": "bilinear"}),
        ("nv12", "center", {"layout": "chw", "mean": MEAN, "std": STD}),
        ("nv12", "center", {"layout": "chw", "dtype": np.float16, "range": "full"}),
        ("p010", "topleft", {"chroma": "bilinear", "matrix": "bt2020"}),
        ("uyvy", "center", {"order": "bgr"}),
    ):
        frames = glimt.rgb_to_yuv(image, name, siting=siting, device=device)
        noise = random_image(rng, frames.shape, frames.dtype)
        results += [frames, glimt.yuv_to_rgb(noise, name, size=(45, 531), device=device, **options)]
    assert digest(results) == "12f47cf88fb23940"


@pytest.mark.large
def test_more_than_two_billion_values(device):
    rng = np.random.default_rng(13)
    rows = [random_image(rng, 2048, np.uint8) for _ in range(2)]
    planes = [np.tile(row, (count, 1)) for row, count in zip(rows, (600_000, 300_000), strict=True)]
    found = glimt.yuv_to_rgb([glimt.asarray(plane, device=device) for plane in planes], "nv12")
    expected = glimt.yuv_to_rgb([planes[0][:2], planes[1][:1]], "nv12", device=device)
    for start in (0, 350_000, 599_998):
        assert_same_bytes(found[start : start + 2], expected)


BYTES = np.zeros((6, 4), np.uint8)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (BYTES, {"format": "h264"}, "format='h264' must be i420, yv12"),
        (BYTES, {"format": "yuvj420p"}, "use 'yuv420p' and range='full'"),
        (BYTES, {"format": "p010"}, "frame is uint8, but the samples of p010le are uint16"),
        (BYTES.astype(float), {}, "frame is float64"),
        (BYTES[:4], {}, r"shape \(4, 4\); nv12 must be \(H \* 3 // 2, W\)"),
        (BYTES[:, :3], {}, "with W even"),
        (BYTES.ravel(), {}, "a flat buffer with size="),
        (BYTES.ravel(), {"size": (4, 6)}, "has 24 samples, but nv12 of size=.* has 36"),
        (BYTES, {"size": (4, 6)}, r"size=\(4, 6\) exceeds the \(4, 4\)"),
        (BYTES, {"size": 4}, "size=4 must be"),
        (BYTES, {"size": (4, -1)}, "size=-1 must be"),
        (np.zeros((2, 6, 4), np.uint8), {"format": "i444"}, r"must be \(3, H, W\)"),
        ((), {}, "0 planes"),
        ((BYTES,) * 3, {}, "3 planes, but nv12 has 2"),
        ((BYTES, BYTES), {}, r"has \(\(6, 4\), \(3, 4\)\): slice off"),
        ((BYTES, BYTES.ravel()), {}, "all must be 2-D"),
        (BYTES, {"matrix": "709"}, "matrix='709' must be one of 'bt601'"),
        (BYTES, {"matrix": None}, "matrix=None"),
        (BYTES, {"range": "tv"}, "range='tv'"),
        (BYTES, {"chroma": "cubic"}, "chroma='cubic'"),
        (BYTES, {"siting": "top"}, "siting='top'"),
        (BYTES, {"layout": "nchw"}, "layout='nchw'"),
        (BYTES, {"order": "y"}, "order='y'"),
        (BYTES, {"dtype": float}, "dtype is float64"),
        (BYTES, {"dtype": np.uint8, "mean": 0.5}, "need dtype float32"),
        (BYTES, {"mean": (1, 2)}, "one for each of 3"),
        (BYTES, {"mean": np.nan}, "mean=nan"),
        (BYTES, {"std": (1, 0, 1)}, "std=0.0"),
        (BYTES, {"out": np.zeros((4, 4), np.uint8)}, r"must have \(4, 4, 3\)"),
    ],
)
def test_wrong_arguments_are_named(frame, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        glimt.yuv_to_rgb(frame, **{"format": "nv12", **options})


@pytest.mark.parametrize(
    ("image", "message"),
    [(np.zeros((4, 4, 2), np.uint8), "2 channels"), (np.zeros((4, 4, 3)), "image is float64")],
)
def test_wrong_images_are_named(image, message):
    with pytest.raises((TypeError, ValueError), match=message):
        glimt.rgb_to_yuv(image, "nv12")
