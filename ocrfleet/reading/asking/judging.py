"""Whether a reply can be what the page says, and which of several replies holds most of it.

The gate's `loops` asks less: its page is known, and has no table or form that repeats.
"""

# ruff: noqa: RUF001

import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from ocrfleet.reading.asking.noise import is_noise, may_be_noise, without_noise
from ocrfleet.reading.asking.repeats import FEWEST_TURNS, Repeat, counting, runs

LOOPING, CUT_OFF, NOISE, ABORTED, EMPTY, PARTLY_READ = FAULTS = (
    "looping",
    "cut_off",
    "noise",
    "aborted",
    "empty",
    "partly_read",
)
# By finish_reason.
ENDINGS = {"length": CUT_OFF, "content_filter": CUT_OFF, "abort": ABORTED, "error": ABORTED, "repetition": LOOPING}
# Our wrapper of PaddleX writes these.
BLOCK_MARK = re.compile(r"<!-- block: ([a-z, ]{1,40}) -->")

# What one page can hold: rows of a table or form, lines of print, characters in one rule, and pictures.
MOST_ROWS, MOST_LINES, LONGEST_RULE, MOST_PICTURES = 300, 100, 1000, 30
# Prose may be printed so many times. Within a page, it may also repeat for so many characters.
MOST_COPIES, LONGEST_REFRAIN = 9, 500

PLACE = re.compile(
    r'<(?:loc_\d+|\|LOC_\w+\||\|(?:det|box_start)\|>[\d\[\], ]*<\|/?\w+\||[xy]_[\d.]+)>| data-bbox="[\d, .]*"'
)
MARKUP = re.compile(r"</?[a-z][^<>]{0,300}>|<\|[^<>]{1,40}\|>|<!--[^<>]{0,200}-->|&nbsp;|```[a-z]*")
LATEX = re.compile(r"\\(?:begin|end)\{[a-z*]{1,20}\}|\\[A-Za-z]+")
NOT_LETTERS = re.compile(r"[\W_]+")
PICTURE = re.compile(r"<(?:img|picture)\b|<!-- image -->")
TABLE = re.compile(r"<table|<[fe]cel>|^\|", re.MULTILINE)
CELL = re.compile(r"</?t[dhr]\b|<(?:[felux]cel|[cr]hed|srow|nl)>|\||\t")
SPECIAL_TOKEN = re.compile(r"<\|[^<>]{1,40}\|>")
SPACING = re.compile(r"<br ?/?>|&nbsp;")
BLANK = re.compile(
    r"___|\\_\\_|＿|\.{4}|(?:\. ){4}|……|···|[□☐☑☒✓✔○◯〇●◻▢Ⓐ-ⓩ]|[\[(（][ xX\u3000]{0,8}[\])）]"
    r"|<checkbox|<input|\\(?:square|Box|underline|bigcirc)"
)
# Not such as "No", "N/A" or "合格".
WORD = re.compile(r"[A-Za-z]{4,}|\b[a-z]{2,}|[^\W\d_A-Za-z]{3,4}")
FIGURE = re.compile(r"(?<![A-Za-z_\d])\d")
COLUMN_GAP = re.compile(r"\S {2,}\S")


@dataclass(frozen=True)
class Verdict:
    faults: tuple[str, ...] = ()
    # What was seen, where a page could truly look so. The same again under other sampling clears the faults.
    doubt: str | None = None


def judge(text: str, finish_reason: str | None = "stop", has_ink: bool = True) -> Verdict:
    text = PLACE.sub("<at>", text)
    ending = ENDINGS.get(finish_reason or "")
    found = [Verdict((ending,))] if ending else []
    found.append(Verdict(in_order(_marks(text))))
    if is_noise(text):
        return _together([*found, Verdict((NOISE,))])
    if seen := may_be_noise(text):
        found.append(Verdict((NOISE,), seen))
    found += [_repeat(run, text, bool(ending)) for run in runs(text)]
    if any(counting(text, MOST_ROWS + 1)):
        found.append(Verdict((LOOPING,)))
    if _stammers(tail := text[-LONGEST_RULE:]) and not any(verdict.faults for verdict in found):
        found.append(Verdict((LOOPING,), tail))
    if has_ink and not _has_letters(text) and not PICTURE.search(text):
        found.append(_emptiness(text))
    return _together(found)


def judge_layout(markdown: str, blocks: Sequence[tuple[str, str]], has_ink: bool) -> Verdict:
    """`blocks` are labels and texts. The model read each alone, and the Markdown leaves some kinds out."""
    texts = [text for _, text in blocks if text]
    has_picture = any(label.endswith(("image", "chart", "seal", "figure")) for label, _ in blocks)
    whole = judge(markdown, has_ink=has_ink and not has_picture and not any(map(_has_letters, texts)))
    if LOOPING in whole.faults and max(Counter(texts).values(), default=0) >= FEWEST_TURNS:
        # Blocks that are alike were each found on the page.
        whole = Verdict(tuple(fault for fault in whole.faults if fault != LOOPING))
    return _together([whole, *(judge(text, has_ink=False) for text in set(texts) if not _is_brief(text))])


def worth(text: str, faults: Collection[str]) -> tuple[int, int]:
    """A sort key, best last. A sound reading wins, unless a faulty one shows that the page holds far more."""
    text = PLACE.sub("<at>", without_noise(text) if NOISE in faults else text)
    if LOOPING in faults:
        text = _without(text, [*runs(text), *counting(text, MOST_ROWS + 1)])
    letters = NOT_LETTERS.sub("", MARKUP.sub("", text)).encode(errors="replace")
    # Packed, since what is said again with small changes adds little.
    size = len(zlib.compress(letters)) - len(zlib.compress(b""))
    return size if faults else size * 4 // 3 + 100, -len(faults)


