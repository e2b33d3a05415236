"""A host as its probe reports it."""

import contextlib
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError, ValidatorFunctionWrapHandler, field_validator

from ocrfleet.onhost.layout import release_of
from ocrfleet.release.model import Release, Upstream
from ocrfleet.state.keys import KeySet
from ocrfleet.state.ledger import Ledger, parse_ledger


class FoundPython(BaseModel):
    path: str
    headers: bool
    headers_package: str | None = None


class Listener(BaseModel):
    port: int
    # Set when the process is one of ours.
    unit: str | None
    process: str


class ToolOutput(BaseModel):
    status: int
    output: str


class FoundFile(BaseModel):
    path: str
    text: str


class System(BaseModel):
    """The distribution."""

    id: str
    name: str
    version: str
    # apt or dnf, for a system that we know.
    family: str | None


class Firewall(BaseModel):
    # firewalld or ufw.
    kind: str
    # firewalld's zone for the host's address.
    zone: str | None = None
    # The first and last of each run of TCP ports that it lets in.
    open: list[tuple[int, int]]


class Subnet(BaseModel):
    """What a gateway sees of the site's gateway_address."""

    # The one whose network holds that address.
    interface: str | None
    # Whether this machine has it already, and whether another one has.
    is_own: bool
    is_answered: bool


class Machine(BaseModel):
    arch: str
    glibc: str
    systemd: bool
    cpus: list[int]
    system_python: str
    pythons: dict[str, FoundPython | None]
    package_manager: str | None
    packages: list[str]
    tools: dict[str, str | None]
    haproxy: str | None
    free_bytes: int
    state_free_bytes: int
    closed_folder: str | None
    listeners: list[Listener]
    owners: dict[int, str]
    commands: dict[str, ToolOutput]
    files: dict[str, FoundFile | None]
    node_groups: list[str]
    blobs: list[str]
    system: System | None = None
    firewall: Firewall | None = None
    systemd_version: int | None = None
    # Whether Docker's daemon listens.
    docker_runs: bool = False
    # Podman's version.
    podman: str | None = None
    # The first folder on the way to the root that another user owns.
    foreign_folder: str | None = None
    # Whether SELinux is enforcing, with no exception for HAProxy.
    selinux: bool = False
    root_fault: str | None = None
    # The root with its links followed.
    real_root: str | None = None
    memory_bytes: int | None = None
    subnet: Subnet | None = None

    def output(self, command: str) -> str:
        return self.commands[command].output if command in self.commands else ""


class Replica(BaseModel):
    instance: str | None
    good: str | None
    state: str
    drift: str | None = None
    # The runtime and the model folder of `instance`, and of `good`.
    trees: list[str] = []
    good_trees: list[str] = []
    port: int | None = None
    direct: bool | None = None
    model: str | None = None
    engine: str | None = None
    vlm: Upstream | None = None
    error: str | None = None
    warning: str | None = None
    since: str | None = None
    changed: str | None = None
    card: int = 0
    # Whether it has passed the gate since its last start, be it drained or not.
    gated: bool = False
    aside_reason: str | None = None
    # Whether it is drained only until its host's maintenance ends.
    in_maintenance: bool = False
    requests: int | None = None

    @property
    def aside(self) -> bool:
        return self.state in ("drained", "quarantined")

    @property
    def ready(self) -> bool:
        return self.state == "ready"

    @property
    def release(self) -> str | None:
        return release_of(self.instance) if self.instance else None


class InstalledService(BaseModel):
    base_port: int | None = None
    drain_timeout: int | None = None
    ledger: Ledger = Ledger()
    replicas: dict[int, Replica] = {}
    releases: dict[str, Release] = {}
    # The hash of each of the releases' small files.
    files: dict[str, str] = {}

    @field_validator("ledger", mode="before")
    @classmethod
    def _from_text(cls, found: object) -> object:
        return parse_ledger(found) if isinstance(found, str) else found

    @field_validator("releases", mode="wrap")
    @classmethod
    def _without_damaged(cls, found: dict[str, Any], validate: ValidatorFunctionWrapHandler) -> dict[str, Release]:
        """A deploy writes a damaged one again, so it must not keep the host from being read."""
        releases: dict[str, Release] = {}
        for name, release in found.items():
            with contextlib.suppress(ValidationError):
                releases |= validate({name: release})
        return releases


