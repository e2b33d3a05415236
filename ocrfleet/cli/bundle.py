"""`bundle`: pack all that a site needs for an air gap, or check such a file."""

import platform
import re
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ocrfleet.cli.archs import ArchOption, chosen_arch, chosen_archs, none_left
from ocrfleet.cli.output import JsonOption, print_json
from ocrfleet.cli.selection import ServiceOption, chosen_services
from ocrfleet.console.progress import say
from ocrfleet.console.sizes import megabytes
from ocrfleet.errors import InputError
from ocrfleet.site.model import Site
from ocrfleet.sitefile import load_site

if TYPE_CHECKING:
    from ocrfleet.artifacts.bundle.manifest import Controller, Manifest


def bundle(
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")] = None,
    check: Annotated[Path | None, typer.Option(metavar="FILE", help="Check a bundle instead, by itself.")] = None,
    arch: ArchOption = None,
    service: ServiceOption = None,
    glibc: Annotated[str | None, typer.Option(metavar="2.N", help="The oldest glibc among the hosts.")] = None,
    controller_arch: Annotated[
        str | None, typer.Option(metavar="NAME", help="That of the offline controller, if not this machine's.")
    ] = None,
    controller_python: Annotated[
        str | None, typer.Option(metavar="3.N", help="That of the offline controller, if not this one.")
    ] = None,
    no_controller: Annotated[bool, typer.Option("--no-controller", help="Leave ocrfleet itself out.")] = False,
    repin: Annotated[bool, typer.Option("--repin", help="Set earlier pins aside.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Pack all that the site needs into one file, for `deploy --bundle` with no network."""
    if check:
        if any((output, arch, service, glibc, controller_arch, controller_python, no_controller, repin)):
            raise InputError("--check takes no other option than --json.")
        _check(check, as_json)
        return
    if not output:
        raise InputError("Name the file to write with -o FILE, or one to check with --check FILE.")
    from ocrfleet.artifacts.bundle.packer import Packer
    from ocrfleet.artifacts.bundle.writer import check_output

    if glibc is not None and not re.fullmatch(r"2\.[0-9]{2}", glibc):
        raise InputError(f"--glibc {glibc} is not a version such as 2.34. `ldd --version` on a host shows it.")
    if no_controller and (controller_arch or controller_python):
        raise InputError("--no-controller leaves out what --controller-arch and --controller-python are for.")
    asked, controller = chosen_archs(arch), None if no_controller else _controller(controller_arch, controller_python)
    check_output(output)
    site = load_site()
    # A deploy of a pipeline also takes in the service that it calls.
    names = site.with_upstreams(chosen_services(site, service))
    packer = Packer(site, say, repin)
    left_out = [name for name in names if not packer.add_service(site.services[name], asked, glibc)]
    if left_out == names:
        raise none_left(names, asked)
    for name in left_out:
        say(f"{name}: left out, since it runs on another architecture")
    if controller:
        packer.add_controller(controller)
    manifest = packer.write(output, _private_files(site))
    if as_json:
        print_json({"file": str(output), **manifest.summary()})
    else:
        _print(output, manifest, "written")


def _controller(arch: str | None, python: str | None) -> "Controller":
    from ocrfleet.artifacts.bundle.manifest import Controller

    if python is not None and not re.fullmatch(r"3\.[1-9][0-9]", python):
        raise InputError(f"--controller-python {python} is not a version such as 3.11. ocrfleet needs 3.10 or later.")
    arch = chosen_arch(platform.machine() if arch is None else arch, "--controller-arch")
    return Controller(arch=arch, python=python or "{}.{}".format(*sys.version_info))


def _private_files(site: Site) -> list[Path]:
    from ocrfleet.rollout.key_file import key_path, pending_path

    secrets = key_path(site), pending_path(site), site.ssh.key, site.tls.key if site.tls else None
    return [site.file, *filter(None, secrets)]


def _check(file: Path, as_json: bool) -> None:
    from ocrfleet.artifacts.bundle.reader import Bundle
    from ocrfleet.artifacts.fetch.progress import Progress

    opened = Bundle(file, Progress(say))
    damaged = opened.damaged(opened.manifest.files)
    if as_json:
        print_json({"file": str(file), **opened.manifest.summary(), "damaged": [each.model_dump() for each in damaged]})
    opened.refuse(damaged)
    if not as_json:
        _print(file, opened.manifest, "intact")


def _print(file: Path, manifest: "Manifest", state: str) -> None:
    print(f"{file}: {state}, {len(manifest.files)} files, {megabytes(sum(each.size for each in manifest.files))}")
    for name, archs in manifest.services.items():
        print(f"  {name}: {', '.join(f'{arch} with glibc {glibc} or later' for arch, glibc in archs.items())}")
    print("Hosts need these OS packages, from their own sources or from `os_package_files`:")
    for manager, packages in manifest.os_packages:
        print(f"  {manager}: {' '.join(packages) or 'none'}")
    if controller := manifest.controller:
        print(f"To install ocrfleet {manifest.ocrfleet} on {controller.arch} with Python {controller.python}:")
        print(f"  tar -xf {shlex.quote(file.name)} install && sh install/install.sh FOLDER")
