"""Threads, processes, forks and the kernel cache."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes, output_of, random_image, run_python, start_python

BLUR = """
    import logging, sys, glimt, numpy as np
    logging.getLogger("glimt").addHandler(logging.StreamHandler())
    logging.getLogger("glimt").setLevel(logging.INFO)
    def blur(device=sys.argv[1]):
        return glimt.gaussian_blur(np.eye(300, dtype=np.uint8) * 100, 1, device=device)[9, 9]
"""
BLURRED = "28"  # 100 times the sum of the squared weights


@pytest.fixture
def caching(device):
    if device.name.startswith("opencl"):
        pytest.skip("OpenCL drivers keep their own cache")
    return lambda folder: start_python(
        BLUR + "    print(blur())", device, GLIMT_CACHE_DIR=str(folder)
    )


def test_threads_with_different_kernels(device):
    image = random_image(np.random.default_rng(0), (90, 200), np.int16)

    def blur(job):
        return glimt.gaussian_blur(image[job:], 1 + job, radius=1 + job % 3, device=device)

    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(blur, range(60)))
    assert_same_bytes(together, [blur(job) for job in range(60)])


def test_processes_fill_one_cache_and_mend_it(caching, tmp_path):
    for process in [caching(tmp_path) for _ in range(3)]:
        assert output_of(process).endswith(BLURRED)
    assert output_of(caching(tmp_path)) == BLURRED  # and nothing was compiled

    entries = list(tmp_path.glob("*/*"))
    assert {path.suffix for path in entries} == {".bin"}
    for path in entries:
        path.write_bytes(path.read_bytes()[:300])
    output = output_of(caching(tmp_path))
    assert "compiling separable" in output
    assert output.endswith(BLURRED)
    assert output_of(caching(tmp_path)) == BLURRED


def test_a_cache_that_cannot_be_written(caching, tmp_path):
    (tmp_path / "file").touch()  # stops root too, as permissions would not
    assert output_of(caching(tmp_path / "file" / "cache")).endswith(BLURRED)


@pytest.mark.usefixtures("cpu")
def test_a_thread_that_outlives_the_main_one():
    code = """
    import threading
    blur()
    threading.Thread(target=lambda: (threading.main_thread().join(), print(blur()))).start()
    """
    assert run_python(BLUR + code, "cpu").endswith(BLURRED)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.usefixtures("cpu")
def test_a_fork_while_a_sift_object_is_busy():
    code = """
    import os, signal, glimt, numpy as np
    sift = glimt.SIFT(device="cpu")
    with sift._lock:
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(len(sift(np.zeros((20, 20), np.uint8))))
    print(os.wait()[1])
    """
    assert run_python(code) == "0"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_after_use(device):
    code = """
    import os, signal
    array = glimt.asarray(np.ones(3), device=sys.argv[1])
    blur()
    if os.fork() == 0:
        signal.alarm(60)
        for use in (blur, lambda: blur(array.device), lambda: array.numpy().sum()):
            try:
                outcome = use()
            except glimt.DeviceError as error:
                outcome = error
            os.write(1, f"\\nchild: {outcome}\\n".encode())  # at once: the parent may warn too
        os._exit(0)
    assert os.wait()[1] == 0
    print(blur())
    """
    lines = run_python(BLUR + code, device).splitlines()
    child = [line.removeprefix("child: ") for line in lines if line.startswith("child:")]
    if device.name == "cpu":
        assert child == [BLURRED, BLURRED, "3.0"]
    else:
        assert ["spawn" in line for line in child] == [True] * 3
    assert lines[-1] == BLURRED
