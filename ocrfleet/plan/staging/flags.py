"""When a host must ask its own vLLM about a release's flags, because no shipped table can answer for it."""

from collections.abc import Collection, Mapping

from ocrfleet.hardware.vendors import ACCELERATORS
from ocrfleet.onhost.build import flags
from ocrfleet.onhost.layout import device_of
from ocrfleet.plan.model import Call
from ocrfleet.plan.staging.instances import Instance, Setting, fitted_flags
from ocrfleet.release.engines import has_shipped_parser, parser_words
from ocrfleet.site.model import Service
from ocrfleet.site.recipe import CALLERS
from ocrfleet.ssh.program import sources


def flags_call(
    service: Service, setting: Setting, instances: Mapping[int, Instance], waived: Collection[str]
) -> Call | None:
    """Only for a release that no replica of the host has yet, so a run with no changes asks nothing."""
    release, replicas = setting.release, setting.snapshot.service(service.name).replicas
    if service.engine in CALLERS or has_shipped_parser(service) or "flags" in waived:
        return None
    if any(replica.release == release.id for replica in replicas.values()):
        return None
    number = min(instances)
    mounts: list[str] = []
    if release.container:
        device = setting.hardware.devices[device_of(number)]
        driver = (
            ACCELERATORS[release.accelerator]
            .launch(setting.snapshot.machine, device_of(number), device)
            .container_mounts
        )
        mounts = [*driver, *release.container.mounts, setting.weights]
    arguments = {
        "root": setting.root,
        "service": service.name,
        "instance": instances[number].path,
        "runtime": setting.runtime,
        "engine": release.container and release.container.engine,
        "mounts": mounts,
        "script": sources()["build/vllm_parser"],
        "words": parser_words(release.engine, fitted_flags(release, setting.hardware, number)),
    }
    return Call(f"check the flags of {service.name} with its own vLLM", flags.ask, arguments)
