"""A release: all that decides how an engine behaves, named by its hash."""

from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import Any

from pydantic import SerializerFunctionWrapHandler, model_serializer

from ocrfleet.filtering import shipping
from ocrfleet.release.contents import Runtime, Weights, digest
from ocrfleet.site.argv import serve_env, serve_flags
from ocrfleet.site.asking import Asking
from ocrfleet.site.model import Service, Site
from ocrfleet.site.recipe import AcceleratorName, Container, Documents, EngineName, Gate, Model, Pipeline


class Upstream(Model):
    """The service that a pipeline or a documents service calls."""

    origin: str
    model: str
    # Only for a documents service: the further gateways or fronts, and how to ask them.
    others: tuple[str, ...] = ()
    is_pipeline: bool = False

    @model_serializer(mode="wrap")
    def _only_what_is_used(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if value}


class DocumentsServer(Documents):
    """With how it asks for a page, which is its VLM's way unless the site file says otherwise."""

    prompt: str = ""
    ask: Asking = Asking()
    media_domains: list[str] = []


class RequestFilter(Model):
    # The digest of its code, so that a new filter is rolled out as any other change is.
    code: str
    media_domains: list[str] = []
    # Only with no front. A front states its limit in each request, so that a new one restarts no engine.
    max_body_mb: int = 0


class Launchable(Model):
    """What an engine's command depends on, besides its flags."""

    accelerator: AcceleratorName = "cpu"
    engine: EngineName = "vllm"
    model: str
    pipeline: Pipeline | None = None
    documents: DocumentsServer | None = None
    vlm: Upstream | None = None


class Release(Launchable):
    accelerator: AcceleratorName
    runtime: str
    weights: str
    flags: list[str]
    env: dict[str, str]
    gate: Gate
    start_timeout: int
    # How many replicas share each card.
    per_device: int = 1
    # The first replica's public port, with `expose: direct`.
    direct_port: int | None = None
    # Whether such a replica asks clients for the fleet's key.
    direct_key: bool = False
    # None for a documents server, which checks its requests itself, and in the releases of versions that had no
    # filter, whose instances must stay as they were.
    filter: RequestFilter | None = None
    # Set when the runtime is an image, with the engine that this host has.
    container: Container | None = None
    image: str | None = None
    # The one host whose own flags or variables it has.
    host: str | None = None
    # The folder on hosts that the weights are links into.
    weights_path: str | None = None
    # For each variable that is `from_env`, a slow hash of its value.
    secrets: dict[str, str] = {}
    # The scripts' text.
    hooks: dict[str, str] = {}
    # What the runtime holds, so that a plan can say what changes.
    packages: dict[str, str]
    patches: dict[str, str]

    def __hash__(self) -> int:
        return hash((self.runtime, self.weights, *self.flags))

    @model_serializer(mode="wrap")
    def _readable_by_its_maker(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Versions with no filter refuse the fields that came with it, so their releases are stored without."""
        fields: dict[str, Any] = dump(self)
        # Stored only where they are used, so that other releases keep their files.
        for name in ("host", "weights_path", "secrets", "hooks", "documents"):
            if not fields.get(name):
                fields.pop(name, None)
        if self.per_device == 1:
            fields.pop("per_device", None)
        for name in ("pages_at_once", "defaults"):
            if self.pipeline and getattr(self.pipeline, name) == getattr(Pipeline(), name):
                (fields.get("pipeline") or {}).pop(name, None)
        if not self.filter:
            fields.pop("filter", None)
            fields.pop("direct_key", None)
            (fields.get("pipeline") or {}).pop("memory_gb", None)
        return fields

    @cached_property
    def id(self) -> str:
        # Without defaults, so that a field which a later version adds renames no release.
        return digest(self.model_dump(mode="json", exclude_defaults=True))


@cache
def _filter_code() -> str:
    return digest([shipping.module_text(), shipping.startup_text()])


def filter_for(service: Service) -> RequestFilter:
    limit = service.max_body_mb if service.expose == "direct" else 0
    return RequestFilter(code=_filter_code(), media_domains=service.media_domains, max_body_mb=limit)


def documents_of(service: Service, site: Site) -> DocumentsServer | None:
    if service.engine != "documents" or not service.vlm:
        return None
    vlm, fields = site.services[service.vlm], set(Asking.model_fields)
    ask = vlm.ask.model_dump(include=fields) | service.ask.model_dump(include=fields, exclude_unset=True)
    prompt = "" if vlm.engine == "pipeline" else (vlm.prompts | service.ask.prompts)["ocr"]
    return DocumentsServer(
        **dict(service.documents), prompt=prompt, ask=Asking(**ask), media_domains=service.media_domains
    )


def release_for(
    service: Service,
    runtime: Runtime,
    weights: Weights,
    container_engine: str | None = None,
    vlm: Upstream | None = None,
    secrets: Mapping[str, str] | None = None,
    hooks: Mapping[str, str] | None = None,
    documents: DocumentsServer | None = None,
) -> Release:
    return Release(
        host=service.own_host,
        weights_path=weights.host_path,
        secrets=dict(secrets or {}),
        hooks=dict(hooks or {}),
        accelerator=service.accelerator,
        engine=service.engine,
        pipeline=service.pipeline if service.engine == "pipeline" else None,
        documents=documents,
        vlm=vlm,
        container=service.container.model_copy(update={"engine": container_engine}) if container_engine else None,
        image=runtime.image,
        # Each container engine has images of its own.
        runtime=digest([runtime.id, container_engine]) if container_engine else runtime.id,
        weights=weights.id,
        flags=serve_flags(service),
        env=serve_env(service),
        model=service.model,
        gate=service.gate,
        start_timeout=service.start_timeout,
        per_device=service.replicas_per_device,
        direct_port=service.port if service.expose == "direct" else None,
        direct_key=service.expose == "direct" and service.api_key,
        filter=None if documents else filter_for(service),
        packages={
            wheel.name.split("-")[0]: f"{wheel.name.split('-')[1]} {wheel.sha256[:8]}" for wheel in runtime.wheels
        },
        patches={patch.name: digest(patch.model_dump(exclude_defaults=True)) for patch in runtime.patches},
    )


def release_among(names: Iterable[str], kept: Mapping[str, Release]) -> Release | None:
    """Which of one change's releases is a host's, given those that it keeps: its own, or else the common one."""
    return max((kept[name] for name in names if name in kept), key=lambda each: bool(each.host), default=None)
