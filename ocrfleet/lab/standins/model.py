"""What the stand-in answers: the text that Tesseract reads, or "slept", or a fault."""

import base64
import itertools
import os
import re
import time
from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

from .engine import Engine
from .reader import RequestError, read

# With LAB_SLEEP, larger images are load, and smaller ones may be the gate's.
SMALL_IMAGE = 100_000
# With the fault long-pages, reading goes wrong after this many characters. The gate's pages have fewer.
SHORT_TEXT = 40
# By a part of the prompt, how MinerU and DeepSeek-OCR say that the page is one block of text.
TAGGED = {
    "Layout Detection:": "<|box_start|>0 0 1000 1000<|box_end|><|ref_start|>text<|ref_end|><|rotate_up|>",
    "<|grounding|>": "<|ref|>text<|/ref|><|det|>[[0, 0, 999, 999]]<|/det|>\n{}",
}
SPECIAL_TOKEN = re.compile(r"<\|/?\w+\|>")


class Answer:
    """The tokens for one request. Bad input raises RequestError here, before any of the reply is sent."""

    def __init__(
        self, engine: Engine, prompt: str, urls: list[str], max_tokens: int, domains: list[str], special: bool
    ) -> None:
        """Without `special`, special tokens are left out of the text, as vLLM does by default."""
        for url in urls:
            _check_url(url, domains)
        self.fault = engine.fault
        if self.fault == "crash":
            engine.kill()
        if asked := re.fullmatch(r"\s*sleep (\d+(?:\.\d+)?)\s*", prompt):
            self.seconds, text = float(asked[1]), "slept"
        else:
            self.seconds = float(os.environ.get("LAB_SLEEP") or 0)
            text = "\n".join(_read(_load(url)) for url in urls) if urls else "There is no image to read."
        if form := next((form for part, form in TAGGED.items() if part in prompt), None):
            text = (form if special else SPECIAL_TOKEN.sub("", form)).format(text)
        if self.fault == "slow":
            self.seconds *= 3
        elif self.fault == "no-chinese":
            text = text.encode("ascii", "replace").decode()
        elif self.fault == "long-pages":
            text = text[:SHORT_TEXT] + re.sub("[aeiou]", "x", text[SHORT_TEXT:])
        elif self.fault == "crowded":
            # Long enough for a burst to pile up.
            time.sleep(0.2)
            text = text[::-1] if engine.counts["num_requests_running"] > 1 else text
        tokens = list(text) if text == "slept" else re.findall(r"\s*\S{1,4}", text)
        if self.fault == "garbage":
            tokens = ["!!!!"] * 4
        elif self.fault == "loop":
            tokens = list(itertools.islice(itertools.cycle([*tokens, "\n"]), max_tokens + 1))
        self.tokens = tokens[:max_tokens]
        self.finish_reason = "length" if len(tokens) > max_tokens else "stop"
        prompt_tokens = len(prompt) // 4 + 1 + 144 * len(urls)
        self.usage = {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": len(self.tokens),
            "total_tokens": prompt_tokens + len(self.tokens),
        }

    def generate(self, pause: Callable[[float], None]) -> Iterator[str]:
        """Yield the tokens, spread over the time to sleep. `pause` raises once the client or the engine is gone."""
        if self.fault == "hang":
            pause(float("inf"))
        for token in self.tokens or [""]:
            pause(self.seconds / max(len(self.tokens), 1))
            yield token


def _check_url(url: str, domains: list[str]) -> None:
    if url.startswith("data:"):
        return
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise RequestError(400, "The URL must be either a HTTP, data or file URL.")
    if domains and parts.hostname not in domains:
        raise RequestError(
            400, f"The URL must be from one of the allowed domains: {domains}. Input URL domain: {parts.hostname}"
        )


def _load(url: str) -> bytes:
    if url.startswith("data:"):
        return base64.b64decode(url.partition(",")[2])
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=5) as reply:
            return bytes(reply.read())
    except OSError as error:
        raise RequestError(500, f"Cannot fetch {url}: {error}") from None


def _read(image: bytes) -> str:
    if os.environ.get("LAB_SLEEP") and len(image) >= SMALL_IMAGE:
        return "slept"
    return read(image)
