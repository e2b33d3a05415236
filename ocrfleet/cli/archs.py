"""The --arch option of the commands that need no host."""

from collections.abc import Sequence
from typing import Annotated

import typer

from ocrfleet.errors import InputError

ArchOption = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only for aarch64, or x86_64.")]
_OTHER_NAMES = {"arm64": "aarch64", "amd64": "x86_64", "x86-64": "x86_64"}


def chosen_arch(word: str, option: str) -> str:
    from ocrfleet.artifacts.targets import ARCHS

    if (name := _OTHER_NAMES.get(word.lower(), word.lower())) not in ARCHS:
        raise InputError(f"{option} {name} is not one of: {', '.join(ARCHS)}.")
    return name


def chosen_archs(words: Sequence[str] | None) -> list[str]:
    return [chosen_arch(name, "--arch") for word in words or () for name in word.replace(",", " ").split()]


def none_left(services: Sequence[str], asked: Sequence[str]) -> InputError:
    return InputError(f"`requires.arch` of {', '.join(services)} leaves out {', '.join(asked)}. Drop --arch.")
