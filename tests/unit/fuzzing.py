"""Our parsers, each with sound samples, and a way to damage those. scripts/fuzz runs it for longer."""

import contextlib
import io
import random
import re
import resource
import signal
import sys
import tarfile
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from hypothesis import HealthCheck, given, note, seed, settings
from hypothesis import strategies as st

from ocrfleet.artifacts.bundle.reader import Bundle
from ocrfleet.artifacts.fetch.progress import Progress
from ocrfleet.artifacts.lock.own_lock import read_own
from ocrfleet.artifacts.lock.pins import Pins
from ocrfleet.diagnosis import diagnose, redact
from ocrfleet.diagnosis.reading import telling_lines
from ocrfleet.diagnosis.rulebook import rules
from ocrfleet.errors import FleetError
from ocrfleet.hardware import npu_smi, nvidia_smi
from ocrfleet.hardware.saved_output import read_saved
from ocrfleet.hardware.versions import is_older
from ocrfleet.onhost import system
from ocrfleet.onhost.build import os_packages
from ocrfleet.onhost.probe import distribution
from ocrfleet.onhost.serve import firewall
from ocrfleet.release.engines import command
from ocrfleet.release.model import Launchable, Upstream
from ocrfleet.release.wheels import major_minor
from ocrfleet.rollout.golden_pages import expected_texts
from ocrfleet.site import hostnames
from ocrfleet.site.argv import serve_flags
from ocrfleet.site.images import pull_source
from ocrfleet.site.ssh import parse_jump
from ocrfleet.sitefile import load_recipe, load_site
from ocrfleet.sitefile.recipes import SHIPPED
from tests.unit.fake_fleet import atlas, cuda
from tests.unit.onhost.test_firewall import UFW, ZONE
from tests.unit.onhost.test_os_packages import TRANSACTION

STORED = Path(__file__).parents[1] / "stored/v1"
# Of the processor's time. A pass over the largest input takes well under a second, and a quadratic one minutes.
HANG_SECONDS = 10
ROUND = 100
TOKEN = re.compile(rb'"[^"\n]*"|[\w.-]+|\s+|.', re.DOTALL)
PIECES = [
    *(bytes([byte]) for byte in b" \t\r\n\f\0\xff#&*!|>@%:,-/.\\\"'[]{}()=+?~"),
    *b'null true [] {} "" 0 -1 1.5 1e999 NaN 4294967296 [0:9] :// .. &a *a <<: --- "\\ud800" "\\u0000" a:'.split(),
    *(text.encode() for text in ("\ufeff", "\u00a0", "\uff1a", "\u00b2", "\u0663", "识", "\x1b[", "\x1b]", "\u2028")),
    b"9" * 5000,
    b"[" * 5000,
]
HEAD = b"services:\n  ocr:\n    recipe: paddleocr-vl-cuda-genai\n    hosts: ['n-[01:04]', b]\n"
SITE = HEAD + (
    b"    devices: [0, 1]\n    golden: {path: ., task: table}\n    image: {A2: r.example/a:1}\n    env: &e {A: '1'}\n"
    b"    ask:\n      prompts:\n        # a: b\n    patches: [a.patch]\n    packages: [a==1]\n"
    b"  two: {recipe: paddleocr-vl-pipeline, hosts: b, vlm: ocr, env: {<<: *e}, pipeline: {settings: {? 5 : [1]}}}\n"
    b"hosts:\n  b: {exclude_devices: 3}\nssh: {jump: 'me@j:22', key: ~/k}\ngateways: [g]\ntransfer: {port: 7000}\n"
    b"mirrors: {registry: m.example, pypi: 'https://i.example/?a'}\ncann: {files: [.]}\n"
    b"rollout: {max_unavailable: 9%}\n"
)
VLM = Upstream(origin="origin", model="model")
FLAGS = b"""--a_b: '{"a": [1, 2.5, "c"]}'\nno-c-d: true\ne-f.g_h: {i: [no, "1"]}\nserved-model-name: [a]\nj-k: -1"""


@dataclass(frozen=True)
class Target:
    # Takes the bytes, and a folder of its own.
    parse: Callable[[bytes, Path], object]
    samples: list[bytes]
    # How long a repeated piece gets.
    size: int = 100_000
    # What its callers turn into a message.
    refusal: type[Exception] = FleetError


