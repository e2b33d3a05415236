"""`diagnose`: name the cause in a saved log."""

import io
import sys
import zlib
from collections.abc import Iterator
from typing import Annotated, cast

import typer

from ocrfleet.cli.output import JsonOption, print_json
from ocrfleet.errors import InputError


def diagnose(
    file: Annotated[str, typer.Argument(help="The log, plain or gzipped, or - for standard input.")],
    as_json: JsonOption = False,
) -> None:
    """Name the cause of the failure in a saved log, likeliest first."""
    from ocrfleet import diagnosis

    findings = diagnosis.diagnose(_lines(file))
    if as_json:
        print_json({"findings": [vars(finding) for finding in findings]})
    elif findings:
        print("\n\n".join(f"{one.cause}\n  Log: {one.evidence}\n  Fix: {one.remedy}" for one in findings))
    else:
        print("No failure found in this log.")


def _lines(file: str) -> Iterator[str]:
    from ocrfleet.diagnosis.reading import telling_lines

    name = "standard input" if file == "-" else file
    try:
        with sys.stdin.buffer if file == "-" else open(file, "rb") as stream:
            yield from telling_lines(cast(io.BufferedReader, stream))
    except EOFError:
        print(f"{name}: The gzip file is cut short, so the end of the log is missing.", file=sys.stderr)
    except (OSError, zlib.error, UnicodeError) as error:
        raise InputError(f"{name}: It cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