def bears_penalty(text: str) -> bool:
    """False where a repetition penalty could make the model drop what is truly there."""
    # A pipeline shows one turn of a repeat, so only its ending tells that it was no table.
    if TABLE.search(text) or (LOOPING in (marks := _marks(text)) and CUT_OFF not in marks):
        return False
    return not any(_is_row(run.piece) or _is_entry(run.piece) for run in runs(PLACE.sub("<at>", text)))


def in_order(faults: Collection[str]) -> tuple[str, ...]:
    return tuple(fault for fault in FAULTS if fault in faults)


def _together(verdicts: Iterable[Verdict]) -> Verdict:
    bad = [verdict for verdict in verdicts if verdict.faults]
    doubts = sorted(verdict.doubt for verdict in bad if verdict.doubt)
    faults = in_order({fault for verdict in bad for fault in verdict.faults})
    return Verdict(faults, "\n".join(doubts) if bad and len(doubts) == len(bad) else None)


def _is_brief(block: str) -> bool:
    """Such as a lone "!" beside a warning."""
    return len(block) < 4


def _marks(text: str) -> set[str]:
    return {word.strip().replace(" ", "_") for mark in BLOCK_MARK.findall(text) for word in mark.split(",")}


def _has_letters(text: str) -> bool:
    return text[:1].isalnum() or bool(NOT_LETTERS.sub("", MARKUP.sub("", text)))


def _emptiness(text: str) -> Verdict:
    """A page may hold nothing but rules, boxes or an empty grid."""
    marks = set("".join(MARKUP.sub("", text).split()))
    rows = text.count("<nl>") + text.count("</tr>")
    return Verdict((EMPTY,), f"{rows} rows, {sorted(marks)}" if marks or rows > 1 else None)


def _repeat(run: Repeat, text: str, was_stopped: bool) -> Verdict:
    """A model that loops seldom gets out, so a repeat that it ended by itself is believed if a page can hold it."""
    piece, twice, has_words = run.piece, run.piece * 2, bool(_words(run.piece))
    # But for half a tag, or a closing one.
    is_last = len(text) - run.end < 20
    if is_last and (was_stopped or text.rfind("<table") > text.rfind("</table>")):
        return Verdict((LOOPING,))
    if piece.isspace() or (piece == "-" and text.startswith(("|", " |", ":"), run.end)):
        return Verdict()
    if not has_words and not _has_cells(twice) and not BLANK.search(twice) and MARKUP.search(SPACING.sub("", twice)):
        believed = most = MOST_LINES if SPACING.search(twice) else MOST_PICTURES
    elif not has_words and not _has_cells(twice) and "\n" not in piece:
        believed = most = LONGEST_RULE // (1 if SPACING.search(twice) else len(piece.replace("\\_", "_")))
    elif _is_row(piece):
        believed, most = MOST_LINES if has_words else MOST_ROWS, MOST_ROWS
    elif _is_entry(piece):
        believed, most = 0, MOST_LINES
    else:
        believed, most = 0, max(MOST_COPIES, 0 if is_last else LONGEST_REFRAIN // len(piece))
    if run.turns <= believed:
        return Verdict()
    return Verdict((LOOPING,), f"{run.turns} times {sorted(piece)}" if run.turns <= most else None)


def _stammers(text: str) -> bool:
    """A loop with no period: two or three words in any order, for more lines than a page has."""
    words = text.split()[1:]
    return len(words) > 2 * MOST_LINES and len(set(words)) <= 3 and not _is_row(text)


def _words(piece: str) -> str:
    """Of a whole turn, though the piece may begin within a tag or a command."""
    twice, thrice = (NOT_LETTERS.sub("", LATEX.sub("", MARKUP.sub("", piece * times))) for times in (2, 3))
    return thrice[len(twice) // 2 :][: len(thrice) - len(twice)]


def _has_cells(text: str) -> bool:
    """In HTML, OTSL, Markdown or LaTeX, or between tabs."""
    bare = SPECIAL_TOKEN.sub("", text)
    return bool(CELL.search(bare)) or (" & " in bare and ("\\\\" in bare or not WORD.search(LATEX.sub("", bare))))


def _is_row(piece: str) -> bool:
    """Of a table or a form."""
    return not _words(piece) or _has_cells(piece * 2) or bool(BLANK.search(piece * 2))


def _is_entry(piece: str) -> bool:
    """A line of a list, a receipt, or a table in plain text: columns, codes, or a few words and a figure."""
    if "\n" not in piece:
        return _words(piece).isdigit()
    before, _, after = piece.partition("\n")
    lines = MARKUP.sub("", f"{after}{before}").strip()
    words = len(WORD.findall(lines))
    if lines.endswith((".", "。", "!", "?")) and words:
        return False
    return not words or (words <= 8 and bool(COLUMN_GAP.search(lines))) or (words <= 3 and bool(FIGURE.search(lines)))


def _without(text: str, repeats: Iterable[Repeat]) -> str:
    """But for the first turn of each."""
    kept, reached = [], 0
    for run in sorted(repeats, key=lambda run: run.start):
        kept.append(text[reached : run.start + len(run.piece)])
        reached = max(reached, run.end)
    return "".join([*kept, text[reached:]])
