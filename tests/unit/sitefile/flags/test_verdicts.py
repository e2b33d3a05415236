"""Our check and the stand-in's parser, against what the real parsers said to `scripts/check-locks --write`."""

import json
import runpy
from pathlib import Path

import pytest

from ocrfleet.lab.standins.arguments import FlexibleArgumentParser, ServeSubcommand
from ocrfleet.release.engines import parser_words
from ocrfleet.site.argv import flag_words
from ocrfleet.sitefile.flags.tables import TABLES, shipped_tables

TRIALS = runpy.run_path(str(Path(__file__).parents[4] / "scripts/check-locks-trials.py"))


def our_check(lock, engine):
    return lambda name, value: TRIALS["is_refused"](lock, engine, name, value)


def stand_in(lock, engine):
    command, parser = ServeSubcommand(TABLES / f"{lock}.json"), FlexibleArgumentParser()
    command.subparser_init(parser.add_subparsers())

    def is_refused(name, value):
        try:
            command.validate(parser.parse_args(["serve", "MODEL", *parser_words(engine, flag_words(name, value))]))
        except (SystemExit, TypeError):
            return True
        return False

    return is_refused


@pytest.mark.parametrize("judge", [our_check, stand_in])
@pytest.mark.parametrize("lock", shipped_tables())
def test_it_agrees_with_the_real_parser(lock, judge):
    table, is_refused = shipped_tables()[lock], judge(lock, "genai" if "genai" in lock else "vllm")
    recorded = [json.loads(line) for line in (TRIALS["RECORDS"] / f"{lock}.jsonl").read_text().splitlines()]
    assert {refused for *_, refused in recorded} == {True, False}
    assert [(name, value) for name, value, refused in recorded if not refused and is_refused(name, value)] == []
    missed = [name for name, value, refused in recorded if refused and not is_refused(name, value)]
    # Only vLLM's code can tell whether a template's file exists, or whether a JSON's keys go together.
    beyond_a_table = {"chat-template", *(name for name, flag in table.flags.items() if flag.shape != "any")}
    assert {table.meant_by(name.partition(".")[0])[0] for name in missed} <= beyond_a_table
    assert len(missed) < len(recorded) / 50
