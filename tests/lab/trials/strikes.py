"""A fault at a random moment of a deploy, a rollback or a host's removal."""

import contextlib
import itertools
import json
import re
import time

from ocrfleet.onhost.lease import SILENT_SECONDS
from ocrfleet.state import status
from tests.lab.harness import eventually
from tests.lab.trials.faults import corrupt_file, cut_link, freeze_link, kill_engine, silence_host
from tests.lab.trials.lane import SERVICE

OPERATIONS = ["deploy", "rollback", "remove"]
# A line that says what the run does next, and how many each operation prints.
PROGRESS = re.compile(rf"({SERVICE}|gw)(-\d+)?: ")
STEPS = {"deploy": 7, "rollback": 6, "remove": 4}
LEFTOVERS = "ls -d /{opt,etc,var/lib}/ocrfleet /etc/systemd/system/ocrfleet* 2>&-; pgrep -l 'vllm|haproxy'"
# Both units are up, and neither replica is being switched or kept out.
SERVING = f"""systemctl is-active ocrfleet-{SERVICE}@{{0,1}}
! systemctl is-active --quiet ocrfleet-{SERVICE}-switch@{{0,1}} &&
cat /run/ocrfleet/{SERVICE}/[01].json | grep -o '"stage": "in"' | wc -l"""
LOG_LINE = re.compile(r"POST \S+ (?P<status>\S+) \S+/(?P<server>\S+) .* end=(?P<end>\S+)")


def prepare(lane, operation, seed, choices, earlier):
    """The command, and the site file that describes the end."""
    before = lane.file.read_text()
    if operation == "rollback" and earlier:
        return ["rollback", "-y"], earlier
    if operation == "remove":
        command = ["remove", "-y", "--limit", lane.servers[0]]
        return command, before
    lane.change(f"seed{seed}", weights=choices.random() < 0.5)
    if operation == "deploy":
        return ["deploy", "-y"], lane.file.read_text()
    lane.deploy()
    return ["rollback", "-y"], before


def failed_requests(lane, host, since):
    """The server of each request that this host's proxy saw fail."""
    log = lane.sh(host, f"journalctl --sync; journalctl -o cat --since @{since:.3f}")
    return [line["server"] for line in LOG_LINE.finditer(log) if (line["status"], line["end"]) != ("200", "--")]


def check_whole_releases(lane, strike, leaving):
    """Each replica in a pool answers as the release that the host says it runs. Gives what the hosts say."""

    def serving(host):
        return lane.sh(host, SERVING, check=False).split() == ["active", "active", "2"]

    if strike.heals:
        # Without SSH, which would cost more than the rollout.
        with contextlib.suppress(AssertionError):
            eventually(lambda: time.sleep(0.7) or all(map(serving, set(lane.servers) - set(leaving))), 45)
    found = lane.installations()
    replicas = list(status.replicas(found, []))
    staying = [each["state"] for each in replicas if each["host"] not in leaving]
    assert not strike.heals or staying == ["ready"] * 2 * (2 - len(leaving)), f"not back by themselves: {replicas}"
    for each in replicas:
        if each["state"] == "ready" and (strike.heals or each["host"] != strike.may_lose):
            unit = f"ocrfleet-{SERVICE}@{each['device']}"
            running = lane.sh(each["host"], f"cat /proc/$(systemctl show -p MainPID --value {unit})/environ")
            release = lane.lab.disk(each["host"]) / f"opt/ocrfleet/releases/{SERVICE}/{each['release']}/release.json"
            assert f"LAB_TAG={json.loads(release.read_text())['env']['LAB_TAG']}\0" in running + "\0"
    return found


def check_losses(lane, strike, since):
    clients, (host, _, device) = lane.clients, (strike.may_lose or "").partition(":")
    if not host:
        clients.check_undisturbed()
    if not (lost := clients.lost) or host in lane.gateways:
        return
    names = [name for gateway in lane.gateways for name in failed_requests(lane, gateway, since)]
    servers = [name.split(".")[1] if "." in name else name for name in names]
    assert set(servers) == {host} and len(servers) >= len(lost), f"{len(lost)} were lost, on {servers}: {lost[:3]}"
    if device:
        servers = failed_requests(lane, host, since)
        # Where the host's other replica is being switched, the dead one's requests find none.
        assert set(servers) <= {f"replica{device}", f"spare{device}", "<NOSRV>"}, f"requests were lost on {servers}"


def rerun(lane, command, end, done):
    """The same command once more. A rollback that is `done` with is followed by a deploy."""
    if command[0] == "rollback":
        lane.file.write_text(end)
    lane.cli(*(["deploy", "-y"] if command[0] == "rollback" and done else command))


def strike_a_run(fault, lane, seed, choices):
    operation = OPERATIONS[seed % len(OPERATIONS)]
    leaving = lane.servers[:1] if operation == "remove" else []
    # With one host leaving, the other's death would leave nothing to serve.
    targets = [*(leaving or lane.servers) * 2, choices.choice(lane.gateways)]
    host, before = choices.choice(lane.servers if fault is kill_engine else targets), lane.file.read_text()
    command, end = prepare(lane, operation, seed, choices, lane.earlier)
    lane.title, since = operation, time.time()
    with lane.load() as clients:
        with lane.running(*command) as (process, lines):
            steps = itertools.islice(filter(PROGRESS.match, lines), choices.randint(1, STEPS[operation]))
            time.sleep(choices.uniform(0, 2 if re.search("canary|switching|drain", ["", *steps][-1]) else 0.1))
            underway = process.poll() is None
            with fault(lane.lab, host, process, choices) as strike:
                lane.title += f", {strike.what}" + ("" if underway else " just after the run")
                lane.story[-1].append("<the fault>\n")
                list(lines)
                if process.wait() == 0:
                    # The fault may have come after the run's last look, and may take this page with it.
                    struck = strike.may_lose
                    lane.read_pages(but=struck, patience=10 if struck and struck not in lane.gateways else 0)
                if fault is silence_host:
                    clients.wait_for_those_in_flight()
        if fault in (cut_link, freeze_link, silence_host):
            time.sleep(SILENT_SECONDS)
        found = check_whole_releases(lane, strike, leaving)
        recorded = all(found[each].service(SERVICE).ledger.left for each in lane.servers if each in found)
        rerun(lane, command, end, done=process.returncode == 0 or fault is corrupt_file or recorded)
    check_losses(lane, strike, since)
    assert not clients.wrong, f"wrong replies: {clients.wrong[:3]}"
    if leaving:
        assert (left := lane.sh(leaving[0], LEFTOVERS, check=False)) == "", left
        lane.deploy()
    return before if operation == "deploy" and fault is not corrupt_file else None
