import json

import numpy as np
import pytest

import glimt

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

K, LENS = [50, 0, 15.5, 0, 51, 8.5, 0, 0, 1], [0.2, -0.1, 0.01, 1e-05, 0.03]
NAMED = {"fx": 50, "fy": 51, "cx": 15.5, "cy": 8.5}
REALSENSE = {"width": 32, "height": 18, "fx": 50, "fy": 51, "ppx": 15.5, "ppy": 8.5}
NERFSTUDIO = {"fl_x": 50, "fl_y": 51, "cx": 16, "cy": 9, "w": 32, "h": 18}
TERMS = dict(zip(["k1", "k2", "p1", "p2", "k3"], LENS, strict=True))
FISHEYE = glimt.Camera(**NAMED, distortion=LENS[:4], model="fisheye")
ROS = f"""image_width: 32
image_height: 18
camera_name: head
camera_matrix:
  rows: 3
  cols: 3
  data: {K}
distortion_model: plumb_bob
distortion_coefficients: {{rows: 1, cols: 5, data: {LENS}}}
rectification_matrix: {{rows: 3, cols: 3, data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}}
projection_matrix: {{rows: 3, cols: 4, data: [40, 0, 15, 0, 0, 40, 8, 0, 0, 0, 1, 0]}}
"""


@pytest.fixture
def read(tmp_path):
    for name, dtype in (("color", np.uint8), ("depth", np.uint16)):
        (tmp_path / name).mkdir()
        glimt.write_image(tmp_path / name / "0.png", np.zeros((18, 32), dtype))

    def read(name, content, **options):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return glimt.read_rgbd(tmp_path, **options)

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("intrinsics.json", REALSENSE | {"model": "distortion.brown_conrady", "coeffs": LENS}),
        ("intrinsics.json", REALSENSE | {"model": 4, "coeffs": LENS}),
        ("camera.json", NAMED | TERMS),
        ("camera.json", NAMED | {"lens": TERMS}),
        ("camera.json", NAMED | {"kc": LENS}),
        ("camera.json", NAMED | {"distortion": TERMS}),
        ("Camera.JSON", {"depth": NAMED | {"fx": 9}, "color": NAMED | {"dist_coeffs": [LENS]}}),
        ("calibration.json", {"mtx": np.reshape(K, (3, 3)).tolist(), "dist": [LENS + [0] * 9]}),
        ("camera.json", {"intrinsic": {"intrinsic_matrix": K[::3] + K[1::3] + K[2::3]}, "D": LENS}),
        ("transforms.json", NERFSTUDIO | TERMS | {"camera_model": "OPENCV", "frames": []}),
        ("transforms.json", {"frames": [NERFSTUDIO | TERMS] * 2}),
        ("transforms.json", NERFSTUDIO | {"distortion_params": [0.2, -0.1, 0.03, 0, 0.01, 1e-5]}),
        ("camera_info.txt", f'distortion_model: "plumb_bob"\nD: {LENS}\nK: {K}\n---\n' * 2),
        ("ost.yaml", ROS),
        ("camera_info.yaml", f"header:\n  seq: 1\nD: {LENS}\nK: {K}\nroi:\n  width: 0\n---\n" * 2),
        (
            "camera.yaml",
            "%YAML:1.0\n" + "".join(f"Camera.{k}: {v}\n" for k, v in (NAMED | TERMS).items()),
        ),
        ("intrinsics.txt", "# cx cy fx fy k1 k2 k3 p1 p2\n15.5 8.5 50 51 0.2 -0.1 0.03 0.01 1e-5"),
    ],
)
def test_each_makers_form_gives_the_camera_and_its_lens(read, name, content):
    camera = read(name, content).camera
    assert camera.matrix.ravel().tolist() == K
    assert (*camera.distortion, 0, 0, 0)[:8] == (*LENS, 0, 0, 0)


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
def test_what_opencv_itself_writes(read, tmp_path, suffix):
    cv2 = pytest.importorskip("cv2")
    for fisheye, expected in ((0, glimt.Camera(**NAMED, distortion=LENS[:4])), (1, FISHEYE)):
        storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
        storage.write("image_width", 32)
        storage.write("image_height", 18)
        storage.write("fisheye_model", fisheye)
        storage.write("camera_matrix", np.reshape(K, (3, 3)))
        storage.write("distortion_coefficients", np.array(LENS[:4])[:, None])
        assert read(f"calibration{suffix}", storage.releaseAndGetString()).camera == expected
    (tmp_path / f"calibration{suffix}").rename(tmp_path / f"mine{suffix}")
    assert glimt.read_rgbd(tmp_path, camera=tmp_path / f"mine{suffix}").camera == FISHEYE


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("camera.yaml", ROS.replace("plumb_bob", "equidistant").replace(", 0.03]", "]")),
        ("camera.json", REALSENSE | {"model": "Kannala Brandt4", "coeffs": [*LENS[:4], 0]}),
        (
            "camchain.yaml",
            "cam0:\n  camera_model: pinhole\n  intrinsics: [50, 51, 15.5, 8.5]\n  resolution: "
            f"[32, 18]\n  distortion_model: equidistant\n  distortion_coeffs: {LENS[:4]}",
        ),
        (
            "transforms.json",
            NERFSTUDIO
            | {f"k{n + 1}": LENS[n] for n in range(4)}
            | {"camera_model": "OPENCV_FISHEYE"},
        ),
    ],
)
def test_equidistant_lenses_are_fisheyes(read, name, content):
    assert read(name, content).camera == FISHEYE


