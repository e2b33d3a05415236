import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocrfleet.cli.inspect import inspect
from ocrfleet.errors import InputError
from ocrfleet.hardware.npu_smi import parse_info, parse_mapping, parse_topology
from ocrfleet.hardware.nvidia_smi import parse_gpus
from ocrfleet.hardware.saved_output import read_saved
from tests.unit.fake_fleet import FakeFleet, atlas, printed, service

SAMPLES = Path(__file__).parents[4] / "shared" / "samples"
RULE = "+========+========+========+\n"
CSV = (
    "index, uuid, name, compute_cap, memory.free [MiB], memory.total [MiB]\n"
    "0, GPU-a, NVIDIA A10, 8.6, 20000 MiB, 23028 MiB\n"
    "1, GPU-b, Tesla T4, 7.5, [N/A], 15360 MiB\n"
)
seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def table(chips):
    text = "| npu-smi 25.2.0  Version: 25.2.0 |\n| NPU Name | Health | Power(W) |\n" + RULE
    for card, (name, used, _) in chips.items():
        text += f"| {card}  {name} | OK | 90.1  40  0 / 0 |\n| 0 | 0000:C1:00.0 | 0  7 / 9  {used:<5}/ 65536 |\n{RULE}"
    text += "| NPU Chip | Process id | Process name | Process memory(MB) |\n" + RULE
    for card, (_, _, pids) in chips.items():
        rows = "".join(f"| {card}  0 | {pid} | python | 111 |\n" for pid in pids)
        text += (rows or f"| No running processes found in NPU {card} |\n") + RULE
    return text


def chipless_table(chips):
    """As npu-smi 25.7 prints an Ascend 950."""
    text = "| npu-smi 25.7.0  Version: 25.7.0 |\n| NPU ID | Name | Health | Power(W) |\n|  |  | Bus-Id | HBM |\n" + RULE
    for card, (name, used, _) in chips.items():
        text += f"| {card} | {name} | OK | 190.4  51  0 / 0 |\n|  |  | NA | 3  0 / 0  {used:<6}/ 98304 |\n{RULE}"
    text += "| NPU ID | Process id | Process name | Process memory(MB) |\n" + RULE
    for card, (_, _, pids) in chips.items():
        rows = "".join(f"| {card} | {pid} | python | 111 |\n" for pid in pids)
        text += (rows or f"| No running processes found in NPU {card} |\n") + RULE
    return text


TABLE = table({5: ("910B3", 59499, [12345, 678]), 7: ("910B3", 3400, [])})
CHIPLESS = chipless_table({2: ("Ascend950DT", 90112, [4321, 87]), 3: ("Ascend950DT", 4800, [])})
A5 = SAMPLES.parent / "cases/smi/a5-950pr.txt"


def samples(tool):
    index = SAMPLES / tool / "index.json"
    outputs = json.loads(index.read_text())["outputs"] if index.exists() else []
    return [pytest.param((SAMPLES / tool / out["file"]).read_text(), out, id=out["file"]) for out in outputs]


def assert_cuts_never_lie(text, step=1, end=""):
    whole = {(device.card, device.chip): device for device in read_saved(text).devices}
    for length in range(0, len(text), step):
        try:
            reading = read_saved(text[:length] + end)
        except InputError:
            continue
        for device in reading.devices:
            true = whole[device.card, device.chip]
            assert device.name == true.name
            assert device.pids == true.pids[: len(device.pids)]
            for field in ("memory_used_mib", "memory_total_mib", "memory_free_mib", "supported", "uuid", "driver"):
                assert getattr(device, field) in (None, getattr(true, field))
                assert reading.truncated or getattr(device, field) == getattr(true, field)


