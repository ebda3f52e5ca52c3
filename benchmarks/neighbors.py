"""The kd-tree on about a million float32 points and as many queries, sorting them included."""

import functools

import numpy as np
from scipy.spatial import cKDTree

import glimt
from benchmarks import peers
from benchmarks.features import data_folder
from benchmarks.timing import Case, Contender

CHECKED_QUERIES = 2000
MILLION = 1_000_000


@functools.cache
def uniform(count=MILLION, dimensions=3, dtype="float32"):
    """Points, queries, and a radius that holds about 20 points in 3-D."""
    points, queries = np.random.default_rng(0).random((2, count, dimensions), dtype)
    return points, queries, 0.0168 * (MILLION / count) ** (1 / 3)


@functools.cache
def depth():
    """Eight Kinect frames of a turning camera: the even ones are searched for the odd ones."""
    clouds = []
    for path in sorted((data_folder() / "rgbd" / "tum_fr1_rpy" / "depth").iterdir())[:8]:
        image = glimt.read_image(path)
        rows, columns = np.nonzero(image)
        z = image[rows, columns] / 5000
        clouds.append(np.stack([(columns - 319.5) * z / 525, (rows - 239.5) * z / 525, z], 1))
    return *(np.concatenate(clouds[first::2], dtype=np.float32) for first in (0, 1)), 0.02


@functools.cache
def uneven(flaw):
    """The uniform cloud, changed so that many points would share a median's bin."""
    points, queries, radius = uniform()
    points = points.copy()
    if flaw == "one far outlier":
        points += 1
        points[0] = -1e9
    elif flaw == "a quarter at one place":
        points[::4] = 0
    else:
        points[:] = np.tile(points[:2], (len(points) // 2, 1))
    return points, queries, radius


@functools.cache
def reference(cloud):
    return cKDTree(cloud()[0])


def checker(cloud, k, bound):
    """Compares an even sample of a result with SciPy's distances, and its indices with those."""
    points, queries, _ = cloud()
    step = len(queries) // CHECKED_QUERIES
    sample = queries[::step]
    expected = reference(cloud).query(sample, k, distance_upper_bound=bound)[0].reshape(-1, k)
    found = np.isfinite(expected)

    def check(result):
        parts = (part[::step] for part in result)
        distances, indices = (np.asarray(getattr(p, "get", lambda p=p: p)()) for p in parts)
        np.testing.assert_allclose(distances.reshape(-1, k), expected, rtol=1e-5)
        gaps = points[indices.reshape(-1, k)[found]] - sample[np.nonzero(found)[0]]
        np.testing.assert_allclose(np.linalg.norm(gaps, axis=1), expected[found], rtol=1e-5)

    return check


def build(cloud, devices, with_peers=True):
    points, queries, _ = cloud()
    check = checker(cloud, 1, np.inf)
    for device in devices:
        run = functools.partial(glimt.KDTree, glimt.asarray(points, device=device))
        yield Contender(
            f"glimt {device}", run, lambda t: check(t.query(queries)), device.synchronize
        )
    if len(points) > 2 * MILLION or not with_peers:
        return
    if cupy := peers.on_gpu("cupy"):
        from cupyx.scipy.spatial import KDTree

        run = functools.partial(KDTree, cupy.asarray(points))
        wait = cupy.cuda.runtime.deviceSynchronize
        yield Contender("CuPy", run, lambda t: check(t.query(cupy.asarray(queries))), wait)
    yield Contender("SciPy", lambda: cKDTree(points), lambda t: check(t.query(queries, workers=-1)))


def query(cloud, k, bounded, devices):
    points, queries, radius = cloud()
    options = {"k": k, "distance_upper_bound": radius if bounded else np.inf}
    check = checker(cloud, *options.values())
    for device in devices:
        tree = glimt.KDTree(points, device=device)
        run = functools.partial(tree.query, glimt.asarray(queries, device=device), **options)
        yield Contender(f"glimt {device}", run, check, device.synchronize)
    if len(points) > 2 * MILLION:
        return
    # With a bound, CuPy 14 returns neighbours that lie beyond it.
    if not bounded and (cupy := peers.on_gpu("cupy")):
        from cupyx.scipy.spatial import KDTree

        run = functools.partial(
            KDTree(cupy.asarray(points)).query, cupy.asarray(queries), **options
        )
        yield Contender("CuPy", run, check, cupy.cuda.runtime.deviceSynchronize)
    run = functools.partial(reference(cloud).query, queries, workers=-1, **options)
    yield Contender("SciPy", run, check)


def cases(label, cloud):
    jobs = {
        "build": functools.partial(build, cloud),
        "nearest": functools.partial(query, cloud, 1, False),
        "8 nearest": functools.partial(query, cloud, 8, False),
        "32 nearest within r": functools.partial(query, cloud, 32, True),
    }
    return [
        Case(f"kd-tree, {label}: {name}", "ms", job, needs_data=cloud is depth)
        for name, job in jobs.items()
    ]


def swept(count, dimensions=3, dtype="float32"):
    cloud = functools.partial(uniform, count, dimensions, dtype)
    name = f"kd-tree sweep: build {count:,} points, {dimensions}-D {dtype}"
    return Case(name, "ms", functools.partial(build, cloud))


def flawed(flaw):
    """The peers' searches, which check their trees, would compare a query with every copy."""
    job = functools.partial(build, functools.partial(uneven, flaw), with_peers=False)
    return Case(f"kd-tree sweep: build, {flaw}", "ms", job)


CASES = [
    *cases("uniform", uniform),
    *cases("depth", depth),
    *cases("10 million", functools.partial(uniform, 10 * MILLION)),
    # One point past a power of two adds a level.
    *map(swept, (10_000, 100_000, 2**20, 2**20 + 1, 3 * MILLION)),
    *(swept(MILLION, dimensions) for dimensions in (2, 4, 6)),
    swept(MILLION, 3, "float64"),
    *map(flawed, ("one far outlier", "a quarter at one place", "copies of two points")),
]
