"""Random edits of the site file under load, right and wrong. None may cost a request."""

import ipaddress
import subprocess

from ocrfleet.lab import network
from tests.lab.trials.clients import post
from tests.lab.trials.lane import SERVICE


def deploy_with(lane, *options, **settings):
    with lane.edit(SERVICE) as service:
        service |= {key: service[key] | value if key == "serve" else value for key, value in settings.items()}
    lane.deploy(*options)


def refused(lane, words):
    """Deploy the site file, which is wrong."""
    done = lane.deploy(code=None)
    assert done.returncode in (1, 2) and words in done.text, f"it was not refused with {words!r}"


def set_address(lane, address):
    with lane.edit() as content:
        content["hosts"] = {lane.servers[1]: {"address": address}}


def right_address(lane, choices):
    host = lane.servers[1]
    # The upper half of the lab's subnet is free.
    second = str(ipaddress.ip_address(lane.lab.hosts[host]) + 128)
    add = ["address", "replace", f"{second}/24", "dev", "eth0"]
    subprocess.run(["ip", "-netns", network.namespace(host).name, *add], check=True)
    set_address(lane, second)
    lane.deploy()


def wrong_address(lane, choices):
    with lane.restored():
        set_address(lane, lane.lab.hosts[choices.choice([lane.spare, lane.servers[0]])])
        refused(lane, lane.servers[1])


def port(lane, choices):
    """Clients' port stays, so they hear of nothing."""
    with lane.edit(SERVICE) as service:
        service.setdefault("gateway_port", service["port"])
        service["port"] = choices.randrange(8200, 8300)
    for limit in choices.choice([[], [SERVICE, "gateways"], ["gateways", lane.servers[1]]]):
        lane.deploy("--limit", limit)
    lane.deploy()


def both_ports(lane, choices):
    deploy_with(lane, port=choices.randrange(8300, 8400))


def gateway_port(lane, choices):
    deploy_with(lane, gateway_port=choices.randrange(8400, 8500))


def wrong_port(lane, choices):
    with lane.restored():
        with lane.edit(SERVICE) as service:
            # sshd has it.
            service[choices.choice(["port", "gateway_port"])] = 22
        refused(lane, "22")


def model_name(lane, choices):
    """Half of the time, a further release ends the old name."""
    deploy_with(lane, serve={"served-model-name": f"renamed{choices.randrange(1000)}"})
    if choices.random() < 0.5:
        with lane.edit() as content:
            content["rollout"]["keep"] = 2
        flags(lane, choices)


def devices(lane, choices):
    deploy_with(lane, devices=[choices.randrange(2)])


def wrong_device(lane, choices):
    with lane.restored():
        with lane.edit(SERVICE) as service:
            service["devices"] = [0, 7]
        refused(lane, "7")


def host_in(lane, choices):
    with lane.edit(SERVICE) as service:
        service["hosts"].append(lane.spare)
    lane.deploy()


def host_out(lane, choices):
    with lane.edit(SERVICE) as service:
        service["hosts"].remove(lane.servers[0])
    lane.deploy()
    lane.cli("remove", "-y", "--limit", lane.servers[0])


def max_body_mb(lane, choices):
    deploy_with(lane, max_body_mb=choices.choice([1, 16, 128]))


def flags(lane, choices):
    deploy_with(lane, serve={"max-num-seqs": choices.randrange(8, 200)})


def wrong_flag(lane, choices):
    with lane.restored():
        with lane.edit(SERVICE) as service:
            service["serve"]["max-num-seqz"] = 8
        refused(lane, "max-num-seqz")


def api_key(lane, choices):
    """Clients stop sending theirs, until a plan says that they must."""
    deploy_with(lane, api_key=False)
    lane.clients.key = None


def rotation(lane, choices):
    old = lane.key
    lane.cli("key", "add", "-y")
    lane.cli("key", "retire", "-y")
    with lane.edit(SERVICE) as service:
        keyed = service.get("api_key", True)
    for url in lane.entrances()[0].values() if keyed else ():
        assert post(url, old, b"{}")[0] == 401, f"{url} still takes the retired key"


EDITS = [
    *(right_address, wrong_address, port, both_ports, gateway_port, wrong_port, model_name, devices, wrong_device),
    *(host_in, host_out, max_body_mb, flags, wrong_flag, api_key, rotation),
]


def edit_the_site(lane, seed, choices):
    """Two edits, and a deploy that takes both back."""
    # Neighbouring seeds take the first in turn, so that a few dozen trials have each of them.
    first = EDITS[(seed + 3 * (seed // len(EDITS))) % len(EDITS)]
    chosen, usual = [first, choices.choice([each for each in EDITS if each is not first])], lane.file.read_text()
    lane.title = " and ".join(edit.__name__.replace("_", " ") for edit in chosen)
    with lane.load() as clients:
        for edit in chosen:
            edit(lane, choices)
        lane.file.write_text(usual)
        lane.deploy()
        if host_in in chosen:
            lane.cli("remove", "-y", "--limit", lane.spare)
        clients.wait_for_those_in_flight()
    clients.check_undisturbed()
    assert not clients.wrong, f"wrong replies: {clients.wrong[:3]}"
