"""Checking each photo against its own matches, and placing photos by PnP."""

import dataclasses

import numpy as np
from scipy.sparse import csr_array

from glimt.estimation.ransac import frames
from glimt.estimation.ransac.batches import batches
from glimt.estimation.ransac.engine import LEAST_EVIDENCE, Ransac, fit_type
from glimt.estimation.ransac.models.absolute_pose import ABSOLUTE_POSE
from glimt.geometry import poses
from glimt.geometry.camera import camera_records
from glimt.pipelines.reconstruction.mapper.model import Model
from glimt.pipelines.reconstruction.mapper.tracks import Indices, Mask
from glimt.pipelines.reconstruction.mapper.view_graph import ViewGraph
from glimt.runtime.array import Array
from glimt.util.groups import ranks_in_groups, rows_of_spans

FEWEST_POINTS = 12  # that a photo must share with two others

_MANY_POINTS = 100
_SAMPLED_PER_PHOTO = 300  # observations, which mostly suffice to show that all is rigid
_LOOSEST_TURN = np.radians(0.5)  # a standard deviation; beyond it, poses 20 degrees off can fit
_CHECKED_PAIRS = 3  # a photo is judged by so many of its pairs, the most trusted
_LEAST_FITTING = 0.5  # of their inliers
_FEWEST_PNP_INLIERS, _LEAST_PNP_SHARE = 20, 0.25
_FOCAL_FACTORS = 1.15 ** np.arange(-6, 7)  # tried for a camera that no placed photo has


def checked(model: Model, graph: ViewGraph | None) -> Model | None:
    """Without the photos that do not fit, or that nothing holds in place. None if that is all."""
    if graph is not None and (is_wrong := _contradicted(model, graph)).any():
        model = model.with_photos(~is_wrong)
    while (is_loose := _loose(model)).any():
        model = model.with_photos(~is_loose)
    sample = model.thinned(_SAMPLED_PER_PHOTO * int(model.is_placed.sum()) + 1)
    is_held = _rigid_part(sample)
    if sample is not model and (is_held != model.is_placed).any():
        is_held = _rigid_part(model)
    if not is_held.any():
        return None
    return model if (is_held == model.is_placed).all() else model.with_photos(is_held)