def saved(file, data):
    file.write_bytes(data)
    return file


def text_of(data):
    return data.decode(errors="replace")


def site(data, folder):
    loaded = load_site(saved(folder / "fleet.yml", data), warn=lambda _: None)
    for service in loaded.services.values():
        engine = Launchable(engine=service.engine, model=service.model, pipeline=service.pipeline, vlm=VLM)
        argv = command(engine, serve_flags(service), "model", "config", "host", service.port).argv
        assert b"\0" not in "".join([*argv, *serve_flags(service), *service.env.values()]).encode()


def flags(data, folder):
    site(HEAD + b"    serve:\n      " + data.replace(b"\n", b"\n      "), folder)


def host_range(data, _):
    assert 0 < len(hostnames.expand(text_of(data))) <= hostnames.MAX_HOSTS


def smi(data, _):
    text = text_of(data)
    npu_smi.parse_mapping(text), npu_smi.parse_topology(text), nvidia_smi.parse_gpus(text, text), read_saved(text)


def log(data, _):
    diagnose(telling_lines(io.BufferedReader(io.BytesIO(data)))), redact(text_of(data))


def bundle(data, folder):
    opened = Bundle(saved(folder / "site.tar", data), Progress(lambda _: None))
    opened.extents(opened.members)


def manifest(data, folder):
    """In a tar that is sound, so that the damage gets as far as the manifest."""
    packed = io.BytesIO()
    with tarfile.open(STORED / "bundle/site.tar") as old, tarfile.open(fileobj=packed, mode="w") as new:
        for number, member in enumerate(old):
            content = old.extractfile(member).read() if number else data
            member.size = len(content)
            new.addfile(member, io.BytesIO(content))
    bundle(packed.getvalue(), folder)


def firewall_output(data, folder):
    with (
        mock.patch.object(system, "attempt", return_value=(0, text_of(data))),
        mock.patch.object(firewall, "is_running", return_value=False),
        mock.patch.object(firewall, "UFW_CONFIG", saved(folder / "ufw.conf", b"ENABLED=yes")),
    ):
        firewall.open_ranges(text_of(data), "runtime"), firewall.describe(None), firewall.interface_of("10.0.0.5")


def outputs(host):
    return [each.output.encode() for each in host.machine.commands.values()]


with tarfile.open(STORED / "bundle/site.tar") as stored:
    MANIFEST = stored.extractfile(stored.next()).read()
EXAMPLES = [example for rule in rules() for example in rule.examples]
LOG_HEAD = "Jan 02 03:04:05 n-1 ocrfleet-ocr@0[7]: (EngineCore_DP0 pid=2) ERROR 01-02 03:04:05 [core.py:866] "
SECRETS = b'{"MESSAGE": "ERROR --api-key k Bearer k https://me:k@h.example/a.png?k data:image/png;base64,AAAA"}'

