"""The keyframes as a COLMAP model and a transforms.json, for Gaussian splatting and NeRF."""

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.draw.canvas import displayable
from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.geometry.reconstruction import Reconstruction
from glimt.geometry.trajectory import Trajectory
from glimt.io.clouds.files import write_cloud
from glimt.io.images.photo_tags import PhotoTags
from glimt.io.images.photos import ColorPhoto
from glimt.io.reconstructions.files import write_reconstruction
from glimt.io.reconstructions.transforms import encoded_transforms
from glimt.pipelines.reconstruction.copies import save_copies, undistorted_copies
from glimt.pipelines.reconstruction.names import IMAGES
from glimt.pipelines.reconstruction.undistortion import Pinhole, pinhole_for
from glimt.pipelines.tracking.recording.camera_pair import CameraPair
from glimt.pipelines.tracking.recording.feeding import Feed
from glimt.pipelines.tracking.recording.folder import MODEL, POINTS, TRANSFORMS, keyframe_name
from glimt.spatial.cloud import Cloud
from glimt.util.files import replacing

_MOST_POINTS = 100_000  # splatting only starts from them
_SAME_DEPTH = 0.03  # of the depth
_SHORTEST_TRACK = 2  # every keyframe that sees a point observes it, until it has so many
_OBSERVED_ANYWAY = 2000  # points a keyframe, so that one of a place seen before has some too


def export_keyframes(
    folder: Path, feed: Feed, trajectory: Trajectory, cameras: CameraPair, cloud: Cloud
) -> None:
    """The model's points are a sample of `cloud`, observed where a keyframe's depth meets them."""
    cameras, stage = cameras.at_full_size(feed), feed.watcher.stopwatch.stage
    pinhole = pinhole_for(cameras.color_camera, feed.full_size)
    cloud = cloud[np.random.default_rng(0).permutation(len(cloud))[:_MOST_POINTS]]
    points, track_lengths = cloud.points.astype(np.float64), np.zeros(len(cloud), int)
    pose_of = dict(zip(trajectory.indices.tolist(), trajectory.T_world_camera, strict=True))
    names, to_color, observed, observed_xy = [], [], [], []
    keyframes = feed.frames(trajectory.keyframes.tolist(), "Exporting", is_export=True)
    with closing(keyframes):
        for number, frame in keyframes:
            if frame is None:
                continue
            with stage("exporting"):
                names.append(keyframe_name(number))
                _save_copies(folder, names[-1], frame.color, cameras, pinhole, feed)
                to_color.append(poses.inverse(pose_of[number] @ cameras.T_camera_color))
                metres = frame.depth * np.float32(feed.recording.depth_scale or 1)
                seen, xy = _seen(poses.apply(to_color[-1], points), metres, cameras, pinhole)
                is_kept = track_lengths[seen] < _SHORTEST_TRACK
                is_kept[:_OBSERVED_ANYWAY] = True  # the points are in random order
                track_lengths[seen[is_kept]] += 1
                observed.append(seen[is_kept])
                observed_xy.append(xy[is_kept])
    if not names:
        return
    with stage("exporting"):
        model = Reconstruction(
            cameras=[pinhole.camera],
            camera_of=np.zeros(len(names), np.int32),
            T_camera_world=np.array(to_color),
            points=points,
            observed_photo=np.repeat(np.arange(len(names)), list(map(len, observed))),
            observed_point=np.concatenate(observed),
            observed_xy=np.concatenate(observed_xy),
            names=names,
            sizes=[pinhole.size],
            colors=cloud.colors,
        ).select(min_track_length=1)
        write_reconstruction(folder / MODEL, model, device=feed.device)
        write_cloud(folder / POINTS, model.points.astype(cloud.points.dtype), colors=model.colors)
        with replacing(folder / TRANSFORMS) as file:
            file.write(encoded_transforms(model, IMAGES, POINTS))


def _save_copies(
    folder: Path, name: str, color: NDArray[Any], cameras: CameraPair, pinhole: Pinhole, feed: Feed
) -> None:
    photo = ColorPhoto(feed.full_size, PhotoTags(), "JPEG", np.asarray(displayable(color)))
    save_copies(
        folder, undistorted_copies(photo, None, name, cameras.color_camera, pinhole, feed.device)
    )


def _seen(
    points: Floats, metres: NDArray[Any], cameras: CameraPair, pinhole: Pinhole
) -> tuple[NDArray[np.intp], Floats]:
    """Of points in the colour camera's frame, those that the frame shows, and their pixels."""
    xy = pinhole.camera.project(points)
    seen = np.flatnonzero(_is_inside(xy, pinhole.size))
    from_depth = poses.apply(poses.inverse(cameras.T_color_depth), points[seen])
    pixels = cameras.depth_camera.project(from_depth)
    has_depth = _is_inside(pixels, metres.shape)
    (x, y), z = np.rint(pixels[has_depth]).astype(int).T, from_depth[has_depth, 2]
    seen = seen[has_depth][np.abs(metres[y, x] - z) <= _SAME_DEPTH * z]
    return seen, xy[seen]


def _is_inside(xy: Floats, size: tuple[int, ...]) -> NDArray[np.bool_]:
    return np.asarray(((xy >= 0) & (xy <= (size[1] - 1, size[0] - 1))).all(axis=1))
