"""What `compare` and the GitHub workflow run on other systems works on this one."""

import textwrap

from tests import workload
from tests.helpers import digest
from tests.platforms.compare import CORE_TESTS
from tests.platforms.systems import Native


def test_the_workload_prints_its_digests(cpu):
    printed = Native().python("-m", "tests.workload", "cpu", "tracks")
    assert printed.split() == ["tracks", digest(workload.run("tracks", cpu))]


def test_the_core_tests_import_no_package_that_the_emulated_systems_lack(cpu):
    code = """
    import sys, pytest
    sys.modules.update(dict.fromkeys(["av", "cv2", "dask", "matplotlib", "pycolmap", "pyopencl"]))
    sys.exit(pytest.main(["--collect-only", "-qq", "-p", "no:cacheprovider", *sys.argv[1:]]))
    """
    printed = Native().python("-c", textwrap.dedent(code), *CORE_TESTS, GLIMT_TEST_DEVICES="cpu")
    assert "test_device_notice.py" in printed
