"""gateway_address: its preflight, and keepalived on each gateway."""

from collections.abc import Iterator

from ocrfleet.onhost.files import sha256
from ocrfleet.onhost.layout import GATEWAY
from ocrfleet.onhost.serve import floating
from ocrfleet.plan.model import Call, Phase, Plan, Survey
from ocrfleet.plan.render import render
from ocrfleet.plan.staging.instances import agent_command
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Site


def check_gateway(site: Site, survey: Survey, host: str) -> Iterator[Problem]:
    address, machine = site.gateway_address, survey.snapshots[host].machine
    if not address or not machine.subnet:
        return

    def is_ours() -> bool:
        found = {**survey.elsewhere(), **survey.snapshots}.values()
        return any(each.floating and address in each.floating.addresses for each in found)

    if machine.subnet.is_own or (machine.subnet.is_answered and not is_ours()):
        problem = f"{'this' if machine.subnet.is_own else 'another'} machine has the gateway_address {address} already"
        yield Problem("address", "run", problem, "Choose one that is free")
    elif not machine.subnet.interface:
        problem = f"the gateway_address {address} is in none of its networks"
        yield Problem("address", "run", problem, "Choose a free address in a network that all gateways share")
    if machine.firewall and not survey.snapshots[host].floating:
        problem = f"{machine.firewall.kind} may keep the gateways from hearing each other about {address}"
        yield Problem("firewall", "warning", problem, "Let IP protocol 112 (VRRP) through between them")


def install_call(site: Site, survey: Survey, host: str, addresses: list[str]) -> tuple[Call, str]:
    """With the hash that a gateway reports once it is carried out."""
    snapshot = survey.snapshots[host]
    config = render("keepalived.conf", marks=floating, addresses=addresses, router=router_id(site))
    program = snapshot.machine.tools.get("keepalived") or "/usr/sbin/keepalived"
    unit = render("address.service", marks=floating, keepalived=program, agent=agent_command(site.root, snapshot))
    peers = [survey.address(other) for other in site.gateways if other != host]
    arguments = {"addresses": addresses, "config": config, "unit": unit, "peers": peers}
    call = Call(f"share {' and '.join(addresses)} with the other gateways", floating.install, arguments)
    return call, floating.settings_hash(config, unit, peers)


def router_id(site: Site) -> int:
    """From the upper half, since a keepalived of the user's own most likely has a low one."""
    return 128 + int(sha256(site.name or ""), 16) % 128


def plan_address(plan: Plan, site: Site, survey: Survey, host: str, callers_follow: bool) -> None:
    """A new address opens before pipelines are gated through it, and an old one closes once they have all moved."""
    snapshot = survey.snapshots[host]
    present = snapshot.floating
    wanted = [str(site.gateway_address)] if site.gateway_address and host in site.gateways else []
    both = list(dict.fromkeys([*wanted, *(present.addresses if present else ())]))
    is_up = GATEWAY in snapshot.proxies and snapshot.proxies[GATEWAY].running
    first = Phase.ROUTE if is_up or (host, Phase.ROUTE) in plan.calls else Phase.GATEWAY
    settings = present.settings if present and (present.running or present.withdrawn) else None
    for phase, addresses in ((first, both), (Phase.CLOSE, wanted if callers_follow else both)) if wanted else ():
        call, after = install_call(site, survey, host, addresses)
        if after != settings:
            plan.add(host, phase, call)
        settings = after
    if present and not wanted and callers_follow:
        plan.add(host, Phase.CLOSE, Call(f"give up {' and '.join(both)}", floating.uninstall, {}))
    for old in (each for each in both if each not in wanted and host == [*site.gateways, host][0]):
        if callers_follow:
            plan.downtime.append(f"clients lose the address {old}")
        else:
            plan.notes.append(f"the address {old} stays until a deploy moves all the pipelines that call it")
