import runpy
import sys

import numpy as np
import pytest

import glimt
from tests.helpers import ROOT, random_image, run_python

pytest.importorskip("dask.array")

EXAMPLE = ROOT / "examples" / "larger_than_memory.py"


@pytest.mark.parametrize(("shape", "dtype"), [((150, 131), "f4"), ((131, 150, 3), "u1")])
def test_tiles_give_the_whole_images_bytes(tmp_path, shape, dtype):
    image = random_image(np.random.default_rng(0), shape, dtype)
    np.save(tmp_path / "in.npy", image)
    blur_file = runpy.run_path(str(EXAMPLE))["blur_file"]
    blur_file(tmp_path / "in.npy", tmp_path / "out.npy", 1.5, tile=64)
    assert np.load(tmp_path / "out.npy").tobytes() == glimt.gaussian_blur(image, 1.5).tobytes()
    with pytest.raises(FileExistsError):
        blur_file(tmp_path / "in.npy", tmp_path / "in.npy", 1.5)


@pytest.mark.usefixtures("cpu")
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    "shape", [(60_000, 2000), pytest.param((40_000, 40_000), marks=pytest.mark.large)]
)
def test_the_process_stays_far_smaller_than_the_image(tmp_path, shape):
    source, target = tmp_path / "in.npy", tmp_path / "out.npy"
    image = np.lib.format.open_memmap(source, "w+", np.float32, shape)
    corner = np.s_[900:1100, 900:1100]  # of four tiles
    image[corner] = np.random.default_rng(0).random((200, 200))
    code = """
    import pathlib, runpy, sys
    runpy.run_path(sys.argv[1])["blur_file"](sys.argv[2], sys.argv[3], 1.5, tile=1000)
    print(pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    """
    peak = run_python(code, EXAMPLE, source, target, GLIMT_DEVICE="cpu", DASK_NUM_WORKERS="2")
    assert int(peak) * 1024 < 0.6 * image.nbytes
    expected = glimt.gaussian_blur(image[:1200, :1200], 1.5)[corner]
    np.testing.assert_array_equal(np.load(target, mmap_mode="r")[corner], expected)
    target.unlink()