class Proxy(BaseModel):
    config: str
    unit: str
    running: bool
    drift: str | None
    ports: list[int]
    tls: bool
    # Whether it keeps to the terms of teams' keys, and counts their use.
    knows_teams: bool = False
    # On a gateway: what it was rendered from.
    routes: dict[str, Any] = {}
    # On a front: the model names that it has its replicas answer to, and whether it asks for the key.
    names: list[str] = []
    api_key: bool = True
    # On a front: how many replicas on each device it has room for.
    per_device: int = 1
    # What goes wrong with a request for each service, and on a gateway with each member, by SERVICE.HOST.
    entrances: dict[str, str | None] = {}
    members: dict[str, str | None] = {}


class Owner(BaseModel):
    site: str | None
    # Our own id for the machine, since cloned images may share /etc/machine-id.
    machine: str
    # That of the ocrfleet which last deployed it.
    version: str


class Lease(BaseModel):
    name: str = "another run"
    since: str = "a moment ago"
    alive: bool


class Traffic(BaseModel):
    """What the replicas of one release on a host have served since a trial opened."""

    requests: int = 0
    errors: int = 0
    # How many sound replies fell into each bucket of onhost/serve/comparison.py.
    latency: dict[int, int] = {}
    # None for an engine that does not count them.
    cut_off: int | None = None


class FloatingAddress(BaseModel):
    """The address that floats between the gateways, as one of them has it."""

    # The site's own first, and then those that pipelines may still call.
    addresses: list[str]
    # The hash of its settings.
    settings: str
    running: bool
    holds: bool
    # Whether maintenance keeps it from this gateway.
    withdrawn: bool


class Job(BaseModel):
    """A host's part in `exec --rolling` or `reboot`."""

    id: str
    title: str


class Maintenance(BaseModel):
    # The job for which the host is out of the pool.
    open: Job | None = None
    # When the host came through each job that other hosts still await.
    done: dict[str, str] = {}


class Installation(BaseModel):
    """What we have put on a host."""

    root: str | None = None
    python: str | None = None
    owner: Owner | None = None
    # Equal for two names of one running machine.
    boot: str | None = None
    # Counts the runs that have held the host's lease.
    epoch: int = 0
    agent: str | None = None
    lease: Lease | None = None
    keys: KeySet | None = None
    keys_applied: bool = False
    tls: str | None = None
    certificate: str | None = None
    # The hash of the key with which this host's pipelines call their VLM.
    client_key: str | None = None
    # The hash of the healing units, or "off".
    heal: str | None = None
    # MiB in use, by service and device.
    memory: dict[str, dict[int, int | None]] = {}
    # By service and release.
    traffic: dict[str, dict[str, Traffic]] = {}
    floating: FloatingAddress | None = None
    maintenance: Maintenance = Maintenance()
    services: dict[str, InstalledService] = {}
    proxies: dict[str, Proxy] = {}

    def service(self, name: str) -> InstalledService:
        return self.services.get(name) or InstalledService()


class Snapshot(Installation):
    machine: Machine
    # Each sealed runtime and model folder, and its damage.
    trees: dict[str, str | None] = {}
    garbage: list[str] = []
    # Those that we opened in firewalld.
    opened_ports: list[int] = []
    # On a gateway, for each SERVICE.HOST that the site file has moved: why no front answers at the new place.
    tried_members: dict[str, str | None] = {}

    @property
    def unit_python(self) -> str:
        """The interpreter that our units run their hooks with."""
        return self.python or self.machine.system_python


# By host.
Installations = Mapping[str, Installation]
