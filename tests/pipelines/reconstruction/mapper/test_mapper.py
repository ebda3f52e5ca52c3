import dataclasses

import numpy as np
import pytest

import glimt
from glimt.geometry import poses
from glimt.pipelines.reconstruction.mapper.api import map_scene
from glimt.pipelines.reconstruction.mapper.rotations import averaged_rotations
from glimt.pipelines.reconstruction.mapper.view_graph import ViewGraph
from tests.helpers import assert_same_bytes
from tests.pipelines.reconstruction.mapper import scenes
from tests.pipelines.reconstruction.mapper.scenes import CAMERA, matched, shuffled, worst_error

GUESS = {"cameras": [glimt.Camera(960, 960, 399.5, 299.5)], "focal_source": ["guess"]}


def whole(scene, world, limit=0.002, **options):
    """The one model, which must hold every photo in its place."""
    mapping = map_scene(scene, **options)
    assert (len(mapping.models), mapping.left_out, mapping.failure) == (1, {}, None)
    (model,) = mapping.models
    assert list(model.names) == list(scene.names)
    assert worst_error(model, world) < limit
    assert model.reprojection_errors().mean() < 0.4
    return model


def test_an_orbit_with_an_unknown_camera_and_the_same_model_again(device):
    world, true = scenes.orbit(12), dataclasses.replace(CAMERA, distortion=(-0.08, 0, 0, 0))
    scene = matched(world, true, **GUESS)
    model = whole(scene, world, device=device)
    assert model.cameras[0].fx == pytest.approx(700, rel=0.005)
    assert model.cameras[0].distortion[0] == pytest.approx(-0.08, abs=0.01)
    again = map_scene(scene, device=device).models[0]
    for field in ("T_camera_world", "points", "observed_xy"):
        assert_same_bytes(getattr(again, field), getattr(model, field))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("make", [scenes.orbit, scenes.survey, scenes.street])
def test_each_kind_of_scene_in_any_order(make, seed):
    world = shuffled(make(seed=seed), seed)
    whole(matched(world, seed=seed, wrong=0.1), world, seed=seed)


@pytest.mark.large
def test_a_long_loop_does_not_drift():
    world = scenes.loop(1200)
    pairs = {tuple(sorted((i, (i + gap) % 1200))) for i in range(1200) for gap in (1, 2, 3, 4, 6)}
    whole(matched(world, pairs=sorted(pairs)), world, 0.001)


def test_a_survey_keeps_its_focal_length_and_stays_flat():
    world = scenes.survey()
    model = whole(matched(world, dataclasses.replace(CAMERA, distortion=(0.02, 0, 0, 0))), world)
    assert (model.cameras[0].fx, model.cameras[0].cx) == (700, 399.5)
    spreads = np.linalg.svd(model.points - model.points.mean(axis=0), compute_uv=False)
    assert spreads[2] < 0.01 * spreads[1]


@pytest.mark.parametrize("factor", [0.3, 0.8, 4])
def test_a_wrong_focal_length_in_exif(factor):
    world, wrong = scenes.orbit(), glimt.Camera(700 * factor, 700 * factor, 399.5, 299.5)
    model = whole(matched(world, cameras=[wrong]), world)
    assert model.cameras[0].fx == pytest.approx(700, rel=0.005)


def test_a_fixed_camera_stays_as_given():
    world, given = scenes.orbit(), glimt.Camera(701, 701, 400, 299)
    scene = matched(world, cameras=[given], focal_source=["given"], fixed=[True])
    assert whole(scene, world).cameras == (given,)


def test_a_shared_camera_gets_its_principal_point():
    world = scenes.orbit(24)
    scene = matched(world, glimt.Camera(700, 700, 412, 290), cameras=[CAMERA])
    (camera,) = whole(scene, world).cameras
    np.testing.assert_allclose((camera.cx, camera.cy), (412, 290), atol=2)


