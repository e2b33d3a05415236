"""A service's flags, checked with no host against the table of its lock."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import reduce

from pydantic import JsonValue

from ocrfleet.errors import InputError
from ocrfleet.release.engines import has_shipped_parser, parser_words
from ocrfleet.site.argv import flag_words
from ocrfleet.site.model import Service
from ocrfleet.site.recipe import CALLERS, EngineName
from ocrfleet.sitefile.faults import Faults, Place, Text, Tree, locate, sentence
from ocrfleet.sitefile.flags.names import check_owned
from ocrfleet.sitefile.flags.shapes import Remark, nearest
from ocrfleet.sitefile.flags.tables import Table, shipped_tables
from ocrfleet.sitefile.flags.values import value_remarks


def table_of(service: Service) -> Table | None:
    return shipped_tables().get(str(service.lock)) if has_shipped_parser(service) else None


def check_service_flags(service: Service, merged: Tree, place: Place, faults: Faults) -> None:
    """`merged` is what the service was built from, and knows the line of each flag."""
    if service.engine in CALLERS or "flags" in service.waive:
        return
    table = table_of(service)
    places = {name: locate(merged, ["serve", name], place) for name in service.serve}
    if table is None:
        for name, remark in _refused_by_all(service):
            doubt = "Only a host can tell whether this service's own vLLM differs from those that ocrfleet ships"
            faults.doubt(places[name], f"{sentence(remark.text)} {doubt}")
        return
    for name, remark in remarks(table, service.serve, service.engine):
        (faults.add if remark.refused else faults.doubt)(places[name], remark.text)
    for name, value in service.serve.items():
        # Its first letters must not be a way round the flags that ocrfleet keeps.
        if name not in table.options and len(meant := table.meant_by(name)) == 1:
            check_owned({"serve": {Text(meant[0], places[name]): value}}, faults)


def check_tried(service: Service) -> None:
    """For a service with the flags of `bench --try`, which no file holds."""
    table = None if "flags" in service.waive else table_of(service)
    for name, remark in remarks(table, service.serve, service.engine) if table else ():
        if remark.refused:
            raise InputError(f"--try: {name}: {sentence(remark.text)}")


def _refused_by_all(service: Service) -> Iterator[tuple[str, Remark]]:
    """With the remark of the newest."""
    each_table = (remarks(table, service.serve, service.engine) for table in shipped_tables().values())
    *older, newest = ({name: remark for name, remark in found if remark.refused} for found in each_table)
    yield from ((name, remark) for name, remark in newest.items() if all(name in refused for refused in older))


def remarks(table: Table, serve: Mapping[str, JsonValue], engine: EngineName) -> Iterator[tuple[str, Remark]]:
    """What is wrong or doubtful, by the key of `serve` that it concerns."""
    options = {key: _option(parser_words(engine, flag_words(key, value))) for key, value in serve.items()}
    meant = {key: table.meant_by(option.partition(".")[0]) for key, (option, _) in options.items()}
    given = {spellings[0] for spellings in meant.values() if len(spellings) == 1}
    whole = {table.options[meant[key][0]] for key in serve if "." not in key and len(meant[key]) == 1}
    for key, (option, words) in options.items():
        head, _, path = option.partition(".")
        if len(meant[key]) != 1:
            yield key, Remark(_unknown(table, head, meant[key]))
            continue
        (spelling,) = meant[key]
        name = table.options[spelling]
        flag = table.flags[name]
        if spelling != head:
            yield key, Remark(f'vLLM reads this as "{spelling}", until it gains a flag like it. Write it out', False)
        if path and name in whole:
            yield key, Remark(f"makes vLLM drop the whole of {name}, which is set too. Move it into that map", False)
        if path and option != key:
            yield key, Remark(f"genai_server turns this into {option}. Write {head} as a map", False)
        if name == "chat-template" and re.fullmatch(r"[^/{}\n][^{}\n]*", "".join(words)):
            yield key, Remark("is a file that vLLM looks for on each host. Give its absolute path there", False)
        if flag.needs and spelling != f"no-{name}" and flag.needs not in given:
            yield key, Remark(f"vLLM refuses it without {flag.needs}. Set that too")
        yield from ((key, remark) for remark in value_remarks(flag, [_nested(path, words)] if path else words))


def _option(words: list[str]) -> tuple[str, list[str]]:
    option, equals, value = words[0][2:].partition("=")
    return option, [value] if equals else words[1:]


def _nested(path: str, words: list[str]) -> str:
    """The JSON that vLLM makes of `--flag.a.b VALUE`. After `b+`, the value is a list with commas."""
    value: JsonValue = " ".join(words)
    if path.endswith("+"):
        value = [*str(value).split(",")]
    else:
        try:
            value = json.loads(str(value))
        except (ValueError, RecursionError):
            value = str(value)
    return json.dumps(reduce(lambda inner, key: {key: inner}, reversed(path.removesuffix("+").split(".")), value))


def _unknown(table: Table, option: str, meant: list[str]) -> str:
    name = option.removeprefix("no-")
    if meant:
        names = [each.removeprefix("no-") for each in meant]
        return f"is the beginning of several flags. Write one out: {', '.join(names[:6])}{', ...' * (len(names) > 6)}"
    if name in table.flags:
        return "cannot be false, since vLLM has no --no- form of it. Write null to leave it out"
    missing = f"vLLM {table.version} has no such flag"
    for full, flag in table.flags.items():
        if f"-{name}" in (flag.aliases or ()):
            return f'{missing}. Did you mean "{full}"?'
    others = list(dict.fromkeys(other.version for other in shipped_tables().values() if name in other.flags))
    elsewhere = f", though {' and '.join(others)} {'have' if others[1:] else 'has'}" if others else ""
    return f"{missing}{elsewhere}.{nearest(name, table.flags) or ' Remove it'}"
