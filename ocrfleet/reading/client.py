"""One attempt at one page, through the chat API or a layout pipeline."""

import base64
import json
import math
import re
import time
import uuid
from collections.abc import Iterator, Mapping

import httpx

from ocrfleet.core.recipe import Ask
from ocrfleet.core.status import CHAT_ROUTE
from ocrfleet.reading.bodies import chat_body, layout_body
from ocrfleet.reading.endpoint import Endpoint
from ocrfleet.reading.pages import Page
from ocrfleet.reading.replies import (
    EndpointRefused,
    PageRefused,
    Reading,
    ReadingError,
    TryAgain,
    Unavailable,
    chat_reading,
    complaint,
    layout_reading,
)

__all__ = ["Client", "Endpoint", "EndpointRefused", "PageRefused", "Reading", "ReadingError", "TryAgain", "Unavailable"]

# Stands for the image in a request's JSON.
IMAGE = uuid.uuid4().hex
# A multiple of 3, so that the pieces of base64 join.
CHUNK = 48 << 10
NO_ROOM = re.compile(r"max_tokens|max_completion_tokens|context length|max_model_len")
MISSHAPEN = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
CHECK_SECONDS = 15


class Client:
    """Safe to share between threads."""

    def __init__(self, endpoint: Endpoint, ask: Ask, prompt: str, timeout: float) -> None:
        self.endpoint, self.ask, self.prompt, self.timeout = endpoint, ask, prompt, timeout
        # A page of this many pixels left less of the model's context than max_tokens.
        self._crowding = math.inf

    def read(self, page: Page) -> Reading:
        began = time.monotonic()
        if self.endpoint.is_pipeline:
            response, parse = self._post("", layout_body(IMAGE), page), layout_reading
        else:
            response, parse = self._chat(page), chat_reading
        _raise_for_status(self.endpoint, response)
        try:
            return parse(response.json(), time.monotonic() - began)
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

    def _chat(self, page: Page) -> httpx.Response:
        body = chat_body(self.endpoint.model, self.ask, self.prompt, page.mime, IMAGE)
        pixels = math.prod(page.size)
        if not self.ask.max_tokens or pixels >= self._crowding:
            return self._post(CHAT_ROUTE, body, page)
        response = self._post(CHAT_ROUTE, {**body, "max_tokens": self.ask.max_tokens}, page)
        if response.status_code == 400 and NO_ROOM.search(response.text):
            # With no limit the server takes what is left, which is less.
            response = self._post(CHAT_ROUTE, body, page)
            if response.is_success:
                self._crowding = min(self._crowding, pixels)
        return response

    def _post(self, route: str, body: Mapping[str, object], page: Page) -> httpx.Response:
        """The image is encoded as it is sent, so that a request in flight holds no copy of it."""
        head, tail = json.dumps(body).encode().split(IMAGE.encode())
        length = len(head) + math.ceil(len(page.image) / 3) * 4 + len(tail)
        return self.endpoint.send(route, self.timeout, _pieces(head, page.image, tail), length)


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


def _raise_for_status(endpoint: Endpoint, response: httpx.Response) -> None:
    if response.is_success:
        return
    status = response.status_code
    said = f"{endpoint.url} answered {status}: {complaint(response.content, endpoint.key) or response.reason_phrase}"
    if status in (401, 403):
        raise EndpointRefused(f"{said}. {endpoint.key_advice}")
    if status in (404, 405, 407, 501) or status < 400:
        raise EndpointRefused(f"{said}. Check the URL and the model's name.")
    if status in (429, 503):
        raise Unavailable(said)
    raise TryAgain(said) if status == 408 or status >= 500 else PageRefused(said)
