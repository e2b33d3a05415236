"""`lock`: resolve package changes and pin every source, with no host."""

import json
from typing import Annotated, Any

import typer

from ocrfleet.cli.archs import ArchOption, chosen_archs, none_left
from ocrfleet.cli.output import JsonOption, print_json
from ocrfleet.cli.selection import ServiceOption, chosen_services
from ocrfleet.errors import InputError
from ocrfleet.sitefile import load_site


def lock(
    arch: ArchOption = None,
    service: ServiceOption = None,
    override: Annotated[
        list[str] | None, typer.Option(metavar="REQ", help="Use this in place of every bound on that package.")
    ] = None,
    repin: Annotated[bool, typer.Option("--repin", help="Set earlier pins, results and overrides aside.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Resolve changed packages into wheel locks, and pin all else in fleet.lock."""
    from ocrfleet.artifacts.lock.locker import Locker
    from ocrfleet.artifacts.lock.requirements import typed_override
    from ocrfleet.artifacts.packages import for_arch
    from ocrfleet.console.progress import say

    asked = chosen_archs(arch)
    overrides = [typed_override(text) for text in override or ()]
    site = load_site(check_paths=True)
    names = chosen_services(site, service)
    resolvable = [name for name in names if not site.services[name].image]
    if overrides and not resolvable:
        raise InputError("--override does nothing for a container, whose packages are laid over its image unresolved.")
    if overrides and len(resolvable) > 1 and not service:
        raise InputError(f"Say with --service which of these the override is for: {', '.join(resolvable)}.")
    locker = Locker(site, say, overrides, repin)
    outcomes = {name: locker.lock(site.services[name], asked) for name in names}
    if not any(outcome.archs for outcome in outcomes.values()):
        raise none_left(names, asked)
    locker.save()
    report = {
        name: {
            "archs": outcome.archs,
            "lock": f"locks/{outcome.pattern.name}" if outcome.locks else None,
            "in_site_file": site.services[name].lock == str(outcome.pattern),
            "files": [str(for_arch(outcome.pattern, each)) for each in outcome.locks],
            "overrides": sorted({text for own in outcome.locks.values() for text in own.origin.overrides}),
            "changes": {
                each: {package: {"from": old, "to": new} for package, (old, new) in moves.items()}
                for each, moves in outcome.moves.items()
            },
        }
        for name, outcome in outcomes.items()
    }
    if as_json:
        print_json({"services": report})
        return
    for name, result in report.items():
        _print(name, result, site.file.name)


def _print(name: str, result: dict[str, Any], site_file: str) -> None:
    if not result["archs"]:
        print(f"{name}: left out, since it runs on another architecture")
        return
    print(f"{name}: pinned for {', '.join(result['archs'])}")
    for arch, changes in result["changes"].items():
        for package, change in changes.items():
            print(f"  {arch}: {package} {change['from'] or 'none'} -> {change['to'] or 'none'}")
    for override in result["overrides"]:
        print(f"  with your override {override}")
    if result["lock"] and not result["in_site_file"]:
        print(f"  Put this under {name} in {site_file}, and keep `packages` as it is:")
        print(f"    lock: {json.dumps(result['lock'])}")
