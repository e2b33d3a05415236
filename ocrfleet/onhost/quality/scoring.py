"""How far a reading is from the text on the page."""

from __future__ import annotations

import html
import re
import unicodedata

# HTML tags, special tokens such as <|LOC_12|>, LaTeX commands, and the language of a code fence.
MARKUP = re.compile(r"<[^<>]*>|\\[A-Za-z]+|```[a-z]*\n")
# A loop is a piece of at most this length, so many times over, in at least so many characters.
LONGEST_PIECE, REPEATS, LOOP_LENGTH = 1000, 6, 200


def plain(text: str) -> str:
    """Letters and digits alone: models differ in markup, case, spacing and punctuation while reading well."""
    bare = unicodedata.normalize("NFKC", html.unescape(MARKUP.sub("", text)))
    return "".join(letter for letter in bare.casefold() if letter.isalnum())


def distance(first: str, second: str) -> int:
    """Levenshtein's, by Myers's method: a column's steps up and down are the bits of two numbers."""
    places: dict[str, int] = {}
    for index, letter in enumerate(first):
        places[letter] = places.get(letter, 0) | 1 << index
    everywhere = (1 << len(first)) - 1
    up, down = everywhere, 0
    for letter in second:
        matches = places.get(letter, 0) | down
        level = (((matches & up) + up) ^ up) | matches
        rises, falls = (down | ~(level | up)) << 1 | 1, (level & up) << 1
        up, down = (falls | ~(level | rises)) & everywhere, level & rises & everywhere
    return len(second) + bin(up).count("1") - bin(down).count("1")


def error_rate(wanted: str, read: str) -> float:
    """Edits for each wanted character. Added text counts too, so the rate can pass 1."""
    return distance(plain(wanted), plain(read)) / max(len(plain(wanted)), 1)


def loops(text: str) -> bool:
    """Whether the text ends in one piece over and over. Rules and empty cells may go on for longer than words."""
    text = text.rstrip()
    for period in range(1, min(LONGEST_PIECE, len(text) // REPEATS) + 1):
        span = max(period * REPEATS, LOOP_LENGTH)
        if len(text) >= span and text[-span:-period] == text[period - span :]:
            # Only between two tags is it known what is markup.
            words = plain(re.sub(r"^[^<]*>|<[^>]*$", "", text[-span:]))
            span = span if words else max(span, 5 * LOOP_LENGTH)
            return len(text) >= span and text[-span:-period] == text[period - span :]
    return False
