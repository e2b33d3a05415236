"""What format 1 left on hosts and controllers, which every later version must open. Never make the samples anew."""

import contextlib
import json
import os
import sys
from pathlib import Path

import pytest

from ocrfleet.artifacts.lock.own_lock import read_own
from ocrfleet.artifacts.lock.pins import Pins
from ocrfleet.errors import InputError
from ocrfleet.onhost import audit, files, identity, layout, records
from ocrfleet.onhost.build import trees
from ocrfleet.onhost.errors import HostError
from ocrfleet.onhost.layout import HOST_FORMAT
from ocrfleet.onhost.probe import machine
from ocrfleet.onhost.probe import survey as probe
from ocrfleet.onhost.serve import haproxy, path, units
from ocrfleet.plan.model import Survey
from ocrfleet.plan.rollback.planner import plan_rollback, previous_setting
from ocrfleet.sitefile import load_fleet
from ocrfleet.state.snapshot import Snapshot

STORED = Path(__file__).parents[1] / "stored/v1"
ROOT, STATE = "/opt/ocrfleet", "/var/lib/ocrfleet"
FIRST, RUNNING, LEFT = "b3450b84ed91", "be52ff8fe914", "9cf83679baff"
ACTIVE = {"ActiveState": "active", "SubState": "running", "UnitFileState": "enabled"}


def sample(host):
    return json.loads((STORED / f"hosts/{host}.json").read_bytes())


