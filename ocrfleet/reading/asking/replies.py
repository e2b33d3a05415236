"""What a server's answer to a page means."""

import base64
import json
import re
from dataclasses import dataclass, field
from typing import Any

from ocrfleet.console.printable import blanked
from ocrfleet.errors import FleetError
from ocrfleet.reading.asking.grounding import PICTURES, is_grounded, ungrounded
from ocrfleet.reading.asking.judging import judge, judge_layout
from ocrfleet.reading.asking.tables import as_html, is_otsl
from ocrfleet.reading.pages import Page

MAX_MESSAGE = 300
# With skip_special_tokens: false, a reply may end in the token that ended it.
END_TOKEN = re.compile("\\s*<(?:\\|im_end\\||\uff5cend\u2581of\u2581sentence\uff5c)>\\Z")


class ReadingError(FleetError):
    """One attempt at a page failed."""


class TryAgain(ReadingError):
    """The server failed with the page in hand. Another attempt may work, unless the page was the cause."""


class Unavailable(TryAgain):
    """No engine has seen the page."""


class OverLimit(Unavailable):
    """The key has too much in flight, and is to wait so many seconds."""

    def __init__(self, message: str, seconds: int = 0) -> None:
        super().__init__(message)
        self.seconds = seconds


class Unreachable(Unavailable):
    """Nothing took the connection."""


class PageRefused(ReadingError):
    """This page will never be read here, but others may."""


class EndpointRefused(ReadingError):
    """Every request to this endpoint will fail."""


@dataclass(frozen=True)
class Block:
    label: str
    # Left, top, right and bottom, in the page's pixels.
    box: tuple[int, int, int, int]
    text: str


@dataclass(frozen=True)
class Reading:
    text: str
    # Out of `judging.FAULTS`. None, for a good page.
    faults: tuple[str, ...] = ()
    # Of all attempts.
    seconds: float = 0.0
    # Of the answer. 0 where the server does not count them.
    tokens: int = 0
    # The model's own text, where `text` was converted.
    raw: str | None = None
    # Why a slice was not read.
    error: str | None = None
    # From a pipeline. The names of the images are the server's, and so are not safe as paths.
    blocks: tuple[Block, ...] = ()
    figures: dict[str, bytes] = field(default_factory=dict, repr=False)
    drawings: dict[str, bytes] = field(default_factory=dict, repr=False)
    # See `judging.Verdict`.
    doubt: str | None = field(default=None, repr=False)
    # The replica, in the words of the front or gateway.
    served_by: str | None = None


def chat_reading(reply: Any, page: Page) -> Reading:
    choice = reply["choices"][0]
    said, ending = END_TOKEN.sub("", _text(choice["message"]["content"])), choice.get("finish_reason")
    tokens = int((reply.get("usage") or {}).get("completion_tokens") or 0)
    if page.question and not page.question.is_text:
        return Reading(said, judge("", ending, has_ink=False).faults, tokens=tokens)
    if is_grounded(said):
        markdown, found = ungrounded(said, page.size)
        has_ink = page.has_ink and not any(label in PICTURES for label, _, _ in found)
        verdict, blocks = judge(markdown, ending, has_ink), tuple(Block(*each) for each in found)
        return Reading(markdown, verdict.faults, tokens=tokens, raw=said, blocks=blocks, doubt=verdict.doubt)
    verdict = judge(said, ending, page.has_ink)
    text, raw = (as_html(said), said) if is_otsl(said) else (said, None)
    return Reading(text, verdict.faults, tokens=tokens, raw=raw, doubt=verdict.doubt)


def layout_reading(reply: Any, has_ink: bool) -> Reading:
    (page,) = reply["result"]["layoutParsingResults"]
    text = _text(page["markdown"]["text"])
    blocks = tuple(map(_block, (page.get("prunedResult") or {}).get("parsing_res_list") or ()))
    verdict = judge_layout(text, [(block.label, block.text) for block in blocks], has_ink)
    figures, drawings = _images(page["markdown"].get("images")), _images(page.get("outputImages"))
    return Reading(text, verdict.faults, blocks=blocks, figures=figures, drawings=drawings, doubt=verdict.doubt)


def complaint(body: bytes, key: str | None) -> str:
    """An error's own words, as one line that is safe to print."""
    said: Any = body.decode(errors="replace")
    try:
        said = json.loads(said)
    except ValueError:
        said = re.sub(r"<[^<>]*>", " ", said)
    for name in ("error", "message", "errorMsg", "detail"):
        if isinstance(said, dict) and said.get(name):
            said = said[name]
    text = str(said).replace(key, "***") if key else str(said)
    return " ".join(blanked(text[:MAX_MESSAGE]).split()).rstrip(".")


def _text(value: Any) -> str:
    # JSON can hold half of a surrogate pair, and a file cannot.
    return str((value or "").encode(errors="replace").decode().strip())


def _block(found: Any) -> Block:
    left, top, right, bottom = (round(each) for each in found["block_bbox"])
    return Block(_text(found["block_label"]), (left, top, right, bottom), _text(found.get("block_content")))


def _images(found: Any) -> dict[str, bytes]:
    """A server that keeps images in a store sends links, which are not followed."""
    return {name: base64.b64decode(data) for name, data in (found or {}).items() if "://" not in data}
