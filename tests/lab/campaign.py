"""Seeded faults at random moments of deploy, rollback and remove, under load. scripts/faults runs it."""

import contextlib
import dataclasses
import itertools
import json
import random
import re
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import yaml

from ocrfleet.core import status
from ocrfleet.lab.system import STATE
from ocrfleet.onhost.layout import SERVICES
from ocrfleet.onhost.lease import SILENT_SECONDS
from tests.lab.faults import FAULTS, SERVICE, corrupt_file, cut_link, freeze_link, kill_engine
from tests.lab.harness import Load, Site, chat_body, eventually, running_lab

OPERATIONS = ["deploy", "rollback", "remove"]
LANES, CLIENTS, DISK_MEGABYTES = 4, 4, 600
# A line that says what the run does next, and how many each operation prints.
PROGRESS = re.compile(rf"({SERVICE}|gw)(-\d+)?: ")
STEPS = {"deploy": 7, "rollback": 6, "remove": 4}
LEFTOVERS = "ls -d /{opt,etc,var/lib}/ocrfleet /etc/systemd/system/ocrfleet* 2>&-; pgrep -l 'vllm|haproxy'"
# Both units are up, and neither replica is being switched or kept out.
SERVING = f"""systemctl is-active ocrfleet-{SERVICE}@{{0,1}}
! grep -qs '"verdict": null' {SERVICES}/{SERVICE}/switch-* &&
cat /run/ocrfleet/{SERVICE}/[01].json | grep -o '"stage": "in"' | wc -l"""
LOG_LINE = re.compile(r"POST \S+ (?P<status>\S+) \S+/(?P<server>\S+) .* end=(?P<end>\S+)")


class Lane(Site):
    """A fleet of its own within the lab: a gateway, and two hosts of two devices."""

    def __init__(self, lab, number):
        self.gateway, self.servers = f"gw-{number + 1}", [f"{SERVICE}-{2 * number + n}" for n in (1, 2)]
        content = yaml.safe_load(lab.site_file.read_text())
        lab = dataclasses.replace(lab, hosts={host: lab.hosts[host] for host in (*self.servers, self.gateway)})
        object.__setattr__(lab, "site_file", STATE / f"lane-{number}" / "fleet.yml")
        super().__init__(lab)
        content["services"][SERVICE] |= {"hosts": self.servers, "gate": {"timeout": 10}}
        content |= {"gateways": [self.gateway], "rollout": {"max_unavailable": "50%"}}
        content["ssh"]["timeout"] = 8
        lab.site_file.parent.mkdir()
        lab.site_file.write_text(yaml.safe_dump(content))
        self.change("first")
        self.deploy()
        self.address = super().endpoint(SERVICE)
        # The site file before the last trial, if a rollback can go back to it.
        self.earlier = None

    def endpoint(self, service):
        return self.address

    def change(self, tag, weights=False):
        with self.edit(SERVICE) as service:
            service["env"] = {"LAB_TAG": tag}
            if weights:
                (folder := self.lab.site_file.with_name(tag)).mkdir()
                (folder / "config.json").write_text("{}")
                (folder / "model.safetensors").write_bytes(random.Random(tag).randbytes(5_000_000))
                service["weights"] = {"path": str(folder), "expect": ["config.json"]}

    def prepare(self, operation, seed, choices):
        """The command, and the site file that describes the end."""
        before, earlier, self.earlier = self.lab.site_file.read_text(), self.earlier, None
        if operation == "rollback" and earlier:
            return ["rollback", "-y"], earlier
        if operation == "remove":
            command = ["remove", "-y", "--limit", self.servers[0]]
            return command, before
        self.change(f"seed{seed}", weights=choices.random() < 0.5)
        if operation == "deploy":
            return ["deploy", "-y"], self.lab.site_file.read_text()
        self.deploy()
        return ["rollback", "-y"], before

    def failed_requests(self, host, since):
        """The server of each request that this host's proxy saw fail."""
        log = self.sh(host, f"journalctl --sync; journalctl -o cat --since @{since:.3f}")
        return [line["server"] for line in LOG_LINE.finditer(log) if (line["status"], line["end"]) != ("200", "--")]

    def check_losses(self, strike, lost, since):
        host, _, device = (strike.may_lose or "").partition(":")
        if not lost or host == self.gateway:
            return
        assert host, f"it lost requests: {lost[:3]}"
        servers = [name.split(".")[1] if "." in name else name for name in self.failed_requests(self.gateway, since)]
        assert set(servers) == {host} and len(servers) >= len(lost), f"{len(lost)} were lost, on {servers}: {lost[:3]}"
        if device:
            servers = self.failed_requests(host, since)
            # Where the host's other replica is being switched, the dead one's requests find none.
            assert set(servers) <= {f"replica{device}", f"spare{device}", "<NOSRV>"}, f"requests were lost on {servers}"

    def check_whole_releases(self, strike, leaving):
        """Each replica in a pool answers as the release that the host says it runs."""

        def serving(host):
            return self.sh(host, SERVING, check=False).split() == ["active", "active", "2"]

        if strike.heals:
            # Without SSH, which would cost more than the rollout.
            with contextlib.suppress(AssertionError):
                eventually(lambda: time.sleep(0.7) or all(map(serving, set(self.servers) - set(leaving))), 45)
        self.found = self.installations()
        replicas = list(status.replicas(self.found, []))
        staying = [each["state"] for each in replicas if each["host"] not in leaving]
        assert not strike.heals or staying == ["ready"] * 2 * (2 - len(leaving)), f"not back by themselves: {replicas}"
        for each in replicas:
            if each["state"] == "ready" and (strike.heals or each["host"] != strike.may_lose):
                unit = f"ocrfleet-{SERVICE}@{each['device']}"
                running = self.sh(each["host"], f"cat /proc/$(systemctl show -p MainPID --value {unit})/environ")
                release = (
                    self.lab.disk(each["host"]) / f"opt/ocrfleet/releases/{SERVICE}/{each['release']}/release.json"
                )
                assert f"LAB_TAG={json.loads(release.read_text())['env']['LAB_TAG']}\0" in running + "\0"

    def rerun(self, command, finished, end, fault):
        """The same command once more. A rollback that is recorded, or lacks its files, is followed by a deploy."""
        if command[0] == "rollback":
            self.lab.site_file.write_text(end)
            ledgers = [each.service(SERVICE).ledger for host, each in self.found.items() if host != self.gateway]
            if finished or fault is corrupt_file or all(each.left for each in ledgers):
                command = ["deploy", "-y"]
        return self.cli(*command)

    def trial(self, seed):
        choices = random.Random(seed)
        fault, operation = FAULTS[seed % len(FAULTS)], OPERATIONS[seed % len(OPERATIONS)]
        leaving = self.servers[:1] if operation == "remove" else []
        # With one host leaving, the other's death would leave nothing to serve.
        host = choices.choice(self.servers if fault is kill_engine else [*(leaving or self.servers) * 2, self.gateway])
        before = self.lab.site_file.read_text()
        command, end = self.prepare(operation, seed, choices)
        self.story = [f"seed {seed}: {operation}"]
        model, since = self.endpoint(SERVICE)["model"], time.time()
        bodies = [chat_body(model, "sleep 0.8"), chat_body(model, "sleep 1.5", stream=True)]
        with Load(self, SERVICE, CLIENTS, bodies) as load:
            process, said = self.start("ocrfleet", *command), []
            watchdog = threading.Timer(90, process.kill)
            watchdog.start()
            for _ in range(choices.randint(1, STEPS[operation])):
                while (line := process.stderr.readline()) and not PROGRESS.match(line):
                    said.append(line)
                said.append(line)
            time.sleep(choices.uniform(0, 2 if re.search("canary|switching|drain", said[-1]) else 0.1))
            underway = process.poll() is None
            with fault(self.lab, host, process, choices) as strike:
                self.story[0] += f", {strike.what}" + ("" if underway else " just after the run")
                self.story.append("".join([*said, "<the fault>\n", process.stderr.read()]))
                code = process.wait()
                assert watchdog.is_alive(), "the run hung"
                watchdog.cancel()
            assert "Traceback" not in self.story[-1]
            if fault in (cut_link, freeze_link):
                time.sleep(SILENT_SECONDS)
            self.check_whole_releases(strike, leaving)
            self.story.append(self.rerun(command, code == 0, end, fault).stderr)
            served = len(load.served)
            eventually(lambda: len(load.served) > served + 1)
        self.check_losses(strike, load.lost, since)
        if leaving:
            assert (left := self.sh(leaving[0], LEFTOVERS, check=False)) == "", left
            self.story.append(self.deploy().stderr)
        self.cli("plan", "--check")
        self.earlier = before if operation == "deploy" and fault is not corrupt_file else None
        return len(load.served), len(load.lost)

    def recover(self):
        """After a failed trial, so that the next starts from a sound fleet."""
        for host in self.lab.hosts:
            self.lab.start(host)
            self.lab.mend(host)
            self.sh(host, "systemctl stop filler; rm -f /filler", check=False)
        self.change(f"after{time.time():.0f}")
        return self.deploy("--waive", "floor", code=None).returncode == 0


