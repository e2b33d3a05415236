"""The parts of the lab that need no root."""

import json
import subprocess
import sys
import threading
from ipaddress import IPv4Network

import pytest

from ocrfleet.errors import FleetError, InputError
from ocrfleet.lab import lifecycle, wheels
from ocrfleet.lab.network import free_subnet
from ocrfleet.lab.standins import cards, device, nvidia_smi
from ocrfleet.lab.standins.seats import Seats


@pytest.mark.parametrize(
    ("routes", "subnet"),
    [
        (["default", "0.0.0.0/1", "127.0.0.1"], "10.213.250.0/24"),
        (["10.213.250.7"], "10.213.249.0/24"),
        (["10.0.0.0/8"], "172.29.250.0/24"),
    ],
)
def test_the_subnet_avoids_local_routes(routes, subnet):
    assert free_subnet(routes) == IPv4Network(subnet)


def test_no_free_subnet():
    with pytest.raises(FleetError, match="every private subnet"):
        free_subnet(["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"])


@pytest.mark.parametrize(
    ("counts", "devices", "message"),
    [({"gw": 1}, 2, "a host that serves"), ({"atlas": 999}, 2, "room for"), ({"atlas": 1}, 0, "--devices is 0")],
)
def test_bad_sizes(counts, devices, message):
    with pytest.raises(InputError, match=message):
        lifecycle.up(counts, devices)


def test_the_lab_needs_root(monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    with pytest.raises(InputError, match="needs root"):
        lifecycle.down()


def test_wheels_are_reproducible_and_install(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        wheels.write_wheels(tmp_path / name)
    assert (tmp_path / "a" / wheels.VLLM).read_bytes() == (tmp_path / "b" / wheels.VLLM).read_bytes()
    site = tmp_path / "site"
    install = [sys.executable, "-m", "uv", "pip", "install", "--offline", "--no-cache", "--python", sys.executable]
    files = [tmp_path / "a" / wheels.VLLM, tmp_path / "a" / wheels.FLASH_ATTN]
    subprocess.run([*install, "--target", site, *files], check=True, capture_output=True)
    # With -S, nothing but the standard library is there to import.
    version = subprocess.check_output([sys.executable, "-S", site / "bin/vllm", "--version"], env={"PYTHONPATH": site})
    assert version == b"0.13.0\n"


@pytest.mark.parametrize(
    ("targets", "faulty"), [("", [0, 1]), ("atlas-1", [0, 1]), ("atlas-10, atlas-1:1", [1]), ("atlas-2:0", [])]
)
def test_a_fault_hits_its_targets(monkeypatch, tmp_path, targets, faulty):
    monkeypatch.setattr(cards, "FOLDER", tmp_path)
    monkeypatch.setattr("socket.gethostname", lambda: "atlas-1")
    monkeypatch.setenv("LAB_FAULT", "loop")
    monkeypatch.setenv("LAB_FAULT_ON", targets)
    assert [index for index in (0, 1) if device.fault(index) == "loop"] == faulty


@pytest.mark.parametrize(
    ("command", "status", "output"),
    [
        ("--query-gpu=index,memory.free --format=csv", 0, "index, memory.free [MiB]\n0, 700 MiB\n"),
        ("--query-gpu memory.used --format csv,noheader,nounits", 0, "200\n"),
        ("--query-compute-apps=gpu_uuid,pid --format=csv", 0, "gpu_uuid, pid\nGPU-1, 7\n"),
        ("--query-gpu=colour --format=csv", 2, 'Field "colour" is not a valid field to query.\n\n'),
        ("-L", 0, "GPU 0: NVIDIA L40S (UUID: GPU-1)\n"),
    ],
)
def test_nvidia_smi(monkeypatch, tmp_path, capsys, command, status, output):
    card = {"name": "NVIDIA L40S", "uuid": "GPU-1", "health": "OK", "compute_cap": "8.9", "mig": "[N/A]"}
    card |= {"total_mib": 1000, "idle_mib": 100, "processes": [{"pid": 7, "name": "python", "mib": 200}]}
    (tmp_path / "devices.json").write_text(json.dumps({"driver": "580.65.06", "error": None, "cards": [card]}))
    monkeypatch.setattr(cards, "FOLDER", tmp_path)
    monkeypatch.setattr(cards, "ENGINE_TITLE", "no engine of a lab that may be up")
    assert (nvidia_smi.main(command.split()), capsys.readouterr().out) == (status, output)


def test_a_request_that_waits_is_served_before_a_newcomer():
    seats, served, waiting = Seats(1), [], threading.Event()

    def request(name):
        with seats.taken(waiting.set):
            served.append(name)

    with seats.taken(waiting.set):
        (early := threading.Thread(target=request, args=("early",))).start()
        assert waiting.wait(30) and not served
    request("late")
    early.join()
    assert (served, seats.line) == (["early", "late"], [])
