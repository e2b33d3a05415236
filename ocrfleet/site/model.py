"""A site: which recipes run on which hosts."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

from pydantic import Field, JsonValue, ValidatorFunctionWrapHandler, field_validator, model_validator

from ocrfleet.onhost.layout import MOST_PER_DEVICE
from ocrfleet.site import values
from ocrfleet.site.recipe import CALLERS, Model, Recipe
from ocrfleet.site.ssh import Ssh
from ocrfleet.site.values import Many


class Golden(Model):
    """The site's own pages, which a canary must read no worse than the running release does."""

    path: Path
    task: str = "ocr"
    # How much higher the error rate of a page with expected text may get.
    max_worse: float = Field(default=0.05, ge=0)
    # How far a page without it may get from what the running release reads.
    max_difference: float = Field(default=0.1, ge=0)
    # How many times as long all the pages may take.
    max_slowdown: float = Field(default=2, ge=1)


class Hooks(Model):
    """Scripts on the controller, which a host runs around a replica while that is out of the pool."""

    before_start: Path | None = None
    after_stop: Path | None = None


class Service(Recipe):
    """A recipe with the site's overrides merged in, and where it runs."""

    name: values.ServiceName
    recipe: str
    hosts: list[str]
    devices: Literal["all"] | list[int] = "all"
    # Engines on each card, which share its memory.
    replicas_per_device: int = Field(default=1, ge=1, le=MOST_PER_DEVICE)
    expose: Literal["front", "direct"] = "front"
    # The port on gateways, if not `port`.
    gateway_port: int | None = Field(default=None, ge=1, le=65535)
    # Whether its front and gateways ask clients for the fleet's key.
    api_key: bool = True
    max_body_mb: int = Field(default=64, ge=1)
    # Hosts that image URLs may name. With none, only data: URLs are read.
    media_domains: Many[values.HostName] = []
    # For a pipeline, the service that reads its blocks. For a documents service, the one that reads its pages.
    vlm: str | None = None
    golden: Golden | None = None
    hooks: Hooks = Hooks()
    # The variables of `env` that are `from_env`, and the controller's variable for each.
    secrets: dict[values.EnvName, values.EnvName] = {}
    # Set once one host's own `serve` and `env` are laid over it.
    own_host: str | None = None
    waive: Many[values.Check] = []

    @model_validator(mode="before")
    @classmethod
    def _usual_for_documents(cls, given: object) -> object:
        if not (isinstance(given, dict) and given.get("engine") == "documents"):
            return given
        # With two replicas, one host alone rolls without a gap. Base64 makes a file a third larger.
        devices = [0, 1] if given.get("devices", "all") == "all" else given["devices"]
        return {"max_body_mb": 512, **given, "devices": devices}

    @field_validator("devices", mode="before")
    @classmethod
    def _all_or_numbers(cls, value: object) -> object:
        if value == []:
            raise ValueError("is empty. Write all, or a list of device numbers")
        return value if value == "all" else values.device_numbers(value, "all, or a list")

    @field_validator("api_key", mode="wrap")
    @classmethod
    def _not_the_key(cls, value: object, parse: ValidatorFunctionWrapHandler) -> object:
        try:
            return parse(value)
        except ValueError:
            raise ValueError(
                "must be true or false. The key itself goes in OCRFLEET_API_KEY, or the key file"
            ) from None

    @property
    def port_on_gateways(self) -> int:
        return self.gateway_port or self.port

    @property
    def model(self) -> str:
        """The name that clients ask for."""
        return next(iter(self.model_names), self.name)


class HostSettings(Model):
    exclude_devices: values.DeviceNumbers = []
    # Where gateways and clients reach the host, if not where SSH does.
    address: values.HostName | None = None
    # The interpreter for runtimes, if it is not found by itself.
    python: values.Interpreter | None = None
    waive: Many[values.Check] = []
    # Laid over those of each service on the host. None removes one.
    serve: dict[str, JsonValue] = {}
    env: dict[values.EnvName, str | None] = {}
    secrets: dict[values.EnvName, values.EnvName] = {}

    def over(self, service: Service, host: str) -> Service:
        """Only vLLM has flags."""
        serve = service.serve | ({} if service.engine in CALLERS else self.serve)
        env = service.env | self.env | dict.fromkeys(self.secrets)
        fields = {
            "serve": {name: value for name, value in serve.items() if value is not None},
            "env": {name: value for name, value in env.items() if value is not None},
            "secrets": {name: each for name, each in service.secrets.items() if name not in self.env} | self.secrets,
        }
        is_same = all(getattr(service, name) == value for name, value in fields.items())
        return service if is_same else service.model_copy(update={**fields, "own_host": host})


