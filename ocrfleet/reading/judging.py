"""Whether a reply can be what the page says, and which of several replies holds most of it.

The gate's `loops` asks less: its page is known, and has no table or form that repeats.
"""

# ruff: noqa: RUF001

import re
import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from ocrfleet.reading.repeats import Run, counting, runs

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

# What one page can hold: rows of a table or form, lines of print, characters in one rule, and copies of a sentence.
MOST_ROWS, MOST_LINES, LONGEST_RULE, MOST_COPIES = 300, 100, 1000, 9

PLACE = re.compile(
    r'<(?:loc_\d+|\|LOC_\w+\||\|(?:det|box_start)\|>[\d\[\], ]*<\|/?\w+\||[xy]_[\d.]+)>| data-bbox="[\d, .]*"'
)
MARKUP = re.compile(r"</?[a-z][^<>]{0,300}>|<\|[^<>]{1,40}\|>|<!--[^<>]{0,200}-->|&nbsp;|```[a-z]*")
LATEX = re.compile(r"\\(?:begin|end)\{[a-z*]{1,20}\}|\\[A-Za-z]+")
NOT_LETTERS = re.compile(r"[\W_]+")
PICTURE = re.compile(r"<(?:img|picture)\b")
CELL = re.compile(r"</?t[dhr]\b|<(?:[felux]cel|[cr]hed|srow|nl)>|\||\t|(?<!\S)&(?!\S).*\\\\|^[^A-Za-z]*&[^A-Za-z]*$")
BLANK = re.compile(
    r"___|\\_\\_|＿|\.{4}|(?:\. ){4}|……|···|[□☐☑☒✓✔○◯〇●◻▢Ⓐ-ⓩ]|[\[(（][ xX\u3000]{0,8}[\])）]"
    r"|<checkbox|<input|\\(?:square|Box|underline|bigcirc)"
)
WORD = re.compile(r"[A-Za-z]{4,}|[^\W\d_A-Za-z]{3}")
# An engine whose numbers have overflowed picks token 0, which is "!" in many vocabularies and <unk> in others.
GARBLE = re.compile(
    r"!(?: ?!){19,}|!{6,}\s*\Z|\?{20,}|\ufffd(?: ?\ufffd){3,}|[\0-\x08\x0e-\x1f]{4,}"
    r"|<(?:unk|pad)>(?: ?<(?:unk|pad)>){3,}"
)
GARBLE_SIGNS = ("!!", "! !", "??", "\ufffd", "<unk>", "<pad>")
CONTROLS = bytes([*range(9), *range(14, 32)])
RULES = "-_=.*~·…—–─━＿"


@dataclass(frozen=True)
class Verdict:
    faults: tuple[str, ...] = ()
    # What was seen, where a page could truly look so. The same again under other sampling clears the faults.
    doubt: str | None = None


def judge(text: str, finish_reason: str | None = "stop", has_ink: bool = True) -> Verdict:
    text = PLACE.sub("", text)
    ending = ENDINGS.get(finish_reason or "")
    found = [Verdict((ending,))] if ending else []
    if "<!-- block: " in text:
        marks = {word.strip().replace(" ", "_") for mark in BLOCK_MARK.findall(text) for word in mark.split(",")}
        found.append(Verdict(in_order(marks)))
    if _is_noise(text):
        return _together([*found, Verdict((NOISE,))])
    found += [_repeat(run, text, bool(ending)) for run in runs(text)]
    if any(counting(text, MOST_ROWS + 1)):
        found.append(Verdict((LOOPING,)))
    if has_ink and not _has_letters(text) and not PICTURE.search(text):
        found.append(_emptiness(text))
    return _together(found)


def judge_layout(markdown: str, blocks: Sequence[tuple[str, str]], has_ink: bool) -> Verdict:
    """`blocks` are labels and texts. The model read each alone, and the Markdown leaves some kinds out."""
    texts = [text for _, text in blocks if text]
    has_picture = any(label.endswith(("image", "chart", "seal", "figure")) for label, _ in blocks)
    whole = judge(markdown, has_ink=has_ink and not has_picture and not any(map(_has_letters, texts)))
    if len(set(texts)) < len(texts) and LOOPING in whole.faults:
        # Blocks that are alike were each found on the page.
        whole = Verdict(tuple(fault for fault in whole.faults if fault != LOOPING))
    return _together([whole, *(judge(text, has_ink=False) for text in set(texts) if not _is_brief(text))])


