"""A collection's view graph, as a drawing and as a matrix, above the photos that it lacks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy.sparse import csgraph

from glimt.draw.canvas import BACKGROUND, GAP, TEXT

_SIDE = 560  # of the graph and of the matrix
_LINE = 24
_THUMBNAILS = 8
_MOST_GROUPS, _MOST_EDGES, _PIVOTS = 9, 20_000, 40
_PANEL, _ALONE = (36, 39, 45), (255, 110, 100)
_GROUP_COLORS = ((110, 220, 140), (110, 180, 255), (255, 200, 90), (220, 140, 255))
_HEAT = np.array([(50, 80, 150), (40, 170, 160), (250, 235, 110)])  # from few inliers to many


def draw_match_graph(
    inliers: Any,
    groups: Sequence[NDArray[np.intp]],
    isolated: Sequence[str],
    thumbnail: Callable[[str, int], Image.Image | None],
) -> NDArray[np.uint8]:
    """`inliers` is a sparse (N, N) array that holds each pair once; `groups` index it."""
    width, top = 2 * _SIDE + 3 * GAP, GAP + _LINE
    cell = (width - GAP) // _THUMBNAILS
    below = top + _SIDE + GAP
    height = below + _LINE + (cell + _LINE if isolated else 0)
    canvas = Image.new("RGB", (width, height), BACKGROUND)
    draw, font = ImageDraw.Draw(canvas), ImageFont.load_default(15)

    shown = f", the largest {_MOST_GROUPS} shown" * (len(groups) > _MOST_GROUPS)
    title = (
        f"Photos: {inliers.shape[0]:,}. Verified pairs: {inliers.nnz:,}. Groups: {len(groups):,}"
    )
    draw.text((GAP, GAP), title + shown, TEXT, font)
    canvas.paste(_graphs(inliers, groups[:_MOST_GROUPS]), (GAP, top))
    scale = f", from {inliers.data.min():,} (blue) to {inliers.data.max():,}" if groups else ""
    draw.text((_SIDE + 2 * GAP, GAP), f"Inliers of each pair, in file order{scale}", TEXT, font)
    canvas.paste(_matrix(inliers), (_SIDE + 2 * GAP, top))

    if not isolated:
        draw.text((GAP, below), "Every photo is connected to another.", TEXT, font)
        return np.asarray(canvas)
    shown = f", the first {_THUMBNAILS} shown" * (len(isolated) > _THUMBNAILS)
    draw.text((GAP, below), f"Connected to nothing: {len(isolated):,}{shown}", _ALONE, font)
    small = ImageFont.load_default(12)
    for index, name in enumerate(isolated[:_THUMBNAILS]):
        left = GAP + index * cell
        if (picture := thumbnail(name, cell - GAP)) is not None:
            canvas.paste(picture, (left, below + _LINE))
        label = name.encode("unicode_escape").decode()  # Pillow's own font has only ASCII
        while small.getlength(label) > cell - GAP:
            label = f"...{label[4:]}"
        draw.text((left, below + _LINE + cell - GAP // 2), label, TEXT, small)
    return np.asarray(canvas)


def _matrix(inliers: Any) -> Image.Image:
    """Where several pairs fall on one pixel, it shows the best."""
    pairs, photos = inliers.tocoo(), inliers.shape[0]
    cells = min(photos, _SIDE)
    most = np.zeros((cells, cells))
    rows, columns = (ends.astype(np.int64) * cells // photos for ends in (pairs.row, pairs.col))
    np.maximum.at(most, (rows, columns), pairs.data)
    most = np.maximum(most, most.T)
    pixels = np.full((cells, cells, 3), _PANEL, np.uint8)
    if pairs.nnz:
        stops = np.geomspace(pairs.data.min(), pairs.data.max() + 1, len(_HEAT))
        heat = [np.interp(np.log(most[most > 0]), np.log(stops), channel) for channel in _HEAT.T]
        pixels[most > 0] = np.column_stack(heat)
    return Image.fromarray(pixels).resize((_SIDE, _SIDE), Image.Resampling.NEAREST)


def _graphs(inliers: Any, groups: Sequence[NDArray[np.intp]]) -> Image.Image:
    """The first group is large, and the others lie in a row below it."""
    side = 2 * _SIDE  # drawn at twice the size, for smooth lines
    panel = Image.new("RGB", (side, side), _PANEL)
    draw = ImageDraw.Draw(panel)
    small = side // max(len(groups) - 1, 4) if len(groups) > 1 else 0
    for index, group in enumerate(groups):
        size = small if index else side - small
        corner = ((index - 1) * small, side - small) if index else (small // 2, 0)
        graph = inliers[group][:, group].tocoo()
        points = (layout(graph) * 0.44 + 0.5) * size + corner
        color = _GROUP_COLORS[index % len(_GROUP_COLORS)]
        strength = np.log(graph.data) / np.log(graph.data.max() + 1)
        for edge in np.argsort(graph.data)[:: -(-graph.nnz // _MOST_EDGES)].tolist():
            weight = 0.6 * strength[edge] ** 3
            shade = tuple(int(a + (b - a) * weight) for a, b in zip(_PANEL, color, strict=True))
            draw.line([*points[graph.row[edge]], *points[graph.col[edge]]], shade, 2)
        radius = float(np.clip(size / 15 / len(group) ** 0.5, 1.5, 9))
        for point in points.tolist():
            draw.circle(point, radius, color)
    return panel.reduce(2)


def layout(graph: Any) -> NDArray[np.float64]:
    """(N, 2) within -1..1 for a connected graph; photos that share many inliers lie close.

    This is Pivot MDS (Brandes and Pich 2006): classical scaling of the distances to a few pivots,
    so its cost is linear in the edges.
    """
    lengths = graph.tocsr().astype(np.float64)
    lengths.data **= -0.5
    pivots = min(graph.shape[0], _PIVOTS)
    distances = np.empty((pivots, graph.shape[0]))
    for index in range(pivots):
        furthest = distances[:index].min(axis=0).argmax() if index else 0
        distances[index] = csgraph.dijkstra(lengths, directed=False, indices=furthest)
    squares = distances.T**2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    axes, sizes, _ = np.linalg.svd(squares, full_matrices=False)
    points = axes[:, :2] * np.sqrt(sizes[:2])
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    return np.asarray(points / np.abs(points).max())
