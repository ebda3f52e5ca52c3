import numpy as np
from PIL import Image
from scipy.sparse import coo_array

from glimt.draw.match_graph import draw_match_graph, layout


def ring(photos, total):
    first = np.arange(photos)
    return coo_array((first % 3 + 100, (first, (first + 1) % photos)), (total, total))


def test_a_loop_is_laid_out_as_one():
    points = layout(ring(200, 200))
    np.testing.assert_allclose(np.hypot(*points.T), 1, atol=0.1)
    assert np.hypot(*np.diff(points, axis=0).T).max() < 0.05


def test_a_large_collection_and_its_lone_photos():
    asked = []

    def thumbnail(name, side):
        asked.append(name)
        return Image.new("RGB", (side, side), (255, 0, 255)) if len(asked) > 1 else None

    names = [f"a long folder name/東京\n{index}.jpg" for index in range(20)]
    picture = draw_match_graph(ring(30_000, 30_020).tocsr(), [np.arange(30_000)], names, thumbnail)
    assert asked == names[:8]
    assert (picture == (255, 0, 255)).all(axis=2).sum() > 7 * 100**2
    matrix = picture[36:596, 584:1144]
    assert (matrix[100, 400] != np.diagonal(matrix).T).any(axis=1).all()
