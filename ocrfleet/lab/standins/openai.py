"""Requests and replies in the shapes of OpenAI's API."""

import time
import uuid
from collections.abc import Iterator

from .cards import Json
from .model import Answer
from .reader import RequestError


def prompt_and_images(body: Json) -> tuple[str, list[str]]:
    if "messages" not in body:
        return str(body["prompt"]), []
    content = body["messages"][-1]["content"]
    if isinstance(content, str):
        return content, []
    texts = [part["text"] for part in content if part["type"] == "text"]
    return " ".join(texts), [part["image_url"]["url"] for part in content if part["type"] == "image_url"]


def token_limit(body: Json, model_length: int) -> int:
    chat = "messages" in body
    # Like the real one, /v1/completions ignores max_completion_tokens and stops at 16.
    keys = ["max_completion_tokens", "max_tokens"] if chat else ["max_tokens"]
    limit = next((int(body[key]) for key in keys if body.get(key) is not None), model_length if chat else 16)
    if not 1 <= limit <= model_length:
        raise RequestError(400, f"max_tokens must be from 1 to {model_length}, got {limit}.")
    return limit


class Reply:
    def __init__(self, body: Json, answer: Answer, model: str, fingerprint: str) -> None:
        self.chat = "messages" in body
        self.wants_usage = bool((body.get("stream_options") or {}).get("include_usage"))
        self.answer = answer
        self.head = {
            "id": f"{'chatcmpl' if self.chat else 'cmpl'}-{uuid.uuid4().hex}",
            "object": "chat.completion" if self.chat else "text_completion",
            "created": int(time.time()),
            "model": model,
            "system_fingerprint": fingerprint,
        }

    def whole(self, tokens: Iterator[str]) -> Json:
        choice = self._choice("message", {"role": "assistant", "content": "".join(tokens)}, self.answer.finish_reason)
        return {**self.head, "choices": [choice], "usage": self.answer.usage}

    def chunks(self, tokens: Iterator[str]) -> Iterator[Json]:
        head = {**self.head, "object": "chat.completion.chunk"} if self.chat else self.head
        for number, token in enumerate(tokens):
            if self.chat and number == 0:
                yield {**head, "choices": [self._choice("delta", {"role": "assistant", "content": ""}, None)]}
            yield {**head, "choices": [self._choice("delta", {"content": token}, None)]}
        yield {**head, "choices": [self._choice("delta", {"content": ""}, self.answer.finish_reason)]}
        if self.wants_usage:
            yield {**head, "choices": [], "usage": self.answer.usage}

    def _choice(self, key: str, message: dict[str, str], finish_reason: str | None) -> Json:
        content = {key: message} if self.chat else {"text": message["content"]}
        return {"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}


def error(failure: RequestError) -> Json:
    kind = {400: "BadRequestError", 404: "NotFoundError"}.get(failure.status, "InternalServerError")
    return {"error": {"message": str(failure), "type": kind, "param": None, "code": failure.status}}
