"""The view graph: photos, joined by their verified pairs."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glimt.io.colmap.records import image_ids
from glimt.io.images.files import write_image
from glimt.io.images.photos import thumbnail
from glimt.util.groups import rows_of_groups


class ViewGraph:
    def __init__(
        self, ids: dict[str, int], pair_ids: NDArray[np.int64], inliers: NDArray[np.int64]
    ) -> None:
        """`ids` is in the photos' order. The others are as `Store.pairs` gives them."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        names = list(ids)
        place = np.zeros(max(ids.values()) + 1, np.int32)
        place[list(ids.values())] = np.arange(len(names))
        ends = place[image_ids(pair_ids[inliers > 0])].T
        self._inliers = csr_array((inliers[inliers > 0], tuple(ends)), (len(names),) * 2)
        count, labels = connected_components(self._inliers, directed=False)
        members = rows_of_groups(labels, count)
        self._groups = sorted((group for group in members if len(group) > 1), key=len, reverse=True)
        self.groups = tuple(tuple(names[i] for i in group) for group in self._groups)
        self.isolated = tuple(names[group[0]] for group in members if len(group) == 1)

    def draw(self, path: Path, folder: Path) -> None:
        from glimt.draw.canvas import displayable
        from glimt.draw.match_graph import draw_match_graph

        def small_picture(name: str, side: int) -> Image.Image | None:
            if (pixels := thumbnail(folder / name, side)) is None:
                return None
            picture = displayable(pixels)
            picture.thumbnail((side, side))
            return picture

        picture = draw_match_graph(self._inliers, self._groups, self.isolated, small_picture)
        write_image(path, picture)
