"""Finding a recording's camera file, and the fields of its colour camera in JSON, YAML or XML."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from glimt.io import tables

Fields = dict[str, Any]  # by lower-case keys without punctuation; numbers may be strings

# These are always camera files. Others that match _LIKELY may be.
NAMES = (
    "camera.json",
    "intrinsics.json",
    "intrinsic.json",
    "camera_intrinsic.json",
    "camera-intrinsics.txt",
    "intrinsics.txt",
    "calibration.txt",
    "intrinsic/intrinsic_color.txt",
)
_LIKELY = re.compile(
    r"((colou?r|rgb)[-_.])?(cam|calib|intrinsic|ost\.|transforms\.).*(json|ya?ml|xml|txt)"
)
_OTHER_SENSOR = re.compile(r"depth|infra|(?<![a-z])ir(?![a-z])|imu|extrinsic|pose|traj")
_COLOR = re.compile(r"colou?r|rgb")
_DEPTH = re.compile(r"depth", re.IGNORECASE)
_PREFIX = re.compile(r"^((camera1?|cam|colou?r|rgb)[-_. ])+")  # as in ORB-SLAM's Camera.fx
MATRIX_KEYS = ("intrinsicmatrix", "cameramatrix", "matrix", "k", "mtx", "intrinsics", "intrinsic")
_ROS_FIELD = re.compile(r"^distortion_model:", re.MULTILINE)  # `rostopic echo` prints YAML
_DEEPEST = 6
_MOST_ENTRIES = 1_000_000  # YAML's aliases can make a small file an endless one
_LARGEST_YAML = 1 << 20  # bytes; its parser is slow
_FORM = "a 3x3 or 4x4 camera matrix, or one row of fx fy cx cy and any distortion"


def find_camera_files(folder: Path) -> list[Path]:
    """The most likely first."""
    files = {path.name.lower(): path for path in sorted(folder.iterdir()) if path.is_file()}
    sure = [files.get(name, folder / name) for name in NAMES]
    likely = [p for name, p in files.items() if _LIKELY.fullmatch(name) and not _is_other(name)]
    return list(dict.fromkeys(path for path in sure + likely if path.is_file()))


def is_surely_camera_file(path: Path) -> bool:
    return any(path.name.lower() == Path(name).name for name in NAMES)


def read_fields(path: Path, *, is_depth: bool = False) -> Fields:
    """Those of the colour or the depth camera, with those of the levels that hold it."""
    suffix = path.suffix.lower()
    if suffix not in _PARSERS:
        if not _ROS_FIELD.search(tables.read_text(path)):
            return _table_fields(path)
        suffix = ".yaml"
    try:
        document = _PARSERS[suffix](path)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    is_passed_over = _COLOR.search if is_depth else _is_other
    cameras = list(_cameras(document, {}, "", iter(range(_MOST_ENTRIES)), is_passed_over))
    named = _DEPTH if is_depth else _COLOR
    cameras = [each for each in cameras if named.search(each[0])] or cameras
    if is_depth and any(_is_for_color(document, fields) for _, fields in cameras):
        raise ValueError("it gives the colour camera: give the depth camera's intrinsics")
    if not cameras:
        return plain_keys(document) if isinstance(document, dict) else {}
    keys = (*MATRIX_KEYS, "fx", "flx", "cx", "ppx")
    for place, fields in cameras[1:]:
        if any(fields.get(key) != cameras[0][1].get(key) for key in keys):
            raise ValueError(
                f"it holds several cameras, at {cameras[0][0]!r} and {place!r}: keep only the "
                f"{'depth' if is_depth else 'colour'} camera, or give its intrinsics"
            )
    return cameras[0][1]


def _is_for_color(document: Any, fields: Fields) -> bool:
    """Flat files with keys such as color_fx, and the Azure Kinect's, are read only for colour."""
    keys = [str(key).lower() for key in document] if isinstance(document, dict) else []
    return "calibrationinformation" in fields or any(_COLOR.match(k) and "fx" in k for k in keys)


def _cameras(
    node: Any,
    outer: Fields,
    place: str,
    budget: Iterator[int],
    is_passed_over: Callable[[str], Any],
) -> Iterator[tuple[str, Fields]]:
    if isinstance(node, dict):
        own = plain_keys(node)
        outer = outer | own
        if own.keys() & {"fx", "flx", "calibrationinformation"} or matrix_key(own):
            yield place, outer
            return
    if isinstance(node, dict | list) and place.count("/") < _DEEPEST:
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            if next(budget, None) is None:
                raise ValueError(f"it has over {_MOST_ENTRIES:,} entries, the limit")
            if not is_passed_over(str(key).lower()):
                yield from _cameras(value, outer, f"{place}/{key}", budget, is_passed_over)


def matrix_key(fields: Fields) -> str | None:
    """OpenCV and ROS wrap a matrix's values in a mapping, under `data`."""
    for key in MATRIX_KEYS:
        value = fields.get(key)
        if isinstance(value, list) or (isinstance(value, dict) and "data" in value):
            return key
    return None


def _is_other(name: str) -> bool:
    return bool(_OTHER_SENSOR.search(name)) and not _COLOR.search(name)


def plain_keys(mapping: dict[Any, Any]) -> Fields:
    keys = sorted(mapping, key=lambda key: bool(_COLOR.search(str(key).lower())))  # these win
    return {re.sub(r"[\W_]", "", _PREFIX.sub("", str(k).lower())): mapping[k] for k in keys}


def _table_fields(path: Path) -> Fields:
    rows, labels = tables.read_numbers(path)
    if len(rows) == 1 and "fx" in (named := plain_keys(dict(zip(labels, rows[0], strict=False)))):
        return named
    if rows.shape in ((1, 12), (1, 16)) and rows[0, 8:11].tolist() == [0, 0, 1]:
        rows = rows.reshape(-1, 4)
    if rows.shape in ((3, 3), (3, 4), (4, 4)):
        return {"matrix": rows[:3, :3].tolist()}
    if len(rows) != 1 or rows.size not in (4, 8, 9, 12):
        raise ValueError(f"it has {len(rows)} rows of {rows.shape[1]}; it must hold {_FORM}")
    if rows[0, 8:].tolist() == [1] and not rows[0, 1]:  # 3x3, by rows or by columns
        return {"matrix": rows[0].tolist()}
    return {"intrinsics": rows[0, :4].tolist(), "distortion": rows[0, 4:].tolist()}


def _from_json(path: Path) -> Any:
    try:
        return json.loads(tables.read_text(path))
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON: {error}") from None


def _from_yaml(path: Path) -> Any:
    """The first document, as `rostopic echo` writes many. Tags mean nothing to this loader."""
    import yaml

    text = re.sub(r"^%YAML.*", "", tables.read_text(path, _LARGEST_YAML))  # OpenCV's is not YAML's
    try:
        return next(yaml.load_all(text.replace("\xa0", " "), yaml.BaseLoader), None)
    except yaml.YAMLError as error:
        raise ValueError(f"it is not YAML: {' '.join(str(error).split())}") from None


def _from_xml(path: Path) -> Any:
    """As OpenCV's FileStorage writes it."""
    from xml.etree import ElementTree

    def content(element: ElementTree.Element) -> Any:
        return {child.tag: content(child) for child in element} or (element.text or "").strip()

    try:
        return content(ElementTree.fromstring(tables.read_text(path, _LARGEST_YAML)))
    except ElementTree.ParseError as error:
        raise ValueError(f"it is not XML: {error}") from None


_PARSERS = {".json": _from_json, ".yaml": _from_yaml, ".yml": _from_yaml, ".xml": _from_xml}
