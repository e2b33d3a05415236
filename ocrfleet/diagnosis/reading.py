"""Reading a log of any size, and passing on only the lines that may matter."""

import codecs
import gzip
import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from ocrfleet.core.errors import InputError
from ocrfleet.core.text import encoding_of

from .rulebook import signals

BLOCK = 1 << 18
# A line longer than a block goes on in pieces. Each keeps the line's head, which has its level, and overlaps the last.
KEPT = 400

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
    rest = b""
    for block in _blocks(stream):
        whole, _, rest = (rest + block.replace(b"\r", b"\n")).rpartition(b"\n")
        yield from _sift(whole, words)
        if len(rest) > BLOCK:
            yield from _sift(rest, words)
            rest = rest[:KEPT] + b" ... " + rest[-KEPT:]
    yield from _sift(rest, words)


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


def _sift(block: bytes, words: set[bytes]) -> Iterator[str]:
    lower = block.lower()
    # Without their digits most lines are alike, so one look at the distinct ones rules out most words.
    distinct = b"\n".join(set(lower.translate(None, b"0123456789").split(b"\n")))
    spans = set()
    for word in words:
        at = lower.find(word) if word in distinct else -1
        while at >= 0:
            end = lower.find(b"\n", at)
            end = len(lower) if end < 0 else end
            spans.add((lower.rfind(b"\n", 0, at) + 1, end))
            at = lower.find(word, end)
    for start, end in sorted(spans):
        yield _decode(block[start:end])


def _decode(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        legacy = line.decode("gb18030", "replace")
        is_chinese = any(word in legacy for word in signals() if not word.isascii())
        return legacy if is_chinese else line.decode(errors="replace")
