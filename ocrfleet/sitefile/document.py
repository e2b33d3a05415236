"""One YAML file, read into a tree whose keys and scalars know their lines."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from ocrfleet.sitefile.faults import Faults, Place, Text, Tree
from ocrfleet.text import encoding_of, invisible, lookalike, unix_lines

VERSION = 1
MAX_BYTES = 1 << 20
MAX_DEPTH = 20
# Counted with aliases written out: a few lines of them can stand for billions of values.
MAX_VALUES = 100_000
MAX_CHARACTERS = 10_000_000
# The rest of a key's line, and then the first line that is not empty, if that is a comment.
_COMMENT_BELOW = re.compile(r"[ \t]*:[ \t]*(?:#.*)?\n(?:[ \t]*\n)*( *)# ?( *)(- |[\w.\"'-]+:|)")
# Curly quotes are text to YAML, so they would stay in the value.
_CURLY_QUOTED = re.compile("[\u2018\u2019\u201c\u201d\uff02\uff07].*[\u2018\u2019\u201c\u201d\uff02\uff07]")


class _Unreadable(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.line, self.message = line, message


def read_document(file: Path, faults: Faults) -> dict[Text, Tree] | None:
    """The file's top-level map without `version`, or None once `faults` says why not."""
    try:
        tree = _parse(file, _read(file), faults)
        _take_version(tree)
    except _Unreadable as error:
        faults.add(Place(file, error.line), error.message)
        return None
    return tree


