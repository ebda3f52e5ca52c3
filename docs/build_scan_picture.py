"""Draws the picture of scanning.md, by scanning a rendered corner of a room. Its z is up."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import glimt

CAMERA, SIZE = glimt.Camera(400, 400, 239.5, 179.5), (360, 480)
RANDOM = np.random.default_rng(1)
WOOD, DARK, WHITE, TEAL = (190, 140, 90), (95, 70, 55), (232, 226, 214), (50, 125, 135)
PALETTE = np.array([(200, 70, 55), (235, 180, 70), TEAL, (55, 75, 125), WHITE, (110, 150, 90)])
CELLS = RANDOM.random((64, 64, 64))


def cells(points, sides):
    """A random number for each cell of a grid."""
    return CELLS[tuple(np.int32(np.floor(points / sides + 0.37)).T % 64)]


def planks(points):
    shifted = points + cells(points, (99, 0.11, 99))[:, None] * (1, 0, 0)
    return np.outer(0.7 + 0.4 * cells(shifted, (0.7, 0.11, 99)), WOOD)


def patches(side):
    return lambda points: PALETTE[np.int32(6 * cells(points, side))]


def boxes():
    """Each is its lowest corner, its size, and a colour or a function of place."""
    yield (0, 0, -0.1), (3, 2.6, 0.1), planks
    yield (-0.1, 0, 0), (0.1, 2.6, 1.9), WHITE
    yield (0, 2.6, 0), (3, 0.1, 1.9), WHITE
    yield (0.9, 0.5, 0), (1.6, 1.1, 0.012), patches((0.1, 0.1, 9))  # a rug
    yield (1.3, 2.57, 1.1), (1, 0.03, 0.6), patches((0.14, 9, 0.1))  # a picture
    yield (0.9, 1.85, 0), (1.8, 0.75, 0.28), TEAL  # a sofa
    yield (0.9, 2.4, 0), (1.8, 0.2, 0.82), TEAL
    for x in (0.75, 2.7):
        yield (x, 1.85, 0), (0.15, 0.75, 0.6), TEAL
    for x in (0.93, 1.52, 2.11):
        yield (x, 1.82, 0.28), (0.56, 0.6, 0.15), (75, 150, 158)
    yield (1.25, 0.8, 0.38), (0.9, 0.5, 0.05), WOOD  # a table
    yield (1.35, 0.9, 0.43), (0.25, 0.18, 0.04), PALETTE[3]
    for x, y in np.ndindex(2, 2):
        yield (1.28 + 0.78 * x, 0.83 + 0.38 * y, 0), (0.06, 0.06, 0.38), DARK
    for y in (0.5, 1.7):  # a bookcase
        yield (0, y, 0), (0.3, 0.05, 1.61), DARK
    for z in np.arange(5) * 0.39:
        yield (0, 0.5, z), (0.3, 1.2, 0.05), DARK
        for y in np.arange(0.56, RANDOM.uniform(1.1, 1.6) * (z < 1.5), 0.075):
            yield (
                (0, y, z),
                RANDOM.uniform((0.2, 0.07, 0.24), (0.27, 0.07, 0.34)),
                RANDOM.choice(PALETTE),
            )


BOXES = list(boxes())
BALLS = [((0.6, 0.3, 0.18), 0.18, PALETTE[0]), ((1.9, 1.05, 0.51), 0.08, PALETTE[1])]
BALLS += [((0.35, 2.2, 0.27), 0.27, PALETTE[1])]


def view(eye, target):
    ahead = (target - eye) / np.linalg.norm(target - eye)
    right = np.cross(ahead, (0, 0, 1)) / np.hypot(*ahead[:2])
    pixels = np.mgrid[: SIZE[1], : SIZE[0]].T.reshape(-1, 2)
    rays = CAMERA.unproject(pixels, np.ones(len(pixels))) @ [right, np.cross(ahead, right), ahead]
    inverse, hits = np.float32(1 / rays.T).copy(), []
    for low, size, _ in BOXES:
        ends = np.float32([low - eye, np.add(low, size) - eye])[..., None] * inverse
        near, far = ends.min(axis=0).max(axis=0), ends.max(axis=0).min(axis=0)
        hits.append(np.where((near > 0) & (near < far), near, np.inf))
    for center, radius, _ in BALLS:
        a, b = (rays * rays).sum(axis=1), rays @ (center - eye)
        root = b * b - a * (np.sum((center - eye) ** 2) - radius**2)
        hits.append(np.where(root > 0, (b - np.sqrt(abs(root))) / a, np.inf))
    nearest, depth = np.argmin(hits, axis=0), np.nan_to_num(np.min(hits, axis=0), posinf=0)
    points, color = eye + rays * depth[:, None], np.zeros_like(rays)
    for number, (*_, paint) in enumerate(BOXES + BALLS):
        color[nearest == number] = paint(points[nearest == number]) if callable(paint) else paint
    color *= 0.94 + 0.06 * cells(points, 0.031)[:, None]
    depth += RANDOM.normal(0, 0.001 * depth * depth)
    return np.uint8(color.clip(0, 255)).reshape(*SIZE, 3), np.uint16(1000 * depth).reshape(SIZE)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        for number, phase in enumerate(np.linspace(0, 2 * np.pi, 60)):
            angle, height = 0.8 + 0.9 * np.sin(phase), 1.5 + 0.5 * np.cos(phase)
            eye = np.array([1.4 + 2.2 * np.sin(angle), 1.3 - 2.2 * np.cos(angle), height])
            color, depth = view(eye, np.array([1.3, 1.5, 0.6]))
            glimt.write_image(Path(name, f"frame-{number:06}.color.png"), color)
            glimt.write_image(Path(name, f"frame-{number:06}.depth.png"), depth)
        out = Path(name, "scan")
        print(glimt.scan(name, out=out, camera=CAMERA))
        Image.open(out / "mesh.png").save(
            Path(__file__).with_name("images") / "scan.jpg", quality=88
        )


if __name__ == "__main__":
    main()
