"""What a server's answer to a page means."""

import base64
import json
import re
from dataclasses import dataclass, field
from typing import Any

from ocrfleet.core.errors import FleetError
from ocrfleet.core.printable import blanked
from ocrfleet.onhost.scoring import loops

MAX_MESSAGE = 300


class ReadingError(FleetError):
    """One attempt at a page failed."""


class TryAgain(ReadingError):
    """The server failed with the page in hand. Another attempt may work, unless the page was the cause."""


class Unavailable(TryAgain):
    """No engine has seen the page."""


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
    cut_off: bool
    looping: bool
    seconds: float
    # Of the answer. 0 where the server does not count them.
    tokens: int
    # From a pipeline. The names of the images are the server's, and so are not safe as paths.
    blocks: tuple[Block, ...] = ()
    figures: dict[str, bytes] = field(default_factory=dict, repr=False)
    drawings: dict[str, bytes] = field(default_factory=dict, repr=False)


def chat_reading(reply: Any, seconds: float) -> Reading:
    choice = reply["choices"][0]
    text = _text(choice["message"]["content"])
    tokens = int((reply.get("usage") or {}).get("completion_tokens") or 0)
    return Reading(text, choice.get("finish_reason") in ("length", "content_filter"), loops(text), seconds, tokens)


def layout_reading(reply: Any, seconds: float) -> Reading:
    (page,) = reply["result"]["layoutParsingResults"]
    text = _text(page["markdown"]["text"])
    blocks = tuple(map(_block, (page.get("prunedResult") or {}).get("parsing_res_list") or ()))
    looping = loops(text) or any(loops(block.text) for block in blocks)
    figures, drawings = _images(page["markdown"].get("images")), _images(page.get("outputImages"))
    # PaddleX does not pass on why a block's text ended.
    return Reading(text, False, looping, seconds, 0, blocks, figures, drawings)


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
