"""Marks on the blocks that a pipeline did not read soundly.

PaddleX drops the model's finish_reason, and cuts whatever repeats, with the lines around it. It reports neither. A
mark travels at the end of the model's reply, is taken off while PaddleX converts that, and is put on the block.
"""

from __future__ import annotations

import base64
import importlib
import io
import re
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

LOOPING, CUT_OFF, ABORTED, EMPTY = (f"<!-- block: {word} -->" for word in ("looping", "cut off", "aborted", "empty"))
MARKS_AT_END = re.compile(f"(?: ?(?:{LOOPING}|{CUT_OFF}|{ABORTED}|{EMPTY})){{1,4}}\\Z")
BY_FINISH_REASON = {"length": CUT_OFF, "abort": ABORTED, "error": ABORTED, "repetition": LOOPING}
# A repeat that the model ended by itself is believed, up to the rows of a form and the characters of a rule.
MOST_ROWS, LONGEST_RULE = 300, 1000
# Ink differs from the paper by so many levels of grey, and a block of text has at least this share of it.
INK_CONTRAST, INK_SHARE = 64, 0.01
PICTURE_LABELS = ("image", "seal", "chart")


def split_marks(text: str) -> tuple[str, str]:
    found = MARKS_AT_END.search(text)
    return (text[: found.start()], found[0].lstrip()) if found else (text, "")


def with_marks(text: str, *marks: str) -> str:
    return " ".join(filter(None, [text, *marks]))


def shows_ink(messages: Any) -> bool:
    """PaddleX sends one block, as a data URL."""
    url = messages[0]["content"][0]["image_url"]["url"]
    image = importlib.import_module("PIL.Image").open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    counts: list[int] = image.convert("L").histogram()
    paper = counts.index(max(counts))
    return sum(n for grey, n in enumerate(counts) if abs(grey - paper) > INK_CONTRAST) >= INK_SHARE * sum(counts)


def marked_reply(text: str, finish_reason: str, messages: Any) -> str:
    if finish_reason in BY_FINISH_REASON:
        return with_marks(text, BY_FINISH_REASON[finish_reason])
    return EMPTY if not text.strip() and shows_ink(messages) else text


def one_turn(text: str, cut: str) -> tuple[str, bool]:
    """`text` with its repeat only once, and whether a page could hold it all. `cut` is what PaddleX would leave."""
    whole = text.strip()
    if "\n" in whole:
        lines = whole.split("\n")
        repeated, turns = Counter(filter(None, map(str.strip, lines))).most_common(1)[0]
        first = [line.strip() for line in lines].index(repeated)
        kept = [line for at, line in enumerate(lines) if at == first or line.strip() not in (repeated, "")]
        return "\n".join(kept), turns <= MOST_ROWS
    rest = whole[len(cut) :]
    period = (rest * 2).find(rest, 1)
    return cut + rest[:period], len(rest) <= max(LONGEST_RULE, MOST_ROWS * period)


def settle_repeats(reply: str, truncate: Callable[[str], str]) -> tuple[str, str]:
    """The text to convert, and its marks."""
    text, marks = split_marks(reply)
    cut = truncate(text)
    if cut == text:
        return text, marks
    once, fits = one_turn(text, cut)
    if fits and not marks:
        return text, ""
    return once, marks if LOOPING in marks else with_marks(marks, LOOPING)


def mark_replies(completions: Any) -> None:
    """`completions` is the class of the OpenAI client through which PaddleX asks."""
    create = completions.create

    async def create_marked(self: Any, **request: Any) -> Any:
        reply = await create(self, **request)
        for choice in reply.choices:
            said = choice.message
            said.content = marked_reply(said.content or "", choice.finish_reason, request["messages"])
        return reply

    completions.create = create_marked


def mark_blocks(pipeline: Any) -> None:
    """`pipeline` is PaddleX's module. For each reply, one thread cuts it, converts it, and then makes its block."""
    truncate, plain_block = pipeline.truncate_repetitive_content, pipeline.PaddleOCRVLBlock
    pending = threading.local()

    def truncate_openly(reply: str, *limits: Any, **named: Any) -> str:
        text, pending.marks = settle_repeats(reply, lambda text: truncate(text, *limits, **named))
        return text

    class MarkedBlock(plain_block):  # type: ignore[misc,valid-type]
        def __setattr__(self, name: str, value: Any) -> None:
            # Also when PaddleX rewrites a block, as it does to join a table with that of the next page.
            if name == "content" and isinstance(value, str):
                text, marks = split_marks(value)
                marks = vars(pending).pop("marks", "") or marks or split_marks(vars(self).get(name, ""))[1]
                is_picture = marks == EMPTY and self.label.endswith(PICTURE_LABELS)
                value = text if is_picture else with_marks(text, marks)
            super().__setattr__(name, value)

    pipeline.truncate_repetitive_content, pipeline.PaddleOCRVLBlock = truncate_openly, MarkedBlock