def run_lane(lab, number, rounds, results):
    lane = Lane(lab, number)
    for seed in (seed for seeds in rounds for seed in seeds):
        began = time.monotonic()
        try:
            served, lost = results[seed] = lane.trial(seed)
            print(f"ok {lane.story[0]}: {served} served, {lost} lost, {time.monotonic() - began:.0f} s", flush=True)
        except Exception:
            print(f"FAILED {chr(10).join(getattr(lane, 'story', []))}\n{traceback.format_exc(-2)}", flush=True)
            if not lane.recover():
                return


def campaign(seeds):
    """The requests served and lost, for each seed that passed."""
    # A deploy, its rollback and a removal follow each other on one lane.
    rounds = [list(group) for _, group in itertools.groupby(seeds, lambda seed: seed // len(OPERATIONS))]
    lanes, waiting, results = min(LANES, len(rounds)), iter(rounds), {}
    with running_lab(2, DISK_MEGABYTES, cuda=2 * lanes, gw=lanes) as site, ThreadPoolExecutor(lanes) as threads:
        list(threads.map(lambda number: run_lane(site.lab, number, waiting, results), range(lanes)))
    return results


if __name__ == "__main__":
    ranges = [word.split("-") for word in sys.argv[1:] or ["0-99"]]
    chosen = [seed for ends in ranges for seed in range(int(ends[0]), int(ends[-1]) + 1)]
    passed = campaign(chosen)
    totals = [sum(counts) for counts in zip((0, 0), *passed.values(), strict=True)]
    print(f"{len(passed)} of {len(chosen)} passed: {totals[0]} requests served, {totals[1]} lost by the faulted parts")
    sys.exit(len(passed) != len(chosen))