def _read(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise _Unreadable(1, f"cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise _Unreadable(1, "is larger than 1 MiB, the limit. Is it the right file?")
    encoding = encoding_of(data)
    try:
        return unix_lines(data.decode(encoding))
    except UnicodeDecodeError as error:
        # Comments in a legacy encoding do no harm. In a value, a guess at the encoding could be wrong.
        for number, line in enumerate(data.splitlines(), 1):
            if encoding != "utf-8-sig" or not _code(line.decode("latin-1")).isascii():
                number = number if encoding == "utf-8-sig" else data[: error.start].count(b"\n") + 1
                raise _Unreadable(number, "is not UTF-8 (GBK or another code page?). Save it as UTF-8") from None
        return unix_lines(data.decode("ascii", "replace"))


def _code(line: str) -> str:
    """A line without its comment. Where quotes are open, the # may be part of a value, and stays."""
    before = re.split(r"(?:^|[ \t])#", line, maxsplit=1)[0]
    return line if before.count('"') % 2 or before.count("'") % 2 else before


def _parse(file: Path, text: str, faults: Faults) -> dict[Text, Tree]:
    try:
        documents = _Builder(file, text, faults).documents()
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text.split("\n")) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise _Unreadable(line, f"holds the invisible character U+{ord(text[error.position]):04X}. Delete it") from None
    except (ValueError, OverflowError):
        raise _Unreadable(1, "holds a \\U escape that is no character. Put that value in single quotes") from None
    if len(documents) > 1:
        raise _Unreadable(1, "holds several YAML documents. Remove the --- between them")
    if not documents:
        raise _Unreadable(1, "is empty. `ocrfleet init` writes an example")
    if not isinstance(documents[0], dict):
        raise _cause(text.split("\n"), 0, MAX_BYTES) or _Unreadable(1, 'must hold "key: value" lines')
    return documents[0]


def _cause(lines: list[str], first: int, last: int) -> _Unreadable | None:
    """What people paste or type that breaks YAML, in the lines that the parser points to."""
    for number, line in enumerate(map(_code, lines[first : last + 1]), first + 1):
        unquoted = re.sub(r"\"[^\"]*\"|'[^']*'", "", line)
        if found := invisible(unquoted):
            return _Unreadable(number, f"holds the invisible character {found}. Delete it, or type a plain space")
        if found := lookalike(unquoted):
            return _Unreadable(number, f"holds the full-width or typographic {found}. Type it again in ASCII")
        if line.startswith("```"):
            return _Unreadable(number, "is a Markdown code fence. Delete the ``` lines")
        if "\t" in unquoted:
            return _Unreadable(number, "holds a tab, which YAML does not allow. Use spaces")
        if re.search(r'"[A-Za-z]:\\', line):
            return _Unreadable(number, "has a backslash in double quotes, where it starts an escape. Use single quotes")
        if found_sign := re.search(r"[:,\[-] (\*\W|[@%`])|\[(\*\W|[@%`])", unquoted):
            return _Unreadable(number, f"has a value that starts with {(found_sign[1] or found_sign[2])[0]}. Quote it")
        if re.search(r"\w-?\[\d+:\d+\]|\w[-_]\{\w+\}", unquoted) and re.search(r"[:-] +[\[{]", unquoted):
            return _Unreadable(number, 'inside [ ] or { }, a value with brackets needs quotes: ["atlas-[01:16]"]')
    return None


def _explain(error: yaml.MarkedYAMLError, lines: list[str]) -> _Unreadable:
    last = error.problem_mark.line if error.problem_mark else 0
    first = error.context_mark.line if error.context_mark else last
    # A missing colon shows only at the next line that has one.
    before = next((n for n in range(last - 1, -1, -1) if _code(lines[n]).strip()), 0)
    begun = f" ({error.context}, from line {first + 1})" if error.context and first != last else ""
    return (
        _cause(lines, last, last)
        or _cause(lines, min(first, before), last)
        or _Unreadable(last + 1, f"is not valid YAML: {error.problem}{begun}. Check the indentation, colons and quotes")
    )


def _take_version(tree: dict[Text, Tree]) -> None:
    for key in [key for key in tree if key == "version"]:
        version = tree.pop(key)
        if version not in (None, str(VERSION)):
            newer = re.fullmatch(r"[1-9][0-9]*", str(version))
            advice = "Upgrade ocrfleet" if newer else f"Write version: {VERSION}"
            raise _Unreadable(key.place.line, f"version is {version}, but this ocrfleet reads {VERSION}. {advice}")


class _Builder:
    """Builds from the parser's events, so that the limits hold before anything large exists."""

    def __init__(self, file: Path, text: str, faults: Faults) -> None:
        self.file, self.text, self.faults = file, text, faults
        self.events: Iterator[yaml.Event] = yaml.parse(text, Loader=yaml.SafeLoader)
        self.anchors: dict[str, Tree] = {}
        self.values = self.characters = 0

    def documents(self) -> list[Tree]:
        trees = [self.node(event, (), 0) for event in self.events if isinstance(event, yaml.NodeEvent)]
        return [tree for tree in trees if tree is not None]

    def count(self, place: Place, depth: int) -> None:
        self.values += 1
        if depth > MAX_DEPTH:
            raise _Unreadable(place.line, f"nests deeper than {MAX_DEPTH} levels, the limit")
        if self.values > MAX_VALUES:
            raise _Unreadable(place.line, f"has more than {MAX_VALUES} values with aliases written out, the limit")

    def measure(self, text: str, place: Place) -> None:
        self.characters += len(text)
        if self.characters > MAX_CHARACTERS:
            raise _Unreadable(place.line, f"has more than {MAX_CHARACTERS} characters in its aliases, the limit")

    def children(self) -> Iterator[yaml.NodeEvent]:
        while isinstance(event := next(self.events), yaml.NodeEvent):
            yield event

    def node(self, event: yaml.NodeEvent, keys: tuple[str, ...], depth: int) -> Tree:
        place = Place(self.file, event.start_mark.line + 1 if event.start_mark else 1, keys)
        self.count(place, depth)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _Unreadable(place.line, f"*{event.anchor} names no finished anchor. Quote it if it is text")
            self.recount(self.anchors[event.anchor], place, depth)
            return self.anchors[event.anchor]
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            self.faults.add(place, "starts with !, which is a YAML tag. Put the value in quotes")
        tree: Tree
        if isinstance(event, yaml.ScalarEvent):
            tree = self.scalar(event, place)
        elif isinstance(event, yaml.SequenceStartEvent):
            tree = [self.node(child, keys, depth + 1) for child in self.children()]
        else:
            tree = self.mapping(place, depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = tree
        return tree

    def recount(self, tree: Tree, place: Place, depth: int) -> None:
        self.measure(tree if isinstance(tree, Text) else "".join(tree) if isinstance(tree, dict) else "", place)
        for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
            self.count(place, depth + 1)
            self.recount(child, place, depth + 1)

    def scalar(self, event: yaml.ScalarEvent, place: Place) -> Text | None:
        quoted = bool(event.style or event.tag)
        typed = self.text[getattr(event.start_mark, "index", 0) : getattr(event.end_mark, "index", 0)]
        if found := invisible(typed):
            self.faults.add(place, f"holds the invisible character {found}. Delete it, or type a plain space")
        value = re.sub("[\0\ud800-\udfff]", "", event.value)
        if value != event.value:
            self.faults.add(place, "holds a NUL or a surrogate, which no command line can carry. Remove the escape")
        if not quoted and event.value in ("", "~", "null", "Null", "NULL"):
            return None
        if not quoted and _CURLY_QUOTED.fullmatch(value):
            self.faults.doubt(
                place, f"keeps its quotes as text, since {lookalike(value)} is not ASCII. Type them again"
            )
        return Text(value, place, quoted)

    def is_commented_out(self, key: yaml.NodeEvent) -> bool:
        """Whether the comment below a key would be its content without the #."""
        below = _COMMENT_BELOW.match(self.text, getattr(key.end_mark, "index", 0))
        if not below or not below[3] or not key.start_mark:
            return False
        # A list may stand at the indentation of its key.
        return len(below[1] + below[2]) + (below[3] == "- ") > key.start_mark.column

    def mapping(self, place: Place, depth: int) -> dict[Text, Tree]:
        own: dict[Text, Tree] = {}
        lines: dict[str, int] = {}
        inherited: dict[Text, Tree] = {}
        for event in self.children():
            name = self.node(event, place.keys, depth)
            if not isinstance(name, Text):
                line = event.start_mark.line + 1 if event.start_mark else place.line
                raise _Unreadable(line, "has a key that is not text. Put it, or a value with {{ }}, in quotes")
            key = Text(name, Place(self.file, name.place.line, (*place.keys, str(name))))
            following = next(self.children())
            value = self.node(following, key.place.keys, depth)
            key.bare = value is None and getattr(following, "value", None) == ""
            key.hollow = key.bare and self.is_commented_out(event)
            sources = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(source, dict) for source in sources):
                for source in sources:
                    inherited |= {name: item for name, item in source.items() if name not in inherited}
            elif key in own:
                self.faults.add(key.place, f"is a duplicate of the key on line {lines[key]}. Keep one")
            else:
                own[key], lines[key] = value, key.place.line
        return {key: value for key, value in inherited.items() if key not in own} | own
