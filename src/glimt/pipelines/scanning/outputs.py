"""The files of a scan. docs/scanning.md describes each."""

from pathlib import Path
from typing import Any

import numpy as np

from glimt.draw.mesh import draw_mesh
from glimt.fusion.volume import TSDFVolume
from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.io.meshes import write_mesh
from glimt.io.rgbd.trajectories import write_trajectory
from glimt.pipelines.scanning.placing import Placing
from glimt.pipelines.scanning.report import ScanReport
from glimt.pipelines.tracking.recording import results
from glimt.pipelines.tracking.recording.feeding import Feed
from glimt.pipelines.tracking.recording.folder import (
    MAP,
    MESH,
    MESH_PICTURE,
    TRAJECTORY,
    replacing_results,
)
from glimt.spatial.cloud import Cloud


def write_scan(
    out: Path,
    report: ScanReport,
    feed: Feed,
    placing: Placing,
    volume: TSDFVolume,
    T_level_source: Floats,  # noqa: N803
    *,
    colmap: bool,
    save_map: bool,
) -> list[Path]:
    """All or none. The pictures are upright even if the world is not."""
    stopwatch, log = feed.watcher.stopwatch, placing.log
    mesh, trajectory = report.mesh, report.trajectory
    cloud = Cloud(mesh.vertices, mesh.colors, mesh.normals)
    to_level = T_level_source @ poses.inverse(report.T_world_source)
    view = _viewer(to_level @ trajectory.T_world_camera) @ to_level
    axes = "level" if report.is_level else "camera" if log else "given"
    with replacing_results(out) as folder:
        with stopwatch.stage("writing"):
            write_trajectory(folder / TRAJECTORY, trajectory)
            write_mesh(folder / MESH, mesh)
            if save_map and log:
                log.tracker.transform(report.T_world_source)
                log.tracker.save(folder / MAP)
        caption = f"{len(mesh.faces):,} triangles from {report.fused:,} frames"
        results.write_cloud_and_pictures(
            *(folder, trajectory, placing.truth, cloud, volume.voxel_size, stopwatch, view, axes),
            more_pictures={MESH_PICTURE: lambda: draw_mesh(mesh, view, caption)},
        )
        if colmap:
            from glimt.pipelines.tracking.recording.export import export_keyframes

            export_keyframes(folder, feed, trajectory, placing.cameras, cloud)
        facts = _facts(report, feed, placing, volume, cloud)
        names = results.write_report(folder, facts, log.timings() if log else stopwatch.seconds)
    return [out / name for name in names]


def _viewer(T_level_camera: Floats) -> Floats:  # noqa: N803
    """``T_viewer_level``, for an upright camera that faces the wall which was looked at most."""
    x, y = T_level_camera[:, :2, 2].mean(axis=0)
    heading = np.round(np.arctan2(y, x) / (np.pi / 2)) * np.pi / 2
    ahead, down = np.array([np.cos(heading), np.sin(heading), 0]), np.array([0.0, 0, -1])
    return poses.from_parts(np.array([np.cross(down, ahead), down, ahead]), np.zeros(3))


def _facts(
    report: ScanReport, feed: Feed, placing: Placing, volume: TSDFVolume, cloud: Cloud
) -> dict[str, Any]:
    trajectory, mesh, alignment = report.trajectory, report.mesh, placing.alignment
    facts = results.recording_facts(feed, placing.cameras, len(trajectory) + len(trajectory.lost))
    was_fused = report.fused == len(set(trajectory.indices.tolist()) - feed.faults.keys())
    untracked = {
        "loops": [],
        "alignment": alignment and alignment._asdict(),
        "frames_per_second": None,
    }
    timestamps = feed.recording.timestamps
    return {
        **facts,
        "complete": facts["complete"] and was_fused,
        **results.findings(trajectory, report.errors, report.lost, timestamps, cloud),
        **(placing.log.facts() if placing.log else untracked),
        "world": {
            "poses": "tracked" if placing.log else "given",
            "level": report.is_level,
            "T_world_source": report.T_world_source.tolist(),
        },
        "mesh": {
            "frames": report.fused,
            "vertices": len(mesh.vertices),
            "faces": len(mesh.faces),
            "area_m2": mesh.area,
            "bounds_m": [
                [float(end(axis)) for axis in mesh.vertices.T] for end in (np.min, np.max)
            ],
            "voxel_size_m": volume.voxel_size,
            "truncation_m": volume.truncation,
        },
    }
