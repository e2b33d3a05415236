"""The hosts as a plan leaves them if all goes well, as far as clients can tell."""

from collections.abc import Mapping
from typing import Any

from ocrfleet.onhost.build import uninstall
from ocrfleet.onhost.files import sha256
from ocrfleet.onhost.serve import proxy
from ocrfleet.plan.model import Call, Move, Phase, Plan
from ocrfleet.state.keys import KeySet
from ocrfleet.state.snapshot import Installation, Proxy, Replica


def installed_proxy(call: Call) -> Proxy:
    given: Mapping[str, Any] = call.arguments
    hashes = {"config": sha256(given["config"]), "unit": sha256(given["unit"])}
    return Proxy.model_validate({**hashes, "running": True, "drift": None, **given["details"]})


def switched(replica: Replica | None, move: Move) -> Replica:
    state = "drained" if replica and replica.state == "drained" else "ready"
    if replica and replica.instance == move.target:
        return replica.model_copy(update={"state": state})
    return Replica.model_validate({"instance": move.target, "good": None, "state": state, **move.settings})


def carry_out(host: Installation, call: Call) -> None:
    given: Mapping[str, Any] = call.arguments
    match call.function:
        case proxy.install:
            host.proxies[given["name"]] = installed_proxy(call)
            host.certificate = given["tls"] or host.certificate
        case proxy.uninstall:
            host.proxies.pop(given["name"], None)
        case proxy.set_keys:
            host.keys = KeySet(**given["keys"])
        case uninstall.replicas:
            for device in given["devices"]:
                host.service(given["service"]).replicas.pop(device, None)
        case uninstall.service:
            host.services.pop(given["name"], None)
            host.proxies.pop(given["name"], None)


def after(plan: Plan, found: Mapping[str, Installation]) -> dict[str, Installation]:
    def copied(host: Installation) -> Installation:
        services = {
            name: each.model_copy(update={"replicas": dict(each.replicas)}) for name, each in host.services.items()
        }
        return Installation(keys=host.keys, certificate=host.certificate, proxies=dict(host.proxies), services=services)

    hosts = {name: copied(each) for name, each in found.items()}
    for rollout in plan.rollouts:
        for move in rollout.moves.values():
            installed = hosts[move.host].services[rollout.service] = hosts[move.host].service(rollout.service)
            installed.replicas[move.device] = switched(installed.replicas.get(move.device), move)
    for phase in Phase:
        for name, host in hosts.items():
            for call in plan.calls.get((name, phase), ()):
                carry_out(host, call)
    return hosts
