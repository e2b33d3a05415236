"""What people read: status, findings that many hosts share, the next command, and the help."""

import random
import runpy
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import typer

from ocrfleet.cli.main import JOBS, app
from ocrfleet.cli.summary import summary
from ocrfleet.console.grouping import grouped, ranged
from ocrfleet.hardware.vendors import ACCELERATORS
from ocrfleet.onhost.serve.gauges import card_figures
from ocrfleet.plan.describe import as_text
from ocrfleet.site.hostnames import expand
from tests.unit.fake_fleet import FakeFleet, atlas, service

FORTY = expand("atlas-[01:40]")


def rows(services, hosts):
    replicas = [
        {"host": host, "service": name, "replica": number, "release": f"{number:012}", "state": "ready", "error": None}
        for name in services
        for host in hosts
        for number in range(8)
    ]
    links = [
        {"service": name, "url": f"http://{host}:18888/v1", "model": "m" * 90} for name in services for host in hosts
    ]
    return links, replicas


def ocrfleet(folder, *words):
    return subprocess.run([sys.executable, "-m", "ocrfleet", *words], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("services", [1, 4, 5, 30])
def test_a_healthy_fleet_of_any_size_fits_a_screen(services):
    lines = list(summary(*rows([f"service-{n}" for n in range(services)], FORTY), [], []))
    assert len(lines) < 16 and max(map(len, lines)) <= 80


def test_what_needs_attention_is_said_once_and_whole():
    links, replicas = rows(["ocr"], FORTY)
    error = "the engine died. " * 9
    for each in replicas:
        each |= {"state": "failed", "error": error} if each["replica"] in (2, 3) else {}
    lines = list(summary(links, replicas, [], []))
    assert max(map(len, lines)) <= 80
    shown = " ".join(" ".join(lines).split())
    assert shown.endswith(f"Needs attention: atlas-[01:40] ocr device 2, 3: failed: {error.strip()}")


def test_a_finding_on_forty_hosts_is_one_line(tmp_path):
    fleet = FakeFleet(tmp_path, {name: atlas(nnal=None) for name in FORTY}).write({"ocr": service(FORTY)})
    finding, _ = as_text(fleet.plan()).splitlines()
    assert finding.startswith("[stops the run] atlas-[01:40]: NNAL")


def test_only_whole_names_are_taken_for_the_host():
    messages = [(host, f"{host}: see {host}. Not n10, n1.example or n1-b.") for host in ("n1", "n2")]
    assert grouped(messages) == ["n1, n2: see HOST. Not n10, n1.example or n1-b."]


@pytest.mark.parametrize("seed", range(50))
def test_ranges_stand_for_exactly_their_hosts(seed):
    choices = random.Random(seed)
    names = [*expand("a[7:12]"), *expand("a[007:012]"), "gw", *expand("10.0.0.[8:14]"), "b1c", "b2c", "b3c"]
    hosts = [name for name in names if choices.random() < 0.8]
    assert [host for part in ranged(hosts).split(", ") for host in expand(part)] == hosts


@pytest.mark.parametrize(
    ("content", "words", "ending"),
    [
        (None, ["status"], "ocrfleet init"),
        ("services: [", ["deploy"], "Next: correct the file, and run ocrfleet validate"),
        (
            "services: {ocr: {recipe: paddleocr-vl-cuda, hosts: [a]}}",
            ["plan", "--trial", "0"],
            "Next: ocrfleet plan --help",
        ),
    ],
)
def test_a_failure_ends_with_the_next_command(tmp_path, monkeypatch, content, words, ending):
    monkeypatch.delenv("OCRFLEET_FILE", raising=False)
    if content:
        (tmp_path / "fleet.yml").write_text(content)
    done = ocrfleet(tmp_path, *words)
    assert done.returncode == 2 and ending in done.stderr.splitlines()[-1]


def test_the_help_has_every_command_under_one_job_and_the_version_shows(tmp_path):
    assert sorted(name for names in JOBS.values() for name in names) == sorted(typer.main.get_command(app).commands)
    assert "\nMaintain:\n  drain " in ocrfleet(tmp_path, "--help").stdout
    assert ocrfleet(tmp_path, "--version").stdout == f"ocrfleet {version('ocrfleet')}\n"


@pytest.mark.parametrize(
    ("name", "health", "healthy"), [("910B3", "OK", 1), ("910B3", "Alarm", 0), ("310P3", "Warning", 1)]
)
def test_a_cards_gauges_are_read_from_its_own_rows(name, health, healthy):
    machine, ascend = atlas(3, {1: {"name": name, "health": health, "used_mib": 7}}).machine, ACCELERATORS["ascend"]
    gauge = ascend.launch(machine, 1, ascend.hardware(machine, []).devices[1]).card_gauge
    figures = card_figures(gauge, machine.output("npus"))
    assert figures.pop("temperature_celsius") == (47 if name == "310P3" else 39)
    assert figures == {"healthy": healthy, "memory_used_bytes": 7 << 20, "memory_total_bytes": 65536 << 20}
    assert card_figures(gauge, "npu-smi did not finish in 5 s") == {"healthy": 0}


@pytest.mark.skipif(sys.version_info < (3, 11), reason="Grafana's SDK needs Python 3.11")
def test_the_shipped_dashboard_is_what_its_script_builds():
    script = runpy.run_path(str(Path(__file__).parents[3] / "scripts/dashboard.py"))
    assert script["FILE"].read_text() == script["text"]()
