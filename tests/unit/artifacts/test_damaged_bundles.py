"""Bundles that are damaged, cut short or of the wrong shape."""

import json
import random
import tarfile

import pytest
from typer.testing import CliRunner

from ocrfleet.artifacts.bundle.reader import Bundle
from ocrfleet.artifacts.fetch.progress import Progress
from ocrfleet.cli.main import app
from ocrfleet.errors import FleetError, InputError


def test_each_damaged_file_is_named_by_the_check_and_before_use(laptop):
    laptop.pack()
    assert "site.tar: intact" in laptop.run("--check", laptop.tar)
    laptop.tar.write_bytes(
        laptop.tar.read_bytes().replace(b"-up weights", b"-up weighty").replace(b"a pack", b"a pick")
    )
    with pytest.raises(FleetError, match=r"twin.bin \(weights of ocr\) has sha256"):
        laptop.deploy()
    laptop.file.unlink()
    result = CliRunner().invoke(app, ["bundle", "--check", str(laptop.tar), "--json"])
    assert result.exception.exit_code == 1
    assert {each["name"] for each in json.loads(result.stdout)["damaged"]} == {
        "twin.bin (weights of ocr)",
        "more/haproxy_2.6_arm64.deb (supplied)",
    }


def test_a_file_is_hashed_once_and_a_replaced_bundle_is_noticed(laptop, monkeypatch):
    laptop.pack()
    bundle, read = Bundle(laptop.tar, Progress(print)), []
    chunks = bundle.chunks
    monkeypatch.setattr(bundle, "chunks", lambda member: read.append(member) or chunks(member))
    assert bundle.extents(bundle.members) == bundle.extents(bundle.members)
    assert read == bundle.manifest.files
    laptop.pack()
    with pytest.raises(FleetError, match="changed while it was in use"):
        bundle.extents(bundle.members)


def test_any_cut_and_any_flipped_byte_is_refused(laptop):
    laptop.pack()
    whole, chance = laptop.tar.read_bytes(), random.Random(1)
    for size in (*range(0, len(whole), 512), len(whole) - 1, *chance.sample(range(len(whole)), 50)):
        laptop.tar.write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"cut short|not a bundle"):
            Bundle(laptop.tar, Progress(print))
    for place in chance.sample(range(len(whole)), 400):
        laptop.tar.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(FleetError):
            bundle = Bundle(laptop.tar, Progress(print))
            bundle.extents(bundle.members)


def adding(name, kind=tarfile.REGTYPE):
    header = tarfile.TarInfo(name)
    header.type = kind
    return lambda members: members.append((header, b""))


def editing(old, new):
    return lambda members: members.insert(0, ((first := members.pop(0))[0], first[1].replace(old, new, 1)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (adding("../outside"), "leaves its folder"),
        (adding("/outside"), "leaves its folder"),
        (editing(b'"files/', b'"../'), "leaves its folder"),
        *((adding("odd", kind), "no plain file") for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE)),
        (adding("extra"), "'extra', which its manifest does not list"),
        (lambda members: members.append(members[-1]), "twice"),
        (lambda members: members.pop(), "it lacks"),
        (lambda members: members.reverse(), "does not begin with manifest.json"),
        (editing(b"config.json", b"confog.json"), "damaged manifest"),
        (editing(b"{", b"["), "damaged manifest"),
        (editing(b'"format": 1', b'"format": 2'), "format 2, from a newer ocrfleet"),
    ],
)
def test_a_bundle_of_the_wrong_shape_is_refused(laptop, change, message):
    laptop.pack()
    laptop.rewrite(change)
    with pytest.raises(InputError, match=message):
        laptop.run("--check", laptop.tar)
