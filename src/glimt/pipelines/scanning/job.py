"""The stages of `glimt scan`: place the frames, fuse them, mesh, level, and write."""

import dataclasses
import warnings
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from glimt.fusion.volume import MOST_FRAMES, TSDFVolume
from glimt.geometry.poses import Floats
from glimt.image.rgbd import DEPTH_RANGE, checked_depth
from glimt.io.meshes import SUFFIXES as MESH_SUFFIXES
from glimt.pipelines.scanning import placing as placings
from glimt.pipelines.scanning.leveling import level_world, up_by_odometry
from glimt.pipelines.scanning.placing import Placing
from glimt.pipelines.scanning.report import ScanReport
from glimt.pipelines.tracking.recording.feeding import FRAME_ERRORS, Feed, optional_poses
from glimt.pipelines.tracking.recording.folder import MESH, check_folder, claimed
from glimt.runtime.interchange import asarray
from glimt.spatial.mesh import Mesh
from glimt.util import arguments

_CRUMB = 0.002  # of the whole area; a smaller piece is noise
_CRUMB_LIMITS = 100, 1000  # in voxels' faces, so that a building keeps its furniture
_LARGEST_CRUMB = 0.02  # of the whole area, however coarse the voxels
_STRAY, _STRAY_GAP = 5, 15  # a piece of so many crumbs goes too, if so many voxels from the rest


@dataclasses.dataclass(frozen=True, kw_only=True)
class ScanOptions:
    """As in `scan`. `poses` and `odometry` have one for each frame, NaN where unknown."""

    poses: Floats | None
    odometry: Floats | None
    voxel_size: float
    truncation: float | None
    min_area: float | None
    level: bool | None
    colmap: bool
    save_map: bool
    tracking: dict[str, Any]  # the tracker's options
    inputs: tuple[Path | None, ...] = ()  # files that the results must not replace

    def __post_init__(self) -> None:
        if self.min_area is not None:
            arguments.number("min_area", self.min_area, 0)
        if self.poses is not None and (self.save_map or self.odometry is not None):
            what = "is no map to save" if self.save_map else "is no use for odometry"
            raise ValueError(f"with given poses nothing is tracked, so there {what}")


def scan_recording(
    feed: Feed, out: Path | None, options: ScanOptions
) -> tuple[ScanReport, Placing]:
    """If the feed ends early, the mesh is of the frames so far. On failure nothing is written."""
    if (count := len(feed.recording)) > MOST_FRAMES:
        raise ValueError(
            f"the recording has {count:,} frames, and a scan at most {MOST_FRAMES:,}: "
            f"choose some, as with --frames ::{count // MOST_FRAMES + 1}"
        )
    stopwatch = feed.watcher.stopwatch
    volume = TSDFVolume(options.voxel_size, truncation=options.truncation, device=feed.device)
    with ExitStack() as stack:
        if out is not None:
            if out.suffix.lower() in MESH_SUFFIXES and not out.exists():
                raise ValueError(f"--out {out} must name a folder, which then gets {MESH}")
            check_folder(out, feed.recording, options.inputs, colmap=options.colmap)
            stack.enter_context(claimed(out))
        if options.poses is None:
            feed.keep_frames()
            placing = placings.by_tracking(feed, options.odometry, options.tracking)
        else:
            placing = placings.as_given(feed, options.poses, options.tracking)
        depth_range = options.tracking.get("depth_range", DEPTH_RANGE)
        _fuse(volume, feed, placing, depth_range)
        placing = placings.settled(placing, feed, options.tracking)
        with stopwatch.stage("meshing"):
            mesh = _mesh_of(volume, feed, options.min_area, depth_range)
        with stopwatch.stage("leveling"):
            to_level = level_world(
                mesh, placing.trajectory.T_world_camera, _known_up(feed, placing)
            )
            is_level = options.poses is None if options.level is None else bool(options.level)
            to_world = to_level if is_level else np.eye(4)
            moved = to_world @ placing.trajectory.T_world_camera
            trajectory = dataclasses.replace(placing.trajectory, T_world_camera=moved)
            mesh = mesh.transformed(to_world) if is_level else mesh
        report = ScanReport(
            mesh=mesh,
            trajectory=trajectory,
            is_level=is_level,
            T_world_source=to_world,
            fused=volume.frames,
            lost={number: placing.reasons[number] for number in trajectory.lost.tolist()},
            errors=None if placing.truth is None else trajectory.errors(placing.truth),
            median_depth=feed.median_depth,
            files=[],
            device=str(feed.device),
            timings={},
        )
        if out is not None:
            from glimt.pipelines.scanning.outputs import write_scan

            extras = {"colmap": options.colmap, "save_map": options.save_map}
            report.files.extend(write_scan(out, report, feed, placing, volume, to_level, **extras))
    report.timings.update(placing.log.timings() if placing.log else stopwatch.seconds)
    return report, placing


