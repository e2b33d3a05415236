"""The tokens that stand for an image in a model's prompt. In a client's text, they can end the engine."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import NamedTuple

from .checks import Json

# Those of the shipped recipes' models, for a folder whose tokenizer lies elsewhere.
USUAL_PLACEHOLDERS = ("<|IMAGE_PLACEHOLDER|>", "<|IMAGE_START|>", "<|image_pad|>", "<|video_pad|>", "<|vision_start|>")
ABOUT_MEDIA = re.compile("image|img|vision|video|audio", re.IGNORECASE)


class Vocabulary(NamedTuple):
    placeholders: frozenset[str]
    size: int


def model_file(folder: str, name: str) -> Json:
    try:
        content = json.loads(Path(folder, f"{name}.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def read_vocabulary(folder: str) -> Vocabulary:
    """Placeholders are the added tokens that the model's config gives a part in media, or whose own names say so."""
    config, tokenizer = model_file(folder, "config"), model_file(folder, "tokenizer_config")
    added = {token["content"]: token["id"] for token in model_file(folder, "tokenizer").get("added_tokens") or []}
    added |= {token["content"]: int(number) for number, token in (tokenizer.get("added_tokens_decoder") or {}).items()}
    added |= model_file(folder, "added_tokens")
    numbers = [value for key, value in config.items() if ABOUT_MEDIA.search(key) and key.endswith(("_id", "_index"))]
    found = [token for token, number in added.items() if number in numbers]
    found += [token for token in added if token.startswith(("<", "[")) and ABOUT_MEDIA.search(token)]
    size = (config.get("text_config") or {}).get("vocab_size") or config.get("vocab_size") or 1 << 31
    return Vocabulary(frozenset({*USUAL_PLACEHOLDERS, *found}), size)
