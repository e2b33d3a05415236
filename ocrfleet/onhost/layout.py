"""Where things lie on a host, and what they are called. The controller reads these names too."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable, Collection, Dict, Iterable

Json = Dict[str, Any]
# A function of this package, for the controller to run on a host. Its arguments and its result are JSON.
HostFunction = Callable[..., Any]

# The version of the JSON files that are stored on hosts, and that of host.json once it names its owner.
FORMAT, HOST_FORMAT = 1, 2

ETC = Path("/etc/ocrfleet")
STATE = Path("/var/lib/ocrfleet")
RUN = Path("/run/ocrfleet")
UNITS = Path("/etc/systemd/system")

HOST_FILE = STATE / "host.json"
FIREWALL_FILE = STATE / "firewall.json"
MAINTENANCE_FILE = STATE / "maintenance.json"
AUDIT_LOG = STATE / "audit.log"
SERVICES = STATE / "services"
SET_ASIDE = STATE / "set-aside"
HOMES = STATE / "home"
USAGE_FILE, USAGE_SOCKET = STATE / "usage.json", RUN / "usage.sock"
KEYS = ETC / "keys"
# What stands for a team's name with the fleet's own keys, with those of its hosts, and with no key.
FLEET_KEYS, HOST_KEYS, NO_KEY = "fleet", "host", "anonymous"
TLS = ETC / "tls.pem"
# The key with which this host's pipelines call their VLM, as an EnvironmentFile.
CLIENT_KEY, CLIENT_KEY_VARIABLE = ETC / "client.env", "OPENAI_API_KEY"
OUTDATED_KEY = "its API key has changed since it started"
# The key with which this host's fronts and hooks call its replicas, as an EnvironmentFile, and the header for it.
REPLICA_KEY, REPLICA_KEY_VARIABLE, REPLICA_KEY_HEADER = ETC / "replica.env", "OCRFLEET_REPLICA_KEY", "x-ocrfleet-key"
# In which a front tells a replica the model names that its service answers to: the SHA-256 of each, with commas.
NAMES_HEADER = "x-ocrfleet-names"
# In a release's environment: the name of the tree that holds its CANN, where that is not the system's.
CANN_VARIABLE = "OCRFLEET_CANN"
CANN_SCRIPT = "set_env.sh"

# For a gate whose settings name none.
FIRST_LANGUAGE: Any = "en"
BURST = 8

# A replica has its device's number. The further ones on device 3 are 103, 203 and 303.
NEXT_ON_DEVICE, MOST_PER_DEVICE = 100, 4

ENGINE_USER = "ocrfleet"
PROXY_USER = "ocrfleet-proxy"

# A proxy is named after the service that it fronts, or is the gateway.
GATEWAY = "gateway"
HEAL_SERVICE, HEAL_TIMER = "ocrfleet-heal.service", "ocrfleet-heal.timer"


def device_of(replica: int) -> int:
    return replica % NEXT_ON_DEVICE


def replicas_on(devices: Iterable[int], count: int) -> list[int]:
    return sorted({device_of(device) + NEXT_ON_DEVICE * turn for device in devices for turn in range(count)})


def is_among(replica: int, named: Collection[int]) -> bool:
    """A device's number names all the replicas on it. No number names every replica."""
    return not named or replica in named or device_of(replica) in named


def replica_unit(service: str, device: int) -> str:
    return f"ocrfleet-{service}@{device}.service"


def switch_unit(service: str, device: int) -> str:
    return f"ocrfleet-{service}-switch@{device}.service"


def proxy_unit(name: str) -> str:
    return "ocrfleet-gateway.service" if name == GATEWAY else f"ocrfleet-{name}-front.service"


def release_of(instance: str) -> str:
    return instance.rpartition("/")[0].rpartition("/")[2]


def agent_link(root: str) -> Path:
    return Path(root) / "agent" / "current.pyz"


def image_tag(runtime: str) -> str:
    return f"localhost/ocrfleet:{runtime}"


def container_name(service: str, device: int) -> str:
    return f"ocrfleet-{service}-{device}"


def container_id_file(service: str, device: int) -> Path:
    return RUN / service / f"{device}.cid"


def container_home(service: str) -> Path:
    """Apart from the engines' user's home, since a container writes as root."""
    return HOMES / f"{service}.container"
