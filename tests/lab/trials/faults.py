"""The faults that meet a run. Each strikes one host, says whose requests it may cost, and is undone."""

import contextlib
from dataclasses import dataclass

from tests.lab.trials.lane import SERVICE

RESET = """
table ip lab_cut {
    chain input { type filter hook input priority 0; tcp dport 22 reject with tcp reset; }
}
"""
SILENCE = """
table ip lab_cut {
    chain input { type filter hook input priority 0; iif != lo drop; }
    chain output { type filter hook output priority 0; oif != lo drop; }
}
"""
FILES = [
    "opt/ocrfleet/runtimes/*/lib/*/site-packages/vllm/*.py",
    "opt/ocrfleet/runtimes/*/.ocrfleet-seal.json",
    "opt/ocrfleet/weights/*/model.safetensors",
    "opt/ocrfleet/store/*",
    "opt/ocrfleet/agent/*.pyz",
    f"opt/ocrfleet/releases/{SERVICE}/*/*.json",
    f"opt/ocrfleet/releases/{SERVICE}/*/*/*",
    "var/lib/ocrfleet/host.json",
    "var/lib/ocrfleet/proxies/[!.]*.json",
    f"var/lib/ocrfleet/services/{SERVICE}/[!.]*.json",
    "etc/ocrfleet/*",
    "etc/systemd/system/ocrfleet-*.service",
]


@dataclass
class Strike:
    what: str
    # The host, or "HOST:DEVICE", whose requests may be lost.
    may_lose: str | None = None
    # Whether all replicas must come back without a rerun.
    heals: bool = True


@contextlib.contextmanager
def kill_controller(lab, host, process, choices):
    process.kill()
    yield Strike("killed the controller")


@contextlib.contextmanager
def cut_link(lab, host, process, choices):
    lab.run(host, "nft --file -", stdin=RESET)
    yield Strike(f"cut SSH to {host}")
    lab.mend(host)


@contextlib.contextmanager
def freeze_link(lab, host, process, choices):
    hosts = choices.choice([[host], list(lab.hosts)])
    for each in hosts:
        lab.cut(each)
    yield Strike(f"froze SSH to {', '.join(hosts)}")
    for each in hosts:
        lab.mend(each)


@contextlib.contextmanager
def stop_host(lab, host, process, choices):
    lab.stop(host, hard=True)
    yield Strike(f"stopped {host}", host)
    lab.start(host)


@contextlib.contextmanager
def silence_host(lab, host, process, choices):
    lab.run(host, "nft --file -", stdin=SILENCE)
    yield Strike(f"silenced {host}", host)
    lab.mend(host)


@contextlib.contextmanager
def fill_disk(lab, host, process, choices):
    # It goes on filling, so that what a write frees is gone before the next.
    filler = "while :; do cat /dev/zero >> /filler 2>/dev/null; sleep 0.2; done"
    lab.run(host, "fallocate -l $(df --output=avail -B1 / | tail -1) /filler", check=False)
    lab.run(host, f"systemd-run --quiet --collect --unit=filler sh -c '{filler}'")
    yield Strike(f"filled the disk of {host}")
    lab.run(host, "systemctl stop filler; rm /filler")


@contextlib.contextmanager
def kill_engine(lab, host, process, choices):
    device, whom = choices.randrange(lab.devices), choices.choice(["main", "all"])
    lab.run(host, f"systemctl kill --signal=KILL --kill-who={whom} ocrfleet-{SERVICE}@{device}", check=False)
    yield Strike(f"killed {whom} of the processes of {host} device {device}", f"{host}:{device}")


@contextlib.contextmanager
def kill_proxy(lab, host, process, choices):
    lab.run(host, "systemctl kill --signal=KILL 'ocrfleet-*-front*' 'ocrfleet-gateway*'", check=False)
    yield Strike(f"killed the proxy of {host}", host)


@contextlib.contextmanager
def corrupt_file(lab, host, process, choices):
    disk, how, what = lab.disk(host), choices.choice(["flipped a bit of", "cut short", "zeroed"]), "found no file"
    for pattern in choices.sample(FILES, len(FILES)):
        # The run may delete or replace it at this very moment.
        with contextlib.suppress(IndexError, OSError, ValueError):
            path = choices.choice(sorted(each for each in disk.glob(pattern) if not each.is_symlink()))
            with path.open("r+b") as file:
                data = bytearray(file.read())
                data[choices.randrange(len(data))] ^= 1
                file.seek(0)
                file.write({"cut short": data[: len(data) // 2], "zeroed": bytes(len(data))}.get(how, data))
                file.truncate()
            what = f"{how} /{path.relative_to(disk)} on {host}"
            break
    yield Strike(what, host, heals=False)


FAULTS = [
    kill_controller,
    cut_link,
    freeze_link,
    stop_host,
    fill_disk,
    kill_engine,
    kill_proxy,
    corrupt_file,
    silence_host,
]
