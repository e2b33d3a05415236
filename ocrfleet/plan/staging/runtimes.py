"""The calls that build a runtime: a virtual environment step by step, or an image at once."""

from collections.abc import Iterable, Sequence

from ocrfleet.console.sizes import size
from ocrfleet.onhost.build import images, runtime
from ocrfleet.plan.model import Build, Call, Phase, Plan
from ocrfleet.plan.preflight.fit import Fit
from ocrfleet.plan.staging.artifacts import Artifacts
from ocrfleet.plan.staging.calls import bytes_to_send
from ocrfleet.plan.staging.instances import Setting
from ocrfleet.release.contents import Blob, Runtime
from ocrfleet.release.wheels import identify
from ocrfleet.site.images import pull_source
from ocrfleet.site.model import Site


def dumped(blobs: Iterable[Blob]) -> list[dict[str, object]]:
    return [blob.model_dump() for blob in blobs]


def wheel_title(wheel: Blob) -> str:
    return " ".join(wheel.name.split("-")[:2])


def sends(blobs: Sequence[Blob], setting: Setting) -> str:
    return f" (sends {size(bytes_to_send(blobs, setting.snapshot))})" if blobs else ""


def plan_venv(plan: Plan, setting: Setting, wanted: Runtime, artifacts: Artifacts, fit: Fit) -> None:
    path, service, installer = setting.runtime, fit.service, artifacts.installer(fit.platform)
    builds = plan.builds.setdefault(fit.host, {})
    # Two services may share it.
    if path in builds:
        return
    own = [wheel for wheel in wanted.wheels if identify(wheel.name)[0] in service.packages]
    locked = [wheel for wheel in wanted.wheels if wheel not in own]
    title = f"the {len(locked)} wheels of {service.lock.rpartition('/')[2]}" if service.lock else "Python"
    builds[path] = Build(path, service.accelerator, title, locked, own, wanted.patches)

    python = [] if fit.python else artifacts.python(fit.platform)
    blobs = (installer, *wanted.blobs, *python)
    where = {"root": setting.root, "path": path}
    tools = {**where, "installer": installer.sha256}
    source = f"Python {wanted.python}, which the host lacks, and " if python else ""
    summary = f"build the runtime {wanted.id} from {source}{len(wanted.wheels)} wheels{sends(blobs, setting)}"
    arguments = {**tools, "python": fit.python or dumped(python), "wheels": dumped(locked)}
    calls = [Call(summary, runtime.create, arguments, blobs)]
    for wheel in own:
        calls.append(Call(f"install {wheel_title(wheel)}", runtime.install, {**tools, "wheels": dumped([wheel])}))
    for patch in wanted.patches:
        calls.append(Call(f"apply the patch {patch.name}", runtime.patch, {**where, "patch": patch.model_dump()}))
    hashes = [blob.sha256 for blob in blobs]
    calls.append(Call(f"seal the runtime {wanted.id}", runtime.seal, {"path": path, "blobs": hashes}))
    for call in calls:
        plan.add(fit.host, Phase.VENV, call)


def image_call(setting: Setting, wanted: Runtime, artifacts: Artifacts, fit: Fit, site: Site) -> Call:
    assert wanted.image and setting.release.container
    installer, sent = artifacts.installer(fit.platform), artifacts.image(wanted.image, fit.platform)
    own = (installer, *wanted.blobs) if wanted.blobs or wanted.patches else ()
    source, plain_http = pull_source(wanted.image, site.mirrors.registry)
    arguments = {
        "root": setting.root,
        "path": setting.runtime,
        "installer": installer.sha256,
        **wanted.model_dump(include={"wheels", "patches"}),
        "engine": setting.release.container.engine,
        "source": source,
        "plain_http": plain_http,
        **({"sent": dumped(sent)} if sent else {}),
    }
    patched = f", patched with {', '.join(patch.name for patch in wanted.patches)}" if wanted.patches else ""
    contents = f" with {len(wanted.wheels)} wheels{patched}" if own else ""
    blobs = (*own, *sent)
    return Call(f"make a runtime of {wanted.image}{contents}{sends(blobs, setting)}", images.build, arguments, blobs)
