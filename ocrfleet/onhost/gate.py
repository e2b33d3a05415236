"""The gate: a replica is ready only once it has read known text from an image."""

from __future__ import annotations

import http.client
import json
import random
import socket
import time
from pathlib import Path
from urllib.parse import urlsplit

from . import files, scoring
from .errors import HostError
from .layout import Json

PAGES, NEEDED = 3, 2


class SilenceError(HostError):
    """No answer in time: the engine is hung, or very busy."""


def clock() -> int:
    return int(time.time())


def request(
    port: int, path: str, timeout: float, body: Json | None = None, host: str = "127.0.0.1"
) -> tuple[int, bytes]:
    connection = http.client.HTTPConnection(host, port, timeout=timeout)
    try:
        payload = json.dumps(body) if body else None
        connection.request("POST" if body else "GET", path, payload, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def is_healthy(port: int, host: str = "127.0.0.1") -> bool:
    try:
        return request(port, "/health", 2, host=host)[0] == 200
    except (OSError, http.client.HTTPException):
        return False


def is_up(origin: str) -> bool:
    parts = urlsplit(origin)
    return is_healthy(parts.port or 80, parts.hostname or "")


def question(settings: Json, image: str) -> tuple[str, Json]:
    """The route and the body that ask for a PNG's text. A pipeline parses the page, which takes its VLM too."""
    gate = settings["gate"]
    if settings.get("engine") == "pipeline":
        return "/layout-parsing", {"file": image, "fileType": 1, "visualize": False, "maxNewTokens": gate["max_tokens"]}
    content: list[Json] = [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}}]
    if gate["prompt"]:
        content.append({"type": "text", "text": gate["prompt"]})
    messages = [{"role": "user", "content": content}]
    body = {"model": settings["model"], "messages": messages, "temperature": 0, "max_tokens": gate["max_tokens"]}
    return "/v1/chat/completions", body


def answer(status: int, reply: str) -> tuple[str, bool]:
    """The text in a reply, and whether it ran into the token cap."""
    try:
        content = json.loads(reply)
        if "result" in content:
            # Not the Markdown, which leaves out what the layout model takes for a header.
            blocks = content["result"]["layoutParsingResults"][0]["prunedResult"]["parsing_res_list"]
            return " ".join(block["block_content"] for block in blocks), False
        choice = content["choices"][0]
        return choice["message"]["content"] or "", choice.get("finish_reason") == "length"
    except (ValueError, LookupError, TypeError):
        raise HostError(f"the gate page got HTTP {status}: {reply[:300]}") from None


def read(settings: Json, image: str) -> tuple[str, bool]:
    """No answer is an error."""
    (path, body), timeout = question(settings, image), settings["gate"]["timeout"]
    try:
        status, reply = request(settings["port"], path, timeout, body)
    except socket.timeout:
        raise SilenceError(f"the engine hangs: no answer to the gate page in {timeout} s") from None
    except (OSError, http.client.HTTPException) as error:
        raise HostError(f"the engine dropped the gate page's request ({error})") from None
    return answer(status, reply.decode(errors="replace"))


def judge(wanted: str, text: str, capped: bool, max_error: float) -> str | None:
    """What is wrong with one reading."""
    rate = scoring.error_rate(wanted, text)
    if rate <= max_error and not capped:
        return None
    fault = "it loops up to the token cap" if capped else f"error rate {rate:.2f}, limit {max_error:g}"
    return f"wanted {wanted!r}, read {text[:120]!r} ({fault})"


def misreading(instance: str, settings: Json) -> str | None:
    """Why the replica fails the gate, or nothing when it reads two of three pages picked at random."""
    pages = files.read_json(Path(instance).parent / "pages.json")["pages"]
    faults, passed = [], 0
    for page in random.sample(pages, PAGES):
        fault = judge(page["text"], *read(settings, page["image"]), settings["gate"]["max_error"])
        if fault:
            faults.append(fault)
        else:
            passed += 1
        if passed == NEEDED:
            return None
        if len(faults) > PAGES - NEEDED:
            break
    return "it misread the gate pages: " + "; ".join(faults)