def assert_pastes_read_alike(text):
    indented = "".join("    " + line for line in text.splitlines(keepends=True))
    for pasted in (
        f"[root@host ~]# nvidia-smi --query-gpu=index,name,uuid\n{text}[root@host ~]# ",
        "\ufeff" + text.replace("\n", "\r\n"),
        text.replace(" ", "\u00a0"),
        text.replace("\n", "\n\n"),
        f"```text\n{indented}```",
        "\x1b]0;title\x07\x1b[1;32m" + text.replace("\n", "\x1b[0m\n"),
    ):
        assert read_saved(pasted) == read_saved(text)


@pytest.mark.parametrize("layout", [table, chipless_table])
@seeded
@given(
    chips=st.dictionaries(
        st.integers(0, 40000),
        st.tuples(st.just("910B4-1"), st.integers(0, 65536), st.lists(st.integers(1, 4194304), max_size=3)),
        min_size=1,
    )
)
def test_a_table_reads_back(layout, chips):
    reading = parse_info(layout(chips))
    assert {d.card: (d.name, d.memory_used_mib, d.pids) for d in reading.devices} == chips
    assert not reading.truncated


@pytest.mark.parametrize(
    ("name", "generation", "supported"),
    [
        ("910B2C", "A2", True),
        ("Ascend910", "A3", True),
        ("310P3", "310P", True),
        ("910B", "910", False),
        ("910ProB", "910", False),
        ("Ascend950PR", "A5", False),
        ("950X", None, None),
    ],
)
def test_generations(name, generation, supported):
    (device,) = parse_info(table({0: (name, 1, [])})).devices
    assert (device.generation, device.supported) == (generation, supported)


def test_inspect_lists_an_a5_as_unsupported(tmp_path, capsys):
    (tmp_path / "smi.txt").write_text(CHIPLESS)
    inspect(str(tmp_path / "smi.txt"))
    assert [row.split() for row in capsys.readouterr().out.splitlines()[1:]] == [
        ["2", "0", "Ascend950DT", "OK", "90112", "98304", "4321,87", "no"],
        ["3", "0", "Ascend950DT", "OK", "4800", "98304", "-", "no"],
    ]


def test_preflight_refuses_an_a5(tmp_path):
    mapping = "NPU ID  Slot ID  Chip ID  Chip Phy-ID  Chip Name\n2 5 0 6 Ascend950DT\n3 1 0 7 Ascend950DT\n"
    host = atlas(commands={"npus": printed(CHIPLESS), "npu-map": printed(mapping)})
    plan = FakeFleet(tmp_path, {"a": host}).write({"ocr": service("a")}).plan()
    refusals = [str(finding) for finding in plan.findings if finding.problem.check == "chip"]
    assert plan.blocked
    assert refusals and all("Ascend950DT" in refusal for refusal in refusals)


@pytest.mark.skipif(not A5.exists(), reason="no real output of an A5 here")
def test_a_real_a5():
    reading = read_saved(A5.read_text())
    assert [
        (d.card, d.name, d.health, d.memory_used_mib, d.memory_total_mib, d.pids, d.supported) for d in reading.devices
    ] == [(0, "Ascend950PR", "OK", 121576, 131072, [210284, 209907], False)]
    assert (reading.error, reading.truncated) == (None, False)
    assert_cuts_never_lie(A5.read_text(), step=7)


def test_mapping_and_topology():
    mapping = "NPU ID  Chip ID  Chip Logic ID  Chip Name\n-1 0 - Mcu\n5 0 0 Ascend 910B4\n5 1 - Mcu\n"
    assert parse_mapping(mapping) == {(5, 0): 0}
    assert parse_topology("NPU0 NPU1 CPU Affinity\nNPU0 X HCCS 0-23,48-71\nNPU1 HCCS X NA\n") == {0: "0-23,48-71"}


def test_csv_is_read_by_header_with_pids_by_uuid():
    devices = parse_gpus(CSV, "gpu_uuid, pid\nGPU-b, 41\nGPU-b, 42").devices
    assert [(d.card, d.memory_used_mib, d.pids, d.supported, d.health) for d in devices] == [
        (0, 3028, [], True, "OK"),
        (1, None, [41, 42], False, "OK"),
    ]


