"""Records on hosts, when a disk rots or fills."""

import errno
import json

import pytest

from ocrfleet.onhost import files, records
from ocrfleet.onhost.build import prune
from ocrfleet.onhost.errors import HostError
from ocrfleet.onhost.serve import replica

RECORD = {"base_port": 20000, "ledger": {"serial": 3, "history": [["文"]]}}


@pytest.fixture
def path(tmp_path, host_folders):
    records.write(path := tmp_path / "state/services/ocr/service.json", RECORD)
    return path


def test_no_flipped_bit_or_cut_changes_what_a_record_says(path):
    sound = path.read_bytes()
    flips = [sound[:n] + bytes([sound[n] ^ 1]) + sound[n + 1 :] for n in range(len(sound))]
    for damaged in [*flips, *(sound[:n] for n in range(len(sound))), bytes(len(sound)), b"[]"]:
        path.write_bytes(damaged)
        assert records.read(path).items() >= RECORD.items(), damaged


def test_pruning_mends_a_damaged_record(path, tmp_path):
    sound = path.read_bytes()
    path.write_bytes(sound.replace(b"20000", b"21000"))
    assert prune.garbage(tmp_path, {}) == [path]
    prune.collect(tmp_path)
    assert path.read_bytes() == sound


def test_two_damaged_copies_are_named(path):
    for each in (path, files.twin(path)):
        each.write_text("{")
    with pytest.raises(HostError, match=r"service\.json is damaged"):
        records.read(path)


def test_a_program_without_checksums_can_read_and_update_a_record(path):
    content = json.loads(path.read_text())
    assert content == {"format": 1, **RECORD}
    path.write_text(json.dumps(content | {"base_port": 21000}))
    assert records.read(path)["base_port"] == 21000


def test_a_removed_record_leaves_no_copy(path):
    files.remove(path)
    assert not list(path.parent.iterdir())


def test_a_switch_gets_its_verdict_on_a_full_disk(path, monkeypatch):
    each, write = replica.LocalReplica("ocr", 0), files.write

    def full(file, *arguments):
        if records.STATE in file.parents:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(file, *arguments)

    each.record_switch({"verdict": None})
    with monkeypatch.context() as patch:
        patch.setattr(files, "write", full)
        each.record_switch({"verdict": "passed"})
    assert each.last_switch == {"verdict": "passed"}
    each.record_switch(each.last_switch)
    assert records.read(each.switch_file) == {"verdict": "passed"}
    assert not each.unsaved_switch_file.exists()
