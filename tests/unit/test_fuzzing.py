import contextlib

import pytest

from ocrfleet.errors import FleetError
from tests.unit.fuzzing import HEAD, SITE, TARGETS, fuzz, watchdog


@pytest.mark.parametrize("parser", TARGETS)
def test_damaged_input_gives_a_result_or_a_refusal(parser):
    fuzz(parser, examples=25, number=1)


@pytest.mark.parametrize(
    ("parser", "data"),
    [
        ("wheel-lock", b"[" * 100_000),
        ("version", b"9" * 5000),
        ("image", b"@" * 300_000),
        ("flags", b"a-b: '" + b"[" * 900 + b"]" * 900 + b"'"),
        ("site", HEAD + b"    port: " + b"://" * 100_000),
        ("site", SITE.replace(b"? 5", b"? " + b"5" * 5000)),
        ("golden-text", b"\r" * 300_000),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_what_once_crashed_or_hung(tmp_path, parser, data):
    with watchdog(), contextlib.suppress(FleetError):
        TARGETS[parser].parse(data, tmp_path)
