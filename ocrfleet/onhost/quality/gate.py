"""The gate: a replica is ready only once it has read known text from an image."""

from __future__ import annotations

import contextlib
import http.client
import json
import random
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Sequence, TypeVar
from urllib.parse import urlsplit

from .. import records
from ..build import base
from ..errors import HostError
from ..layout import BURST, FIRST_LANGUAGE, REPLICA_KEY_HEADER, Json
from . import scoring

PAGES, NEEDED = 3, 2
Page = TypeVar("Page")


class SilenceError(HostError):
    """No answer in time: the engine is hung, or very busy."""


def own_headers() -> dict[str, str]:
    """For a request to a replica of this host."""
    headers = {"Content-Type": "application/json"}
    with contextlib.suppress(PermissionError):
        headers[REPLICA_KEY_HEADER] = base.replica_key()
    return headers


def request(
    port: int, path: str, timeout: float, body: Json | None = None, host: str = "127.0.0.1"
) -> tuple[int, bytes]:
    connection = http.client.HTTPConnection(host, port, timeout=timeout)
    try:
        payload = json.dumps(body) if body else None
        # /health needs no key, and is asked of ports on which anyone may be listening yet.
        headers = own_headers() if host == "127.0.0.1" and path != "/health" else {}
        connection.request("POST" if body else "GET", path, payload, headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def is_healthy(port: int, host: str = "127.0.0.1") -> bool:
    try:
        return request(port, "/health", 2, host=host)[0] == 200
    except (OSError, http.client.HTTPException):
        return False


def is_filtered(port: int) -> bool:
    """Whether the filter answers a keyless request that an engine alone would call a wrong method."""
    try:
        return request(port, "/health", 60, {"filter": True})[0] in (401, 404)
    except (OSError, http.client.HTTPException) as error:
        raise HostError(f"the engine dropped a request ({error})") from None


def live_origin(vlm: Json) -> str | None:
    """The first of a VLM's gateways or fronts that has a ready replica."""
    for origin in (vlm["origin"], *vlm.get("others", ())):
        parts = urlsplit(origin)
        if is_healthy(parts.port or 80, parts.hostname or ""):
            return str(origin)
    return None


def question(settings: Json, image: str) -> tuple[str, Json]:
    """The route and the body that ask for an image's text. A pipeline parses the page, which takes its VLM too."""
    gate, kind = settings["gate"], "jpeg" if image.startswith("/9j/") else "png"
    if settings.get("engine") in ("pipeline", "documents"):
        return "/layout-parsing", {"file": image, "fileType": 1, "visualize": False, "maxNewTokens": gate["max_tokens"]}
    content: list[Json] = [{"type": "image_url", "image_url": {"url": f"data:image/{kind};base64,{image}"}}]
    if gate["prompt"]:
        content.append({"type": "text", "text": gate["prompt"]})
    messages = [{"role": "user", "content": content}]
    body = {"model": settings["model"], "messages": messages, "temperature": 0, "max_tokens": gate["max_tokens"]}
    return "/v1/chat/completions", {**body, **gate.get("sampling", {})}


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


def fault_in(page: Json, settings: Json) -> str | None:
    return judge(page["text"], *read(settings, page["image"]), settings["gate"]["max_error"])


def read_alone(pages: Sequence[Page], fault_of: Callable[[Page], str | None]) -> tuple[list[Page], list[str]]:
    """The pages that it read, and its faults unless those are two of three picked at random."""
    faults, passed = [], []
    for page in random.sample(pages, PAGES):
        fault = fault_of(page)
        if fault:
            faults.append(fault)
        else:
            passed.append(page)
        if len(passed) == NEEDED:
            return passed, []
        if len(faults) > PAGES - NEEDED:
            break
    return passed, faults


def read_in_a_burst(pages: list[Json], settings: Json) -> str | None:
    """Why it fails, if it misreads over a quarter of a burst of pages that it has just read alone."""
    count = settings["gate"].get("burst", BURST)
    if count < 2:
        return None
    # An engine may take them one at a time.
    patient = {**settings, "gate": {**settings["gate"], "timeout": settings["gate"]["timeout"] * count}}
    with ThreadPoolExecutor(count) as threads:
        faults = list(filter(None, threads.map(lambda n: fault_in(pages[n % len(pages)], patient), range(count))))
    return (
        f"it misread {len(faults)} of {count} gate pages under load: {faults[0]}" if len(faults) > count / 4 else None
    )


def misreading(instance: str, settings: Json, burst: bool = False) -> str | None:
    """Why the replica fails the gate, or nothing when it passes in each language, and with `burst` under load too."""
    pages, passed = records.read(Path(instance).parent / "pages.json")["pages"], []
    for language in settings["gate"].get("languages", [FIRST_LANGUAGE]):
        written = [page for page in pages if page.get("language", FIRST_LANGUAGE) == language]
        good, faults = read_alone(written, lambda page: fault_in(page, settings))
        if faults:
            return "it misread the gate pages: " + "; ".join(faults)
        passed += good
    # Twice, since batches change an engine's rounding.
    return read_in_a_burst(passed, settings) and read_in_a_burst(passed, settings) if burst else None
