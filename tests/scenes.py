"""Made-up reconstructions, for tests and benchmarks."""

import dataclasses

import numpy as np

import glimt
from glimt.geometry import poses

SIZE = (480, 640)
BAL_COSTS = {"49-7776": 13_308.5, "39-18060": 60_438.9}  # where Ceres ends
CAMERAS = {
    "pinhole": glimt.Camera(500, 510, 322.25, 236.5),
    "simple radial": glimt.Camera(520, 520, 319.5, 239.5, distortion=(-0.08, 0, 0, 0)),
    "radial": glimt.Camera(480, 480, 315, 244, distortion=(-0.1, 0.02, 0, 0)),
    "tangential": glimt.Camera(505, 495, 318, 241, distortion=(-0.1, 0.02, 1e-3, -2e-3, 0.01)),
    "rational": glimt.Camera(
        505, 495, 318, 241, distortion=(0.2, 0.02, 1e-3, -2e-3, 0.01, 0.3, 0.01, 0.002)
    ),
    "fisheye": glimt.Camera(
        300, 305, 321, 238, distortion=(0.05, -0.01, 0.003, -0.001), model="fisheye"
    ),
}


def orbit(rng, photos=8, points=200, track=4, cameras=(CAMERAS["simple radial"],), spread=None):
    """Photos around a ball of points, with exact observations in the order of their points.

    A point is seen by `track` photos among `spread` neighbours on the ring.
    """
    turn = np.linspace(0, 2 * np.pi, photos, endpoint=False)
    ring = np.stack([np.cos(turn), rng.uniform(-0.4, 0.4, photos), np.sin(turn)], axis=1)
    centers = ring * rng.uniform(3.5, 5, (photos, 1))
    forward = rng.normal(0, 0.3, (photos, 3)) - centers
    right = np.cross(rng.normal((0, 1, 0), 0.2, (photos, 3)), forward)
    axes = np.stack([right, np.cross(forward, right), forward], axis=2)
    transforms = poses.inverse(
        poses.from_parts(axes / np.linalg.norm(axes, axis=1)[:, None], centers)
    )

    places = rng.uniform(-1, 1, (points, 3))
    steps = rng.integers(1, (spread or photos) // track + 1, (points, track), np.int32)
    seen_by = (rng.integers(0, photos, (points, 1), np.int32) + steps.cumsum(1, np.int32)) % photos
    camera_of = np.arange(photos) % len(cameras)
    xy = np.empty((points, track, 2))
    for start in range(0, points, 20_000):  # in parts, to bound the memory
        part = slice(start, start + 20_000)
        pose = transforms[seen_by[part], :3]
        local = np.einsum("ptij,pj->pti", pose[..., :3], places[part]) + pose[..., 3]
        for number, camera in enumerate(cameras):
            uses = camera_of[seen_by[part]] == number if len(cameras) > 1 else ...
            xy[part][uses] = camera.project(local[uses])
    return glimt.Reconstruction(
        cameras=cameras,
        camera_of=camera_of,
        T_camera_world=transforms,
        points=places,
        observed_photo=seen_by.ravel(),
        observed_point=np.repeat(np.arange(points, dtype=np.int32), track),
        observed_xy=xy.reshape(-1, 2),
        names=[f"ring/{photo}.jpg" for photo in range(photos)],
        sizes=[SIZE] * len(cameras),
        colors=rng.integers(0, 256, (points, 3), np.uint8),
    )


def with_noise(model, rng, pixels=0.5, outliers=0.0):
    xy = model.observed_xy + rng.normal(0, pixels, model.observed_xy.shape)
    wrong = np.flatnonzero(rng.random(len(xy)) < outliers)
    xy[wrong] += rng.uniform(-50, 50, (len(wrong), 2))
    return dataclasses.replace(model, observed_xy=xy)


def perturbed(model, rng, amount=0.01, focal=1.0):
    twists = rng.normal(0, amount, (len(model.camera_of), 6)) * (0.3, 0.3, 0.3, 1, 1, 1)
    return dataclasses.replace(
        model,
        cameras=[dataclasses.replace(c, fx=c.fx * focal, fy=c.fy * focal) for c in model.cameras],
        T_camera_world=poses.from_twist(twists) @ model.T_camera_world,
        points=model.points + rng.normal(0, amount, model.points.shape),
    )


def shuffled(model, rng):
    order = rng.permutation(len(model.observed_xy))
    fields = "observed_photo", "observed_point", "observed_xy"
    return dataclasses.replace(model, **{name: getattr(model, name)[order] for name in fields})


def read_bal(path):
    """A problem of "Bundle Adjustment in the Large", less any point that is behind a camera."""
    numbers = np.array(path.read_text().split(), float)
    photos, _, seen = numbers[:3].astype(int)
    rows, views, points = np.split(numbers[3:], [4 * seen, 4 * seen + 9 * photos])
    rows, views = rows.reshape(-1, 4), views.reshape(-1, 9)
    model = glimt.Reconstruction(
        cameras=[glimt.Camera(f, f, 0, 0, distortion=(k1, k2, 0, 0)) for f, k1, k2 in views[:, 6:]],
        camera_of=np.arange(photos),
        T_camera_world=np.diag([1, -1, -1, 1]) @ poses.from_twist(views[:, :6]),
        points=points.reshape(-1, 3),
        observed_photo=rows[:, 0].astype(int),
        observed_point=rows[:, 1].astype(int),
        observed_xy=rows[:, 2:] * (1, -1),
        names=[f"{photo}.jpg" for photo in range(photos)],
        sizes=[(2000, 2000)] * photos,
    )
    depth_rows = model.T_camera_world[model.observed_photo, 2]
    depths = np.vecdot(depth_rows[:, :3], model.points[model.observed_point]) + depth_rows[:, 3]
    behind = model.observed_point[depths <= 0]
    return model.select(points=np.setdiff1d(np.arange(len(model.points)), behind))


def rays_of_a_path(rng, kind, photos=40, points=1200, wrong=0.1, noise=1e-3):
    """The photo, point and world direction of each observation, and the true centres.

    Tracks are short runs of the photos that have the point in view. A wrong observation is some
    other direction in its photo's view.
    """
    step = np.arange(photos)
    if kind in ("orbit", "loop"):
        turn = 2 * np.pi * (step + rng.uniform(-0.4, 0.4, photos)) / photos
        outwards = np.stack([np.cos(turn), np.zeros(photos), np.sin(turn)], axis=1)
        centers = outwards * rng.uniform(3.8, 4.2, (photos, 1)) + rng.normal(0, 0.1, (photos, 3))
        forward = -outwards if kind == "orbit" else np.cross(outwards, (0, 1, 0))
    elif kind == "survey":  # rows flown back and forth, 4 above flat ground
        row, column = np.divmod(step, round(1.5 * photos**0.5))
        column = np.where(row % 2, column.max() - column, column)
        centers = np.stack([0.7 * column, 1.2 * row, 0 * row], axis=1).astype(float)
        forward = np.tile([0.0, 0, 1], (photos, 1))
    else:  # exactly straight ahead, at an uneven pace
        forward = np.tile([0.0, 0, 1], (photos, 1))
        centers = forward * rng.uniform(0.05, 0.6, (photos, 1)).cumsum(axis=0)

    def in_view(photo):
        aside = rng.uniform(-0.6, 0.6, (len(photo), 3))
        if kind == "wall":  # everything is on one side
            aside[:, 0] = rng.uniform(0.15, 0.6, len(photo))
        return forward[photo] + aside - np.vecdot(aside, forward[photo])[:, None] * forward[photo]

    first = rng.integers(0, photos, points)
    depths = {"survey": np.full(points, 4.0), "orbit": rng.uniform(3, 6, points)}.get(
        kind, 1.5 / rng.uniform(0.02, 1, points)
    )
    places = centers[first] + in_view(first) * depths[:, None]
    levers = places[:, None] - centers
    is_in_view = np.vecdot(levers, forward) > 0.7 * poses.lengths(levers)
    apart = np.where(is_in_view, poses.lengths(centers[first, None] - centers), np.inf)
    ranks = apart.argsort(axis=1).argsort(axis=1)
    point, photo = np.nonzero(is_in_view & (ranks < 2 + rng.geometric(0.3, (points, 1))))
    rays = levers[point, photo]
    is_wrong = rng.random(len(rays)) < wrong
    rays[is_wrong] = in_view(photo[is_wrong])
    rays = rays / poses.lengths(rays)[:, None] + rng.normal(0, noise, rays.shape)
    return photo, point, rays, centers
