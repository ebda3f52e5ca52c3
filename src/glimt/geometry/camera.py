"""`glimt.Camera`."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glimt.geometry.lenses import Fisheye, Pinhole
from glimt.geometry.poses import Floats, lengths
from glimt.runtime.source import struct_type
from glimt.util import arguments
from glimt.util.public import public

LensModel = Literal["pinhole", "fisheye"]
MODELS = get_args(LensModel)


@public
@dataclass(frozen=True)
class Camera:
    """A camera that looks along +z, with x to the right and y down.

    Parameters
    ----------
    fx, fy, cx, cy : float
        Focal lengths and principal point in pixels, with the first pixel's centre at (0, 0).
    distortion : sequence of float
        OpenCV's ``k1, k2, p1, p2``, optionally followed by ``k3``, or by ``k3, k4, k5, k6``.
        For a fisheye, its ``k1, k2, k3, k4``.
    model : {"pinhole", "fisheye"}
        A fisheye is OpenCV's equidistant model, as for action cameras. It may see past 90 degrees.

    Examples
    --------
    >>> camera = glimt.Camera(500, 500, 320, 240)
    >>> camera.unproject([[420, 240]], [2.0]).tolist()
    [[0.4, 0.0, 2.0]]
    >>> camera.project([[0.4, 0, 2]]).tolist()
    [[420.0, 240.0]]
    """

    fx: float
    fy: float
    cx: float
    cy: float
    _: KW_ONLY
    distortion: tuple[float, ...] = ()
    model: LensModel = "pinhole"

    def __post_init__(self) -> None:
        arguments.choice("model", self.model, MODELS)
        terms = tuple(arguments.number("distortion", k) for k in np.ravel(self.distortion).tolist())
        if self.model == "fisheye" and len(terms) not in (0, 4):
            raise ValueError(f"distortion has {len(terms)} numbers; a fisheye has k1, k2, k3, k4")
        if len(terms) not in (0, 4, 5, 8):
            raise ValueError(
                f"distortion has {len(terms)} numbers; it must be k1, k2, p1, p2, optionally "
                "followed by k3, or by k3, k4, k5, k6"
            )
        if arguments.number("fy", self.fy) < 0:
            raise ValueError(
                f"fy={self.fy:g} must be above 0: it is negative where y points up, as in "
                f"ICL-NUIM, but here y points down, so give {-self.fy:g}"
            )
        vars(self).update(
            {name: arguments.positive(name, getattr(self, name), 1e9) for name in ("fx", "fy")},
            **{
                name: arguments.number(name, getattr(self, name), -1e9, 1e9)
                for name in ("cx", "cy")
            },
            distortion=terms if any(terms) else (),
        )

    @staticmethod
    def from_matrix(matrix: Any, *, distortion: Any = (), model: LensModel = "pinhole") -> Camera:
        """From ``[[fx, 0, cx], [0, fy, cy], [0, 0, 1]]``."""
        k = np.asarray(matrix, np.float64)
        if k.shape != (3, 3) or k[0, 1] or k[1, 0] or k[2].tolist() != [0, 0, 1]:
            raise ValueError(f"matrix={k.tolist()} must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
        return Camera(k[0, 0], k[1, 1], k[0, 2], k[1, 2], distortion=distortion, model=model)

    @property
    def matrix(self) -> Floats:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def project(self, points: Any) -> Floats:
        """The pixels (..., 2) of points (..., 3) in the camera's frame; NaN for those behind it."""
        seen = lens_of(self).project(_coordinates("points", points, 3))
        return np.asarray(seen * (self.fx, self.fy) + (self.cx, self.cy))

    def unproject(self, xy: Any, depth: Any) -> Floats:
        """The points (..., 3) seen at pixels (..., 2), whose z is `depth`."""
        rays = self._directions(xy)
        on_plane = rays / np.where(rays[..., 2:] > 0, rays[..., 2:], np.nan)
        return np.asarray(on_plane * np.asarray(depth, np.float64)[..., None])

    def rays(self, xy: Any) -> Floats:
        """The unit vectors (..., 3) that pixels (..., 2) look along; NaN if the lens has none."""
        rays = self._directions(xy)
        return rays / lengths(rays)[..., None]

    def _directions(self, xy: Any) -> Floats:
        seen = (_coordinates("xy", xy, 2) - (self.cx, self.cy)) / (self.fx, self.fy)
        with np.errstate(all="ignore"):
            return lens_of(self).rays(seen)