def _fuse(
    volume: TSDFVolume, feed: Feed, placing: Placing, depth_range: tuple[float, float]
) -> None:
    trajectory, cameras = placing.trajectory, placing.cameras
    pose_of = dict(zip(trajectory.indices.tolist(), trajectory.T_world_camera, strict=True))
    with closing(feed.frames(list(pose_of), "Fusing")) as frames, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "a frame added nothing")  # _mesh_of names the flags
        for number, frame in frames:
            if frame is None:
                continue
            name = feed.recording.files[number].color
            if (sizes := (frame.color.shape[:2], frame.depth.shape)) != (
                feed.size,
                feed.depth_size,
            ):
                feed.blame(number, f"{name} and its depth have sizes {sizes}, unlike the first")
                continue
            try:
                with feed.watcher.stopwatch.stage("fusion"):
                    depth, scale = frame.depth, feed.recording.depth_scale
                    if placing.log is not None:  # its poses are for the depth as it corrects it
                        raw = asarray(checked_depth(depth, scale), device=feed.device)
                        depth, scale = placing.log.tracker.corrected_depth(raw), None
                    volume.integrate(
                        *(depth, cameras.depth_camera, pose_of[number] @ cameras.T_camera_depth),
                        color=frame.color,
                        depth_scale=scale,
                        depth_range=depth_range,
                        color_camera=cameras.color_camera,
                        T_color_depth=cameras.T_color_depth,
                    )
            except FRAME_ERRORS as error:
                if not volume.frames:  # probably the same for every frame
                    raise ValueError(f"{name}: {error}") from None
                feed.blame(number, f"{name}: {error}")


def _mesh_of(
    volume: TSDFVolume, feed: Feed, min_area: float | None, depth_range: tuple[float, float]
) -> Mesh:
    whole = volume.mesh()
    if not len(whole.faces):
        median = f"a median depth of {feed.median_depth:.3g} m" if feed.median_depth else "no depth"
        raise ValueError(
            f"no surface was found in {volume.frames:,} frames with {median}: check --depth-scale, "
            f"--depth-range ({depth_range[0]:g} to {depth_range[1]:g} m) and --voxel-size"
        )
    area = min_area
    if area is None:
        total, limits = whole.area, np.multiply(_CRUMB_LIMITS, volume.voxel_size**2)
        area = min(float(np.clip(_CRUMB * total, *limits)), _LARGEST_CRUMB * total)
    mesh = whole.without_small_pieces(area) if area else whole
    if min_area is None:
        without_strays = mesh.without_small_pieces(
            _STRAY * area, gap=_STRAY_GAP * volume.voxel_size
        )
        mesh = without_strays if len(without_strays.faces) else mesh
    if not len(mesh.faces):
        raise ValueError(
            f"every piece of the surface is under {area:.3g} square metres: lower --min-area or "
            "--voxel-size"
        )
    return mesh


def _known_up(feed: Feed, placing: Placing) -> Floats | None:
    """A phone knows where gravity points."""
    odometry, trajectory = optional_poses("odometry", feed.recording.odometry), placing.trajectory
    if odometry is None:
        return None
    return up_by_odometry(trajectory.T_world_camera, odometry[trajectory.indices])
