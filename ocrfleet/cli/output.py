"""What commands print and ask, and the options for that."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, NoReturn

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ocrfleet.console.grouping import grouped
from ocrfleet.console.printable import blanked
from ocrfleet.errors import FleetError, InputError

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*(Text("-" if cell is None else blanked(str(cell))) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # One row a line, for grep.
    with console.capture() as capture:
        console.print(table)
    for line in capture.get().splitlines():
        print(line.rstrip())


def print_errors(errors: Mapping[str, str]) -> None:
    for line in grouped((host, f"{host}: {error}") for host, error in errors.items()):
        print(line, file=sys.stderr)


def end_with(errors: Mapping[str, str]) -> NoReturn:
    print_errors(errors)
    sys.exit(1 if errors else 0)


class Declined(FleetError):
    """The operator has answered no."""


def confirm() -> None:
    print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer:
        raise InputError("\nNobody answered, so nothing was changed. Pass -y to go ahead without asking.")
    if answer.strip().lower() not in ("y", "yes"):
        raise Declined("Nothing was changed.")
