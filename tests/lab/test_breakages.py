"""Each host is broken in its own way, all at once. Then `verify`, `doctor`, `plan` and `deploy` run once each."""

import json
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest

from tests.lab.harness import BIN, running_lab

pytestmark = pytest.mark.long

PACKAGES = "/opt/ocrfleet/runtimes/*/lib/python*/site-packages"
WEIGHT = "/opt/ocrfleet/weights/*/model.safetensors"
UNIT, FRONT = "ocrfleet-cuda@0.service", "ocrfleet-cuda-front.service"
INSTANCE = "/var/lib/ocrfleet/services/cuda/0/current"
SYSTEM = "/etc/systemd/system"


def edit_devices(statement):
    path = "/etc/lab/devices.json"
    return f"python3 -c \"import json; d = json.load(open('{path}')); {statement}; json.dump(d, open('{path}', 'w'))\""


@dataclass
class Case:
    name: str
    command: str
    # The check that must fail, and what its message must say.
    check: str
    message: str
    # What `doctor` must say.
    cause: str
    ours: bool = True
    kind: str = "cuda"
    host: str = ""


# fmt: off
CASES = [
    Case("edited unit", f"sed -i s/RestartSec=3/RestartSec=9/ {SYSTEM}/{UNIT}",
         "unit-file", "was edited", f"{UNIT} was edited"),
    Case("stray drop-in",
         f"mkdir {SYSTEM}/{UNIT}.d; printf '[Service]\\nUser=root\\n' > {SYSTEM}/{UNIT}.d/local.conf",
         "unit-drop-ins", "local.conf", "local.conf"),
    Case("edited runtime file", f"echo '# note' >> $(echo {PACKAGES})/vllm/logs.py",
         "runtime-files", "logs.py was changed", "logs.py was changed"),
    Case("missing runtime file", f"rm {PACKAGES}/vllm/logs.py",
         "runtime-files", "logs.py is missing", "logs.py is missing"),
    Case("added runtime file", f"touch $(echo {PACKAGES})/extra.pth",
         "runtime-files", "extra.pth was added", "extra.pth was added"),
    Case("wrong package version", f"sed -i 's/^Version: .*/Version: 0.12.0/' {PACKAGES}/vllm-*/METADATA",
         "packages", "vllm is 0.12.0", "vllm-.*METADATA was changed"),
    Case("missing flash-attn", f"rm -r {PACKAGES}/flash_attn*",
         "flash-attn", "not installed", "flash_attn.* is missing"),
    Case("changed weight", f"truncate -s 1000 {WEIGHT}",
         "weights", "model.safetensors was changed", "model.safetensors was changed"),
    Case("changed weight with its size and time",
         f"f=$(echo {WEIGHT}); touch -r $f /tmp/t; printf xxxx | dd of=$f conv=notrunc; touch -r /tmp/t $f",
         "weights", "model.safetensors was changed", "model.safetensors was changed"),
    Case("edited launcher", f"sed -i s/16384/4096/ {INSTANCE}/launch; systemctl restart {UNIT}",
         "launcher", "was edited", "launch was edited"),
    Case("stopped unit", f"systemctl stop {UNIT}", "unit-running", "is inactive", "stopped"),
    Case("disabled unit", f"systemctl disable {UNIT}", "unit-enabled", "is disabled", "disabled"),
    Case("stopped front", f"systemctl stop {FRONT}", "front-running", "is inactive", "front.*stopped"),
    Case("edited front", f"sed -i '/status 401/d' /etc/ocrfleet/cuda.cfg; systemctl reload {FRONT}",
         "front-config", "cuda.cfg was edited", "cuda.cfg was edited"),
    Case("deleted key hashes", "rm /etc/ocrfleet/keys", "key-hashes", "/etc/ocrfleet/keys", "key hashes"),
    Case("edited gateway", "echo '# note' >> /etc/ocrfleet/gateway.cfg",
         "gateway-config", "gateway.cfg was edited", "gateway.cfg was edited", kind="gw"),
    Case("undone lru_cache edit", f"sed -i '/^@lru_cache()$/d' {PACKAGES}/torch_npu/npu/utils.py",
         "patch:device-index-cache", "no lru_cache", "utils.py was changed", kind="atlas"),
    Case("undone diff", f"sed -i /^LAB_PATCH_4IN1/,+2d {PACKAGES}/vllm_ascend/compilation/acl_graph.py",
         "patch:fia-4in1", "not applied", "acl_graph.py was changed", kind="atlas"),
    Case("damaged dev wheel", f"rm {PACKAGES}/torch_npu/lib/libtorch_npu.so",
         "dev-wheel:torch-npu", "libtorch_npu.so is missing", "libtorch_npu.so is missing", kind="atlas"),
    Case("sick card", edit_devices("d['cards'][0]['health'] = 'ECC'"), "device", "health", "health", ours=False),
    Case("foreign process", edit_devices("d['cards'][0]['processes'] = [dict(pid=77777, name='python', mib=900)]"),
         "foreign-processes", "77777", "other processes.*77777", ours=False),
    Case("smi error",
         edit_devices("d['error'] = dict(output='Failed to initialize NVML: Unknown Error', exit=255, seconds=0)"),
         "smi", "nvidia-smi fails", "nvidia-smi fails", ours=False),
    Case("garbage replies", "printf garbage > /etc/lab/fault-0", "reads", "!!!!", "gate.*!!!!", ours=False),
    Case("stranger on the port",
         f"systemctl stop {FRONT}; systemd-run python3 -m http.server -d /var/empty 8118; "
         "until ss -ltn | grep -q :8118; do sleep 0.1; done",
         "front-port", "held by python3", "8118", ours=False),
]
# fmt: on
OURS = [case for case in CASES if case.ours]
# Each case costs a host, so all but these are long tests.
QUICK = {"edited launcher", "changed weight", "edited gateway", "undone diff", "garbage replies"}
# A second check that must fail, because of what the breakage does.
EFFECTS = {"edited launcher": "process-argv", "edited front": "key-required"}


