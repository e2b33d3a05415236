"""What a host says, when it is cut short or damaged."""

import pytest

from ocrfleet.errors import InputError
from ocrfleet.ssh import program, remote
from ocrfleet.state.snapshot import InstalledService


def test_a_line_that_the_link_cut_short_is_no_message():
    line = f'{program.MARK}{{"result": {{"root": "/opt/ocrfleet"}}}}'
    assert program.parse_message(line) == {"result": {"root": "/opt/ocrfleet"}}
    assert all(program.parse_message(line[:end]) == {} for end in range(len(line)))


def test_a_damaged_release_counts_as_absent():
    assert InstalledService(base_port=20000, releases={"abc": {"modem": "x"}}).releases == {}


def test_a_fault_of_the_controllers_is_not_blamed_on_a_host():
    def work(host):
        raise InputError("bad configuration")

    with pytest.raises(InputError, match="bad configuration"):
        remote.on_hosts(["a", "b"], work, 5)
