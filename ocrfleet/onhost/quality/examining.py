"""Gating a replica that serves, and telling its own faults from load and from the faults of others."""

from __future__ import annotations

import enum
import http.client
import json
import re
from pathlib import Path
from urllib.parse import urlsplit

from .. import files, processes, records
from ..errors import HostError
from ..layout import CLIENT_KEY, Json
from ..serve import haproxy
from ..serve.replica import LocalReplica
from . import gate

TOKENS = re.compile(rb"^vllm:(?:prompt|generation)_tokens_total\S* .*$", re.MULTILINE)
# The gate's own request is at fault, or its key.
REFUSED = re.compile(r"the gate page got HTTP 4\d\d")
NO_ANSWER = (OSError, http.client.HTTPException)


class Condition(enum.Enum):
    SOUND = enum.auto()
    MISREADS = enum.auto()
    BROKEN = enum.auto()
    # Silent, but it gets work done.
    BUSY = enum.auto()
    # A silent pipeline with a client's document in hand, which shows no progress until it is done.
    OCCUPIED = enum.auto()
    # The gate could not run.
    UNKNOWN = enum.auto()


def answered(each: LocalReplica) -> list[str | None]:
    rows = haproxy.stats(each.service)
    return [rows.get(f"replicas/{role}{each.device}", {}).get("hrsp_2xx") for role in ("replica", "spare")]


def progress(each: LocalReplica) -> object:
    """Something that changes while the engine does any work: its token counters, and the answers it has given."""
    try:
        tokens = TOKENS.findall(gate.request(each.live["port"], "/metrics", 10)[1])
    except NO_ANSWER:
        tokens = []
    return tokens, answered(each)


def is_occupied(settings: Json) -> bool:
    if settings.get("engine") != "pipeline" or not processes.connections(settings["port"]):
        return False
    try:
        return gate.request(settings["port"], "/health", settings["gate"]["timeout"])[0] == 200
    except NO_ANSWER:
        return False


def vlm_fault(vlm: Json, timeout: float) -> str | None:
    """Why a replica's VLM would not serve it: asked as the replica asks, for one token."""
    key = (files.read_text(CLIENT_KEY) or "").strip().partition("=")[2]
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key or 'none'}"}
    body = {"model": vlm["model"], "messages": [{"role": "user", "content": "OCR:"}], "max_tokens": 1}
    origin = gate.live_origin(vlm) or vlm["origin"]
    connection = http.client.HTTPConnection(urlsplit(origin).netloc, timeout=timeout)
    try:
        if vlm.get("is_pipeline"):
            # It has nothing that is cheap to ask for. A GET waits in the same queue, and is then refused.
            connection.request("GET", "/layout-parsing", headers=headers)
        else:
            connection.request("POST", "/v1/chat/completions", json.dumps(body), headers)
        status = connection.getresponse().status
    except NO_ANSWER:
        return f"its VLM at {origin} does not answer"
    finally:
        connection.close()
    return None if status == (405 if vlm.get("is_pipeline") else 200) else f"its VLM at {origin} answers {status}"


def read_pages(each: LocalReplica, instance: str, settings: Json) -> tuple[Condition, str | None]:
    before = progress(each)
    try:
        # Twice, since this runs all day and a sound model misreads now and then.
        fault = gate.misreading(instance, settings) and gate.misreading(instance, settings)
    except gate.SilenceError as error:
        if progress(each) != before:
            return Condition.BUSY, None
        return (Condition.OCCUPIED, None) if is_occupied(settings) else (Condition.BROKEN, str(error))
    except HostError as error:
        # With a 503, a documents server says that its VLM reads nothing.
        lacks_vlm = settings.get("engine") == "documents" and str(error).startswith("the gate page got HTTP 503")
        return Condition.UNKNOWN if lacks_vlm or REFUSED.match(str(error)) else Condition.BROKEN, str(error)
    return (Condition.MISREADS, fault) if fault else (Condition.SOUND, None)


def examine(each: LocalReplica) -> tuple[Condition, str | None]:
    """The verdict, and what was seen."""
    try:
        instance, settings = each.live["instance"], each.settings
        pages, vlm = Path(instance).parent / "pages.json", settings.get("vlm")
        if not pages.exists() or records.is_damaged(pages):
            return Condition.UNKNOWN, f"{pages} is missing or damaged. Run ocrfleet deploy"
        # No restart of a pipeline brings its VLM back.
        if vlm and not gate.live_origin(vlm):
            return Condition.UNKNOWN, f"its VLM at {vlm['origin']} is down"
        verdict, fault = read_pages(each, instance, settings)
        if vlm and verdict in (Condition.BROKEN, Condition.MISREADS):
            excuse = vlm_fault(vlm, settings["gate"]["timeout"])
            if excuse:
                return Condition.UNKNOWN, excuse
            if verdict is Condition.BROKEN:
                # The VLM may have failed just that one request.
                return read_pages(each, instance, settings)
        return verdict, fault
    # A fault of our own is no reason to take a replica out, or to leave the others ungated.
    except Exception as error:
        return Condition.UNKNOWN, f"the gate could not run: {error!r}"
