import numpy as np
import pytest

from glimt.draw.dots import HEIGHT, WIDTH, nearest_dots


@pytest.mark.parametrize(("count", "side"), [(0, 1), (3000, 1), (3000, 4)])
def test_a_pixel_shows_what_a_painter_would(count, side):
    random = np.random.default_rng(0)
    xy, depths = random.uniform(-5, 60, (count, 2)), random.normal(0, 1, count)
    expected = np.full((HEIGHT, WIDTH), -1)
    for point in np.argsort(-depths):
        x, y = np.floor(xy[point] - side / 2).astype(int)
        if min(x, y) >= 0:
            expected[y : y + side, x : x + side] = point
    np.testing.assert_array_equal(nearest_dots(xy, depths, side), expected)
