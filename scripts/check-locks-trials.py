"""Generated flags, for scripts/check-locks: each is put to a real parser and to ocrfleet's own check."""

import json
import random
from dataclasses import replace
from functools import cache
from pathlib import Path

from ocrfleet.sitefile.flags.check import remarks
from ocrfleet.sitefile.flags.tables import Table, shipped_tables

# Some of the real parsers' verdicts, for the tests.
RECORDS = Path(__file__).resolve().parent.parent / "tests/unit/sitefile/flags/verdicts"
RECORDED = 400

SCALARS = [True, False, 0, 1, 2, -1, 8, 256, 16384, 0.5, 1.5, "", "None", "auto", "AUTO", "many", "80%", "1e3", " 7 "]
SCALARS += ["16k", "16K", "25.6k", "1.5K", "2M", "1g", "1t", "16kb", "k", "1_000", "0x10", "+3", "nan", "fp16", "half"]
SCALARS += ["a=b", "a=b=c", "image=4,video=0", "{broken", "{broken}", "{}", "[]", "null", "two words", "\u0663"]
VALUES = [*SCALARS, [1], [1, 2], ["a", "b"], ["a=b", "c=d"], {"image": 1}, {"name": "a", "path": "b"}, [{"name": "a"}]]
INNER = [None, True, 0, 1, 3, -1, 0.5, 2.0, "5", "yes", "many", "", [], [1, 2], ["a"], {}, {"a": 1}, {"a": "b"}]


def inner_value(shape, chance):
    """Mostly one that fits, or nearly."""
    if isinstance(shape, str) or chance.random() < 0.3:
        return chance.choice(INNER)
    if "either" in shape:
        return inner_value(chance.choice(shape["either"]), chance)
    if "fields" in shape:
        key = chance.choice(list(shape["fields"]))
        return {key if chance.random() < 0.9 else key[:-1]: inner_value(shape["fields"][key], chance)}
    if "list" in shape:
        return [inner_value(shape["list"], chance)]
    word = chance.choice(shape.get("choices") or shape.get("names") or INNER)
    return chance.choice([word, word, word.lower(), word[:-1]]) if isinstance(word, str) else word


def trial(table, names, chance):
    name = chance.choice(list(table.flags))
    if chance.random() < 0.2:
        name = chance.choice([name for name, flag in table.flags.items() if flag.shape != "any"])
    flag = table.flags[name]
    value = chance.choice(VALUES)
    if chance.random() < 0.6:
        fitting = {"switch": [True, False], "int": [1, 8], "float": [0.5], "size": ["16k", "2K"], "json": [{"a": 1}]}
        value = chance.choice(flag.choices or fitting.get(flag.type, VALUES))
        value = value if flag.shape == "any" else inner_value(flag.shape, chance)
    form, cut = chance.random(), chance.randrange(2, len(name) + 1)
    if form < 0.1:
        name = name[:cut]
    elif form < 0.15:
        name = name[: cut - 1] + "x" + name[cut:]
    elif form < 0.2:
        name = chance.choice(names)
    elif form < 0.5 and isinstance(value, dict) and value:
        ((key, value), *_) = value.items()
        name = f"{name}.{key}{'+' * (form < 0.25)}"
    return name, value


def trials(lock, count, seed=0):
    """Pairs of a key of `serve` and its value, as a site file can give them."""
    tables, chance = shipped_tables(), random.Random(seed)
    names = sorted({name for table in tables.values() for name in table.flags})
    found = {}
    while len(found) < count:
        name, value = trial(tables[lock], names, chance)
        # vLLM would read the file that `config` names, and print its help for `help`.
        special = any(each.startswith(name.partition(".")[0]) for each in ("config", "help", "model"))
        if not special and value not in (None, []):
            found[json.dumps([name, value])] = name, value
    return list(found.values())


@cache
def parser_table(lock):
    """Without the ranges, which vLLM checks only after parsing."""
    table = shipped_tables()[lock]
    return Table(table.version, {name: replace(flag, range=None) for name, flag in table.flags.items()})


def is_refused(lock, engine, name, value):
    return any(remark.refused for _, remark in remarks(parser_table(lock), {name: value}, engine))


def record(lock, tried, refused):
    lines = [json.dumps([*each, verdict]) + "\n" for each, verdict in zip(tried, refused, strict=True)]
    RECORDS.mkdir(parents=True, exist_ok=True)
    (RECORDS / f"{lock}.jsonl").write_text("".join(lines[:RECORDED]))