def _contradicted(model: Model, graph: ViewGraph) -> Mask:
    """The photos whose most trusted matches do not fit where they are, or only one pair's do."""
    inputs, count = model.inputs, len(model.poses)
    graph = graph.among(model.is_placed)
    fitting = inputs.count_fitting(
        graph.pairs, model.relative_poses(graph.pairs), 4 * inputs.pixel_scale
    )
    slack, photos = fitting / graph.inliers - _LEAST_FITTING, graph.photos.ravel()
    # A photo can always be placed to fit one pair. So one alone cannot outvote more matches.
    is_lone = np.bincount(photos, (slack > 0).repeat(2), count) < 2
    is_lone &= np.bincount(photos, (slack * graph.inliers).repeat(2), count) < 0
    if is_lone.any():  # these go first, as their pairs would count against sound photos
        return is_lone
    checked = np.flatnonzero(ranks_in_groups(photos, graph.trust.repeat(2)) < _CHECKED_PAIRS)
    return np.bincount(photos[checked], (slack * np.sqrt(graph.trust))[checked // 2], count) < 0


def _loose(model: Model) -> Mask:
    """The photos whose rotation is poorly determined by their points of three or more views."""
    tracks, track, photo = model.tracks, model.tracks.track, model.tracks.photo
    is_short = tracks.lengths < min(3, model.is_placed.sum())
    is_weak = model.is_placed & (tracks.counts_without(is_short) < _MANY_POINTS)
    if not is_weak.any():
        return is_weak
    rows = np.flatnonzero(~is_short[track] & is_weak[photo])
    photo, pose = photo[rows], model.poses[photo[rows]]
    points = np.einsum("nij,nj->ni", pose[:, :3, :3], model.points[track[rows]]) + pose[:, :3, 3]
    distances = poses.lengths(points)[:, None]
    across = poses.cross_matrix(points / distances)
    jacobians = np.concatenate([across, across @ across / distances[:, None]], axis=2)  # of rays
    information = np.zeros((len(model.poses), 6, 6))
    np.add.at(information, photo, jacobians.mT @ jacobians)
    variances = np.einsum("nii->n", np.linalg.pinv(information[is_weak])[:, :3, :3])
    pixels = model.inputs.pixel_scale / model.inputs.records["fx"][is_weak]
    is_weak[is_weak] = variances * pixels**2 > _LOOSEST_TURN**2
    return np.asarray(is_weak)


def _rigid_part(model: Model) -> Mask:
    """The largest set of photos that hold each other in place, scale included.

    It grows as in an incremental mapper: from two photos, by each photo that sees enough points
    which two members see already. Pairs alone leave a chain free to stretch.
    """
    count, track, photo = len(model.poses), model.tracks.track, model.tracks.photo
    by_photo = csr_array((np.ones(len(track), bool), (photo, track)), (count, len(model.points)))
    lengths = model.tracks.lengths
    starts = np.cumsum(lengths) - lengths
    seen, best = np.diff(by_photo.indptr), np.zeros(count, bool)
    is_untried = seen >= FEWEST_POINTS

    def tracks_of(photos: Indices) -> Indices:
        return np.asarray(by_photo.indices[rows_of_spans(by_photo.indptr[photos], seen[photos])])

    def views_of(tracks: Indices) -> Indices:
        return np.bincount(photo[rows_of_spans(starts[tracks], lengths[tracks])], minlength=count)

    while is_untried.sum() > best.sum():
        first = (seen * is_untried).argmax()
        shared = views_of(tracks_of(np.array([first])))
        shared[first], is_untried[first] = 0, False
        if shared.max() < FEWEST_POINTS:
            continue
        new, part = np.array([first, shared.argmax()]), np.zeros(count, bool)
        views, anchors = np.zeros(len(model.points), np.intp), np.zeros(count, np.intp)
        while len(new):
            part[new] = True
            tracks, added = np.unique(tracks_of(new), return_counts=True)
            views[tracks] += added
            anchors += views_of(tracks[(views[tracks] >= 2) & (views[tracks] - added < 2)])
            new = np.flatnonzero(~part & (anchors >= FEWEST_POINTS))
        best, is_untried = max(best, part, key=np.sum), is_untried & ~part
    return best


def with_more_photos(model: Model, is_wanted: Mask, seed: int) -> Model:
    """Places those that match enough of its points. They have no observations yet."""
    inputs, scene = model.inputs, model.inputs.scene
    candidates = _points_matched(model, is_wanted)
    is_known = np.array(scene.fixed) | np.not_equal(scene.focal_source, "guess")
    is_known[scene.camera_of[model.is_placed]] = True
    tries = [
        (photo, dataclasses.replace(camera, fx=camera.fx * factor, fy=camera.fy * factor))
        for photo in candidates
        for camera in [model.cameras[scene.camera_of[photo]]]
        for factor in ([1] if is_known[scene.camera_of[photo]] else _FOCAL_FACTORS)
    ]
    if not tries:
        return model
    centre = np.median(model.points, axis=0)
    points = Array.from_host(inputs.device, (model.points - centre).astype(np.float32))
    records = camera_records([camera for _, camera in tries], np.float32)[:, None].repeat(2, axis=1)
    lists, starts = [candidates[photo] for photo, _ in tries], np.zeros((len(tries), 2), np.int32)
    fits, placements = np.zeros(len(tries), fit_type()), np.zeros((len(tries), 4, 4))
    for chosen, given in batches(points, inputs.xy_on_device, starts, lists, records):
        ransac = Ransac(inputs.device, seed, _FEWEST_PNP_INLIERS)
        results = Array.empty(inputs.device, (len(chosen),), fit_type())
        sets, normalized, _ = ransac.normalize(ABSOLUTE_POSE, given, 6 * inputs.pixel_scale)
        ransac.significance(ABSOLUTE_POSE, sets, ransac.search(ABSOLUTE_POSE, sets, 2560), results)
        ransac.run()
        fits[chosen] = results.numpy()
        placements[chosen] = frames.camera_pose_of(fits[chosen], normalized.numpy())
    placements = placements @ poses.from_parts(np.eye(3), -centre)

    matched = np.array([len(np.unique(some[:, 1])) for some in lists])
    is_sound = (fits["distinct"] >= _FEWEST_PNP_INLIERS) & (fits["evidence"] >= LEAST_EVIDENCE)
    is_sound &= fits["inliers"] >= _LEAST_PNP_SHARE * matched
    cameras, moved, is_placed = list(model.cameras), model.poses.copy(), model.is_placed.copy()
    for best in np.argsort(fits["loss"] - fits["inliers"], kind="stable").tolist():
        photo, camera = tries[best]
        own = scene.camera_of[photo]
        if (
            is_sound[best]
            and not is_placed[photo]
            and (not is_known[own] or camera == cameras[own])
        ):
            cameras[own], moved[photo] = camera, placements[best]
            is_known[own] = is_placed[photo] = True
    return dataclasses.replace(model, cameras=cameras, poses=moved, is_placed=is_placed)


def _points_matched(model: Model, is_wanted: Mask) -> dict[int, np.ndarray]:
    """For the photos with enough of them: (point, keypoint), through pairs with placed photos."""
    inputs, ends = model.inputs, model.inputs.scene.pairs
    is_wanted = is_wanted & ~model.is_placed
    pairs, sides = np.nonzero(is_wanted[ends] & model.is_placed[ends[:, ::-1]])
    if not len(pairs):
        return {}
    point_of = np.full(len(inputs.xy), -1)
    point_of[model.tracks.keypoint] = model.tracks.track
    own, other = np.concatenate(
        [
            inputs.matches_of(pair)[:, [side, 1 - side]]
            for pair, side in zip(pairs.tolist(), sides.tolist(), strict=True)
        ]
    ).T
    keys = np.unique((own << 32 | point_of[other])[point_of[other] >= 0])
    rows = np.column_stack([keys & 0xFFFFFFFF, keys >> 32]).astype(np.int32)
    lists = np.split(rows, np.searchsorted(rows[:, 1], inputs.starts[1:-1]))
    return {photo: some for photo, some in enumerate(lists) if len(some) >= _FEWEST_PNP_INLIERS}
