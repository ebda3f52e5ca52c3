"""A camera and a depth scale, from the fields that calibration tools and recorders write."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from glimt.geometry.camera import Camera, LensModel
from glimt.io.lens_terms import FISHEYE_TERMS, NERFSTUDIO_TERMS, PINHOLE_TERMS
from glimt.io.rgbd.camera_files import Fields, matrix_key, plain_keys
from glimt.util import arguments

Size = tuple[int, int]

_LENS_KEY = re.compile(r"d|kc|coeffs|(lens)?dist(ortion)?(coef+(icient)?s?|param(eter)?s)?")
_OTHER_LENS_KEY = re.compile(
    r"[bdkps]\d|xi|alpha|kappa\d?|omega|tau[xy]|cod[xy]|lens(corr|param).*"
    r"|(?!depth|ir|fix|zero).*(dist(?!ance)|coef|skew|radial|tangential).*"
)
_MODEL_KEYS = "distortionmodel", "distortiontype", "cameramodel", "lensmodel", "model", "type"
_REALSENSE_MODELS = {  # rs2_distortion, where it is saved as a number
    "0": "none",
    "1": "modifiedbrownconrady",
    "2": "inversebrownconrady",
    "3": "ftheta",
    "4": "brownconrady",
    "5": "kannalabrandt4",
}
_PINHOLE = re.compile(
    r"(simple)?(pinhole|radial)|(full)?opencv|plumbbob|rational(polynomial)?|radtan"
    r"|radialtangential|(modified)?brown(conrady)?|perspective"
)
_FISHEYE = re.compile(r"(opencv)?fisheye|equi(distant)?|kannalabrandt[48]?|kb4")
_UNSUPPORTED = re.compile(
    r"ftheta|fov|omni.*|mei|ds|doublesphere|e?ucm|equirect.*|.*prism.*|fisheye\d+|.+radialfisheye"
)
_SCALE_KEYS = (
    "depthscale",
    "depthunits",
    "depthmapfactor",
    "rgbddepthmapfactor",
    "pngdepthscale",
    "depthunitscalefactor",
    "integerdepthscale",
)
_AZURE_KINECT_PARAMETERS = "cx cy fx fy k1 k2 k3 k4 k5 k6 codx cody p2 p1"
_MOST_VALUES = 16  # of a matrix or a lens


def depth_scale_of(fields: Fields, source: Path) -> float | None:
    """Metres per unit. Many files give units per metre, but no sensor's unit is over a metre."""
    is_replica = source.name.lower() == "cam_params.json"
    sections = [v for k, v in fields.items() if k.startswith("depth") and isinstance(v, dict)]
    fields = {k: v for section in sections for k, v in plain_keys(section).items()} | fields
    for key in (*_SCALE_KEYS, *["scale"] * is_replica):
        if fields.get(key) is not None:
            scale = arguments.positive("depth_scale", _number(fields, key))
            return min(scale, 1 / scale)
    return None


def size_of(fields: Fields) -> Size | None:
    """Of the images that the calibration was made for."""
    for height, width in (("height", "width"), ("imageheight", "imagewidth"), ("h", "w")):
        if height in fields and width in fields:
            return round(_number(fields, height)), round(_number(fields, width))
    if isinstance(fields.get("resolution"), list) and len(fields["resolution"]) == 2:  # Kalibr
        across, down = _numbers(fields, "resolution")
        return round(down), round(across)
    return None


def needs_size(fields: Fields) -> bool:
    return "calibrationinformation" in fields or size_of(fields) is not None


def camera_of(fields: Fields, source: Path, size: Size | None) -> Camera:
    """`size` is that of the colour images, where `needs_size`."""
    if size is not None and "calibrationinformation" in fields:
        fields = _azure_kinect(fields["calibrationinformation"], size)
    distortion, is_fisheye = _lens(fields, source)
    _note_frames_own(fields, source)
    model: LensModel = "fisheye" if is_fisheye else "pinhole"
    return Camera(*_pinhole(fields), distortion=tuple(distortion), model=model)


