import pytest

from ocrfleet.core.waves import Policy, Slot
from ocrfleet.onhost.hooks import pause


@pytest.mark.parametrize(("failures", "seconds"), [(0, 0), (1, 0), (2, 5), (3, 10), (7, 160), (8, 300), (10**6, 300)])
def test_restarts_back_off(failures, seconds):
    assert pause(failures) == seconds


def test_a_drained_replica_is_no_canary_and_goes_last():
    slots = [Slot("a", 0, False, True, 0, aside=True), *(Slot("a", n, True, True, n) for n in (1, 2, 3))]
    waves, stuck = Policy(2, pooled=True).forecast(slots, ())
    assert [[slot.device for slot in wave] for wave in waves] == [[1], [2], [3], [0]]
    assert stuck == []
