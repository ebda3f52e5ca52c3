"""Normals, thinning and outliers."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

import glimt
from tests.helpers import assert_same_bytes, digest


def sphere(count, centre=(0, 0, 0)):
    directions = np.random.default_rng(0).normal(size=(count, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return (directions + centre).astype(np.float32), directions


@pytest.fixture(scope="module")
def bunny(data):
    return glimt.read_cloud(data / "clouds" / "bun_zipper_res2.ply").points


def test_a_spheres_normals_face_the_viewpoint(device):
    points, outwards = sphere(5000, (100, 0, 0))
    normals = glimt.estimate_normals(points, viewpoint=(100, 0, 0), device=device)
    assert normals.dtype == np.float32
    assert (normals * -outwards).sum(axis=1).min() > 0.995
    out = np.empty_like(points)
    assert glimt.estimate_normals(glimt.Cloud(points), out=out, device=device) is out
    assert (out * -points).sum(axis=1).min() >= 0


def test_normals_equal_numpys_principal_axes_on_a_scan(device, bunny):
    normals = glimt.estimate_normals(bunny, k=20, device=device)
    patches = bunny[cKDTree(bunny).query(bunny, 20)[1]].astype(np.float64)
    expected = np.linalg.svd(patches - patches.mean(axis=1, keepdims=True))[2][:, 2]
    assert np.quantile(np.linalg.norm(np.cross(normals, expected), axis=1), 0.999) < 1e-4
    np.testing.assert_allclose(np.linalg.norm(normals, axis=1), 1, atol=1e-5)


def test_normals_of_a_curve_in_map_coordinates(device):
    angles = np.linspace(0, 2 * np.pi, 500, endpoint=False)
    outwards, centre = np.stack([np.cos(angles), np.sin(angles)], 1), (500_000, 5_000_000)
    normals = glimt.estimate_normals(outwards + centre, k=5, viewpoint=centre, device=device)
    np.testing.assert_allclose(normals, -outwards, atol=1e-6)


def test_neighbours_that_span_no_plane_give_nan(device):
    patch = [[0, 0, 1], [1, 0, 1], [0, 1, 1]]
    line, copies = [[20 + t, t / 2, 0] for t in (0, 0.5, 1)], [[40, 0, 0]] * 3
    points = np.float32([*patch, *line, *copies, [60, 0, 0], [np.nan, 0, 0]])
    with pytest.raises(ValueError, match="row 10"):
        glimt.estimate_normals(points, device=device)
    normals = glimt.estimate_normals(points, radius=2, skip_invalid=True, device=device)
    assert normals[:3].tolist() == [[0, 0, -1]] * 3
    assert np.isnan(normals[3:]).all()


def voxel_means(points, size, values):
    cells = np.unique(np.floor(points / size) + 0.0, axis=0, return_inverse=True)[1].ravel()
    sums = np.stack([np.bincount(cells, column) for column in values.T], axis=1)
    return sums / np.bincount(cells)[:, None]


@pytest.mark.parametrize("size", [1e-4, 0.11, 50])
def test_voxels_hold_the_means_of_points_colours_and_normals(device, size):
    points, normals = sphere(70_000)
    points[5], points[6] = 1e9, -0.0
    colors = np.random.default_rng(1).integers(0, 256, points.shape, np.uint8)
    thinned = glimt.voxel_downsample(glimt.Cloud(points, colors, normals), size, device=device)
    np.testing.assert_allclose(thinned.points, voxel_means(points, size, points), 1e-6, 2e-7)
    assert thinned.colors.dtype == np.uint8
    assert np.abs(thinned.colors - voxel_means(points, size, colors)).max() <= 0.5001
    summed = voxel_means(points, size, normals)
    expected = summed / np.linalg.norm(summed, axis=1, keepdims=True)
    np.testing.assert_allclose(thinned.normals, expected, atol=1e-5)


def test_voxels_skip_unusable_rows_only_on_request(device):
    points = np.float32([[0, 0, 0], [np.inf, 0, 0], [0.5, 0, 0], [0, np.nan, 0], [-0.5, 0, 0]])
    with pytest.raises(ValueError, match="row 1 of points"):
        glimt.voxel_downsample(points, 1, device=device)
    thinned = glimt.voxel_downsample(glimt.asarray(points, device=device), 1, skip_invalid=True)
    assert thinned.numpy().tolist() == [[-0.5, 0, 0], [0.25, 0, 0]]


def test_outliers_are_those_that_scipys_distances_give(device):
    points, _ = sphere(3000)
    points[::100] *= np.linspace(1.5, 3, 30, dtype=np.float32)[:, None]
    cloud, tree = glimt.Cloud(points, normals=-points), cKDTree(points)
    spacing = tree.query(points, 16)[0][:, 1:].mean(axis=1)
    kept, rows = glimt.remove_outliers(cloud, return_index=True, device=device)
    np.testing.assert_array_equal(
        rows, np.flatnonzero(spacing <= spacing.mean() + 2 * spacing.std())
    )
    assert set(range(3000)) - set(rows) == set(range(0, 3000, 100))
    assert_same_bytes(kept, cloud[rows])
    crowded = tree.query_ball_point(points, 0.1, return_length=True) - 1 >= 7
    kept = glimt.remove_outliers(glimt.asarray(points, device=device), k=7, radius=0.1)
    assert_same_bytes(kept.numpy(), points[crowded])


@pytest.mark.parametrize("count", [0, 1, 2])
def test_tiny_clouds_pass_through(device, count):
    points = np.eye(3, dtype=np.float32)[:count]
    assert_same_bytes(glimt.remove_outliers(points, device=device), points)
    assert_same_bytes(glimt.voxel_downsample(points, 0.5, device=device), points[::-1])
    assert np.isnan(glimt.estimate_normals(points, device=device)).sum() == 3 * count


def test_every_device_gives_these_bytes(device):
    points = np.random.default_rng(0).random((40_000, 3), np.float32)
    results = [
        glimt.voxel_downsample(points, 0.07, device=device),
        glimt.remove_outliers(points, device=device),
        glimt.estimate_normals(points, device=device),
    ]
    assert digest(results) == "f537bd001ed66970"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda p: glimt.estimate_normals(p, k=2), "k=2"),
        (lambda p: glimt.estimate_normals(p[:, :1]), r"\(N, 3\) or \(N, 2\)"),
        (lambda p: glimt.estimate_normals(p, viewpoint=(0, 0)), "viewpoint"),
        (lambda p: glimt.voxel_downsample(p, 0), "voxel_size=0"),
        (lambda p: glimt.remove_outliers(p, radius=-1), "radius=-1"),
        (lambda p: glimt.Cloud(p, colors=p[:2]), "colors has shape"),
    ],
)
def test_wrong_arguments_are_named(call, words):
    with pytest.raises(ValueError, match=words):
        call(np.eye(3, dtype=np.float32))