def test_csv_as_a_spreadsheet_saves_it():
    quoted = "".join('"' + line.replace(", ", '","') + '"\n' for line in CSV.splitlines())
    for saved in (
        quoted,
        CSV.replace(",", ";"),
        CSV.replace(", ", "\t"),
        CSV.replace("\n", ",\n"),
        CSV.replace("name", "Name"),
    ):
        assert parse_gpus(saved) == parse_gpus(CSV)


def test_a_lost_card_keeps_the_others():
    reading = parse_gpus("Unable to determine the device handle for GPU2: Unknown Error\n" + CSV)
    assert "fallen off the bus" in reading.error
    assert len(reading.devices) == 2
    assert parse_gpus(CSV.replace("[N/A]", "[GPU requires reset]")).devices[1].health == "GPU requires reset"


@pytest.mark.parametrize("text", [TABLE, CHIPLESS, CSV], ids=["npu", "a5", "gpu"])
def test_cuts_and_pastes(text):
    assert_cuts_never_lie(text)
    assert_cuts_never_lie(text, end="\n")
    assert_cuts_never_lie(text.replace(" MiB", ""))
    assert_pastes_read_alike(text)
    assert read_saved(text[:-4]).truncated


@seeded
@given(
    st.sampled_from([TABLE, CHIPLESS, CSV]), st.integers(0, 600), st.integers(0, 9), st.text("|,/ \n09\u00b2\u0663[x-")
)
def test_damaged_output_gives_a_reading_or_a_message(text, start, length, noise):
    try:
        reading = read_saved(text[:start] + noise + text[start + length :])
    except InputError as error:
        assert "Save" in str(error)
    else:
        assert reading.devices or reading.error


@pytest.mark.parametrize(("text", "index"), samples("npu-smi"))
def test_real_npu_smi_output(text, index):
    if "chips" in index:
        reading = read_saved(text)
        keys = ("npu_id", "chip_id", "name", "health", "memory_used_mb", "memory_total_mb", "pids")
        assert [
            (d.card, d.chip, d.name, d.health, d.memory_used_mib, d.memory_total_mib, d.pids) for d in reading.devices
        ] == [tuple(chip[key] for key in keys) for chip in index["chips"]]
        assert {d.supported for d in reading.devices} == {index["chips"][0]["name"] not in ("910A", "910ProB")}
        assert reading.truncated == (index["truncated"] and not index["has_process_table"])
        assert reading.error is None
        assert_cuts_never_lie(text, step=29)
        assert_pastes_read_alike(text)
    elif "error" in index:
        assert str(index["code"]) in read_saved(text).error
    else:
        with pytest.raises(InputError, match="`npu-smi info`"):
            read_saved(text)
        assert parse_mapping(text) == {(m["npu_id"], m["chip_id"]): m["logic_id"] for m in index.get("mapping", [])}
        assert parse_topology(text) == {int(npu): cpus for npu, cpus in index.get("cpu_affinity", {}).items()}


@pytest.mark.parametrize(("text", "index"), samples("nvidia-smi"))
def test_real_nvidia_smi_output(text, index):
    expected = index["expected"]
    if "error" in expected:
        assert text.splitlines()[0] in read_saved(text).error
    elif "gpus" in expected and "noheader" not in index["command"]:
        reading = read_saved(text)
        assert [
            (d.card, d.name, d.health, d.memory_used_mib, d.memory_total_mib, d.compute_capability, d.mig)
            for d in reading.devices
        ] == [
            (
                gpu.get("index", 0),
                gpu["name"],
                "OK",
                *map(gpu.get, ("memory.used_mib", "memory.total_mib", "compute_cap")),
                gpu.get("mig.mode.current") == "Enabled",
            )
            for gpu in expected["gpus"]
        ]
        assert (reading.error, reading.truncated) == (None, False)
        assert_cuts_never_lie(text, step=29)
        assert_pastes_read_alike(text)
    else:
        with pytest.raises(InputError, match="instead"):
            read_saved(text)
