"""Pairs whose cameras are known are stored with their essential matrix and pose."""

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.room import Room, pose_at
from benchmarks.scene import Walk
from glimt import build_colmap_database
from glimt.geometry import poses
from tests.pipelines.collection.databases import pycolmap, query

KINDS = pycolmap.TwoViewGeometryConfiguration


def geometry_of(database, *names):
    with pycolmap.Database.open(database) as stored:
        first, second = (stored.read_image_with_name(name) for name in names)
        geometry = stored.read_two_view_geometry(first.image_id, second.image_id)
        rays = [
            stored.read_camera(image.camera_id).cam_from_img(
                stored.read_keypoints(image.image_id)[column, :2]
            )
            for image, column in zip((first, second), geometry.inlier_matches.T, strict=True)
        ]
        return geometry, rays


def assert_pose(geometry, truth, degrees):
    found = geometry.cam2_from_cam1.matrix()
    assert np.degrees(poses.angles(found[:, :3] @ truth[:3, :3].T)) < degrees
    direction = truth[:3, 3] / poses.lengths(truth[:3, 3])
    assert found[:, 3] @ direction > np.cos(np.radians(3 * degrees))


@pytest.mark.parametrize("late", [None, "0000.jpg"])
def test_calibrated_pairs(database, tmp_path, late):
    """A photo that comes late has a higher id than those that follow it by name."""
    walk, photos = Walk(5, (240, 320)), tmp_path / "photos"
    walk.save(photos, [4] if late else [0, 4])
    walk.photo(1).save(photos / "no exif.jpg")
    build_colmap_database(photos, database)
    walk.save(photos, [0])
    build_colmap_database(photos, database)
    geometry, rays = geometry_of(database, "0000.jpg", "0004.jpg")
    assert geometry.config == KINDS.CALIBRATED
    (first, start), (second, end) = walk.pose(0), walk.pose(4)
    assert_pose(geometry, poses.from_parts(second @ first.T, second @ (start - end)), 1)
    errors = pycolmap.compute_squared_sampson_error(*rays, geometry.E)
    assert np.sqrt(np.median(errors)) * walk.focal < 0.3
    unknown, _ = geometry_of(database, "0000.jpg", "no exif.jpg")
    assert unknown.config in (KINDS.UNCALIBRATED, KINDS.PLANAR_OR_PANORAMIC)
    assert (unknown.E, unknown.cam2_from_cam1) == (None, None)


def panorama(room, pose, height=200):
    """Each pixel from the nearest of six pinhole views."""
    around, down = np.meshgrid(
        *((np.arange(n) + 0.5 - n / 2) * np.pi / height for n in (2 * height, height))
    )
    rays = np.dstack([np.cos(down) * np.sin(around), np.sin(down), np.cos(down) * np.cos(around)])
    picture, best = np.zeros((height, 2 * height, 3), np.uint8), np.zeros(down.shape)
    quarter = np.pi / 2
    for yaw, pitch in [*((turn * quarter, 0) for turn in range(4)), (0, quarter), (0, -quarter)]:
        face = pose_at((0, 0, 0), yaw, pitch)
        local = rays @ face[:3, :3]
        places = np.float32(np.nan_to_num(room.camera.project(local)))
        seen = cv2.remap(room.view(pose @ face)[0], places, None, cv2.INTER_LINEAR)
        picture[local[..., 2] > best] = seen[local[..., 2] > best]
        best = np.maximum(best, local[..., 2])
    return Image.fromarray(picture)


def test_panoramas_are_verified_on_the_sphere(database, tmp_path):
    room, photos = Room(size=(200, 200), focal=90), tmp_path / "photos"
    places = pose_at((-0.3, 0, 0)), pose_at((0.2, 0.1, 0.2), yaw=2)
    photos.mkdir()
    for name, pose in zip("ab", places, strict=True):
        panorama(room, pose, 300).save(photos / f"{name}.png")
    build_colmap_database(photos, database, camera_model="EQUIRECTANGULAR")
    ((matches, inliers),) = query(
        database, "SELECT m.rows, g.rows FROM matches m JOIN two_view_geometries g USING (pair_id)"
    )
    assert inliers > 0.9 * matches > 100
    with pycolmap.Database.open(database) as stored:
        geometry = stored.read_two_view_geometry(1, 2)
    assert geometry.config == KINDS.CALIBRATED
    assert_pose(geometry, poses.inverse(places[1]) @ places[0], 1)