def test_every_photo_with_a_zoom_of_its_own():
    world, focals = scenes.orbit(), np.random.default_rng(0).uniform(500, 1100, 16)
    true = [glimt.Camera(f, f, 399.5, 299.5) for f in focals]
    model = whole(matched(world, true, **{k: 16 * v for k, v in GUESS.items()}), world, 0.006)
    np.testing.assert_allclose([camera.fx for camera in model.cameras], focals, rtol=0.02)


def test_a_fisheye_from_a_guess():
    world = scenes.street()
    true = glimt.Camera(330, 330, 399.5, 299.5, distortion=(0.05, -0.01, 0, 0), model="fisheye")
    start = glimt.Camera(400, 400, 399.5, 299.5, model="fisheye")
    model = whole(matched(world, true, cameras=[start], focal_source=["guess"]), world)
    assert model.cameras[0].fx == pytest.approx(330, rel=0.01)


@pytest.mark.parametrize("has_floor", [False, True], ids=["in order", "shuffled, with a floor"])
def test_the_same_poster_on_opposite_faces_gives_one_full_ring(has_floor):
    world = scenes.box_with_posters(has_floor=has_floor)
    world = shuffled(world) if has_floor else world
    whole(matched(world, **GUESS), world, 0.004)


def test_two_scenes_and_a_stray_photo():
    stray = scenes.orbit(1, seed=2)
    world = scenes.beside(scenes.beside(scenes.orbit(12), scenes.street(14)), stray)
    scene, rng = matched(world), np.random.default_rng(0)
    # A few matches by chance, which one essential matrix fits, join the two.
    bridge = np.column_stack([np.arange(30), np.arange(30)]).astype(np.int32)
    scene.keypoints[12][:30] = scene.keypoints[0][:30] + np.outer(rng.uniform(5, 60, 30), (1, 0))
    joined = {"pairs": np.vstack([scene.pairs, [0, 12]]), "matches": [*scene.matches, bridge]}
    mapping = map_scene(dataclasses.replace(scene, **joined))
    assert [list(model.names) for model in mapping.models] == [scene.names[12:26], scene.names[:12]]
    assert max(worst_error(model, world) for model in mapping.models) < 0.002
    assert mapping.left_out == {"0026.jpg": "it has too few matches with any other photo"}


def test_each_photo_twice():
    once = scenes.orbit(12)
    scene = matched(world := once._replace(poses=once.poses.repeat(2, axis=0)))
    centres = whole(scene, world).centers
    gaps = poses.lengths(np.diff(centres, axis=0))
    assert gaps[::2].max() < 0.01 * gaps[1::2].min()


def test_a_photo_whose_matches_disagree_is_named():
    world = scenes.orbit()
    scene, rng = matched(world), np.random.default_rng(0)
    # Each of its pairs fits some pose, as with repeated texture, but no two fit the same.
    extra = [scene.keypoints[5]]
    for pair in np.flatnonzero((scene.pairs == 5).any(axis=1)):
        side = int(scene.pairs[pair, 1] == 5)
        xy = scene.keypoints[scene.pairs[pair, 1 - side]][scene.matches[pair][:, 1 - side]]
        scene.matches[pair][:, side] = sum(map(len, extra)) + np.arange(len(xy))
        extra.append(np.float32(xy + np.outer(rng.uniform(5, 60, len(xy)), rng.normal(size=2))))
    scene.keypoints[5] = np.vstack(extra)
    mapping = map_scene(scene)
    assert list(mapping.left_out) == ["0005.jpg"]
    assert "fit any one place" in mapping.left_out["0005.jpg"]
    assert worst_error(mapping.models[0], world) < 0.002


def test_a_photo_with_only_weak_pairs_is_placed_from_their_points():
    world = scenes.orbit(24)
    scene, rng = matched(world, wrong=0), np.random.default_rng(0)
    for pair in np.flatnonzero((scene.pairs == 7).any(axis=1)):
        scene.matches[pair] = rng.permutation(scene.matches[pair])[:14]
    whole(scene, world, 0.004)


