"""Someone else at the same hosts: a second site, or a second controller of this one."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.lab.trials.lane import SERVICE

OURS = "/etc/ocrfleet /etc/systemd/system /opt/ocrfleet /var/lib/ocrfleet"
# The clients' requests change the record of usage, and with it the time of its folder.
USAGE = "-name '*usage.json*' -o -path /var/lib/ocrfleet"
STATE = f"""find {OURS} -path '*/home/*' -prune -o {USAGE} -o -printf '%p %s %T@\\n' 2>&1 | sort
systemctl show -p Id,InvocationID --value 'ocrfleet-*@*' 'ocrfleet-*-front*' 'ocrfleet-gateway*' | sort"""
COMMANDS = [["deploy"], ["remove"], ["rollback"], ["key", "add"], ["key", "retire"]]


def state(lane):
    return {(host, line) for host in lane.lab.hosts for line in lane.sh(host, STATE).splitlines()}


def copied_site(lane, folder, name, choices):
    """A copy for staging, in which one of our gateways or hosts was left. Gives it, and that host."""
    other, ours = lane.copy(folder, with_key=choices.random() < 0.5), choices.choice([*lane.gateways, *lane.servers])
    with other.edit() as content:
        content["name"] = name or content["name"]
        service = content["services"].pop(SERVICE) | {"env": {"LAB_TAG": folder}}
        service["hosts"], content["gateways"] = ([lane.spare], [ours]) if ours in lane.gateways else ([ours], [])
        # With our name, our service and our host, it would be an edit of our site and no other.
        renamed = not name and ours in lane.servers
        content["services"]["staging" if renamed else SERVICE] = service
    return other, ours


def second_site(lane, seed, choices):
    before, titles = state(lane), []
    with lane.load() as clients:
        other, ours = copied_site(lane, f"named{seed}", "staging", choices)
        # A rollback connects to no gateway.
        command = choices.choice([each for each in COMMANDS if ours in lane.servers or each != ["rollback"]])
        said = lane.cli(*command, "-y", site=other, code=1).text
        assert '"staging"' in said and f'"{lane.file.parent.name}"' in said, "the refusal lacks a site's name"
        titles.append(f"{' '.join(command)} on {ours} by another name")
        other, ours = copied_site(lane, f"same{seed}", None, choices)
        assert "removal" in lane.cli("deploy", "-y", site=other, code=1).text
        lane.title = ", ".join([*titles, f"deploy on {ours} by the same"])
    assert not (changes := state(lane) ^ before), f"a refused run changed something: {sorted(changes)[:6]}"
    clients.check_undisturbed()


def two_controllers(lane, seed, choices):
    other, delay = lane.copy(f"other{seed}"), choices.choice([0, 0, choices.uniform(0, 4)])
    sites = choices.sample([lane, other], 2)
    for number, site in enumerate(sites):
        site.set_env(SERVICE, LAB_TAG=f"seed{seed}by{number}")
    lane.title = f"two deploys, {delay:.1f} s apart"

    def deploy(number):
        time.sleep(number * delay)
        return lane.cli("deploy", "-y", site=sites[number], code=None).returncode

    with lane.load() as clients:
        with ThreadPoolExecutor(2) as threads:
            codes = list(threads.map(deploy, range(2)))
        assert sorted(codes) == [0, 1], f"they exited with {codes}"
        winner, loser = codes.index(0), codes.index(1)
        assert "stale" in lane.cli("deploy", "-y", site=sites[loser], code=1).text
        assert not any(each.replica.endswith(f"seed{seed}by{loser}") for each in clients.requests)
        if choices.random() < 0.3:
            lane.title += ", then --waive stale"
            lane.cli("deploy", "-y", "--waive", "stale", site=sites[winner := loser])
        lane.set_env(SERVICE, LAB_TAG=f"seed{seed}by{winner}")
    clients.check_undisturbed()
