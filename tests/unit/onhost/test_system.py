import threading

import pytest

from ocrfleet.onhost import system


def test_work_at_once_overlaps_and_keeps_the_names_and_their_order():
    together = threading.Barrier(3, timeout=30)

    def double(number):
        together.wait()
        return 2 * number

    assert list(system.at_once(double, {"c": 1, "a": 2, "b": 3}).items()) == [("c", 2), ("a", 4), ("b", 6)]


@pytest.mark.parametrize("count", [0, 5 * system.MOST_THREADS])
def test_each_item_is_done_once(count):
    done = []
    assert len(system.at_once(done.append, {str(number): number for number in range(count)})) == count
    assert sorted(done) == list(range(count))


def test_an_error_in_a_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        system.at_once(lambda number: 1 / number, {"a": 1, "b": 0})
