"""How sound the verdict of `icp` is, on pairs of real scans whose true motion is known.

python -m benchmarks.icp [--device NAME] [--pairs N]
"""

import argparse
import functools
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import glimt
from benchmarks.features import data_folder
from benchmarks.tracking import recorded
from glimt.geometry import poses

# An error is how far the source's points lie from their true places, over their distance from
# their centroid; both are root mean squares. Between these two, the references cannot tell.
RIGHT, WRONG = 0.05, 0.15
RECORDINGS = KITCHEN, RPY = "7scenes_kitchen_whole", "tum_fr1_rpy_whole"


class Pair(NamedTuple):
    source: Any
    target: Any
    truth: Any
    options: dict

    def error(self, pose):
        moved = poses.apply(pose, self.source) - poses.apply(self.truth, self.source)
        return np.sqrt(np.mean(np.vecdot(moved, moved))) / radius_of(self.source)


def radius_of(points):
    return float(np.sqrt(points.var(axis=0).sum()))


def frame_cloud(recording, index, step):
    z = recording.frames[index][1][::step, ::step] * recording.depth_scale
    points = recording.camera.unproject(np.mgrid[:640:step, :480:step].T, z)
    return np.float32(points[(z > 0) & (z < 6)])


def with_options(rng, source, target, truth, may_start_still):
    """From the identity, or from the true pose turned by up to 60 degrees and shifted."""
    radius, size = radius_of(source), rng.uniform() ** 2
    turn, shift = (v / np.linalg.norm(v) for v in rng.normal(size=(2, 3)))
    rotation, middle = Rotation.from_rotvec(size * turn).as_matrix(), source.mean(axis=0)
    nudge = poses.from_parts(rotation, middle - rotation @ middle + 0.7 * size * radius * shift)
    options = {
        "initial": None if may_start_still and rng.uniform() < 0.5 else truth @ nudge,
        "max_distance": radius * rng.choice([0.05, 0.1, 0.2, 0.5]),
        "method": "point_to_plane" if rng.uniform() < 0.8 else "point_to_point",
    }
    return Pair(source, target, truth, options)


def two_frames(name, half, rng):
    """Frames up to 60 apart in one half of a recording, thinned by pixels or by voxels."""
    recording = recorded(data_folder(), name)
    known = np.flatnonzero(np.isfinite(recording.truth[:, 0, 0]))
    frames, gap = np.array_split(known, 2)[half], int(1 + 60 * rng.uniform() ** 2)
    a, b = frames[rng.permutation(rng.integers(len(frames) - gap) + np.array([0, gap]))]
    step, voxel = [(4, 0), (8, 0), (16, 0), (4, 0.025), (4, 0.05), (4, 0.1)][rng.integers(6)]
    clouds = [frame_cloud(recording, index, step) for index in (a, b)]
    clouds = [glimt.voxel_downsample(cloud, voxel) if voxel else cloud for cloud in clouds]
    truth = np.linalg.inv(recording.truth[b]) @ recording.truth[a]
    return with_options(rng, *clouds, truth, True)


def unequal_frames(half, rng):
    """From either recording, with one cloud, mostly the source, cut down to random points."""
    pair = two_frames(RECORDINGS[rng.integers(2)], half, rng)
    side, count = "source" if rng.uniform() < 0.75 else "target", int(100 * 20 ** rng.uniform())
    return pair._replace(**{side: rng.permutation(getattr(pair, side))[:count]})


@functools.cache
def scan(name):
    points = glimt.read_cloud(data_folder() / "clouds" / name).points
    return np.unique(points[points.any(axis=1)], axis=0)


def two_lidar_scans(rng):
    clouds = [scan(f"lidar_pair/{name}.ply") for name in ("source", "target")]
    truth = np.loadtxt(data_folder() / "clouds/lidar_pair/T_target_source.txt")
    if rng.uniform() < 0.5:
        clouds, truth = clouds[::-1], np.linalg.inv(truth)
    voxel = rng.choice([0.1, 0.25, 0.5])
    return with_options(rng, *(glimt.voxel_downsample(c, voxel) for c in clouds), truth, True)


def two_parts(name, rng):
    """With no point in common, and cut so that 40 to 100% of each is also in the other."""
    points = rng.permutation(scan(name))[:30_000]
    along, cut = points @ rng.normal(size=3), rng.uniform(0, 0.375)
    low, high = np.quantile(along, [cut, 1 - cut])
    source, target = points[::2][along[::2] >= low], points[1::2][along[1::2] <= high]
    return with_options(rng, source, target, np.eye(4), False)


# Each kind's maker, and its share of the pairs. Only the first kinds chose the verdict's limits.
CHOOSING = {
    "Kitchen, first half": (functools.partial(two_frames, KITCHEN, 0), 1),
    "fr1/rpy, first half": (functools.partial(two_frames, RPY, 0), 1),
    "Unequal, first halves": (functools.partial(unequal_frames, 0), 1),
    "LiDAR pair": (two_lidar_scans, 0.25),
    "Bunny": (functools.partial(two_parts, "bun_zipper_res2.ply"), 0.25),
}
HELD_OUT = {
    "Kitchen, second half": (functools.partial(two_frames, KITCHEN, 1), 1),
    "fr1/rpy, second half": (functools.partial(two_frames, RPY, 1), 1),
    "Unequal, second halves": (functools.partial(unequal_frames, 1), 1),
    "Room scan": (functools.partial(two_parts, "room_scan1.pcd"), 0.25),
    "Indoor fragment": (functools.partial(two_parts, "cloud_bin_0.pcd"), 0.25),
    "Lamp post": (functools.partial(two_parts, "lamppost.pcd"), 0.25),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.icp", description=__doc__)
    parser.add_argument("--device", help="default: the best one")
    parser.add_argument("--pairs", type=int, default=400, help="from each half of a recording")
    options = parser.parse_args()
    print("| Pairs | Wrong poses | Of those `ok` | Right poses | Of those not `ok` | Worst `ok` |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, (make, share) in (CHOOSING | HELD_OUT).items():
        results = []
        for seed in range(round(share * options.pairs)):
            pair = make(np.random.default_rng(seed))
            result = glimt.icp(pair.source, pair.target, **pair.options, device=options.device)
            results.append((pair.error(result.T_target_source), result.ok))
        errors, ok = map(np.array, zip(*results, strict=True))
        wrong, right = errors > WRONG, errors < RIGHT
        counts = " | ".join(str(each.sum()) for each in (wrong, wrong & ok, right, right & ~ok))
        print(f"| {name} | {counts} | {errors[ok].max(initial=0):.2f} |", flush=True)


if __name__ == "__main__":
    main()