def test_two_photos_and_what_gives_no_model():
    world = scenes.orbit(24)
    (model,) = map_scene(matched(two := world._replace(poses=world.poses[:2]))).models
    found, true = (both[1] @ poses.inverse(both[0]) for both in (model.T_camera_world, two.poses))
    assert np.degrees(poses.angles(found @ poses.inverse(true))) < 0.3
    assert len(model.points) > 100

    turns = poses.from_twist(np.outer(np.arange(-2, 3), (0, 0.1, 0, 0, 0, 0)))
    for chosen, cause in [
        (turns @ world.poses[0], "no parallax"),
        (world.poses[[0, 12]], "no two photos have enough matches"),
        (world.poses[:1], "at least two photos"),
    ]:
        for start in ({}, GUESS):
            mapping = map_scene(matched(world._replace(poses=chosen), **start))
            assert (mapping.models, len(mapping.left_out)) == ([], len(chosen))
            assert cause in mapping.failure


def test_a_turn_through_a_strong_unknown_lens_is_no_model():
    world, true = scenes.orbit(24), dataclasses.replace(CAMERA, distortion=(-0.2, 0, 0, 0))
    turns = poses.from_twist(np.outer(np.arange(-2, 3), (0.01, 0.1, 0, 0, 0, 0)))
    mapping = map_scene(matched(world._replace(poses=turns @ world.poses[0]), true, **GUESS))
    assert "no parallax" in mapping.failure


def test_a_photo_that_matches_only_in_one_small_patch_is_named():
    scene = matched(scenes.survey(), wrong=0)
    shared = np.zeros(len(scene.keypoints[7]), int)
    ends = np.argwhere(scene.pairs == 7)
    for pair, side in ends:
        shared[scene.matches[pair][:, side]] += 1
    distances = poses.lengths(scene.keypoints[7] - (400, 300)) + 1e3 * (shared < 3)
    for pair, side in ends:
        is_kept = np.isin(scene.matches[pair][:, side], distances.argsort()[:24])
        scene.matches[pair] = scene.matches[pair][is_kept]
    assert list(map_scene(scene).left_out) == ["0007.jpg"]


def test_two_photos_that_fit_only_each_other_are_no_second_model():
    pair = scenes.orbit(24, seed=1)
    scene = matched(scenes.beside(scenes.orbit(12), pair._replace(poses=pair.poses[:2])))
    assert [len(model.names) for model in map_scene(scene).models] == [12, 2]
    # Once one of them matches the larger scene too, they are taken for a repeated part of it.
    shifts = np.outer(np.random.default_rng(0).uniform(5, 60, 30), (1, 0))
    scene.keypoints[12][:30] = scene.keypoints[0][:30] + shifts
    bridge = np.column_stack([np.arange(30), np.arange(30)]).astype(np.int32)
    joined = {"pairs": np.vstack([scene.pairs, [0, 12]]), "matches": [*scene.matches, bridge]}
    mapping = map_scene(dataclasses.replace(scene, **joined))
    assert (len(mapping.models), list(mapping.left_out)) == (1, ["0012.jpg", "0013.jpg"])


def test_the_pairs_between_two_groups_choose_the_pose_of_their_planar_link():
    true = poses.from_twist(np.random.default_rng(0).normal(0, 0.5, (6, 6)) * (1, 1, 1, 0, 0, 0))
    photos = np.array([(0, 1), (1, 2), (3, 4), (4, 5), (2, 3), (0, 4), (1, 5)])
    relative = np.stack([true[photos[:, 1]] @ poses.inverse(true[photos[:, 0]])] * 2, axis=1)
    relative[4, 0] @= poses.from_twist(np.array([0, 0.5, 0, 0, 0, 0]))
    trust = np.array([100, 100, 100, 100, 10, 1, 1.0])
    graph = ViewGraph(np.arange(7), photos, relative, np.full(7, 100), np.ones(7, bool), trust)
    found, agreeing = averaged_rotations(graph, 6)
    np.testing.assert_allclose(found @ found[0].T, true @ true[0].T, atol=1e-6)
    assert len(agreeing.pairs) == 7
