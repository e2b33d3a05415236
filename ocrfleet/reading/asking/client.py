"""One attempt at one page, through the chat API or a layout pipeline."""

import base64
import json
import math
import re
import time
import uuid
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace

import httpx

from ocrfleet.reading.asking.bodies import Sampling, chat_body, layout_body
from ocrfleet.reading.asking.endpoint import Endpoint
from ocrfleet.reading.asking.errand import Errand
from ocrfleet.reading.asking.replies import (
    EndpointRefused,
    OverLimit,
    PageRefused,
    Reading,
    ReadingError,
    TryAgain,
    Unavailable,
    chat_reading,
    complaint,
    layout_reading,
)
from ocrfleet.reading.pages import Page
from ocrfleet.site.asking import CHAT_ROUTE, Asking

__all__ = ["Client", "Endpoint", "EndpointRefused", "PageRefused", "Reading", "ReadingError", "TryAgain", "Unavailable"]

# Stands for the image in a request's JSON.
IMAGE = uuid.uuid4().hex
# A multiple of 3, so that the pieces of base64 join.
CHUNK = 96 << 10
NO_ROOM = re.compile(r"max_tokens|max_completion_tokens|context length|max_model_len")
MISSHAPEN = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
CHECK_SECONDS = 15
SERVED_BY, AVOID = "x-ocrfleet-served-by", "x-ocrfleet-avoid"
DELAY, SEATS = "x-ocrfleet-delay", "x-ocrfleet-seats"
TOKEN = re.compile(r"[!-~]{1,200}")


class Client:
    """Safe to share between threads."""

    def __init__(self, endpoint: Endpoint, ask: Asking, prompt: str, timeout: float) -> None:
        self.endpoint, self.ask, self.prompt, self.timeout = endpoint, ask, prompt, timeout
        # A page of this many pixels left less of the model's context than max_tokens.
        self._crowding = math.inf
        # It is no field of OpenAI's.
        self._takes_penalty = True
        self._seats: deque[int] = deque(maxlen=16)

    @property
    def seats(self) -> int:
        """How many pages at once keep the endpoint busy, by its latest replies. 0 until a proxy of ours has said."""
        return max(self._seats.copy(), default=0)

    def read(self, page: Page, sampling: Sampling, avoid: str | None, errand: Errand) -> Reading:
        """`avoid` is the `served_by` of an earlier reading from this endpoint."""
        began = time.monotonic()
        headers = {name: str(value) for name, value in {AVOID: avoid, DELAY: errand.delay}.items() if value}
        plain = replace(sampling, penalty=None) if sampling.penalty else sampling
        sampling = sampling if self._takes_penalty else plain
        response = self._ask(page, sampling, headers, errand)
        if sampling.penalty and response.status_code in (400, 422):
            response = self._ask(page, plain, headers, errand)
            self._takes_penalty = self._takes_penalty and not response.is_success
        _raise_for_status(self.endpoint, response)
        if seats := _number(response, SEATS):
            self._seats.append(seats)
        seconds, replica = time.monotonic() - began, TOKEN.fullmatch(response.headers.get(SERVED_BY, ""))
        try:
            reply = response.json()
            reading = layout_reading(reply, page.has_ink) if self.endpoint.is_pipeline else chat_reading(reply, page)
            return replace(reading, seconds=seconds, served_by=replica[0] if replica else None)
        except MISSHAPEN:
            said = complaint(response.content, self.endpoint.key)
            raise TryAgain(f"{self.endpoint.url} answered with something other than a reading: {said}") from None

    def check(self) -> None:
        """Raise what a page would meet. A server that refuses an upload may hang up before its reason is heard."""
        endpoint = self.endpoint
        if endpoint.is_pipeline:
            # It has no route to ask for, but a front checks the key first.
            if (response := endpoint.send("", CHECK_SECONDS)).status_code != 405:
                _raise_for_status(endpoint, response)
        elif (models := served_models(endpoint)) and endpoint.model not in models:
            raise EndpointRefused(f"{endpoint.url} has no model {endpoint.model}. It has {', '.join(models)}.")

    def _ask(self, page: Page, sampling: Sampling, headers: Mapping[str, str], errand: Errand) -> httpx.Response:
        ask, prompt = (page.question.ask, page.question.prompt) if page.question else (self.ask, self.prompt)
        fields = sampling.fields(ask, self.endpoint.is_pipeline)
        if self.endpoint.is_pipeline:
            return self._post("", {**errand.options, **layout_body(IMAGE), **fields}, page, headers, errand)
        body = {**chat_body(self.endpoint.model, ask, prompt, page.mime, IMAGE), **fields}
        pixels = math.prod(page.size)
        if not self.ask.max_tokens or pixels >= self._crowding:
            return self._post(CHAT_ROUTE, body, page, headers, errand)
        response = self._post(CHAT_ROUTE, {**body, "max_tokens": self.ask.max_tokens}, page, headers, errand)
        if response.status_code == 400 and NO_ROOM.search(response.text):
            # With no limit the server takes what is left, which is less.
            response = self._post(CHAT_ROUTE, body, page, headers, errand)
            if response.is_success:
                self._crowding = min(self._crowding, pixels)
        return response

    def _post(
        self, route: str, body: Mapping[str, object], page: Page, headers: Mapping[str, str], errand: Errand
    ) -> httpx.Response:
        """The image is encoded as it is sent, so that a request in flight holds no copy of it."""
        head, tail = json.dumps(body).encode().split(IMAGE.encode())
        length = len(head) + math.ceil(len(page.image) / 3) * 4 + len(tail)
        with errand.tracing() as trace:
            return self.endpoint.send(route, self.timeout, _pieces(head, page.image, tail), length, headers, trace)


def served_models(endpoint: Endpoint) -> list[str]:
    """None, if the server does not list them."""
    response = endpoint.send("/models", CHECK_SECONDS)
    if response.status_code in (404, 405, 501):
        return []
    _raise_for_status(endpoint, response)
    try:
        return [str(model["id"]) for model in response.json()["data"]]
    except MISSHAPEN:
        return []


def _pieces(head: bytes, image: bytes, tail: bytes) -> Iterator[bytes]:
    yield head
    for start in range(0, len(image), CHUNK):
        yield base64.b64encode(image[start : start + CHUNK])
    yield tail


def _number(response: httpx.Response, header: str) -> int:
    found = re.fullmatch("[0-9]{1,9}", response.headers.get(header, ""))
    return int(found[0]) if found else 0


def _raise_for_status(endpoint: Endpoint, response: httpx.Response) -> None:
    if response.is_success:
        return
    status = response.status_code
    said = f"{endpoint.url} answered {status}: {complaint(response.content, endpoint.key) or response.reason_phrase}"
    if status in (401, 403):
        raise EndpointRefused(f"{said}. {endpoint.key_advice}")
    if status in (404, 405, 407, 501) or status < 400:
        raise EndpointRefused(f"{said}. Check the URL and the model's name.")
    if status == 429:
        raise OverLimit(said, _number(response, "Retry-After"))
    if status == 503:
        raise Unavailable(said)
    raise TryAgain(said) if status == 408 or status >= 500 else PageRefused(said)
