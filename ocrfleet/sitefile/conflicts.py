"""Parts of a site that are each sound, but cannot hold together."""

import re
from collections.abc import Iterator
from itertools import combinations

from ocrfleet.errors import FleetError
from ocrfleet.release.engines import backend_config
from ocrfleet.site.argv import flags_by_name, serve_env, serve_flags
from ocrfleet.site.images import pull_source
from ocrfleet.site.model import Service, Site
from ocrfleet.site.recipe import CALLERS, Documents
from ocrfleet.site.values import suggest

# The most devices in one server: an Atlas A3.
_MOST_DEVICES = 16
# What Linux passes to a program: in one argument or variable, with its closing NUL, and in all of them.
_WORD_BYTES, _COMMAND_BYTES = 128 << 10, 2 << 20
# To argparse, a lone dash, a negative number and a word with a space in it are values.
_LIKE_A_FLAG = re.compile(r"-(?!\d*\.?\d+$)[^ ]+")

# The keys that lead to the fault in the site file, and what to say.
Conflict = tuple[tuple[str, ...], str]


def conflicts(site: Site) -> Iterator[Conflict]:
    if site.gateway_address and len(site.gateways) < 2:
        yield ("gateway_address",), 'floats between two or more gateways. List them: "gateways: [gw-1, gw-2]"'
    for first, second in combinations(site.services.values(), 2):
        yield from _between(site, first, second)
    for service in site.services.values():
        keys = ("services", service.name)
        yield from (((*keys, key), message) for key, message in _engine_faults(site, service))
        yield from (((*keys, *where), message) for where, message in _oversized(service))
        for image in service.image.values() if isinstance(service.image, dict) else filter(None, [service.image]):
            try:
                pull_source(image, site.mirrors.registry)
            except FleetError as error:
                yield (*keys, "image"), str(error)
        if service.expose == "direct" and site.tls:
            yield (*keys, "expose"), "direct has no front to serve tls. Use expose: front, or remove tls"
        if service.devices != "all" and _ports(service)[-1] > 65535:
            yield (*keys, "port"), "leaves no room for a port for each device. Choose a lower one"
        for other in site.services.values():
            shared = [host for host in site.gateways if host in other.hosts]
            if shared and service.port_on_gateways in _ports(other):
                problem = (
                    f"{shared[0]} is a gateway and runs {other.name}, and both need port {service.port_on_gateways}"
                )
                yield (*keys, "gateway_port"), f'{problem}. Give {service.name} another "gateway_port"'


def golden_faults(site: Site) -> Iterator[Conflict]:
    for name, service in site.services.items():
        if service.golden and (task := service.golden.task) not in service.prompts:
            problem = f'the recipe has no task "{task}" in ask.prompts. {suggest(task, service.prompts)}'
            yield ("services", name, "golden", "task"), problem


def _oversized(service: Service) -> Iterator[Conflict]:
    words = {("env", name): [f"{name}={value}"] for name, value in serve_env(service).items()}
    if service.engine == "vllm":
        words |= {("serve", name[2:]): each for name, each in flags_by_name(serve_flags(service)).items()}
    sizes = {keys: [len(word.encode()) + 1 for word in each] for keys, each in words.items()}
    for keys, each in sizes.items():
        if max(each) > _WORD_BYTES:
            yield keys, "is longer than 128 KiB, the most that Linux passes to a program. Shorten it"
    if sum(map(sum, sizes.values())) > _COMMAND_BYTES:
        yield (), "has over 2 MiB of flags and variables, the most that Linux passes to a program. Shorten them"


