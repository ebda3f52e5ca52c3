"""`glimt.undistort`: the picture that another camera would take from the same place."""

import functools
import math
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from glimt.geometry.camera import Camera, camera_record, checked_camera
from glimt.geometry.poses import Floats
from glimt.image.resample.options import Size, WarpInterpolation, checked_size, image_layout
from glimt.image.resample.warp.launch import LENSES, ONE_MATRIX, Mapping, warping
from glimt.image.resample.warp.matrices import records_of
from glimt.primitives.pixels.border import Mode
from glimt.runtime.device import Device
from glimt.runtime.layout import ChannelAxis
from glimt.runtime.operation import apply
from glimt.runtime.signatures import like_input
from glimt.util import arguments

_WIDEST_TANGENT = math.tan(math.radians(75))  # along each axis; past it a pinhole's view is smears
_EDGE_POINTS = 257
_BISECTIONS = 30


@like_input
def undistort(
    image: Any,
    camera: Camera,
    *,
    target: Camera | None = None,
    size: tuple[int, int] | None = None,
    rotation: Any = None,
    interpolation: WarpInterpolation = "linear",
    mode: Mode = "constant",
    cval: Any = 0,
    alpha: bool = False,
    hole: float | None = None,
    dtype: DTypeLike | None = None,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Remove a lens's distortion. No map is built. The other arguments are those of `warp`.

    Directions beyond where the lens model folds back give `cval`, in every mode.

    Parameters
    ----------
    camera : Camera
        Of the image: a pinhole with distortion, or a fisheye.
    target : Camera, optional
        Of the result. By default ``undistorted_camera(camera, image_size, size=size)``: the same
        focal lengths and principal point, scaled to `size`. It may have a lens of its own.
    size : (height, width), optional
        Of the result; by default the image's.
    rotation : 3x3 array_like, optional
        ``R_target_camera``, as for rectifying a stereo pair: OpenCV's ``R``.

    Examples
    --------
    >>> camera = glimt.Camera(4, 4, 2, 0, distortion=(-0.4, 0, 0, 0))
    >>> glimt.undistort(np.array([[0, 50, 100, 150, 200]], np.uint8), camera)
    array([[ 10,  51, 100, 149, 190]], dtype=uint8)
    """
    layout, camera = image_layout(image, channel_axis), checked_camera("camera", camera)
    source = layout.height, layout.width
    size = source if size is None else checked_size("size", size)
    target = None if target is None else checked_camera("target", target)
    turn = None if rotation is None else _checked_rotation(rotation).tobytes()
    mapping, parameters = _parameters(camera, target, turn, source, size)
    options = layout, size, mapping, interpolation, mode, cval, alpha, hole
    return apply(warping, options, image, dtype, channel_axis, out, device, stream, parameters)


def undistorted_camera(
    camera: Camera,
    source_size: tuple[int, int],
    *,
    size: tuple[int, int] | None = None,
    fit: Literal["crop", "pad"] | None = None,
    centered: bool = False,
) -> Camera:
    """A pinhole camera with no distortion, as the `target` of `undistort`.

    Parameters
    ----------
    source_size, size : (height, width)
        Of the image, and of the result, which by default is the same.
    fit : {None, "crop", "pad"}
        None keeps the focal lengths, scaled to `size`. ``"crop"`` zooms to the widest view that has
        no blank pixel, and ``"pad"`` to the narrowest that shows the whole image. Neither looks
        more than 75 degrees to a side.
    centered : bool
        Puts the principal point at the result's centre, which some programs assume.

    Examples
    --------
    >>> barrel = glimt.Camera(500, 500, 319.5, 239.5, distortion=(-0.1, 0, 0, 0))
    >>> [round(glimt.undistorted_camera(barrel, (480, 640), fit=f).fx) for f in ("crop", "pad")]
    [488, 463]
    """
    camera, source = checked_camera("camera", camera), checked_size("source_size", source_size)
    size = source if size is None else checked_size("size", size)
    scale, last = np.divide(size, source)[::-1], np.subtract(size, 1)[::-1]
    focal = scale * (camera.fx, camera.fy)
    centre = last / 2 if centered else scale * (camera.cx, camera.cy) + (scale - 1) / 2
    if fit is not None:
        pads = arguments.choice("fit", fit, ("crop", "pad"))
        if not ((centre > 0) & (centre < last)).all():
            raise ValueError(
                f"the principal point ({camera.cx:g}, {camera.cy:g}) lies outside an image of "
                f"source_size={source}: give the camera in pixels, for that size"
            )
        edge = (_edge_of(size) - centre) / focal
        focal = focal / (_spread_to_show_all if pads else _spread_to_fill)(camera, source, edge)
    return Camera(*focal.tolist(), *centre.tolist())


def _edge_of(size: Size) -> Floats:
    """Points around the image, through the centres of its outermost pixels."""
    along, ends = np.linspace(0, 1, _EDGE_POINTS), (np.zeros(_EDGE_POINTS), np.ones(_EDGE_POINTS))
    sides = [np.stack(pair, axis=1) for end in ends for pair in ((along, end), (end, along))]
    return np.asarray(np.concatenate(sides) * (size[1] - 1, size[0] - 1))


def _spread_to_fill(camera: Camera, source: Size, edge: Floats) -> float:
    """The most by which `edge`, on the plane z = 1, can grow while the image shows all of it."""
    record = camera_record(camera, np.float64)
    low, high = 0.0, _WIDEST_TANGENT / float(abs(edge).max())
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        points = np.column_stack([edge * middle, np.ones(len(edge))])
        xy = camera.project(points)
        has_folded = camera.model == "pinhole" and (
            np.vecdot(points[:, :2], points[:, :2]).max() > record["widest"]
        )
        if not has_folded and ((xy >= 0) & (xy <= (source[1] - 1, source[0] - 1))).all():
            low = middle
        else:
            high = middle
    if not low:
        raise ValueError(f"the camera sees nothing straight ahead in source_size={source}")
    return low


def _spread_to_show_all(camera: Camera, source: Size, edge: Floats) -> float:
    """The least by which `edge` must grow to hold the image, as far as the lens model reaches."""
    outward = _edge_of(source) - (camera.cx, camera.cy)
    shares = np.linspace(0, 1, 65)[:, None, None]  # the rim may lie inside the image
    seen = camera.unproject(shares * outward + (camera.cx, camera.cy), 1)[..., :2]
    needed = np.nanmax(np.maximum(seen / edge.max(axis=0), seen / edge.min(axis=0)))
    return float(min(needed, _WIDEST_TANGENT / abs(edge).max()))


def _checked_rotation(rotation: Any) -> Floats:
    values = np.asarray(rotation, np.float64)
    is_orthonormal = values.shape == (3, 3) and abs(values @ values.T - np.eye(3)).max() < 1e-3
    if not (is_orthonormal and np.linalg.det(values) > 0):
        raise ValueError(f"rotation={values.tolist()} must be a 3x3 rotation matrix")
    return values


@functools.lru_cache(maxsize=64)
def _parameters(
    camera: Camera, target: Camera | None, rotation: bytes | None, source: Size, size: Size
) -> tuple[Mapping, dict[str, Any]]:
    if target is None:
        target = undistorted_camera(camera, source, size=size)
    records = {"source": camera_record(camera, np.float32)}
    records["target"] = camera_record(target, np.float32)
    source_lens, target_lens = (int(record["model"]) for record in records.values())
    matrix = np.eye(3) if rotation is None else np.frombuffer(rotation).reshape(3, 3).T.copy()
    if not target_lens:  # from pixels to rays, as well
        matrix[:, :2] /= target.fx, target.fy
        matrix[:, 2] -= matrix[:, 0] * target.cx + matrix[:, 1] * target.cy
    if source_lens or target_lens:
        mapping = Mapping(LENSES, False, source_lens, target_lens)
    else:  # a homography, which the kernel follows more precisely
        mapping = Mapping(ONE_MATRIX)
        matrix[:2] = matrix[:2] * [[camera.fx], [camera.fy]] + matrix[2] * [
            [camera.cx],
            [camera.cy],
        ]
    return mapping, {**records, "matrix": records_of(matrix[None], size)}
