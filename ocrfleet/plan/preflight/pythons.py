"""Preflight of the Python that a runtime is built on."""

from collections.abc import Iterator

from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Service
from ocrfleet.state.snapshot import Machine


def check_python(service: Service, machine: Machine, named: str | None) -> Iterator[Problem]:
    """A host that lacks the version is sent one, unless the site file names its interpreter."""
    if service.image:
        return
    python = machine.pythons[service.python]
    if not python and named:
        problem = f"{named} is no Python {service.python} that the engines' user can run"
        yield Problem(
            "python", "run", problem, "Correct this host's `python` in the site file, delete it to have one sent"
        )
    elif python and service.requires.compiler and not python.headers and not python.headers_package:
        problem = f"{python.path} has no Python.h, which the engine needs to compile kernels as it starts"
        yield Problem("compiler", "run", problem, "Install its headers")