def _engine_faults(site: Site, service: Service) -> Iterator[tuple[str, str]]:
    readers = [name for name, other in site.services.items() if other.engine not in CALLERS]
    if service.accelerator == "cpu" and service.replicas_per_device > 1:
        yield "replicas_per_device", "is for cards. On the CPU, each number under devices is a replica"
    if service.engine != "documents" and service.documents != Documents():
        yield "documents", "is only for the recipe documents. Leave it out"
    if service.engine == "documents":
        yield from _documents_faults(site, service)
    elif service.engine != "pipeline":
        if service.vlm:
            yield "vlm", "is only for a pipeline or a documents service. Leave it out"
    elif service.vlm not in readers and (service.vlm in site.services or service.vlm not in site.members):
        yield "vlm", f"must name the service that reads the pipeline's blocks: {', '.join(readers) or 'add one'}"
    elif site.fronts_have_tls:
        yield "vlm", "a pipeline calls its VLM's front in plain HTTP. Add a gateway for tls to end at"
    elif service.serve:
        yield "serve", "holds vLLM's flags, and a pipeline has none. Use pipeline.settings, or set them on its VLM"
    if service.engine == "genai" and "middleware" in service.serve:
        yield "serve", "genai_server takes one middleware, which is ocrfleet's request filter. Leave yours out"
    for name, value in service.serve.items() if service.engine == "genai" else ():
        if isinstance(value, list) and len(value) > 1:
            yield "serve", f"genai_server passes one value for each flag, and {name} has several. Give one"
    for name, word in backend_config(serve_flags(service)).items() if service.engine == "genai" else ():
        if _LIKE_A_FLAG.fullmatch(str(word)):
            yield "serve", f"the value of {name} starts with -, and genai_server's vLLM would take it for a flag"


def _documents_faults(site: Site, service: Service) -> Iterator[tuple[str, str]]:
    readers = [name for name, other in site.services.items() if other.engine != "documents"]
    if service.vlm not in readers and (service.vlm in site.services or service.vlm not in site.members):
        yield "vlm", f"must name the service that reads the pages: {', '.join(readers) or 'add one'}"
    elif service.vlm in readers and site.services[service.vlm].expose == "direct":
        yield "vlm", f"needs a front, at which its pages queue. Give {service.vlm} expose: front"
    elif site.fronts_have_tls:
        yield "vlm", "a documents service calls its VLM's front in plain HTTP. Add a gateway for tls to end at"
    if service.expose == "direct":
        yield "expose", "a documents service needs its front, which tells it whose key a request has. Leave this out"
    for key in ("serve", "weights", "image", "golden"):
        if getattr(service, key):
            yield key, f"a documents service runs no model of its own. Set this on {service.vlm or 'its vlm'}"


def _ports(service: Service) -> range:
    if service.expose == "front":
        count = 1
    elif service.devices == "all":
        count = 1 if service.accelerator == "cpu" else _MOST_DEVICES
    else:
        count = len(service.devices)
    return range(
        service.port, service.port + count * (service.replicas_per_device if service.expose == "direct" else 1)
    )


def _between(site: Site, first: Service, second: Service) -> Iterator[Conflict]:
    keys = ("services", second.name)
    if site.gateways and first.port_on_gateways == second.port_on_gateways and first.model != second.model:
        problem = f"{first.name} has port {first.port_on_gateways} on the gateways too, for another model"
        yield (*keys, "gateway_port"), f'{problem}. Give one of them another "gateway_port"'
    pooled = site.gateways and first.model == second.model and first.expose == second.expose == "front"
    if pooled and first.api_key != second.api_key:
        keyed, keyless = (first, second) if first.api_key else (second, first)
        problem = f"{keyed.name} needs the key, and the gateways pool the two, since both serve {first.model}"
        remedy = 'Give both the same "api_key", or one its own "served-model-name" and "gateway_port"'
        yield ("services", keyless.name, "api_key"), f"{problem}. {remedy}"
    shared = sorted(set(first.hosts) & set(second.hosts))
    if not shared:
        return
    if ports := set(_ports(first)) & set(_ports(second)):
        why = " (expose: direct takes a port for each device)" if "direct" in (first.expose, second.expose) else ""
        yield (*keys, "port"), f"{first.name} uses port {min(ports)} on {shared[0]} too{why}. Choose another port"
    if first.accelerator == second.accelerator != "cpu":
        lists = [set(service.devices) for service in (first, second) if service.devices != "all"]
        for host in shared:
            both = set.intersection(*lists) - set(site.settings(host).exclude_devices) if lists else None
            if both is None or both:
                which = f"device {min(both)}" if both else "all devices"
                yield (*keys, "devices"), f'{first.name} uses {which} of {host} too. Give each its own "devices"'
                return