def resized_camera(camera: Camera, size: Sequence[int], new_size: Sequence[int]) -> Camera:
    """The camera of the same view, in an image of another (height, width)."""
    if tuple(size) == tuple(new_size):
        return camera
    down, across = new_size[0] / size[0], new_size[1] / size[1]
    middle = (camera.cx + 0.5) * across - 0.5, (camera.cy + 0.5) * down - 0.5
    lens: dict[str, Any] = {"distortion": camera.distortion, "model": camera.model}
    return Camera(camera.fx * across, camera.fy * down, *middle, **lens)


def lens_of(camera: Camera) -> Pinhole | Fisheye:
    return _lens(camera.model, camera.distortion)


@functools.lru_cache(maxsize=4096)
def _lens(model: str, distortion: tuple[float, ...]) -> Pinhole | Fisheye:
    return Fisheye(distortion) if model == "fisheye" else Pinhole(distortion)


def checked_camera(name: str, given: object) -> Camera:
    if not isinstance(given, Camera):
        raise TypeError(
            f"{name} is a {type(given).__name__}; it must be a glimt.Camera, such as from "
            "Camera.from_matrix(K)"
        )
    return given


def checked_cameras(name: str, given: Any) -> tuple[Camera, ...]:
    """From one camera or several."""
    if isinstance(given, str | dict) or not isinstance(given, Iterable):
        return (checked_camera(name, given),)
    return tuple(checked_camera(f"{name}[{i}]", camera) for i, camera in enumerate(given))


def camera_type(real: DTypeLike) -> np.dtype[Any]:
    """camera.h's struct, in this precision."""
    return struct_type("geometry/camera.h", "Camera", REAL=np.dtype(real))


def camera_record(
    camera: Camera, real: DTypeLike, size: tuple[int, ...] = (0, 0)
) -> NDArray[np.void]:
    """A kernel's `Camera`, for images of this (height, width). `np.stack` makes an array."""
    lens = lens_of(camera)
    model = 2 if camera.model == "fisheye" else bool(camera.distortion)
    pinhole = camera.fx, camera.fy, camera.cx, camera.cy
    fields = *pinhole, lens.radial, lens.tangential, lens.widest, size[1], size[0], model
    return np.array(fields, camera_type(real))


def camera_records(cameras: Sequence[Camera], real: DTypeLike) -> NDArray[np.void]:
    return np.array([camera_record(camera, real) for camera in cameras], camera_type(real))


def check_fits_image(camera: Camera, height: int, width: int) -> None:
    """Every pixel must see some point in front of the camera."""
    if not (0 < camera.cx < width and 0 < camera.cy < height):
        raise ValueError(
            f"the camera's principal point ({camera.cx:g}, {camera.cy:g}) lies outside the "
            f"{width}x{height} image: give fx, fy, cx and cy in pixels, for that size"
        )
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) - 0.5
    if not np.isfinite(camera.unproject(corners, 1)).all():
        order = "k1, k2, k3, k4" if camera.model == "fisheye" else "k1, k2, p1, p2, k3"
        raise ValueError(
            f"distortion={camera.distortion} cannot be undone at the image's corners: check "
            f"that its order is {order}, or undistort the images first"
        )


def _coordinates(name: str, given: Any, count: int) -> Floats:
    values = np.asarray(given, np.float64)
    if values.shape[-1:] != (count,):
        raise ValueError(f"{name} has shape {values.shape}; it must be (..., {count})")
    return values