def _note_frames_own(fields: Fields, source: Path) -> None:
    """nerfstudio lets each frame have intrinsics of its own, but a recording has one camera."""
    frames = fields["frames"] if isinstance(fields.get("frames"), list) else []
    for key in ("fl_x", "fl_y", "cx", "cy", *PINHOLE_TERMS, "distortion_params"):
        used = fields.get(key.replace("_", ""), 0)
        if any(isinstance(frame, dict) and frame.get(key, used) != used for frame in frames):
            warnings.warn(f"{source}: the frames' own {key} are not used", stacklevel=1)


def _pinhole(fields: Fields) -> Sequence[float]:
    if key := matrix_key(fields):
        values = _numbers(fields, key)
        if len(values) == 4:  # Kalibr
            return values
        if len(values) not in (9, 16):
            raise ValueError(f"its {key} has {len(values)} numbers; it must be a 3x3 matrix")
        matrix = np.reshape(values, (3, 3) if len(values) == 9 else (4, 4))[:3, :3]
        camera = Camera.from_matrix(matrix.T if matrix[2, 0] else matrix)  # Open3D's is by columns
        return camera.fx, camera.fy, camera.cx, camera.cy
    for keys in (("fx", "fy", "cx", "cy"), ("fx", "fy", "ppx", "ppy"), ("flx", "fly", "cx", "cy")):
        if fields.keys() >= set(keys):
            fx, fy, cx, cy = (_number(fields, key) for key in keys)
            corner = 0.5 * ("flx" in keys)  # nerfstudio's first pixel is centred on (0.5, 0.5)
            return fx, fy, cx - corner, cy - corner
    raise ValueError('it must have "fx", "fy", "cx" and "cy", or a camera matrix')


def _lens(fields: Fields, source: Path) -> tuple[list[float], bool]:
    """The distortion, and whether it is a fisheye's. Whatever is not used gets a note."""
    listed = [key for key in fields if _LENS_KEY.fullmatch(key)]
    for key in (*listed, "lens"):  # the terms may have names, in a mapping of their own
        if isinstance(fields.get(key), dict) and "data" not in fields[key]:
            others = {k: v for k, v in fields.items() if k != key}
            return _lens(others | plain_keys(fields[key]), source)
    models = _models(fields)
    is_fisheye = any(map(_FISHEYE.fullmatch, models)) or any(
        _is_set(fields.get(key)) for key in ("fisheyemodel", "isfisheye")
    )
    names: tuple[str, ...] = FISHEYE_TERMS if is_fisheye else PINHOLE_TERMS
    if "flx" in fields:
        # nerfstudio lists its terms in an order of its own, and its pinhole's k4 multiplies r^8,
        # where OpenCV's divides.
        names = FISHEYE_TERMS if is_fisheye else PINHOLE_TERMS[:5]
        if "distortionparams" in listed:
            ordered = zip(NERFSTUDIO_TERMS, _numbers(fields, "distortionparams"), strict=False)
            others = {k: v for k, v in fields.items() if k != "distortionparams"}
            return _lens(others | dict(ordered), source)
    used = [key for key in listed if _is_set(fields[key])][:1] or [n for n in names if n in fields]
    if used and used[0] in listed:
        terms = _numbers(fields, used[0])
    else:
        terms = [_number(fields, name) if name in fields else 0.0 for name in names]
        terms = terms[: max(names.index(name) + 1 for name in used)] if used else []

    def note(message: str) -> None:
        warnings.warn(f"{source}: {message}", stacklevel=1)

    stated = [k for k in fields if k in listed or _OTHER_LENS_KEY.fullmatch(k)]
    if unused := [k for k in stated if k not in (*used, *_MODEL_KEYS) and _is_set(fields[k])]:
        note(f"the lens terms {', '.join(unused)} are not understood, and are not used")
    if any(terms[len(names) :]):
        note(f"only the first {len(names)} lens terms are used, not {terms[len(names) :]}")
    if any(terms) and not is_fisheye:
        if "none" in models:
            note("the lens model is none, so the lens terms are not used")
            return [], False
        if "inversebrownconrady" in models:
            note(
                "the inverse Brown-Conrady terms are used as OpenCV's, as librealsense now does; "
                "its early versions applied them the other way"
            )
        elif unknown := [model for model in models if not _PINHOLE.fullmatch(model)]:
            note(f"the lens model {unknown[0]!r} is unknown, so its terms are used as OpenCV's")
    count = next(n for n in (4, 5, 8) if n >= min(len(terms), len(names)))
    return [*terms, *[0.0] * count][:count], is_fisheye


