import threading

import pytest

from glimt.util.threads import meanwhile


def test_a_task_runs_beside_the_block_and_ends_with_it():
    started, release, ended = (threading.Event() for _ in range(3))

    def task():
        started.set()
        release.wait()
        ended.set()

    with meanwhile(task):
        assert started.wait(10)
        threading.Timer(0.02, release.set).start()
    assert ended.is_set()


def test_its_result_or_its_error_comes_though_the_other_thread_is_busy():
    release = threading.Event()
    with meanwhile(release.wait):
        with meanwhile(lambda: 7) as result:
            assert result() == 7
        release.set()
    with meanwhile(lambda: 1 / 0) as result, pytest.raises(ZeroDivisionError):
        result()
