"""`glimt.TSDFVolume`: a sparse truncated signed distance field (Curless and Levoy 1996)."""

import threading
import zlib
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.fusion.blocks import FURTHEST_BLOCK, VOXELS, Blocks, Contents
from glimt.fusion.integration.frames import Options, sensor_of, warn_of_wrong_unit
from glimt.fusion.integration.integrator import Frame, Integrator
from glimt.fusion.meshing.extraction import extract_mesh
from glimt.fusion.placement import placement_of
from glimt.fusion.rendering.ray_casting import Rendering, cast_rays
from glimt.geometry.camera import Camera, checked_camera
from glimt.geometry.poses import checked_pose_numbers
from glimt.image import rgbd
from glimt.image.rgbd import VOXEL_SIZES
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.discovery import get_device
from glimt.spatial.mesh import Mesh
from glimt.util import arguments
from glimt.util.archive import load_archive, save_archive
from glimt.util.files import PathLike
from glimt.util.public import public

MOST_FRAMES = 1 << 17  # a frame adds under 2^14 to an int32 sum
_TRUNCATION, _TRUNCATIONS = 4, (1, 64)  # in voxels
_LONGEST_SIDE = 1 << 15  # of a rendering
_KIND, _VERSION = "a glimt volume", 1


@public
class TSDFVolume:
    """Fuses depth frames with known poses into one surface.

    Voxels exist only near surfaces, so it needs no extent. The result has the same bytes on every
    device, and for any order of the frames. Threads that share a volume take turns.

    Parameters
    ----------
    voxel_size : float
        In metres.
    truncation : float, optional
        How far from a surface a frame changes voxels, in metres; by default 4 voxels. It should
        exceed the errors of the depth and the poses.
    device : Device or str, optional
        By default the first frame's, else ``GLIMT_DEVICE``, else the best one found.

    Attributes
    ----------
    voxel_size, truncation : float
    frames : int
        How many it holds.
    nbytes : int
        The device memory that its voxels take.

    Examples
    --------
    >>> volume, camera = glimt.TSDFVolume(0.02), glimt.Camera(60, 60, 31.5, 23.5)
    >>> volume.integrate(np.full((48, 64), 1.5), camera, np.eye(4))
    >>> round(float(volume.mesh().vertices[:, 2].mean()), 3)
    1.5
    >>> round(float(volume.render(camera, np.eye(4), (48, 64)).depth[24, 32]), 3)
    1.5
    """

    def __init__(
        self,
        voxel_size: float,
        *,
        truncation: float | None = None,
        device: Device | str | None = None,
    ) -> None:
        self._voxel_size = size = arguments.number("voxel_size", voxel_size, *VOXEL_SIZES)
        self._truncation = _TRUNCATION * size
        if truncation is not None:
            self._truncation = arguments.positive("truncation", truncation)
            if not _TRUNCATIONS[0] <= self._truncation / size <= _TRUNCATIONS[1]:
                raise ValueError(
                    f"truncation={truncation!r} must be in metres, from {_TRUNCATIONS[0] * size:g} "
                    f"to {_TRUNCATIONS[1] * size:g} for this voxel_size"
                )
        self._device = None if device is None else get_device(device)
        self._blocks: Blocks | None = None
        self._integrator: Integrator | None = None
        self._fingerprints: Counter[int] = Counter()  # of the frames held
        self._frames = self._colored_frames = 0
        self._lock = threading.RLock()

    @property
    def voxel_size(self) -> float:
        return self._voxel_size

    @property
    def truncation(self) -> float:
        return self._truncation

    @property
    def frames(self) -> int:
        return self._frames

    @property
    def nbytes(self) -> int:
        return 0 if self._blocks is None else self._blocks.nbytes

    def __repr__(self) -> str:
        return f"<glimt.TSDFVolume: {self._frames:,} frames in voxels of {self._voxel_size:g} m>"

    def integrate(
        self,
        depth: Any,
        camera: Camera,
        T_world_camera: Any,  # noqa: N803
        *,
        color: Any = None,
        depth_scale: float | None = None,
        depth_range: tuple[float, float] = rgbd.DEPTH_RANGE,
        color_camera: Camera | None = None,
        T_color_depth: Any = None,  # noqa: N803
        stream: object = None,
    ) -> None:
        """Add a frame. One that is refused with an error leaves the volume as it was.

        Parameters
        ----------
        depth : (h, w) array
            z, not the ray's length; uint16 or float. 0, 65535, NaN and infinity are no reading.
        camera : Camera
            The depth's. If `color` shows the same view at another size, that of either image.
        T_world_camera : (4, 4) array
        color : (H, W) or (H, W, C) array, optional
            Grey, RGB or RGBA; uint8, uint16 (0 to 65535) or float (0 to 1).
        depth_scale : float, optional
            Metres per unit of depth: 0.001 for millimetres. Integer depth needs it.
        depth_range : (float, float)
            Depth outside it, in metres, is ignored.
        color_camera : Camera, optional
        T_color_depth : (4, 4) array, optional
            Where the colour is not registered to the depth: its camera, and that camera's place.
        stream : optional
            As in `correlate`.
        """
        options = Options(camera, color_camera, T_color_depth, depth_scale, depth_range)
        self._add(1, depth, color, T_world_camera, options, stream)

    def remove(
        self,
        depth: Any,
        camera: Camera,
        T_world_camera: Any,  # noqa: N803
        *,
        color: Any = None,
        depth_scale: float | None = None,
        depth_range: tuple[float, float] = rgbd.DEPTH_RANGE,
        color_camera: Camera | None = None,
        T_color_depth: Any = None,  # noqa: N803
        stream: object = None,
    ) -> None:
        """Take a frame out again, exactly, as when a loop closure has moved it.

        The arguments must be those that `integrate` got. Others raise ValueError.
        """
        options = Options(camera, color_camera, T_color_depth, depth_scale, depth_range)
        self._add(-1, depth, color, T_world_camera, options, stream)

    def mesh(self, *, on_device: bool = False, stream: object = None) -> Mesh:
        """The surface, by marching cubes, with shared vertices and faces that look outwards.

        Vertices are float32, or float64 if the volume reaches over 32,768 voxels from the origin.
        The arrays are NumPy's, or with `on_device` they are `glimt.Array`.
        """
        with self._lock, Call(self._device, stream) as call:
            blocks = self._blocks_on(call.device)
            parts = extract_mesh(blocks, self._voxel_size, self._colored_frames > 0)
            return Mesh(*_results(call, parts, on_device))

    def render(
        self,
        camera: Camera,
        T_world_camera: Any,  # noqa: N803
        size: tuple[int, int],
        *,
        depth_range: tuple[float, float] = (0.0, np.inf),
        on_device: bool = False,
        stream: object = None,
    ) -> Rendering:
        """The depth, normals and colour that a camera of this (height, width) would see.

        Surfaces are seen from the front only, and within `depth_range`, in metres.
        """
        checked_camera("camera", camera)
        pose = checked_pose_numbers("T_world_camera", T_world_camera)
        height, width = (
            arguments.integer("size", side, 1, _LONGEST_SIDE)
            for side in arguments.pair("size", size)
        )
        limits = rgbd.checked_depth_range("depth_range", depth_range)
        with self._lock, Call(self._device, stream) as call:
            parts = cast_rays(
                *(self._blocks_on(call.device), camera, pose, (height, width)),
                depth_range=limits,
                voxel_size=self._voxel_size,
                truncation=self._truncation,
                with_colors=self._colored_frames > 0,
            )
            return Rendering(*_results(call, parts, on_device))

    def save(self, path: PathLike) -> None:
        """Write the voxels to a ``.npz`` file, whole or not at all."""
        save_archive(path, _KIND, _VERSION, self.__getstate__())

    @staticmethod
    def load(path: PathLike, *, device: Device | str | None = None) -> "TSDFVolume":
        """A saved volume, to mesh, to render, or to go on with."""
        target = get_device(device)
        volume, contents = load_archive(path, _KIND, _VERSION, _checked_state)
        volume._fill(target, contents)
        return volume

    def __getstate__(self) -> dict[str, Any]:
        with self._lock, Call(self._device, None) as call:
            contents = self._blocks_on(call.device).contents()
            return {
                "voxel_size": self._voxel_size,
                "truncation": self._truncation,
                "fingerprints": np.array(sorted(self._fingerprints.elements()), np.int64),
                **contents._replace(
                    colors=contents.colors if self._colored_frames else None
                )._asdict(),
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        volume, contents = _checked_state(state)
        vars(self).update(vars(volume))
        self._fill(get_device(None), contents)

    def _fill(self, device: Device, contents: Contents) -> None:
        with device.scope():
            self._device, self._blocks = device, Blocks.holding(device, contents)

    def _blocks_on(self, device: Device) -> Blocks:
        """The first use settles the device."""
        if self._blocks is None:
            self._device, self._blocks = device, Blocks(device)
        return self._blocks

    def _add(
        self, sign: int, depth: Any, color: Any, pose: Any, options: Options, stream: object
    ) -> None:
        pose = checked_pose_numbers("T_world_camera", pose)
        placement, origin = placement_of(pose, self._voxel_size)
        with self._lock, Call(self._device, stream, depth, color) as call:
            if sign > 0 and self._frames >= MOST_FRAMES:
                raise ValueError(f"a volume holds at most {MOST_FRAMES:,} frames: remove some")
            has_color = color is not None
            depth = rgbd.checked_depth(depth, options.depth_scale)
            color = rgbd.checked_color(color) if has_color else None
            sensor = sensor_of(depth, color, options, (self._voxel_size, self._truncation))
            if self._integrator is None:
                self._integrator = Integrator(self._blocks_on(call.device))
            pixels = call.input(color) if has_color else None
            frame = Frame(call.input(depth), pixels, sensor, placement, origin, sign)
            arguments_sum = zlib.crc32(placement.tobytes(), sensor.checksum)
            survey = self._integrator.survey(frame)
            fingerprint = survey.checksum << 32 | arguments_sum & ~1 | has_color
            if sign < 0 and not self._fingerprints[fingerprint]:
                raise ValueError(
                    "the volume holds no such frame: remove needs the images, the pose and the "
                    "options that integrate got"
                )
            if not survey.touched and not self._frames:
                warn_of_wrong_unit(frame.depth.numpy(), sensor)
            self._integrator.update(frame, survey)
            self._count(fingerprint, sign)

    def _count(self, fingerprint: int, sign: int) -> None:
        """A fingerprint's lowest bit says whether the frame had colour."""
        self._fingerprints[fingerprint] += sign
        if not self._fingerprints[fingerprint]:
            del self._fingerprints[fingerprint]
        self._frames += sign
        self._colored_frames += sign * (fingerprint & 1)


def _results(call: Call, parts: list[Array | None], on_device: bool) -> list[Any]:
    return [part if part is None or on_device else call.to_host(part) for part in parts]


def _checked_state(state: dict[str, Any]) -> tuple[TSDFVolume, Contents]:
    """A volume that still lacks its voxels, and those."""
    volume = TSDFVolume(float(state["voxel_size"]), truncation=float(state["truncation"]))
    for fingerprint in np.asarray(state["fingerprints"], np.int64).ravel().tolist():
        volume._count(fingerprint, 1)
    count = len(state["coordinates"])

    def checked(name: str, *shape: int) -> NDArray[np.int32]:
        values = state[name]
        if values.shape != (count, *shape) or values.dtype.newbyteorder("=") != np.int32:
            raise ValueError(f"its {name} are {values.dtype} of shape {values.shape}")
        return np.ascontiguousarray(values, np.int32)

    coordinates = checked("coordinates", 3)
    is_far = np.abs(coordinates.astype(np.int64)).max(initial=0) >= FURTHEST_BLOCK
    if is_far or len(np.unique(coordinates, axis=0)) < count:
        raise ValueError("its blocks repeat, or lie out of range")
    colors = checked("colors", 4, VOXELS) if volume._colored_frames else None
    return volume, Contents(coordinates, checked("distances", 2, VOXELS), colors)
