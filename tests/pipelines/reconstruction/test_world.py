"""Levelling a model, and placing it by GPS."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import glimt
from glimt.geometry import geodesy, poses
from glimt.io.images.photo_tags import PhotoTags
from glimt.pipelines.reconstruction.undistortion import upright_rotation
from glimt.pipelines.reconstruction.world import world_of

NORTHWARDS = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # a level camera, to a world with z up
STEPS = np.arange(48)
TURN = STEPS * 2 * np.pi / 48
GRID = np.column_stack([STEPS // 8, STEPS % 8, 0 * STEPS]) * 1.0
# Each camera's centre, its heading and its pitch in degrees, and the distance of what it sees.
SCENES = {
    "object": (np.column_stack([np.sin(TURN), -np.cos(TURN), STEPS % 3 / 3]), TURN, -35, 1),
    "street": (np.outer(STEPS, (0, 1, 0)), 0, -20, 10),
    "facade": (np.outer(STEPS, (1, 0, 0)), 0.3 * np.sin(TURN), 25, 10),
    "facing forward": (GRID[:, [0, 2, 1]] / 20, 0, 0, 2),
    "survey": (15 * GRID, np.pi * (STEPS // 8), -90, 50),
    "survey at one heading": (15 * GRID, 0, -90, 50),
}


def model_of(scene, rng, orientations=None):
    """In a random frame; and the true centres."""
    centers, heading, pitch, distance = SCENES[scene]
    angles = np.column_stack([heading + 0 * TURN, np.radians(pitch) + 0 * TURN, 0 * TURN])
    turns = Rotation.from_euler("ZXY", angles + rng.normal(0, 0.02, (48, 3))).as_matrix()
    turns = turns @ NORTHWARDS @ [upright_rotation(o) for o in orientations or [1] * 48]
    model = glimt.Reconstruction(
        cameras=[glimt.Camera(500, 500, 320, 240)],
        camera_of=0 * STEPS,
        T_camera_world=poses.inverse(poses.from_parts(turns, centers)),
        points=centers + distance * turns[:, :, 2],
        observed_photo=STEPS,
        observed_point=STEPS,
        observed_xy=np.tile((320, 240), (48, 1)),
    )
    frame = poses.from_parts(0.37 * Rotation.random(random_state=rng).as_matrix(), rng.random(3))
    return model.transformed(frame), frame, centers


def tilt(matrix):
    return np.degrees(np.arccos(min(matrix[2, 2] / np.linalg.norm(matrix[:3, 2]), 1)))


def fixes_at(centers, latitude=59.3, longitude=18.1):
    """By the series for the length of a degree."""
    turn = np.radians(latitude)
    north, east = 111132.954 - 559.822 * np.cos(2 * turn), 111412.84 * np.cos(turn)
    east -= 93.5 * np.cos(3 * turn)
    fixes = centers[:, [1, 0, 2]] / (north, east, 1) + (latitude, longitude, 100)
    fixes[:, 1] = (fixes[:, 1] + 180) % 360 - 180
    return fixes


@pytest.mark.parametrize("scene", SCENES)
def test_the_scene_is_levelled_from_its_cameras(scene):
    rng = np.random.default_rng(0)
    orientations = rng.choice([1, 3, 6, 8], 48).tolist()
    model, frame, _ = model_of(scene, rng, orientations)
    world = world_of(model, [PhotoTags(orientation=each) for each in orientations])
    assert tilt(world.matrix @ frame) < 2
    assert (world.georeference, world.why_arbitrary) == (None, "the photos have no GPS")


@pytest.mark.parametrize("scene", ["object", "street", "facade"])
def test_a_few_photos_on_their_sides_with_no_tag_tilt_nothing(scene):
    model, frame, _ = model_of(scene, np.random.default_rng(0), [6, 1, 1, 1, 1, 1] * 8)
    assert tilt(world_of(model, [PhotoTags()] * 48).matrix @ frame) < 3


@pytest.mark.parametrize("place", [(59.3, 18.1), (-16.8, 179.9999)])
@pytest.mark.parametrize("scene", ["survey", "survey at one heading", "street"])
def test_gps_gives_metres_and_north_though_its_altitude_drifts(scene, place):
    rng = np.random.default_rng(0)
    model, frame, centers = model_of(scene, rng)
    measured = centers + rng.normal(0, 0.5, (48, 3)) + np.outer(STEPS - 23.5, (0, 0, 2.4))
    measured[:4, :2] += 3000  # before the receiver had found itself
    tags = [PhotoTags(position=tuple(fix)) for fix in fixes_at(measured, *place)]
    tags[20:25] = [PhotoTags()] * 5
    world = world_of(model, tags)
    found = world.georeference
    np.testing.assert_allclose((world.matrix @ frame)[:3, :3], np.eye(3), atol=0.03)
    expected = geodesy.east_north(
        fixes_at(centers, *place)[:, :2], (found.latitude, found.longitude)
    )
    np.testing.assert_allclose(model.transformed(world.matrix).centers[:, :2], expected, atol=0.6)
    assert (found.photos, found.error) == (43, pytest.approx(0.6, abs=0.25))
    assert found.altitude == pytest.approx(100, abs=10)


def test_metres_east_and_north():
    offsets = np.array([[100.0, 0, 0], [0, -200, 0], [-50, 80, 0]])
    found = geodesy.east_north(fixes_at(offsets)[:, :2], (59.3, 18.1))
    np.testing.assert_allclose(found, offsets[:, :2], atol=0.01)


@pytest.mark.parametrize(
    ("noise", "count", "reason"),
    [(0, 48, "too close together"), (8, 48, "m off, and only"), (8, 2, "too few of the photos")],
)
def test_gps_that_says_nothing_leaves_the_unit_arbitrary(noise, count, reason):
    rng = np.random.default_rng(0)
    model, frame, _ = model_of("object", rng)
    tags = [PhotoTags(position=tuple(fix)) for fix in fixes_at(rng.normal(0, noise, (count, 3)))]
    world = world_of(model, tags + [PhotoTags()] * (48 - count))
    assert world.georeference is None
    assert reason in world.why_arbitrary
    assert tilt(world.matrix @ frame) < 2
