"""Reading a log of any size, and passing on only the lines that may matter."""

import codecs
import gzip
import io
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from itertools import chain

from ocrfleet.errors import InputError
from ocrfleet.text import encoding_of

from .rulebook import signals

BLOCK = 1 << 18
# A line longer than a block goes on in pieces. Each keeps the line's head, which has its level, and overlaps the last.
KEPT = 400

# The lines after a frame, or after an error whose reason is still to come, matter whatever their words.
_LEADS = (b'", line ', b"error:\n", b"error: \n", b"error:\\n", b"raised:", b"validation error")
FOLLOWERS = 8
_HEX = b"0123456789abcdef"

_NOT_TEXT = {
    b"LPKSHHRH": "a binary journal. Use: journalctl --file FILE | ocrfleet diagnose -",
    b"\xfd7zXZ": "compressed with xz. Unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first",
    b"BZh9": "compressed with bzip2. Unpack it first",
    b"PK\x03\x04": "a zip archive. Unpack it first",
}


def telling_lines(stream: io.BufferedReader) -> Iterator[str]:
    words = {word.encode(encoding) for word in signals() for encoding in ("utf-8", "gb18030")}
    words = {word.lower() for word in words}
    rest, owed = b"", 0
    for block in _blocks(stream):
        whole, _, rest = (rest + block.replace(b"\r", b"\n")).rpartition(b"\n")
        owed = yield from _sift(whole, words, owed)
        if len(rest) > BLOCK:
            yield from _sift(rest, words, owed)
            rest = rest[:KEPT] + b" ... " + rest[-KEPT:]
    yield from _sift(rest, words, owed)


def _blocks(stream: io.BufferedReader) -> Iterable[bytes]:
    """The content as UTF-8, or as whatever 8-bit encoding it has."""
    source = gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream
    head = source.read(KEPT)
    for mark, problem in _NOT_TEXT.items():
        if head.startswith(mark):
            raise InputError(f"It is {problem}.")
    # read1 hands over what there is, so a cut gzip file gives all that lies before the cut.
    blocks = chain([head], iter(partial(source.read1, BLOCK), b""))
    # Rotation by truncating leaves zeros at the start of a log, which are no sign of UTF-16.
    encoding = "utf-8-sig" if head.startswith(bytes(4)) else encoding_of(head)
    if encoding == "utf-8-sig":
        return blocks
    return (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))


def _sift(block: bytes, words: set[bytes], owed: int) -> Generator[str, None, int]:
    """The first `owed` lines and those with a word. Returns how many of the next block's lines are owed."""
    lower = block.lower() + b"\n"
    # Without their numbers and ids most lines are alike, so one look at the distinct ones rules out most words.
    distinct = b"\n".join([*set(lower.translate(None, _HEX).split(b"\n")), b""])
    spans: set[tuple[int, int]] = set()
    owed = _take(lower, 0, owed, spans) if block else owed
    for word in (*words, *_LEADS):
        count = 1 + FOLLOWERS * (word in _LEADS)
        at = lower.find(word) if word.translate(None, _HEX) in distinct else -1
        while at >= 0:
            owed = max(owed, _take(lower, lower.rfind(b"\n", 0, at) + 1, count, spans))
            at = lower.find(word, lower.find(b"\n", at))
    for start, end in sorted(spans):
        yield _decode(block[start:end])
    return owed


def _take(block: bytes, start: int, count: int, spans: set[tuple[int, int]]) -> int:
    """Add that many lines from `start` on, blank ones aside, and return how many the block lacks."""
    while count and (end := block.find(b"\n", start)) >= 0:
        if end > start:
            spans.add((start, end))
            count -= 1
        start = end + 1
    return count


def _decode(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        legacy = line.decode("gb18030", "replace")
        is_chinese = any(word in legacy for word in signals() if not word.isascii())
        return legacy if is_chinese else line.decode(errors="replace")
