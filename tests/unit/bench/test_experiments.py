"""What --try takes, which replica it borrows, and what keeps an experiment out of the pool."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ocrfleet.bench.settings import site_lines, split_values, variants_of
from ocrfleet.bench.workload import levels_of
from ocrfleet.errors import FleetError, InputError
from ocrfleet.onhost import files, records
from ocrfleet.onhost.serve import pool, replica
from ocrfleet.plan.experiments import choose_replica, stage_experiment
from ocrfleet.sitefile import load_site
from tests.unit import fake_fleet


def site_with(folder, **overrides):
    service = {"recipe": "paddleocr-vl-atlas", "hosts": ["a"], **overrides}
    (folder / "fleet.yml").write_text(yaml.safe_dump({"services": {"ocr": service}}, sort_keys=False))
    return load_site(folder / "fleet.yml")


VALUES = st.recursive(st.integers() | st.text(), lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=4)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(VALUES, min_size=1, max_size=3))
def test_json_values_keep_their_commas(values):
    assert list(map(json.loads, split_values(",".join(map(json.dumps, values))))) == values


@pytest.mark.parametrize(
    ("option", "overrides", "changes"),
    [
        ("--max_num_seqs=1, 4", {}, [{"serve": {"max-num-seqs": n}} for n in (1, 4)]),
        ("no-async-scheduling=true,false,null", {}, [{"serve": {"async-scheduling": v}} for v in (False, None)]),
        (
            'compilation-config={"a":[1,2],"b":"c,d"}',
            {},
            [{"serve": {"compilation-config": {"a": [1, 2], "b": "c,d"}}}],
        ),
        ("env.X=1.10,'a,b',on,null", {}, [{"env": {"X": v}} for v in ("1.10", "a,b", "on")]),
        ("patches.fia-4in1=on,off", {}, [{"patches": {"fia-4in1": None}}]),
        ("patches.fia-4in1=on", {"patches": {"fia-4in1": None}}, None),
    ],
)
def test_the_printed_lines_give_the_setting_that_was_tried(tmp_path, option, overrides, changes):
    present, *others = variants_of(site_with(tmp_path, **overrides), "ocr", [option])
    assert present.settings == {}
    assert changes is None or [each.settings for each in others] == changes
    for each in others:
        lines = yaml.safe_load(site_lines("ocr", each.settings))["services"]["ocr"]
        assert site_with(tmp_path, **overrides | lines).services["ocr"] == each.service != present.service


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["max-num-seqs"], "needs a key and values"),
        (["max-num-seqs=1,,2"], "needs a key and values"),
        (["port=1,2"], "sets this flag itself"),
        (["tp=1,2"], "must be 1"),
        (["a b=1"], "not the long name"),
        (["max-num-seqs=1\uff0c4"], "full-width"),
        (['compilation-config={"a":1'], "no partner"),
        (["compilation-config={a:1}"], "not valid JSON"),
        (["env.1X=a"], "variable's name"),
        (["env.X=a\nb"], "cannot be printed"),
        (['env.X="\\u0000"'], "cannot be printed"),
        (["env.VLLM_PORT=1"], "sets this variable itself"),
        (["patches.fia=off"], "fia-4in1"),
        (["patches.fia-4in1=maybe"], "on or off"),
        (["served-model-name=a"], "not the speed"),
        (["max-num-seqs=1", "max_num_seqs=2"], "twice"),
        (["async-scheduling=true"], "only what ocr has now"),
        (["aa=1,2,3,4,5,6", "bb=1,2,3,4,5,6"], "36 combinations"),
    ],
)
def test_bad_settings_are_refused(tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        variants_of(site_with(tmp_path), "ocr", options)


@pytest.mark.parametrize("text", ["", "0", "1,x", "-1", "1.5", "2000", "9" * 5000])
def test_a_bad_concurrency_is_refused(text):
    with pytest.raises(InputError):
        levels_of(text)


def deployed(folder, devices, **rest):
    fleet = fake_fleet.FakeFleet(folder, {name: fake_fleet.atlas(count) for name, count in devices.items()})
    fleet.write({"ocr": fake_fleet.service(list(devices))}, **rest)
    fleet.deploy()
    return fleet


def test_the_floor_holds_unless_it_is_waived(tmp_path):
    def choose(fleet, hosts, waived=()):
        return choose_replica(fleet.site, fleet.survey(), "ocr", hosts, (), waived)

    fleet = deployed(tmp_path, {"a": 1})
    with pytest.raises(FleetError, match="only ready replica"):
        choose(fleet, ["a"])
    assert choose(fleet, ["a"], ["floor"]) == ("a", 0)
    fleet = deployed(tmp_path, {"a": 1, "b": 3})
    assert choose(fleet, ["a", "b"]) == ("b", 0)
    with pytest.raises(FleetError, match="no gateway"):
        choose(fleet, ["a"])
    fleet.replicas("b")[2].state = "failed"
    with pytest.raises(FleetError, match="1 of 4 replicas of ocr are down"):
        choose(fleet, ["b"])


def test_an_experiment_writes_only_to_a_folder_of_its_own(tmp_path):
    fleet = deployed(tmp_path, {"a": 2})
    survey, variants = fleet.survey(), variants_of(fleet.site, "ocr", ["max-num-seqs=7"])
    stages = [stage_experiment(fleet.site, survey, each.service, 1, fake_fleet.Artifacts(), ()) for each in variants]
    assert [each.difference for each in stages] == [None, "changed flags (--max-num-seqs)"]
    for each in stages:
        assert pool.is_experiment(each.instances[1].path) and not each.builds
        assert all("/releases/ocr/trial-" in item["path"] for item in each.files.arguments["contents"])


def test_an_experiment_stays_out_of_the_pool_and_its_drain_ends_with_it(tmp_path, monkeypatch):
    for module, name in ((files, "RUN"), (replica, "RUN"), (replica, "SERVICES")):
        monkeypatch.setattr(module, name, tmp_path)
    monkeypatch.setattr(pool, "apply", lambda each: None)
    each = replica.LocalReplica("ocr", 0)

    def stage_after_gate(release):
        pool.move(each, replica.QUEUED, instance=f"/releases/ocr/{release}/0-a")
        # As a switch does, while the gate is still at work.
        each.note(instance=None)
        pool.move(each, replica.IN)
        return each.live["stage"]

    assert stage_after_gate("trial-1") == replica.ASIDE
    records.write(each.drained_file, {"quarantine": False, "trial": True})
    assert (stage_after_gate("trial-1"), stage_after_gate("1"), each.drained) == (replica.ASIDE, replica.IN, {})
    records.write(each.drained_file, {"quarantine": False})
    assert stage_after_gate("1") == replica.ASIDE
