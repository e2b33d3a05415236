"""Checks that run the runtime's Python and torch from where the engine runs."""

import json
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

from ocrfleet.onhost import layout
from ocrfleet.verification.check import Failure, Skip, raising, require
from ocrfleet.verification.engine_side import programs, run_as_engine
from ocrfleet.verification.remote import script
from ocrfleet.verification.replica import ReplicaChecks

# Packages with native code that must match torch and the driver.
EXTENSIONS = {"torch-npu": "torch_npu", "flash-attn": "flash_attn"}
# What torch calls each accelerator, and the module that teaches it the name.
TORCH_DEVICES = {"ascend": ("npu", "torch_npu"), "cuda": ("cuda", "torch"), "cpu": ("cpu", "torch")}


def as_engine(replica: ReplicaChecks, *arguments: str) -> dict[str, Any]:
    output = run_as_engine(replica, f"{programs(replica)}python3", "-B", "-c", script("accelerator"), *arguments)
    for line in output.splitlines():
        if line.startswith('{"python"'):
            return dict(json.loads(line))
    raise Failure(f"the runtime's Python gave no report: {output[-300:]}")


def python_runs(replica: ReplicaChecks, wanted: str) -> str:
    version = as_engine(replica)["python"]
    # An image brings its own.
    require(
        replica.release.container or version.startswith(f"{wanted}."),
        f"the runtime's Python is {version}, but {wanted} is wanted",
    )
    return f"Python {version}"


def require_torch(replica: ReplicaChecks) -> None:
    """Nothing lists an image's packages beforehand, so it is asked."""
    if container := replica.release.container:
        enter = [container.engine, "exec", layout.container_name(replica.service, replica.device)]
        question = "import importlib.util; print(importlib.util.find_spec('torch'))"
        if replica.remote.output(*enter, "python3", "-c", question).strip() == "None":
            raise Skip("the image has no torch")


def imports(replica: ReplicaChecks, module: str) -> str:
    require_torch(replica)
    return f"{module} {as_engine(replica, '--import', module)[module]}"


def multiplies(replica: ReplicaChecks) -> str:
    kind, module = TORCH_DEVICES[replica.release.accelerator]
    require_torch(replica)
    found = as_engine(replica, "--import", module, "--device", kind)
    require(found.get("visible", 1) == 1, f"torch sees {found.get('visible')} devices, not one")
    return f"torch {found['torch']} multiplied on {found['device']}"


def checks(
    replica: ReplicaChecks, python: str, packages: Collection[str], first: bool
) -> Iterator[tuple[str, Callable[[], str]]]:
    """Imports take many seconds and depend on no card, so only a host's `first` replica has them."""
    skip = None if "torch" in packages else raising(Skip("the runtime's wanted packages have no torch"))
    if replica.release.container and replica.release.engine != "pipeline":
        skip = None
    if first:
        yield "python", partial(python_runs, replica, python)
        for package, module in EXTENSIONS.items():
            if package in packages:
                yield f"import:{module}", skip or partial(imports, replica, module)
    yield "tensor", skip or partial(multiplies, replica)