def test_an_azure_kinects_factory_calibration_is_cropped_to_the_mode(read):
    def camera(location, parameters):
        model = "CALIBRATION_LensDistortionModelBrownConrady"
        return {
            "Location": f"CALIBRATION_CameraLocation{location}",
            "Intrinsics": {"ModelParameters": parameters, "ModelType": model},
            "SensorHeight": 3072,
            "SensorWidth": 4096,
        }

    color = camera("PV0", [0.5, 0.5, 0.5, 0.75, 1, 2, 3, 4, 5, 6, 0, 0, 0.02, 0.01])
    content = {"CalibrationInformation": {"Cameras": [camera("D0", [1] * 14), color]}}
    expected = glimt.Camera(16, 18, 15.5, 8.5, distortion=(1, 2, 0.01, 0.02, 3, 4, 5, 6))
    assert read("calibration.json", content).camera == expected


@pytest.mark.parametrize(
    ("lens", "note"),
    [
        ({"kappa": 0.1}, "kappa are not understood"),
        ({"frames": [{"k1": 0.1}]}, "frames' own k1"),
        ({"s1": 0.1, "skew": 0}, "s1 are not understood"),
        ({"radial_distortion": [0.1, 0.2]}, "radialdistortion are not understood"),
        ({"distortion": [0.1] * 12}, "only the first 8"),
        ({"model": "fisheye", "k1": 0.1, "p1": 0.1}, "p1 are not understood"),
        ({"model": "division", "k1": 0.1}, "'division' is unknown"),
        ({"model": "inverse_brown_conrady", "coeffs": LENS}, "the other way"),
        ({"model": "none", "coeffs": LENS}, "not used"),
    ],
)
def test_no_lens_term_is_dropped_without_a_word(read, lens, note):
    with pytest.warns(UserWarning, match=note):
        assert read("camera.json", NAMED | lens).camera.fx == 50


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (REALSENSE | {"model": 3, "coeffs": LENS}, "lens model is ftheta"),
        ({"left": NAMED, "right": NAMED | {"fx": 9}}, "several cameras"),
        (NAMED | {"fy": -480}, "give 480"),
        (NAMED | {"fx": None}, "fx holds"),
    ],
)
def test_a_file_that_gives_no_camera_is_named_but_does_not_stop_a_given_one(read, content, cause):
    with pytest.raises(ValueError, match=f"camera.json.*{cause}"):
        read("camera.json", content)
    assert read("camera.json", content, camera=FISHEYE, depth_scale=1).camera == FISHEYE


def test_the_depth_scale_is_read_whatever_the_camera(read):
    assert read("camera.json", {"depth_scale": 0.001}, camera=FISHEYE).depth_scale == 0.001
    with pytest.warns(UserWarning, match="not JSON"):
        assert read("camera.json", "{", camera=FISHEYE).depth_scale is None


def test_yaml_whose_aliases_never_end_is_refused(read):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 40)}]" for n in range(1, 9)]
    with pytest.warns(UserWarning, match="entries, the limit"):
        assert read("camera.yaml", "\n".join(["a0: &a0 []", *levels])).camera is None


@pytest.mark.parametrize(
    "terms", [TERMS | {"k4": 0.5}, {"distortion_params": [0.2, -0.1, 0.03, 0.5, 0.01, 1e-5]}]
)
def test_nerfstudios_k4_is_not_opencvs(read, terms):
    with pytest.warns(UserWarning, match="k4 are not understood"):
        assert read("transforms.json", NERFSTUDIO | terms).camera.distortion == tuple(LENS)


def test_sections_beside_the_camera_are_used_or_noted(read):
    sensors = {"color": NAMED, "depth_camera": NAMED | {"fx": 9, "Depth Units": 0.00025}}
    assert read("camera.json", sensors).depth_scale == 0.00025
    assert read("camera.json", NAMED | {"lens_model": "fisheye", "D": LENS[:4]}).camera == FISHEYE
    with pytest.warns(UserWarning, match="lenscorrection are not understood"):
        read("camera.json", NAMED | {"lens_correction": TERMS})


@pytest.mark.parametrize(
    "row",
    [
        "50 0 0 0 51 0 15.5 8.5 1",
        "50 0 15.5 0 0 51 8.5 0 0 0 1 0",
        "50 0 15.5 0 0 51 8.5 0 0 0 1 0 0 0 0 1",
    ],
)
def test_a_matrix_in_one_row(read, row):
    assert read("intrinsics.txt", row).camera == glimt.Camera(**NAMED)
