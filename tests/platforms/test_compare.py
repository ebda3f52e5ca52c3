"""What `compare` and the GitHub workflow run on other systems works on this one."""

from tests import workload
from tests.helpers import digest
from tests.platforms.systems import Native


def test_the_workload_prints_its_digests(cpu):
    printed = Native().python("-m", "tests.workload", "cpu", "adjustment")
    assert printed.split() == ["adjustment", digest(workload.run("adjustment", cpu))]
