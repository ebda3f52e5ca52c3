"""Two views of made-up scenes, with their true geometry."""

import numpy as np
from scipy.spatial.transform import Rotation

CAMERA = np.array([[700, 0, 400], [0, 700, 300], [0, 0, 1.0]])
SIZE = 800, 600


def views(seed, deep=0, flat=0, wrong=0, noise=0.5, move=None):
    """Matches at any depth, then on a plane, then random ones; and exact matches at any depth."""
    rng = np.random.default_rng(seed)
    turn = Rotation.from_rotvec(rng.normal(0, 0.06, 3)).as_matrix()
    direction = rng.normal(size=3)
    move = direction / np.linalg.norm(direction) if move is None else np.asarray(move)

    def seen(count, on_plane):
        source = rng.uniform(0, SIZE, (count, 2))
        rays = np.column_stack([source, np.ones(count)]) @ np.linalg.inv(CAMERA).T
        depths = 10 / (rays @ (0.2, -0.1, 1)) if on_plane else rng.uniform(3, 8, count)
        image = (rays * depths[:, None] @ turn.T + move) @ CAMERA.T
        return np.hstack([source, image[:, :2] / image[:, 2:]])

    pairs = np.vstack([seen(deep, False), seen(flat, True), rng.uniform(0, SIZE * 2, (wrong, 4))])
    pairs += rng.normal(0, noise, pairs.shape)
    return pairs[:, :2], pairs[:, 2:], seen(200, False)


def sampson(matrix, source, target):
    a, b = (np.column_stack([p, np.ones(len(p))]) for p in (source, target))
    gradients = np.hstack([(a @ matrix.T)[:, :2], (b @ matrix)[:, :2]])
    return np.abs(np.einsum("ni,ij,nj->n", b, matrix, a)) / np.linalg.norm(gradients, axis=1)


def true_error(matrix, exact):
    return np.sqrt(np.mean(sampson(matrix, exact[:, :2], exact[:, 2:]) ** 2))
