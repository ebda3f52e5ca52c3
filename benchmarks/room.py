"""A rendered room, for RGB-D recordings of any length whose poses are known exactly."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

import glimt

TEXELS_PER_METRE = 128
_TILE = 768  # texels along a face of a box, enough for 6 m
ROOM = (-2.5, -1.3, -2.5), (2.5, 1.3, 2.5)  # y is down
FURNITURE = [
    ((-1.2, 0.3, 1.7), (0.1, 1.3, 2.5)),
    ((1.8, -0.5, 0.2), (2.5, 1.3, 1.3)),
    ((-0.3, 0.1, -2.5), (1.4, 1.3, -1.9)),
    ((-2.5, -0.8, -1.2), (-2.0, 0.4, -0.1)),
]


def pattern(rng, side=_TILE):
    """Clouds of colour under scattered patches."""
    picture = np.full((side, side, 3), 128, np.float32)
    for cells, contrast in ((6, 22), (24, 16), (96, 12)):
        noise = rng.normal(0, contrast, (cells, cells, 1)) + rng.normal(0, 8, (cells, cells, 3))
        picture += cv2.resize(np.float32(noise), (side, side), interpolation=cv2.INTER_CUBIC)
    for x, y, width, height in rng.integers((0, 0, 3, 3), (side, side, 24, 24), (700, 4)):
        picture[y : y + height, x : x + width] += rng.normal(0, 35) + rng.normal(0, 15, 3)
    return cv2.GaussianBlur(picture, (0, 0), 0.8)


class Room:
    """`twins` makes the walls at x = -2.5 and z = 2.5 look the same, and empties the room."""

    def __init__(self, *, size=(240, 320), focal=None, distortion=(), twins=False, seed=0):
        height, width = self.size = size
        focal = focal or 0.82 * width
        middle = (width - 1) / 2, (height - 1) / 2
        self.camera = glimt.Camera(focal, focal, *middle, distortion=distortion)
        pixels = np.float64(np.mgrid[:height, :width][::-1].reshape(2, -1).T)
        self._rays = np.float32(self.camera.unproject(pixels, 1).T.copy())
        self._boxes = np.float32([ROOM, *([] if twins else FURNITURE)])
        self._rng = np.random.default_rng(seed)
        tiles = [pattern(self._rng) for _ in range(6)]
        if twins:
            tiles[0] = tiles[5]
        self._atlas = np.vstack(tiles)

    def view(self, pose):
        """Noisy colour, and depth in millimetres with a structured-light sensor's steps.

        For a rolling shutter, give a pose for each row.
        """
        if pose.ndim == 2:
            origin, rays = np.float32(pose[:3, 3:]), np.float32(pose[:3, :3]) @ self._rays
        else:
            origin = np.float32(pose[:, :3, 3].T).repeat(self.size[1], axis=1)
            by_row = self._rays.reshape(3, *self.size).swapaxes(0, 1)
            rays = (np.float32(pose[:, :3, :3]) @ by_row).swapaxes(0, 1).reshape(3, -1)
        inverse = 1 / np.where(rays == 0, np.float32(1e-12), rays)
        for number, (low, high) in enumerate(self._boxes[..., None]):
            a, b = (low - origin) * inverse, (high - origin) * inverse
            entries, exits = np.minimum(a, b), np.maximum(a, b)
            if number == 0:
                depth, axis, box = exits.min(axis=0), exits.argmin(axis=0), np.zeros(len(a[0]), int)
            else:
                entry = entries.max(axis=0)
                hit = (entry > 0) & (entry < exits.min(axis=0)) & (entry < depth)
                depth[hit], axis[hit], box[hit] = entry[hit], entries[:, hit].argmax(axis=0), number
        x, y, z = origin + rays * depth
        tile = (2 * axis + (np.choose(axis, rays) > 0) + 2 * box + (box > 2)) % 6
        u, v = np.where(axis == 0, z, x), np.where(axis == 1, z, y)
        v = np.where(box > 0, -v, v)  # furniture repeats parts of walls, upside down
        maps = [(w + 3) * TEXELS_PER_METRE for w in (u, v)]
        maps = [np.float32(w).reshape(self.size) for w in (maps[0], maps[1] + tile * _TILE)]
        color = cv2.remap(self._atlas, *maps, cv2.INTER_LINEAR) * self._rng.uniform(0.9, 1.1)
        color += 2 * self._rng.standard_normal((*self.size, 1), np.float32)
        steps = np.rint(350 / depth + 0.4 * self._rng.standard_normal(depth.shape, np.float32))
        millimetres = np.rint(350_000 / steps).astype(np.uint16).reshape(self.size)
        return color.clip(0, 255).astype(np.uint8), millimetres


def pose_at(position, yaw=0.0, pitch=0.0, roll=0.0):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("YXZ", [yaw, pitch, roll]).as_matrix()
    pose[:3, 3] = position
    return pose


def lap(frames, turns=1.0):
    """A hand-held walk around the room's middle, looking outwards."""
    path = []
    for angle in np.arange(frames) * (2 * np.pi * turns / frames):
        position = 0.6 * np.sin(angle), 0.1 * np.sin(3 * angle), 0.6 * np.cos(angle)
        sway = 0.1 * np.sin(5 * angle), 0.15 * np.sin(4 * angle) - 0.1, 0.08 * np.sin(7 * angle)
        path.append(pose_at(position, angle + sway[0], *sway[1:]))
    return np.array(path)


def waving(times):
    """A camera that is swung about on the spot, before a corner. Times are in frames."""
    t = np.asarray(times, float)
    angles = 0.8 + 0.5 * np.sin(t / 5), 0.3 * np.sin(t / 3.7) - 0.15, 0.3 * np.sin(t / 6.1)
    path = np.tile(np.eye(4), (len(t), 1, 1))
    path[:, :3, :3] = Rotation.from_euler("YXZ", np.transpose(angles)).as_matrix()
    path[:, :3, 3] = 0.1 * np.sin(t[:, None] / (7, 9, 11))
    return path


def roaming(frames):
    """A walk with long strides that seldom repeats a view, so that most frames are keyframes."""
    path = []
    for t in range(frames):
        position = np.array([0.9, 0.4, 0.9]) * np.sin(t / np.array([31, 19, 43]))
        path.append(pose_at(position, 0.17 * t, 0.3 * np.sin(t / 13), 0.6 * np.sin(t / 53)))
    return np.array(path)
