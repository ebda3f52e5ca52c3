import itertools
import time

import pytest

from glimt.util.read_ahead import read_ahead


def test_results_keep_their_order_and_an_error_waits_its_turn():
    def task(number):
        time.sleep(0.01 * (number % 2 == 0))
        return 12 // (4 - number)

    results = read_ahead(task, range(9), 3)
    assert list(itertools.islice(results, 4)) == [3, 4, 6, 12]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_it_reads_only_so_far_ahead():
    started = []
    results = read_ahead(started.append, itertools.count(), 2, ahead=3)
    next(results)
    results.close()
    assert max(started) <= 3
