"""Text as editors save it and as people paste it."""

import codecs
import re
import unicodedata

_BOMS = [
    (codecs.BOM_UTF32_LE, "utf-32"),  # Before UTF-16, whose mark it starts with.
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z])")
# Full-width forms, CJK punctuation, and the dashes and quotes of word processors.
_LOOKALIKE = re.compile("[\uff01-\uff5e\u3001\u3002\u3010\u3011\u2010-\u2015\u2018-\u201f\u2212]")


def encoding_of(data: bytes) -> str:
    """The Unicode encoding that a byte order mark, or else the place of zero bytes, points to."""
    for mark, encoding in _BOMS:
        if data.startswith(mark):
            return encoding
    head = data[:400]
    for start, encoding in ((1, "utf-16-le"), (0, "utf-16-be")):
        if head[start::2].count(0) > len(head) / 4:
            return encoding
    return "utf-8-sig"


def unix_lines(text: str) -> str:
    return re.sub(r"\r+\n?", lambda ends: "\n" if ends[0][-1] == "\n" else "\n" * len(ends[0]), text)


def _is_invisible(character: str) -> bool:
    return character not in " \t\n" and unicodedata.category(character) in {"Cc", "Cf", "Zs", "Zl", "Zp"}


def _named(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, 'control character')}"


def invisible(text: str) -> str | None:
    """Name the first character that cannot be seen."""
    return next((_named(character) for character in text if _is_invisible(character)), None)


def lookalike(text: str) -> str | None:
    """Name the first character that only looks like ASCII."""
    found = _LOOKALIKE.search(text)
    return f"{found[0]} ({_named(found[0])})" if found else None


def pasted_lines(text: str) -> list[str]:
    """A tool's lines, without what terminals, web pages and mail add. The last is empty if it was ended."""
    if not (text.isascii() and text.replace("\n", "").replace("\t", "").isprintable()):
        text = unicodedata.normalize("NFKC", unix_lines(_TERMINAL_CODES.sub("", text)))
        text = text.translate({ord(character): None for character in set(text) if _is_invisible(character)})
    return [line.lstrip("> \t").rstrip() for line in text.split("\n")]


def without_credentials(text: str) -> str:
    """Hide the user, password and query of every URL."""
    text = re.sub(r"(?<=://)[^/\s]*@", "***@", text)
    # A URL with no query matches too, so that a long one is not searched again from each "://" in it.
    return re.sub(r'(://[^\s?"]*)(\?[^\s"]+)?', lambda url: url[1] + ("?***" if url[2] else ""), text)