def each(cases):
    def param(case):
        return pytest.param(case, id=case.name.replace(" ", "-"), marks=() if case.name in QUICK else pytest.mark.long)

    return pytest.mark.parametrize("case", [param(case) for case in cases])


def having(report, outcome, host=None):
    checks = [check for check in report["checks"] if check["outcome"] == outcome and host in (None, check["host"])]
    return [(check["check"], check["message"]) for check in checks]


@pytest.fixture(scope="module")
def cases(request):
    """The quick cases and those of the selected tests, each with a host of its own."""
    selected = [item.callspec.params.get("case") for item in request.session.items if hasattr(item, "callspec")]
    chosen, hosts = [case for case in CASES if case.name in QUICK or case in selected], Counter()
    for case in chosen:
        hosts[case.kind] += 1
        case.host = f"{case.kind}-{hosts[case.kind]}"
    return chosen


@pytest.fixture(scope="module")
def limit(cases):
    # A stranger on a port stops a whole run, as it should.
    return ["--limit", ",".join(case.host for case in cases if case.ours)]


@pytest.fixture(scope="module")
def site(cases):
    with running_lab(devices=1, **Counter(case.kind for case in cases)) as site:
        with site.edit() as content:
            content |= {"heal": {"interval": 0}, "rollout": {"max_unavailable": "100%"}}
        site.deploy()
        yield site


def test_all_checks_pass_on_a_sound_fleet(site, tmp_path):
    done = site.cli("verify", "--json", "--junit", tmp_path / "report.xml", code=None)
    report = json.loads(done.stdout)
    assert having(report, "failed") == []
    assert report["ok"] and done.returncode == 0
    assert {case.check for case in CASES} <= dict(having(report, "passed")).keys()
    no_torch = dict.fromkeys(
        ["import:torch_npu", "import:flash_attn", "tensor"], "the runtime's wanted packages have no torch"
    )
    assert dict(having(report, "skipped")) == no_torch | {"heal-timer": "heal.interval is 0"}
    junit = (tmp_path / "report.xml").read_text()
    assert len(ElementTree.fromstring(junit).findall(".//testcase")) == len(report["checks"])
    assert site.key not in done.text + junit


