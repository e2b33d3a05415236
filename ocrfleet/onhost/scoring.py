"""How far a reading is from the text on the page."""

from __future__ import annotations

import html
import re
import unicodedata

# HTML tags, special tokens such as <|LOC_12|>, LaTeX commands, and the language of a code fence.
MARKUP = re.compile(r"<[^<>]*>|\\[A-Za-z]+|```[a-z]*\n")


def plain(text: str) -> str:
    """Letters and digits alone: models differ in markup, case, spacing and punctuation while reading well."""
    bare = unicodedata.normalize("NFKC", html.unescape(MARKUP.sub("", text)))
    return "".join(letter for letter in bare.casefold() if letter.isalnum())


def distance(first: str, second: str) -> int:
    row = list(range(len(second) + 1))
    for index, letter in enumerate(first, 1):
        previous, row = row, [index]
        for column, other in enumerate(second, 1):
            row.append(min(previous[column] + 1, row[-1] + 1, previous[column - 1] + (letter != other)))
    return row[-1]


def error_rate(wanted: str, read: str) -> float:
    """Edits for each wanted character. Added text counts too, so the rate can pass 1."""
    return distance(plain(wanted), plain(read)) / max(len(plain(wanted)), 1)
