"""What is worked out once for hosts that are alike must not reach a host that differs."""

from ocrfleet.plan.staging import instances
from tests.unit.fake_fleet import FakeFleet, atlas, moves, service


def unlike_hosts():
    return {
        "plain": atlas(),
        "twin": atlas(cards={0: {"used_mib": 3500}}),
        "one-card": atlas(1),
        "fewer-cores": atlas(cpus=list(range(32))),
        "groups": atlas(node_groups=["HwHiAiUser"]),
        "linked-root": atlas(real_root="/data/ocrfleet"),
        "python": atlas(system_python="/usr/local/bin/python3"),
        "x86": atlas(arch="x86_64"),
    }


def targets(folder, hosts):
    plan = FakeFleet(folder, hosts).write({"ocr": service(hosts)}).plan()
    return {key: move.target for key, move in moves(plan).items()}


def test_each_host_gets_the_instances_that_it_would_get_alone(tmp_path):
    together, alone = targets(tmp_path, unlike_hosts()), {}
    for name, snapshot in unlike_hosts().items():
        instances.rendered.cache_clear()
        alone |= targets(tmp_path, {name: snapshot})
    assert together == alone
    assert together["twin", 0] == together["plain", 0]
    assert len({together[name, 0] for name in unlike_hosts()}) == len(unlike_hosts()) - 1