class InventoryLogin(Model):
    """What an Ansible inventory says of the way to a host."""

    host: values.HostName | None = None
    user: values.User | None = None
    port: int | None = Field(default=None, ge=1, le=65535)


_USUAL = HostSettings()


class RolloutLimits(Model):
    # A count, or a share such as "25%".
    max_unavailable: values.CountOrShare = "25%"
    # Seconds that a replica gets to finish its requests.
    drain_timeout: int = Field(default=600, ge=1, le=3000)
    # Completed releases that stay on hosts, the running one included.
    keep: int = Field(default=3, ge=2)


class Heal(Model):
    # Seconds between two rounds of the gate on each host. 0 turns healing off.
    interval: int = Field(default=60, ge=0)


class Mirrors(Model):
    pypi: values.Url | None = None
    modelscope: values.Url | None = None
    huggingface: values.Url | None = None
    # A copy of the conda-forge channel, which has the Python for hosts that lack a recipe's.
    conda: values.Url | None = None
    # Beginnings of download and git URLs, and what replaces each.
    urls: dict[str, str] = {}
    # Beginnings of images' names and what replaces each, or what goes before every name.
    registry: str | dict[str, str] | None = None


class Transfer(Model):
    """How files reach hosts."""

    # Hosts pull from hosts that have a file, so that it leaves the controller once.
    peers: bool = True
    # Where a host offers its files during a run. With none, the system picks a free port.
    port: int | None = Field(default=None, ge=1024, le=65535)
    # Hosts try a file's mirror or hub before the controller sends it.
    hosts_fetch: bool = False
    # Who gets container images from their registry. A bundle's always go through the controller.
    images: Literal["hosts", "controller"] = "hosts"


class Cann(Model):
    """The vendor's installers, for Ascend hosts that lack a recipe's CANN."""

    # .run files, or folders of them.
    files: Many[Path] = Field(min_length=1)
    accept_licence: bool = False


class Tls(Model):
    cert: Path
    key: Path


class Fleet(Model):
    """Which hosts there are and how to reach them: all that commands need which deploy nothing new."""

    file: Path
    # Each host records it, and refuses a site of another name.
    name: values.SiteName | None = None
    # The hosts of each service.
    members: dict[str, list[str]]
    hosts: dict[str, HostSettings] = {}
    ssh: Ssh = Ssh()
    gateways: list[str] = []
    rollout: RolloutLimits = RolloutLimits()
    # An Ansible inventory, and what it says of each host.
    inventory: Path | None = None
    logins: dict[str, InventoryLogin] = {}
    # A program on the controller that is told how each run has ended.
    notify: Path | None = None

    def login(self, host: str) -> tuple[Ssh, str]:
        """The settings for a host, and its name for ssh."""
        if not (own := self.logins.get(host)):
            return self.ssh, host
        return self.ssh.model_copy(update=own.model_dump(exclude={"host"}, exclude_none=True)), own.host or host

    @property
    def all_hosts(self) -> list[str]:
        return list(dict.fromkeys([*(host for hosts in self.members.values() for host in hosts), *self.gateways]))

    def settings(self, host: str) -> HostSettings:
        return self.hosts.get(host) or _USUAL


class Site(Fleet):
    services: dict[str, Service]
    mirrors: Mirrors = Mirrors()
    heal: Heal = Heal()
    tls: Tls | None = None
    # An address that is always on one of the gateways.
    gateway_address: values.FloatingIp | None = None
    transfer: Transfer = Transfer()
    # .deb and .rpm files, or folders of them, for hosts whose own sources lack a package.
    os_package_files: Many[Path] = []
    cann: Cann | None = None
    # Whether ports that firewalld closes are opened, or only named.
    firewall: Literal["leave", "open"] = "leave"
    root: values.Root = "/opt/ocrfleet"

    @property
    def fronts_have_tls(self) -> bool:
        """Clients meet TLS at the first proxy, and a gateway's polls of a front cannot speak it."""
        return bool(self.tls and not self.gateways)

    def on_host(self, service: Service, host: str) -> Service:
        return self.hosts[host].over(service, host) if host in self.hosts else service

    def chain(self, name: str) -> list[Service]:
        """A service, the one that it calls, and so on. The last runs the model."""
        service = self.services[name]
        return [service, *(self.chain(service.vlm) if service.vlm else ())]

    def with_upstreams(self, names: Collection[str]) -> list[str]:
        """These services and those that they call, which must accept their key. Callers come last."""
        wanted = {each.name for name in names for each in self.chain(name)}
        return sorted((name for name in self.services if name in wanted), key=lambda name: len(self.chain(name)))
