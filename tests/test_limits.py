"""What docs/limits.md promises: refusals in little memory, long runs, and Ctrl-C."""

import gc
import signal
import sys
import time
import tracemalloc

import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes, output_of, random_image, run_python, start_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and signals")

# A call just past each limit, and the figure that its error gives. `huge` takes no memory.
PAST = {
    "gaussian_blur(huge(2**28 + 1, 64), 1)": "268,435,456",
    "erode(huge(64, 2**28 + 1), (3, 3))": "268,435,456",
    "correlate(huge(9, 9), huge(2049, 2048))": "4,194,304",
    "correlate(huge(9, 9), huge(1, 32770))": "32769",
    "separable_filter(huge(9, 9), huge(32770), [1])": "32769",
    "box_blur(huge(9, 9), 32770)": "32769",
    "gaussian_blur(huge(9, 9), 1, radius=16385)": "16384",
    "gaussian_blur(huge(9, 9), 4097)": "4096",
    "erode(huge(9, 9), huge(2049, 1))": "2048",
    "erode(huge(9, 9), (3, 3), iterations=4097)": "4096",
    "median_blur(huge(9, 9), 4096)": "4095",
    "bilateral_blur(huge(9, 9), 1, 1, radius=256)": "255",
    "adaptive_threshold(huge(9, 9), 32771)": "32769",
    "histogram(huge(9, 9), 65537)": "65536",
    "histogram(huge(2**16, 2**16))": "4,294,967,295",
    "threshold(huge(2**16, 2**16), 'otsu')": "4,294,967,295",
    "clahe(huge(9, 9), tiles=257)": "256",
    "clahe(huge(2**16, 2**15), tiles=1)": "2**31",
    "rgb_to_yuv(huge(2**26 + 1, 64), 'nv12')": "67108864",
    "yuv_to_rgb(huge(2**26 + 1, 64), 'gray')": "67108864",
    "label(huge(2**16, 2**15))": "2,147,483,647",
    "canny(huge(2**25, 1), 1, 2)": "2,147,483,647",
    "distance_transform(huge(2**28 + 1, 64))": "268,435,456",
    "SIFT()(huge(2**18 + 1, 2**14))": "262,144",
    "SIFT()(huge(20_000, 15_000))": "32 GiB",
    "match(huge(2**28 + 1, 128), huge(2, 128))": "268,435,456",
    "match(huge(2, 32769), huge(2, 32769))": "32768",
    "find_homography(*[huge(2**24 + 1, 2)] * 2)": "16,777,216",
    "find_fundamental(*[huge(2**24 + 1, 2)] * 2)": "16,777,216",
    "KDTree(huge(2**29 + 1, 3))": "536,870,912",
    "KDTree(huge(2, 9))": "1 to 8",
    "KDTree(np.float32([[2e18]]))": "1e+18",
    "KDTree([[2e150]])": "1e+150",
    "KDTree(np.eye(3)).query(huge(2**29 + 1, 3))": "536,870,912",
    "KDTree(np.eye(3)).query(np.eye(3), 2**29 + 1)": "536870912",
    "KDTree(np.eye(3)).query(np.eye(3), 2**29)": "19,327,352,832 bytes",
    "KDTree(np.eye(2)).query_grid((2**15, 2**15 + 1), [(0, 1)] * 2)": "1,073,741,824",
    "icp(huge(2**29 + 1, 3), np.eye(3), max_distance=1)": "536,870,912",
    "read_cloud(zeros('a.xyz'))": "zero bytes",
    "read_cloud(zeros('a.ply'))": "not PLY",
    "read_cloud(zeros('a.pcd'))": "not PCD",
    "io.weights.read_weights(zeros('a.txt'))": "16,777,216",
    "read_image(zeros('a.pgm', b'P5 13400 13400 255 '))": "178956970",
    "read_video(zeros('a.y4m', b'YUV4MPEG2 W67108865 H2\\n'))": "67,108,864",
}