TARGETS = {
    "site": Target(site, [SITE]),
    "recipe": Target(
        lambda data, folder: load_recipe(str(saved(folder / "recipe.yml", data))),
        [file.read_bytes() for file in sorted(SHIPPED.glob("*.yml"))],
    ),
    "flags": Target(flags, [FLAGS]),
    "host-range": Target(host_range, [b"r[1:3]-n-[01:16].example", b"fd00::1"], refusal=ValueError),
    "jump": Target(lambda data, _: parse_jump(text_of(data)), [b"ssh://me@a:22,[fd00::1]:2"], refusal=ValueError),
    "npu-smi": Target(smi, [*outputs(atlas(cards={0: {"pids": [7]}})), b"NPU0  X  HCCS  144-167,170\n"]),
    "nvidia-smi": Target(smi, [b"".join(outputs(cuda(cards={0: {"pids": [7]}})))]),
    "version": Target(
        lambda data, _: (is_older(text_of(data), "8.3.RC2"), is_older("1", text_of(data)), major_minor(text_of(data))),
        [b"25.3.rc1", b"2.36-9"],
    ),
    "log": Target(log, [SECRETS, *((LOG_HEAD + example).encode() for example in EXAMPLES)]),
    "wheel-lock": Target(
        lambda data, folder: read_own(saved(folder / "own.json", data)), [(STORED / "own.aarch64.json").read_bytes()]
    ),
    "fleet-lock": Target(
        lambda data, folder: Pins(saved(folder / "fleet.lock", data), False),
        [(STORED / "bundle/fleet.lock").read_bytes()],
    ),
    "bundle": Target(bundle, [(STORED / "bundle/site.tar").read_bytes()]),
    "manifest": Target(manifest, [MANIFEST]),
    "image": Target(
        lambda data, _: pull_source(text_of(data).partition(" ")[0], text_of(data).partition(" ")[2]),
        [b"r.example/a-b/c_d:v1.0@sha256:" + b"0" * 64 + b" http://m.example:5000/x", b"vllm m.example"],
    ),
    "os-release": Target(
        lambda data, _: distribution.parse(text_of(data)),
        [b'NAME="Kylin Server"\nID=kylin\nID_LIKE="rhel fedora"\nVERSION_ID="V10"\n'],
    ),
    "firewall": Target(firewall_output, [ZONE.encode(), UFW.encode()], size=10_000),
    "dnf": Target(
        lambda data, _: (os_packages.dnf_upgrades(text_of(data)), os_packages.apt_upgrades(text_of(data))),
        [TRANSACTION.encode(), b"Inst libc6 [2.36-9] (2.36-10 Debian)\n"],
    ),
    "golden-text": Target(
        lambda data, folder: expected_texts(saved(folder / "scan.txt", data).with_suffix(".pdf"), 2),
        ["one\r\n\f发票\n\f".encode(encoding) for encoding in ("utf-8", "utf-16")],
    ),
}
# Long runs take the most time to parse, so they are rare.
EDITS = {"replace": 8, "insert": 4, "delete": 2, "cut": 1, "byte": 2, "repeat": 1, "flood": 1}


def damaged(data, size, choices):
    for kind in choices.choices(list(EDITS), EDITS.values(), k=choices.choice([1, 1, 2, 3])):
        piece, length = choices.choice(PIECES), choices.randint(1, 4)
        tokens = TOKEN.findall(data) or [b""]
        at = choices.randrange(len(tokens))
        before, span, after = (
            b"".join(part) for part in (tokens[:at], tokens[at : at + length], tokens[at + length :])
        )
        rest = span[len(tokens[at]) :] + after
        match kind:
            case "replace":
                data = before + piece + rest
            case "insert":
                data = before + piece + span + after
            case "delete":
                data = before + after
            case "cut":
                data = before
            case "byte":
                data = before + (piece + span[len(piece) :])[: len(span)] + after
            case "repeat" | "flood" if len(data) < size:
                run = span if kind == "repeat" else piece
                data = before + run * (size // max(len(run), 1)) + span + after
    return data


class Hang(BaseException):
    """Not an Exception, which a parser might catch."""


@contextlib.contextmanager
def watchdog():
    def stop(*_):
        raise Hang

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        yield
    except Hang as hang:
        raise AssertionError(f"no result after {HANG_SECONDS} s") from hang
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def fuzz(name, examples, number):
    """Raises unless every input gives a result or a refusal. The samples themselves must give a result."""
    target = TARGETS[name]

    @seed(number)
    @settings(
        max_examples=examples,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        # An input is a few edits already, and shrinking a hang would take minutes.
        phases=["generate"],
    )
    # Hypothesis's own choices lean to the start of a sample.
    @given(st.randoms(use_true_random=True))
    def check(choices):
        data = damaged(choices.choice(target.samples), target.size, choices)
        note(f"{len(data)} bytes: {data[:1500]!r} ... {data[1500:][-500:]!r}")
        with watchdog(), contextlib.suppress(target.refusal):
            target.parse(data, Path(folder))

    with tempfile.TemporaryDirectory() as folder:
        target.parse(target.samples[0], Path(folder))
        check()


def main(seconds, *names):
    deadline, first, rounds, failed = time.monotonic() + float(seconds), random.randrange(1 << 30), 0, set()
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    while time.monotonic() < deadline and (left := [name for name in names or TARGETS if name not in failed]):
        for name in left:
            try:
                fuzz(name, ROUND, first + rounds)
            except Exception:
                failed.add(name)
                print(f"fuzz({name!r}, {ROUND}, {first + rounds}) fails:\n{traceback.format_exc(-3)}", flush=True)
        rounds += 1
    print(f"{rounds * ROUND} inputs for each parser. Failed: {', '.join(sorted(failed)) or 'none'}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
