"""Replicas that answer with status 200 and the wrong text: on cards that go bad, or from a bad release."""

import re
import time

from tests.lab.harness import eventually
from tests.lab.trials.lane import SERVICE

HEAL_SECONDS = 2
# For a reply that left the host before the check to reach its client's thread.
TRANSIT_SECONDS = 0.3
COMPLAINT = re.compile(rf"^([\d.]+) .*: ocrfleet-{SERVICE}@(\d+)\S*: ", re.MULTILINE)


def first_failed_checks(lane, host, since):
    """When healing first complained of each device."""
    log = lane.sh(host, f"journalctl -t ocrfleet-heal -o short-unix --since @{since:.3f}")
    return {int(device): float(moment) for moment, device in reversed(COMPLAINT.findall(log))}


def misreading_cards(lane, seed, choices):
    host, devices = choices.choice(lane.servers), choices.choice([[0], [1], [0, 1]])
    lane.title, usual = f"garbage from {host} device {' and '.join(map(str, devices))}", lane.file.read_text()
    with lane.load() as clients:
        with lane.edit() as content:
            content["heal"] = {"interval": HEAL_SECONDS}
        lane.deploy()
        time.sleep(choices.uniform(0, HEAL_SECONDS))
        since = time.time()
        for device in devices:
            lane.lab.set_fault(host, device, "garbage")
        eventually(lambda: time.sleep(1) or first_failed_checks(lane, host, since).keys() >= set(devices), 45)
        checks = first_failed_checks(lane, host, since)
        # Long enough for a restart, which must not bring them back.
        time.sleep(3 * HEAL_SECONDS)
        lane.read_pages()
        for device in devices:
            lane.lab.set_fault(host, device, None)
        lane.file.write_text(usual)
        lane.deploy()
    assert checks.keys() == set(devices), f"healing complained of sound replicas: {checks}"
    failed = {f"{host}:{device}": moment + TRANSIT_SECONDS for device, moment in checks.items()}
    late = [each for each in clients.wrong if each.ended > failed.get(each.replica.rpartition(":")[0], 0)]
    assert not late, f"wrong replies after the first failed check, at {checks}: {late[:3]}"
    strays = [each for each in clients.lost if each.ended < since or each.began > max(failed.values()) + 1]
    assert not strays, f"requests were lost that no misreading replica had in hand, at {checks}: {strays[:3]}"


def misreading_release(lane, seed, choices):
    """The canary meets it, or a later wave does."""
    host, fault = choices.choice(lane.servers), choices.choice(["garbage", "loop"])
    where, usual = choices.choice(["", host, f"{host}:{choices.randrange(2)}"]), lane.file.read_text()
    lane.title = f"a release with {fault} on {where or 'every host'}"
    with lane.load() as clients:
        with lane.edit(SERVICE) as service:
            service["env"] = {"LAB_TAG": f"seed{seed}", "LAB_FAULT": fault, "LAB_FAULT_ON": where}
        assert "was reverted" in lane.deploy(code=1).text
        lane.file.write_text(usual)
        lane.deploy()
    clients.check_undisturbed()
    assert not clients.wrong, f"wrong replies: {clients.wrong[:3]}"
