from unittest import mock

import numpy as np

import glimt
from glimt.fusion import blocks
from glimt.fusion.integration import integrator
from tests.helpers import arrays_of, random_image


def pose_at(position, sine=0.0):
    """Turned about y. A square root, unlike a cosine, rounds the same on every system."""
    (x, y, z), cosine = position, np.sqrt(1 - sine * sine)
    return np.array([[cosine, 0, sine, x], [0, 1, 0, y], [-sine, 0, cosine, z], [0, 0, 0, 1]])


def fusion(device, rng):
    """Two views of a slope, the second through a colour camera of its own, with lists that grow."""
    y, x = np.mgrid[:9, :11]
    depth, camera = (400 + 9 * x + (y - 4) ** 2).astype(np.uint16), glimt.Camera(30, 30, 5, 4)
    other = glimt.Camera(50, 50, 9, 7, distortion=(0.1, 0, 0.01, 0))
    volume = glimt.TSDFVolume(0.03, truncation=0.06, device=device)
    with (
        mock.patch.object(blocks, "_FIRST_CAPACITY", 1),
        mock.patch.object(integrator, "_FIRST_ROOM", 2),
    ):
        volume.integrate(depth, camera, pose_at((0.12, 0.12, 0)), depth_scale=0.001)
        volume.integrate(
            *(depth / 1000, camera, pose_at((0.2, 0.12, 0), sine=0.1)),
            color=random_image(rng, (15, 19, 3), np.uint8),
            color_camera=other,
            T_color_depth=pose_at((0.01, 0, 0)),
        )
    view = volume.render(camera, pose_at((0.15, 0.12, 0)), (9, 11))
    return [*arrays_of(volume.mesh()), *view]


PARTS = [fusion]