def unpack(stored, disk):
    for name, content in (stored["files"] | stored["links"]).items():
        path = Path(f"{disk}{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        if name in stored["links"]:
            path.symlink_to(f"{disk}{content}")
        else:
            path.write_bytes(content.encode())
    for seal in disk.rglob(trees.SEAL):
        for name, (_, changed, mode, _) in json.loads(seal.read_bytes())["files"].items():
            os.utime(seal.parent / name, (changed, changed))
            (seal.parent / name).chmod(mode)


@contextlib.contextmanager
def on_host(stored, disk):
    """onhost reads the stored files below `disk`. Only what systemd, HAProxy and the hardware say is made up."""
    unpack(stored, disk)
    read_json, unit = records.read, dict.fromkeys(units.PROPERTIES.split(","), "") | ACTIVE
    ours = (layout.ETC, layout.STATE, layout.RUN, layout.UNITS)

    def read_below(file):
        return json.loads(json.dumps(read_json(file)).replace(f'"{ROOT}', f'"{disk}{ROOT}'))

    with pytest.MonkeyPatch.context() as patch:
        for module in [module for name, module in sys.modules.items() if name.startswith("ocrfleet.onhost.")]:
            for name, value in list(vars(module).items()):
                if isinstance(value, Path) and any(map(value.is_relative_to, ours)):
                    patch.setattr(module, name, Path(f"{disk}{value}"))
        patch.setattr(records, "read", read_below)
        patch.setattr(os, "geteuid", lambda: 0)
        patch.setattr(units, "show", lambda names: dict.fromkeys(names, unit))
        patch.setattr(identity, "boot", lambda: disk.name)
        patch.setattr(path, "look", lambda *_: {})
        patch.setattr(haproxy, "ask", lambda *_: "")
        patch.setattr(machine, "describe", lambda *_: stored["machine"])
        yield


def snapshot_of(stored, disk):
    with on_host(stored, disk):
        found = probe.everything(None, {}, deep=True)
    return Snapshot(**json.loads(json.dumps(found).replace(str(disk), "")))


@pytest.fixture
def hosts(tmp_path):
    return {name: snapshot_of(sample(name), tmp_path / name) for name in ("cuda-1", "gw-1")}


def test_a_host_is_read_whole(hosts):
    host, service = hosts["cuda-1"], hosts["cuda-1"].service("cuda")
    assert (host.root, host.epoch, host.keys.accepts("a key"), host.keys_applied) == (ROOT, 4, True, True)
    assert host.trees == {f"{ROOT}/runtimes/311adc92e4b5": None, f"{ROOT}/weights/be88f79d3393": None}
    assert (host.garbage, host.proxies["cuda"].ports) == ([], [8118])
    assert (service.base_port, service.drain_timeout) == (20000, 600)
    assert (service.ledger.history, service.ledger.held) == ([[FIRST], [RUNNING]], [LEFT])
    assert [(each.state, each.release, each.port, each.drift) for each in service.replicas.values()] == [
        ("ready", RUNNING, 20000, None),
        ("drained", RUNNING, 20020, None),
    ]
    assert service.replicas[1].aside_reason.endswith(": fan")
    assert all(each.instance == each.good and each.trees == list(host.trees) for each in service.replicas.values())


def test_a_gateway_is_read_whole(hosts):
    gateway = hosts["gw-1"]
    assert (gateway.services, gateway.keys_applied, gateway.proxies["gateway"].ports) == ({}, True, [8118])
    assert gateway.proxies["gateway"].routes["cuda"]["members"] == {"cuda-1": {"address": "192.0.2.2", "port": 8118}}
    assert gateway.proxies["gateway"].config == files.sha256(sample("gw-1")["files"]["/etc/ocrfleet/gateway.cfg"])


def test_every_record_and_audit_line_is_read(tmp_path):
    stored = sample("cuda-1")
    with on_host(stored, tmp_path):
        assert all(records.read(Path(f"{tmp_path}{name}")) for name in stored["files"] if ".json" in name)
        events = audit.last(1000)
    assert len(events) == stored["files"][f"{STATE}/audit.log"].count("\n")
    assert (events[-1]["event"], events[-1]["reason"]) == ("drain", "fan")


def test_releases_and_instances_keep_their_names(hosts):
    """Or else an upgrade of ocrfleet would restart every replica."""
    host, service = hosts["cuda-1"], hosts["cuda-1"].service("cuda")
    assert {name: release.id for name, release in service.releases.items()} == {n: n for n in (FIRST, RUNNING, LEFT)}
    instances = previous_setting("cuda", [RUNNING], host).instances([0, 1], [0, 1])
    assert {n: each.path for n, each in instances.items()} == {n: each.instance for n, each in service.replicas.items()}


def test_a_rollback_is_planned_from_it(hosts):
    fleet, survey = load_fleet(STORED / "hosts/fleet.yml"), Survey(hosts, {}, ["cuda"], str)
    # The drained replica counts as down.
    assert [each.problem.check for each in plan_rollback(fleet, survey, ()).findings] == ["floor"]
    plan = plan_rollback(fleet, survey, ["floor"])
    (rollout,) = plan.rollouts
    assert plan.findings == []
    assert {key: Path(move.target).parent.name for key, move in rollout.moves.items()} == {
        ("cuda-1", 0): FIRST,
        ("cuda-1", 1): FIRST,
    }
    assert rollout.commits["cuda-1"].arguments["ledger"]["held"] == [LEFT, RUNNING]
    assert not any(call.blobs for calls in plan.calls.values() for call in calls)


def newer(text):
    assert '"format": 1' in text
    return text.replace('"format": 1', f'"format": {HOST_FORMAT + 1}')


@pytest.mark.parametrize(
    "record",
    ["host", "proxies/cuda", "services/cuda/service", "services/cuda/switch-0", "services/cuda/drained-1"],
)
def test_a_host_with_a_newer_record_is_refused(tmp_path, record):
    stored = sample("cuda-1")
    stored["files"][f"{STATE}/{record}.json"] = newer(stored["files"][f"{STATE}/{record}.json"])
    with pytest.raises(HostError, match="newer ocrfleet"):
        snapshot_of(stored, tmp_path)


@pytest.mark.parametrize("ending", ["/release.json", "/replica.json", trees.SEAL])
def test_a_newer_file_of_a_release_is_not_taken_for_ours(tmp_path, ending):
    text = next(text for name, text in sample("cuda-1")["files"].items() if name.endswith(ending))
    (tmp_path / "file").write_text(newer(text))
    with pytest.raises(HostError, match="newer ocrfleet"):
        records.read(tmp_path / "file")


def test_an_own_wheel_lock_is_read_and_written_back_the_same(tmp_path):
    file = STORED / "own.aarch64.json"
    lock = read_own(file)
    assert (lock.origin.packages, lock.origin.overrides) == ({"transformers": "4.2"}, ["idle==2.0"])
    assert lock.wheels["tokenizers"].name == "tokenizers-2.0-py3-none-any.whl"
    assert lock.render() == file.read_text()
    (tmp_path / file.name).write_text(newer(file.read_text()))
    with pytest.raises(InputError, match="Upgrade"):
        read_own(tmp_path / file.name)


def test_a_fleet_lock_is_read_whole(tmp_path):
    text = (STORED / "bundle/fleet.lock").read_text()
    pins = Pins(STORED / "bundle/fleet.yml", repin=False)
    assert all(pins.get(key).model_dump(exclude_none=True) == pin for key, pin in json.loads(text)["pins"].items())
    (tmp_path / "fleet.lock").write_text(newer(text))
    with pytest.raises(InputError, match="newer ocrfleet"):
        Pins(tmp_path / "fleet.yml", repin=False)
