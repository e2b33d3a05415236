"""The Python environment or the image of a release."""

from pyinfra.api.deploy import deploy
from pyinfra.context import ctx_host

from ocrfleet.operations import fleet, venv
from ocrfleet.operations.builds import runtimes_to_build
from ocrfleet.plan.model import Build, Phase
from ocrfleet.plan.staging.runtimes import wheel_title


@deploy("Runtime")
def build() -> None:
    """Build what no vendor's role has: runtimes for CPUs, such as a pipeline's, and container images."""
    fleet.converged(name="CANN", phase=Phase.CANN)
    build_venvs(runtimes_to_build())
    fleet.converged(name="Container images", phase=Phase.IMAGE)


def build_venvs(runtimes: list[Build]) -> None:
    """Beside what is running. The recipe's lock, packages and patches are the variables."""
    host = ctx_host.get()
    # Through host.loop, since hosts may have different steps.
    for runtime in host.loop(runtimes):
        path = runtime.path
        venv.created(name=f"Install {runtime.title}", path=path)
        for wheel in host.loop(runtime.own):
            venv.wheels(name=f"Install {wheel_title(wheel)}", path=path, wheels=[wheel])
        for patch in host.loop(runtime.patches):
            if patch.diff:
                venv.patched(name=f"Apply {patch.name}", path=path, diff=patch.diff, only=patch.only, strip=patch.strip)
            elif patch.file and patch.function:
                name = f"Cache {patch.function} in {patch.file}"
                venv.lru_cached(name=name, path=path, file=patch.file, function=patch.function)
        venv.sealed(name="Seal the runtime", path=path)
