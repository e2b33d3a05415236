"""Judging versions by the table in `stacks`. What it contradicts stops a run; what is newer than it only warns."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import unquote

from packaging.version import InvalidVersion, Version

from ocrfleet.hardware.stacks import CONTAINER_RECIPES, IMAGE_GLIBC, STACKS, TORCH_GLIBC, Stack
from ocrfleet.hardware.versions import is_older
from ocrfleet.release.contents import Runtime
from ocrfleet.release.model import Release
from ocrfleet.release.wheels import identify
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Service
from ocrfleet.site.recipe import Recipe

UNTRIED = "The gate will tell whether it works"


def has_own_wheel(recipe: Recipe, name: str) -> bool:
    package = recipe.packages.get(name)
    return bool(package and (package.url or package.path))


def container_advice(service: Service) -> str:
    names = (name for start, name in CONTAINER_RECIPES.items() if service.recipe.startswith(start))
    return f"Use {next(names, 'a recipe with an image')}"


def _row(stacks: Iterable[Stack], version: str) -> Stack | None:
    try:
        # A label such as +empty marks a build of the same release.
        release = Version(Version(version).public)
    except InvalidVersion:
        return None
    return next((stack for stack in stacks if Version(stack.version) == release), None)


def declared_stack(recipe: Recipe) -> Stack | None:
    """The row that a recipe names in a package, its image or its lock. This is known before any download."""
    stacks = STACKS.get(recipe.accelerator)
    if not stacks:
        return None
    name = stacks[0].package
    if package := recipe.packages.get(name):
        file = unquote(str(package.member or package.url or package.path))
        named = re.search(rf"{name.replace('-', '_')}-([^-/]+)-[^/]*\.whl", file)
        return _row(stacks, package.version or (named[1] if named else ""))
    if recipe.image:
        image = recipe.image if isinstance(recipe.image, str) else next(iter(recipe.image.values()))
        tagged = re.search(rf"/{name}(?:-openai)?:v([^-@]+)", image)
        return _row(stacks, tagged[1]) if tagged else None
    return next((stack for stack in stacks if recipe.lock and stack.lock == recipe.lock), None)


@lru_cache
def stack_of(release: Release) -> Stack | None:
    """The row of the engine that a release's runtime holds. An image's is not known."""
    stacks = STACKS.get(release.accelerator, ())
    version = release.packages.get(stacks[0].package.replace("-", "_"), "") if stacks else ""
    return _row(stacks, version.partition(" ")[0])


def _glibc_floor(recipe: Recipe) -> str | None:
    # The shipped floors are vLLM's. With another wheel of it, each wheel's own tags are judged as it is resolved.
    if recipe.image or has_own_wheel(recipe, "vllm"):
        return None
    stack = declared_stack(recipe)
    return recipe.requires.glibc or (stack.glibc if stack else None)


def check_glibc(service: Service, found: str) -> Iterator[Problem]:
    wanted = _glibc_floor(service)
    if wanted and is_older(found, wanted):
        own = "" if is_older(found, TORCH_GLIBC) else ", or name a vllm wheel built for this host under packages"
        problem = f"glibc is {found}, but the wheels of {service.recipe} need {wanted}"
        yield Problem("glibc", "run", problem, container_advice(service) + own)


def wheel_glibc(recipe: Recipe, found: str) -> str:
    """The glibc that wheels are chosen for, on a host that has `found`."""
    if recipe.image:
        return recipe.requires.glibc or IMAGE_GLIBC
    wanted = _glibc_floor(recipe)
    # With an older one, preflight has stopped the run unless the user waived it.
    return wanted if wanted and is_older(found, wanted) else found


def is_untried_cann(found: str, wanted: str) -> bool:
    """Newer than wanted, but older than the next one that the table gives to another release."""
    later = [stack.cann for stack in STACKS["ascend"] if stack.cann and is_older(wanted, stack.cann)]
    return is_older(wanted, found) and all(is_older(found, each) for each in later)


def check_runtime(service: Service, runtime: Runtime) -> Iterator[Problem]:
    """Whether the resolved wheels belong together, and with the recipe's Python and CANN."""
    stacks = STACKS.get(service.accelerator)
    if not stacks:
        return
    versions = dict(identify(wheel.name) for wheel in runtime.wheels)
    engine = stacks[0].package
    stack = _row(stacks, str(versions[engine])) if engine in versions else declared_stack(service)
    if stack:
        yield from _check_wheels(stack, stacks, versions)
        yield from _check_system(stack, service)
    elif engine in versions:
        problem = f"{engine} {versions[engine]} is not in the compatibility table"
        yield Problem("compatibility", "warning", problem, UNTRIED)


def _check_wheels(stack: Stack, stacks: tuple[Stack, ...], versions: dict[str, Version]) -> Iterator[Problem]:
    for name in sorted(stack.wheels.keys() & versions.keys()):
        found, wanted = versions[name], Version(stack.wheels[name])
        # Later builds of one release, such as torch_npu's post releases and nightlies, fit too.
        if found.base_version == wanted.base_version and (found.post or 0) >= (wanted.post or 0):
            continue
        known = {Version(each.wheels[name]).base_version for each in stacks if name in each.wheels}
        problem = f"{stack.package} {stack.version} is made for {name} {wanted}, but the runtime has {found}"
        if found > wanted and found.base_version not in known:
            yield Problem("compatibility", "warning", problem, UNTRIED)
        else:
            yield Problem("compatibility", "run", problem, "Name versions that belong together under packages")


def _check_system(stack: Stack, service: Service) -> Iterator[Problem]:
    made_for, (first, last) = f"{stack.package} {stack.version} is made for", stack.python
    problem = f"{made_for} Python {first} to {last}, but the recipe says {service.python}"
    if is_older(service.python, first):
        yield Problem("compatibility", "run", problem, "Set python:")
    elif is_older(last, service.python):
        yield Problem("compatibility", "warning", problem, UNTRIED)
    # Preflight holds the host to requires.cann, so that must follow a change of the plugin.
    cann = service.requires.cann
    if not service.image and cann and stack.cann and cann.lower() != stack.cann.lower():
        problem = f"{made_for} CANN {stack.cann}, but requires.cann says {cann}"
        if is_untried_cann(cann, stack.cann):
            yield Problem("compatibility", "warning", problem, UNTRIED)
        else:
            yield Problem("compatibility", "run", problem, f"Install {stack.cann} and name it there")
