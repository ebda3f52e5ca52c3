import dataclasses
import hashlib
import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import glimt

ROOT = Path(__file__).parent.parent


def random_image(rng, shape, dtype):
    if np.dtype(dtype).kind == "f":
        return rng.random(shape, np.float32).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def arrays_of(result):
    if dataclasses.is_dataclass(result):
        values = [getattr(result, f.name) for f in dataclasses.fields(result) if f.compare]
    else:
        values = result if isinstance(result, list) else [result]
    return [np.asarray(value) for value in values if value is not None]


def assert_same_bytes(first, second):
    for a, b in zip(arrays_of(first), arrays_of(second), strict=True):
        np.testing.assert_array_equal(a, b, strict=True)
        assert a.tobytes() == b.tobytes()


def assert_same_on_all_devices(compute):
    first, *others = (compute(device) for device in glimt.devices())
    for other in [*others, compute(glimt.devices()[0])]:
        assert_same_bytes(first, other)


def digest(result):
    return hashlib.sha256(b"".join(a.tobytes() for a in arrays_of(result))).hexdigest()[:16]


@contextmanager
def full_disk(nbytes):
    """No file can grow past this size."""
    import pytest  # the benchmarks and workloads use this module too

    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (nbytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def start_python(code, *arguments, **environment):
    paths = [str(ROOT), str(Path(glimt.__file__).parent.parent), os.environ.get("PYTHONPATH", "")]
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths), **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def output_of(process, timeout=400):
    try:
        output, _ = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert process.returncode == 0, output
    return output.strip()


def run_python(code, *arguments, **environment):
    return output_of(start_python(code, *arguments, **environment))