def worth(text: str, faults: Collection[str]) -> tuple[int, int]:
    """A sort key, best last. A sound reading wins, unless a faulty one shows that the page holds far more."""
    text = GARBLE.sub("", PLACE.sub("", text))
    if LOOPING in faults:
        text = _without(text, [*runs(text), *counting(text, MOST_ROWS + 1)])
    letters = NOT_LETTERS.sub("", MARKUP.sub("", text)).encode(errors="replace")
    # Packed, since what is said again with small changes adds little.
    size = len(zlib.compress(letters)) - len(zlib.compress(b""))
    return size if faults else size * 4 // 3 + 100, -len(faults)


def repeats_rows(text: str) -> bool:
    """Whether a repetition penalty could make the model drop what is truly there."""
    text = PLACE.sub("", text)
    return any(_is_row(run.piece) or _is_entry(run.piece) for run in runs(text))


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


def _is_noise(text: str) -> bool:
    may_be = any(sign in text for sign in GARBLE_SIGNS) or _has_controls(text)
    if may_be and (GARBLE.search(text) or text.count("\ufffd") * 10 > len(text)):
        return True
    text = text.strip()
    # One sign, and nothing else.
    if text and not text.strip(text[0] + " \n"):
        return text[0] == "!" or (len(text) >= 6 and not (text[0].isalnum() or text[0] in RULES or BLANK.search(text)))
    return False


def _has_controls(text: str) -> bool:
    encoded = text.encode(errors="replace")
    return len(encoded.translate(None, CONTROLS)) < len(encoded)


def _has_letters(text: str) -> bool:
    return text[:1].isalnum() or bool(NOT_LETTERS.sub("", MARKUP.sub("", text)))


def _emptiness(text: str) -> Verdict:
    """A page may hold nothing but rules, boxes or an empty grid."""
    marks = set("".join(MARKUP.sub("", text).split()))
    rows = text.count("<nl>") + text.count("</tr>")
    return Verdict((EMPTY,), f"{rows} rows, {sorted(marks)}" if marks or rows > 1 else None)


def _repeat(run: Run, text: str, was_stopped: bool) -> Verdict:
    """A model that loops seldom gets out, so a repeat that it ended by itself is believed if a page can hold it."""
    loop, piece = Verdict((LOOPING,)), run.piece
    is_last = not text[run.end : run.end + 2 * len(piece) + 40][len(piece) :].strip()
    if is_last and (was_stopped or text.rfind("<table") > text.rfind("</table>")):
        return loop
    if piece.isspace():
        return Verdict()
    if not _words(piece) and "\n" not in piece and not CELL.search(piece * 2):
        return loop if run.turns * len(MARKUP.sub("_", piece * 2)) > 2 * LONGEST_RULE else Verdict()
    if _is_row(piece):
        return loop if run.turns > MOST_ROWS else Verdict()
    if run.turns > (MOST_LINES if _is_entry(piece) else MOST_COPIES):
        return loop
    return Verdict((LOOPING,), f"{run.turns} times {sorted(piece)}")


def _words(piece: str) -> str:
    """Of a whole turn, though the piece may begin within a tag or a command."""
    twice, thrice = (NOT_LETTERS.sub("", LATEX.sub("", MARKUP.sub("", piece * times))) for times in (2, 3))
    return thrice[len(twice) // 2 :][: len(thrice) - len(twice)]


def _is_row(piece: str) -> bool:
    """Of a table or a form."""
    twice = piece * 2
    return bool(not _words(piece) or BLANK.search(twice) or CELL.search(re.sub(r"<\|[^<>]{1,40}\|>", "", twice)))


def _is_entry(piece: str) -> bool:
    """A line of a list, a receipt, or a table in plain text: figures, columns or a few short words."""
    if "\n" not in piece:
        return _words(piece).isdigit()
    line = MARKUP.sub("", piece * 3)
    words = len(WORD.findall(line)) / 3
    return words < 1 or bool(re.search(r"\S {2,}\S", line)) or (words < 5 and bool(re.search(r"\d", line)))


def _without(text: str, repeats: Iterable[Run]) -> str:
    """But for the first turn of each."""
    kept, reached = [], 0
    for run in sorted(repeats, key=lambda run: run.start):
        kept.append(text[reached : run.start + len(run.piece)])
        reached = max(reached, run.end)
    return "".join([*kept, text[reached:]])
