import dataclasses
import pickle

import numpy as np
import pytest

import glimt
from glimt.geometry import poses
from tests import scenes


@pytest.fixture
def model():
    rng = np.random.default_rng(0)
    exact = scenes.orbit(rng, 12, 60, 4, list(scenes.CAMERAS.values()))
    return scenes.shuffled(scenes.with_noise(exact, rng), rng)


def test_reprojection_errors_are_the_cameras_own(model, device):
    expected = [
        model.cameras[model.camera_of[photo]].project(
            poses.apply(model.T_camera_world[photo], model.points[point])
        )
        for photo, point in zip(model.observed_photo, model.observed_point, strict=True)
    ]
    expected = np.linalg.norm(expected - model.observed_xy, axis=1)
    np.testing.assert_allclose(model.reprojection_errors(device=device), expected, atol=1e-10)


def test_a_point_behind_its_camera_has_an_infinite_error(model):
    row = np.flatnonzero(model.observed_photo == 0)[0]
    model.points[model.observed_point[row]] = 2 * model.centers[0]
    errors = model.reprojection_errors()
    assert errors[row] == np.inf
    assert not np.isnan(errors).any()


def test_a_similarity_moves_the_scene_and_keeps_the_errors(model):
    matrix = poses.from_twist(np.array([0.3, -1, 2, 5, 6, 7])) * (2.5, 2.5, 2.5, 1)
    moved = model.transformed(matrix)
    np.testing.assert_allclose(moved.points, poses.apply(matrix, model.points), atol=1e-12)
    np.testing.assert_allclose(moved.centers, poses.apply(matrix, model.centers), atol=1e-12)
    np.testing.assert_allclose(moved.reprojection_errors(), model.reprojection_errors(), atol=1e-9)
    for wrong in np.diag([1, 1, 2, 1]), np.diag([1, 1, -1, 1]), np.zeros((4, 4)), np.eye(3):
        with pytest.raises(ValueError, match="matrix"):
            model.transformed(wrong)


def test_select_keeps_each_observation_with_its_photo_and_point(model):
    errors = model.reprojection_errors()
    part = model.select(photos=[1, 2, 3, 5, 7, 8], observations=errors < 1, min_track_length=2)
    kept = np.isin(model.observed_photo, [1, 2, 3, 5, 7, 8]) & (errors < 1)
    has_two = np.bincount(model.observed_point[kept], minlength=60) >= 2
    assert 0 < has_two.sum() < 60
    assert part.names == tuple(f"ring/{i}.jpg" for i in (1, 2, 3, 5, 7, 8))
    assert len(part.cameras) == len(part.sizes) == 4
    assert (part.colors == model.colors[has_two]).all()
    assert (part.reprojection_errors() == errors[kept & has_two[model.observed_point]]).all()
    nothing = model.select(photos=[], points=[])
    assert repr(nothing) == "<glimt.Reconstruction: 0 photos, 0 points, 0 observations>"
    assert nothing.reprojection_errors().shape == (0,)


def test_it_takes_device_arrays_and_pickles(model, device):
    again = dataclasses.replace(
        model,
        points=glimt.asarray(model.points, device=device),
        T_camera_world=model.T_camera_world[:, :3],
        colors=model.colors / 255,
    )
    again = pickle.loads(pickle.dumps(again))
    assert (again.reprojection_errors() == model.reprojection_errors()).all()
    assert (again.colors == model.colors).all()


@pytest.mark.parametrize(
    ("field", "place", "value", "message"),
    [
        ("points", (7, 1), np.nan, r"points\[7\] holds NaN"),
        ("observed_xy", (3, 0), np.inf, r"observed_xy\[3\] holds NaN or infinity"),
        ("T_camera_world", (2, 0, 3), np.nan, r"T_camera_world\[2\] holds NaN"),
        ("T_camera_world", (2, 0, 0), 2, r"T_camera_world\[2\] must be a rotation"),
        ("T_camera_world", (4, 3, 0), 1, r"T_camera_world\[4\] must be a rotation"),
        ("observed_point", 5, 60, r"observed_point\[5\] is 60; .* below 60"),
        ("observed_photo", 5, -1, r"observed_photo\[5\] is -1"),
        ("camera_of", 1, 6, r"camera_of\[1\] is 6"),
    ],
)
def test_a_wrong_value_is_named_even_if_it_is_written_later(model, field, place, value, message):
    getattr(model, field)[place] = value
    with pytest.raises(ValueError, match=message):
        model.reprojection_errors()


@pytest.mark.parametrize(
    "change",
    [
        {"names": ["one"]},
        {"sizes": [(480, 640)]},
        {"sizes": [(480, 0)] * 6},
        {"colors": np.full((60, 3), 200.0)},
        {"observed_point": np.zeros(240)},
        {"observed_photo": [0]},
        {"cameras": [np.eye(3)]},
        {"points": np.zeros((60, 2))},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_wrong_field_is_named(model, change):
    with pytest.raises((ValueError, TypeError), match=next(iter(change))):
        dataclasses.replace(model, **change)