@pytest.mark.usefixtures("cpu")
def test_past_a_limit_the_error_gives_it_within_2_gb(tmp_path):
    code = """
    import os, resource, sys, glimt, glimt.io.weights, numpy as np
    def huge(*shape):
        return np.broadcast_to(np.uint8(1), shape)
    def zeros(name, start=b""):
        with open(name, "wb") as file:
            file.write(start)
            file.truncate(3 << 30)
        return name
    os.chdir(sys.argv[1])
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    for call in sys.argv[2:]:
        try:
            print("no error:", type(eval("glimt." + call)))
        except Exception as error:
            print(isinstance(error, ValueError | glimt.DeviceError), error)
    """
    few_threads = {"GLIMT_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}  # stacks count as data
    said = run_python(code, tmp_path, *PAST, GLIMT_DEVICE="cpu", **few_threads).splitlines()
    for (call, limit), line in zip(PAST.items(), said, strict=True):
        assert line.startswith("True"), call
        assert limit.replace(",", "") in line.replace(",", ""), call


def changing_calls(rng, sift, device):
    image = random_image(rng, rng.integers(1, (50, 200)), np.uint8)
    frame = glimt.rgb_to_yuv(image, "nv12", device=device)
    glimt.yuv_to_rgb(frame, "nv12", size=image.shape, mean=rng.random(), device=device)
    glimt.gaussian_blur(image, rng.uniform(*rng.choice([(0.9, 1.1), (9, 12)])), device=device)
    footprint = rng.random(rng.integers(6, 12, 2)) < 0.6
    glimt.opening(image, footprint, device=device)
    points = rng.random((rng.integers(40, 300), 3), np.float32)
    glimt.KDTree(points, device=device).query(points[:9], rng.integers(9, 1000))
    features = sift(np.pad(image, 20))
    glimt.match(features, features)


@pytest.mark.parametrize("rounds", [150, pytest.param(1000, marks=pytest.mark.large)])
def test_changing_shapes_and_options_neither_leak_nor_compile(cpu, monkeypatch, rounds):
    """Whatever the first rounds leave in the caches, as many again leave no more."""
    rng, sift, held = np.random.default_rng(0), glimt.SIFT(device=cpu), []
    built, build = [], cpu.build
    monkeypatch.setattr(cpu, "build", lambda variant: built.append(variant) or build(variant))
    tracemalloc.start()
    for count in (max(rounds, 300), rounds):
        built.clear()
        for _ in range(count):
            changing_calls(rng, sift, cpu)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert not built
    assert held[1] - held[0] < 300_000


@pytest.mark.usefixtures("cpu")
def test_ctrl_c_stops_a_kernel_that_would_take_many_minutes():
    code = """
    import signal, threading, glimt, numpy as np
    signal.signal(signal.SIGINT, signal.default_int_handler)
    def mean(side, size):
        return glimt.correlate(np.ones((side, side), "f4"), np.ones((size, size)), device="cpu")
    mean(9, 16)
    threading.Timer(1, lambda: print("running", flush=True)).start()
    try:
        mean(6000, 2000)
    except KeyboardInterrupt:
        print(np.unique(mean(300, 16)))
    """
    process = start_python(code, GLIMT_THREADS="3")
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert output_of(process, timeout=60) == "[256.]"


def test_ctrl_c_ends_a_command_whose_kernel_would_take_many_minutes(device, tmp_path):
    if "pthread" not in device.description and not device.traits.host_memory:
        pytest.skip("no kernel takes a GPU that long")
    glimt.write_image(tmp_path / "a.png", np.zeros((3000, 3000), np.uint8))
    code = """
    import signal, sys, threading
    from glimt.__main__ import main
    from glimt.runtime.kernel import Launch
    signal.signal(signal.SIGINT, signal.default_int_handler)
    run = Launch.run
    def announced(launch):
        if launch.variant.name == "long_columns":
            launch.variant.build()
            threading.Timer(0.5, lambda: print("running", flush=True)).start()
        run(launch)
    Launch.run = announced
    main()
    """
    options = "--filter", "blur", "--sigma", 1400, "--device", device
    process = start_python(code, "filter", tmp_path / "a.png", tmp_path / "b.png", *options)
    while process.stdout.readline().startswith("Compiling"):
        pass
    process.send_signal(signal.SIGINT)
    try:
        assert (process.communicate(timeout=30)[0], process.returncode) == ("", 130)
    finally:
        process.kill()
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


def test_a_kernel_that_pauses_for_signals_misses_no_tile(cpu):
    ones, start = np.ones((500, 1000), np.float32), time.monotonic()
    while time.monotonic() < start + 1.5:  # it pauses each second
        out = glimt.correlate(ones, np.ones((151, 151)), out=np.zeros_like(ones), device=cpu)
        assert_same_bytes(out, ones * 151**2)