def test_plain_pytest_runs_it_with_sudo_whatever_its_settings(site, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\npython_files = x_*.py\npython_functions = x_*\ntestpaths = x\n")
    with site.restored():
        with site.edit() as content:
            content["ssh"] |= {"user": "ops", "sudo": True}
            content |= {"gateways": [], "services": {"cuda": content["services"]["cuda"] | {"hosts": ["cuda-1"]}}}
        command = [BIN / "pytest", "--pyargs", "ocrfleet.verification", "--junitxml=report.xml"]
        done = subprocess.run(command, cwd=tmp_path, env=site.env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    names = [each.get("name") for each in ElementTree.parse(tmp_path / "report.xml").iter("testcase")]
    assert "reads[cuda-1/cuda/0]" in names


def test_an_unreachable_host_fails_once(site):
    with site.restored():
        with site.edit() as content:
            content["ssh"]["timeout"] = 4
        site.lab.cut("cuda-1")
        report = site.report("verify", "--limit", "cuda-[12]", code=1)
        site.lab.mend("cuda-1")
    assert [(each["check"], each["outcome"]) for each in report["checks"] if each["host"] == "cuda-1"] == [
        ("ssh", "failed")
    ]
    assert len(having(report, "failed")) == 1 and "reads" in dict(having(report, "passed", "cuda-2"))


def test_drained_quarantined_and_no_timer(site):
    for host, quarantine in (("cuda-1", False), ("cuda-2", True)):
        record = json.dumps({"format": 1, "reason": "new fan", "quarantine": quarantine})
        site.sh(host, "cat > /var/lib/ocrfleet/services/cuda/drained-0.json", stdin=record)
    with site.restored():
        with site.edit() as content:
            del content["heal"]
        done = site.cli("verify", "--limit", "cuda-[12]", code=1)
    for host in ("cuda-1", "cuda-2"):
        site.sh(host, "rm /var/lib/ocrfleet/services/cuda/drained-0.json")
    assert "skipped in-service (1): it is drained: new fan" in done.stdout
    assert re.findall(r"^FAILED (.*?: [\w-]+):", done.stdout, re.MULTILINE) == [
        "cuda-1: heal-timer",
        "cuda-2 cuda device 0: in-service",
        "cuda-2: heal-timer",
    ]


@pytest.fixture(scope="module")
def broken(site, cases, limit):
    for case in cases:
        site.sh(case.host, f"set -e; {case.command}")
    return {
        "verify": site.report("verify", code=1),
        "doctor": site.report("doctor", code=1),
        "plan": site.report("plan", "--check", *limit, code=3),
    }


@pytest.fixture(scope="module")
def repaired(site, broken, limit):
    site.deploy(*limit)
    return site.report("verify", *limit, code=None)


@each(CASES)
def test_verify_names_it(broken, case):
    failed = dict(having(broken["verify"], "failed", case.host))
    assert case.message in failed.get(case.check, ""), failed


@each(case for case in CASES if case.name in EFFECTS)
def test_verify_sees_the_effect_too(broken, case):
    assert EFFECTS[case.name] in dict(having(broken["verify"], "failed", case.host))


@each(CASES)
def test_doctor_gives_the_cause(broken, case):
    findings = [finding for finding in broken["doctor"]["findings"] if finding["host"] == case.host]
    assert any(re.search(case.cause, finding["cause"]) and finding["remedy"] for finding in findings), findings


@each(OURS)
def test_plan_sees_the_drift(broken, case):
    assert case.host in {change["host"] for change in broken["plan"]["steps"] + broken["plan"]["replicas"]}


@each(OURS)
def test_deploy_repairs_it(repaired, case):
    assert having(repaired, "failed", case.host) == []
    assert case.check in dict(having(repaired, "passed", case.host))


@pytest.fixture(scope="module")
def replanned(site, repaired, limit):
    return site.cli("plan", "--check", *limit, code=None)


@each(OURS)
def test_nothing_is_left_to_repair(replanned, case):
    assert replanned.returncode == 0, replanned.text