def _models(fields: Fields) -> list[str]:
    """Kalibr and others name the projection and the distortion apart."""
    models = []
    for key in _MODEL_KEYS:
        if isinstance(fields.get(key), str | int):
            model = re.sub(r"[\W_]|^(rs2_)?distortion", "", str(fields[key]).lower())
            models.append(_REALSENSE_MODELS.get(model, model) if "ppx" in fields else model)
            if _UNSUPPORTED.fullmatch(models[-1]):
                raise ValueError(
                    f"its lens model is {models[-1]}, but only OpenCV's pinhole and fisheye models "
                    "are known: undistort the images, and give their intrinsics"
                )
    return list(filter(None, models))


def _azure_kinect(information: Any, size: Size) -> Fields:
    """The factory calibration is in shares of the sensor, which 16:9 modes crop above and below."""
    try:
        camera = next(c for c in information["Cameras"] if c["Location"].endswith("PV0"))
        parameters = map(float, camera["Intrinsics"]["ModelParameters"])
        values = dict(zip(_AZURE_KINECT_PARAMETERS.split(), parameters, strict=True))
        model = camera["Intrinsics"]["ModelType"].removeprefix("CALIBRATION_LensDistortionModel")
        height, width = size
        whole = width * camera["SensorHeight"] / camera["SensorWidth"]
    except (LookupError, StopIteration, TypeError, ValueError, AttributeError, ZeroDivisionError):
        raise ValueError("it lacks the 14 parameters of an Azure Kinect's colour camera") from None
    if round(width / height, 2) not in (1.33, 1.78):
        raise ValueError(f"an Azure Kinect's colour images are 4:3 or 16:9, not {width}x{height}")
    return values | {
        "fx": values["fx"] * width,
        "fy": values["fy"] * whole,
        "cx": values["cx"] * width - 0.5,
        "cy": values["cy"] * whole - (whole - height) / 2 - 0.5,
        "model": model,
    }


def _numbers(fields: Fields, key: str) -> list[float]:
    value = fields[key].get("data") if isinstance(fields[key], dict) else fields[key]
    items = re.findall(r"[^\s\[\]]+", value.replace(", ", " ")) if isinstance(value, str) else value
    rows = items if isinstance(items, list) else [items]
    flat = [v for row in rows[:99] for v in (row[:99] if isinstance(row, list) else [row])]
    try:
        if len(flat) <= _MOST_VALUES:
            return [float(each) for each in flat]
    except (TypeError, ValueError, OverflowError):
        pass
    shown = [each if isinstance(each, str | float | None) else "..." for each in flat[:9]]
    raise ValueError(f"its {key} holds {shown}, where up to {_MOST_VALUES} numbers must be")


def _number(fields: Fields, key: str) -> float:
    values = _numbers(fields, key)
    if len(values) != 1:
        raise ValueError(f"its {key} holds {len(values)} numbers, where one must be")
    return arguments.number(key, values[0])


def _is_set(value: Any) -> bool:
    """False for nothing, and for nothing but zeros."""
    try:
        return any(_numbers({"": value}, ""))
    except ValueError:
        return bool(value) and value not in ("false", "False", "none", "null")
