"""Relative and absolute poses on surveyed scenes, beside pycolmap's from the same matches.

Relative poses are those of photos at most two apart. For an absolute pose, the two neighbours of a
photo triangulate their matches at the surveyed poses. Thresholds are 1 and 4 pixels.
"""

import functools
from typing import NamedTuple

import numpy as np

import glimt
from benchmarks.features import data_folder
from benchmarks.surveys import pose_errors, surveyed
from benchmarks.timing import Case, Contender
from glimt.geometry import poses

SCENES = {"Herz-Jesus": "herz_jesus_p8", "castle": "castle_p19"}


class Problem(NamedTuple):
    source: np.ndarray  # pixels, or points in the world
    target: np.ndarray
    camera: glimt.Camera
    truth: np.ndarray


@functools.cache
def problems(folder):
    """The relative ones and the absolute ones."""
    paths, camera, truth = surveyed(folder)
    sift = glimt.SIFT(max_features=8192, normalization="root", contrast_threshold=0.02)
    features = [sift(glimt.read_image(path)) for path in paths]
    pairs = [(i, j) for i in range(len(paths)) for j in (i + 1, i + 2) if j < len(paths)]
    matches = dict(zip(pairs, glimt.match_pairs(features, pairs), strict=True))
    relative, absolute = [], []
    for (i, j), found in matches.items():
        xy = np.float64(found.points(features[i], features[j]))
        relative.append(Problem(*xy, camera, truth[j] @ poses.inverse(truth[i])))
        if j == i + 2:
            points = np.full((len(features[i]), 3), np.nan)
            points[found.indices[:, 0]] = glimt.triangulate(xy, truth[[i, j]], camera)
            world, seen = matches[i, i + 1].points(points, features[i + 1])
            known = np.isfinite(world[:, 0])
            absolute.append(Problem(world[known], np.float64(seen[known]), camera, truth[i + 1]))
    return relative, absolute


def with_glimt(problem, device):
    find = glimt.find_absolute_pose if problem.source.shape[1] == 3 else glimt.find_relative_pose
    return find(*problem[:3], device=device).matrix


def with_pycolmap(problem):
    """Each is followed by its own refinement. Pixels and principal point share a convention."""
    import pycolmap

    source, target, own, _ = problem
    camera = pycolmap.Camera(model="PINHOLE", params=[own.fx, own.fy, own.cx, own.cy])
    if source.shape[1] == 3:
        options = {"ransac": {"max_error": 4.0, "random_seed": 0}}
        found = pycolmap.estimate_and_refine_absolute_pose(target, source, camera, options)
        return np.vstack([found["cam_from_world"].matrix(), (0, 0, 0, 1)])
    options = pycolmap.RANSACOptions(max_error=1.0, random_seed=0)
    found = pycolmap.estimate_relative_pose(camera, source, camera, target, options)
    views = camera, source, camera, target
    found = pycolmap.refine_relative_pose(found["cam2_from_cam1"], *views, found["inlier_mask"])
    return np.vstack([found["cam2_from_cam1"].matrix(), (0, 0, 0, 1)])


def errors(some, found):
    """For relative poses the larger angular error in degrees, for absolute ones millimetres."""
    truth, found = np.array([problem.truth for problem in some]), np.array(found)
    if some[0].source.shape[1] == 2:
        return pose_errors(found, truth)
    return 1e3 * poses.lengths((poses.inverse(found) - poses.inverse(truth))[:, :3, 3])


def contenders(devices, scene, which, is_timed):
    some = problems(data_folder() / "scenes" / scene)[which]
    solvers = {f"glimt {d}": functools.partial(with_glimt, device=d) for d in devices}

    def check(found):
        assert np.median(errors(some, found)) < (0.5, 100)[which]

    for name, solve in {**solvers, "pycolmap": with_pycolmap}.items():
        run = functools.partial(lambda solve: list(map(solve, some)), solve)
        if is_timed:
            yield Contender(name, run, check, items=len(some))
        else:
            yield name, np.median(errors(some, run()))


CASES = [
    Case(
        f"{kind} pose, {name}",
        unit,
        functools.partial(contenders, scene=scene, which=which, is_timed=unit == "ms"),
        needs_data=True,
    )
    for which, (kind, error) in enumerate([("Relative", "degrees"), ("Absolute", "mm")])
    for name, scene in SCENES.items()
    for unit in ("ms", f"median error, {error}")
]
