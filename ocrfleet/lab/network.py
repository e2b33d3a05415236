"""The lab's private network.

The bridge has a namespace of its own, where this machine's firewall (Docker's, say) can't filter between hosts.
Hosts get no default route, so they reach each other and the controller's end of the link, and nothing else.
"""

import json
from collections.abc import Iterable
from ipaddress import IPv4Network
from pathlib import Path

from ocrfleet.errors import FleetError
from ocrfleet.lab.system import NAME, kill, run, wait_until

NAMESPACES = Path("/run/netns")
TAP = "tap0"


def free_subnet(routes: Iterable[str]) -> IPv4Network:
    """A private /24 that none of the routes' destinations overlaps."""
    # A VPN takes over the default route with two /1 routes, which say nothing about the addresses in use.
    networks = [IPv4Network(route, strict=False) for route in routes if route != "default"]
    taken = [network for network in networks if network.prefixlen > 1]
    for prefix in ("10.213", "172.29", "192.168"):
        for third in range(250, 99, -1):
            subnet = IPv4Network(f"{prefix}.{third}.0/24")
            if not any(subnet.overlaps(network) for network in taken):
                return subnet
    raise FleetError("This machine's routes cover every private subnet that the lab can use. Disconnect the VPN.")


def local_routes() -> list[str]:
    return [route["dst"] for route in json.loads(run("ip", "-4", "-json", "route", "show", "table", "all") or "[]")]


def namespace(host: str) -> Path:
    return NAMESPACES / f"{NAME}-{host}"


def drop_added_addresses(host: str, own: str) -> None:
    """A real host loses them with its kernel, but a lab host's network outlives it."""
    inside = ("ip", "-netns", namespace(host).name)
    for link in json.loads(run(*inside, "-4", "-json", "address", "show", "scope", "global")):
        for each in (each for each in link["addr_info"] if each.get("prefixlen") == 32 and each["local"] != own):
            run(*inside, "address", "del", f"{each['local']}/32", "dev", link["ifname"])


def create(controller: str, addresses: dict[str, str]) -> None:
    _ip(
        None,
        f"netns add {NAME}",
        f"link add {NAME} type veth peer name controller netns {NAME}",
        f"address add {controller}/24 dev {NAME}",
        f"link set {NAME} up",
        *(f"netns add {namespace(host).name}" for host in addresses),
    )
    _ip(
        NAME,
        "link add name br0 up type bridge",
        *(f"link add {host} type veth peer name eth0 netns {namespace(host).name}" for host in addresses),
        *(f"link set dev {port} master br0 up" for port in ("controller", *addresses)),
    )
    for host, address in addresses.items():
        _ip(namespace(host).name, "link set lo up", f"address add {address}/24 dev eth0", "link set eth0 up")


def hand_over(host: str) -> str:
    """Bridge the host's link to a tap device and free its address. Returns a hardware address for the new owner."""
    name = namespace(host).name
    (link,) = json.loads(run("ip", "-netns", name, "-json", "link", "show", "eth0"))
    _ip(
        name,
        "address flush dev eth0",
        # The machine takes the old hardware address, which neighbours may have cached.
        "link set dev eth0 address 02:00:00:00:00:01",
        "link add name br0 up type bridge",
        f"tuntap add dev {TAP} mode tap",
        *(f"link set dev {port} master br0 up" for port in ("eth0", TAP)),
    )
    return str(link["address"])


def destroy() -> None:
    # A namespace's links go in the background, so this one would still be listed when `down` returns.
    if Path("/sys/class/net", NAME).exists():
        run("ip", "link", "delete", NAME)
    for path in NAMESPACES.glob(f"{NAME}*"):
        _empty(path.name)
        run("ip", "netns", "delete", path.name)


def _empty(name: str) -> None:
    def nobody_left() -> bool:
        pids = [int(pid) for pid in run("ip", "netns", "pids", name).split()]
        kill(pids)
        return not pids

    wait_until(nobody_left, 30, f"Processes in the network namespace {name} outlived SIGKILL.")


def _ip(inside: str | None, *commands: str) -> None:
    run("ip", *(["-netns", inside] if inside else []), "-batch", "-", stdin="\n".join(commands) + "\n")
