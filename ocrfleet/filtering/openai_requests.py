"""What a chat or completion request may hold. Values that can do no harm are left to the engine to judge."""

from __future__ import annotations

import base64
from collections.abc import Collection, Iterator

from .checks import Json, Refusal, as_list, as_object, as_text, check_pixels, check_range, only_known
from .media import Link
from .placeholders import Vocabulary

MOST_CHOICES = 16
# OpenAI's own, and those that vLLM documents for sampling and structured output.
SHARED_FIELDS = """
    model n best_of stream stream_options user seed stop max_tokens temperature top_p frequency_penalty presence_penalty
    logit_bias logprobs response_format echo
    top_k min_p repetition_penalty length_penalty use_beam_search stop_token_ids include_stop_str_in_output ignore_eos
    min_tokens skip_special_tokens spaces_between_special_tokens truncate_prompt_tokens prompt_logprobs
    allowed_token_ids bad_words add_special_tokens repetition_detection priority request_id cache_salt vllm_xargs
    return_tokens_as_token_ids return_token_ids structured_outputs structural_tag guided_json guided_regex guided_choice
    guided_grammar guided_decoding_backend guided_whitespace_pattern thinking_token_budget stream_interval
    truncation_side session_id return_token_offsets
"""
CHAT_ONLY_FIELDS = """
    messages max_completion_tokens top_logprobs tools tool_choice parallel_tool_calls functions function_call
    reasoning_effort verbosity metadata store service_tier modalities prediction safety_identifier prompt_cache_key
    prompt_cache_options prompt_cache_retention
    include_reasoning add_generation_prompt continue_final_message chat_template_kwargs
    mm_processor_kwargs return_prompt_text
"""
CHAT_FIELDS = frozenset((SHARED_FIELDS + CHAT_ONLY_FIELDS).split())
COMPLETION_FIELDS = frozenset([*SHARED_FIELDS.split(), "prompt", "suffix"])
ROLES = ("system", "developer", "user", "assistant", "tool", "function")
# Beside the role and the content. A template may copy any of them into the prompt.
MESSAGE_EXTRAS = "name refusal annotations tool_calls tool_call_id function_call reasoning reasoning_content"
MESSAGE_FIELDS = frozenset(["role", "content", *MESSAGE_EXTRAS.split()])
PART_FIELDS = {
    "text": ("type", "text", "prompt_cache_breakpoint"),
    "image_url": ("type", "image_url", "uuid", "detail", "prompt_cache_breakpoint"),
}
TEMPLATE_SWITCHES = ("enable_thinking", "thinking")
# In `opened`, it lets file: URLs through to vLLM's own check of their folder.
LOCAL_FILES = "file:"


def strings_in(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            waiting += [*item, *item.values()]
        elif isinstance(item, list):
            waiting += item


class OpenAIRules:
    """`opened` are the fields that the site has turned on with a flag of vLLM's."""

    def __init__(self, vocabulary: Vocabulary, opened: Collection[str]) -> None:
        self.vocabulary, self.opened = vocabulary, opened
        self.routes = {"/v1/chat/completions": self.chat, "/v1/completions": self.completion}
        self.listings = ("/v1/models",)

    @staticmethod
    def embed(body: Json, link: Link, content: bytes) -> None:
        # vLLM tells an image's format by its bytes.
        link.holder[link.key] = f"data:image/png;base64,{base64.b64encode(content).decode()}"

    def check_text(self, text: str, field: str) -> None:
        for token in self.vocabulary.placeholders:
            if token in text:
                raise Refusal(field, f"holds the placeholder {token}. Send an image as an image_url part alone.")
        try:
            text.encode()
        except UnicodeError:
            raise Refusal(field, "holds half of a surrogate pair.") from None

    def sampling(self, body: Json, known: frozenset[str]) -> None:
        only_known(body, "", known.union(self.opened), nulls=True)
        for name in ("n", "best_of"):
            check_range(body.get(name), name, 1, MOST_CHOICES)
        # With min_tokens, the engine uses these as indexes, unchecked.
        for token in as_list(body.get("stop_token_ids") or [], "stop_token_ids"):
            check_range(token, "stop_token_ids", 0, self.vocabulary.size - 1)
        for name, value in as_object(body.get("vllm_xargs") or {}, "vllm_xargs").items():
            if name == "kv_transfer_params" or isinstance(value, dict):
                raise Refusal("vllm_xargs", "may hold only plain values for a logits processor.")

    def completion(self, body: Json) -> list[Link]:
        self.sampling(body, COMPLETION_FIELDS)
        prompt = body.get("prompt")
        prompts = prompt if isinstance(prompt, list) else [] if prompt is None else [prompt]
        if not all(isinstance(each, str) for each in prompts):
            raise Refusal("prompt", "must be text, and not token ids.")
        if len(prompts) > MOST_CHOICES:
            raise Refusal("prompt", f"may list at most {MOST_CHOICES} prompts.")
        for each in prompts:
            self.check_text(each, "prompt")
        return []

    def chat(self, body: Json) -> list[Link]:
        self.sampling(body, CHAT_FIELDS)
        sizes = only_known(body.get("mm_processor_kwargs") or {}, "mm_processor_kwargs", ("min_pixels", "max_pixels"))
        for name, value in sizes.items():
            check_pixels(value, f"mm_processor_kwargs.{name}")
        if "chat_template" not in self.opened:
            switches = only_known(body.get("chat_template_kwargs") or {}, "chat_template_kwargs", TEMPLATE_SWITCHES)
            if not all(isinstance(value, bool) for value in switches.values()):
                raise Refusal("chat_template_kwargs", "may hold only true or false.")
        for name in ("tools", "functions"):
            self.check_text(" ".join(strings_in(body.get(name))), name)
        links: list[Link] = []
        texts: list[str] = []
        for index, message in enumerate(as_list(body.get("messages"), "messages")):
            self.message(message, f"messages[{index}]", texts, links)
        # A template joins the parts, and may trim them first.
        self.check_text("".join(text.strip() for text in texts), "messages")
        return links

    def message(self, given: object, field: str, texts: list[str], links: list[Link]) -> None:
        message = only_known(given, field, MESSAGE_FIELDS, nulls=True)
        if message.get("role") not in ROLES:
            raise Refusal(f"{field}.role", f"must be one of: {', '.join(ROLES)}.")
        for name in message.keys() - {"role", "content"}:
            self.check_text(" ".join(strings_in(message[name])), f"{field}.{name}")
        content, field = message.get("content"), f"{field}.content"
        if content is None or isinstance(content, str):
            self.check_text(content or "", field)
            texts.append(content or "")
            return
        for index, part in enumerate(as_list(content, field)):
            self.part(part, f"{field}[{index}]", texts, links)

    def part(self, given: object, field: str, texts: list[str], links: list[Link]) -> None:
        part = {"type": "text", "text": given} if isinstance(given, str) else as_object(given, field)
        # vLLM's short form of an image has no type.
        kind = part.get("type", "image_url" if "image_url" in part else None)
        if not isinstance(kind, str) or kind not in PART_FIELDS:
            raise Refusal(f"{field}.type", f"must be {' or '.join(PART_FIELDS)}.")
        # Not even as null: beside a uuid, vLLM goes by a part's fields and not by its type.
        only_known(part, field, PART_FIELDS[kind])
        if kind == "text":
            texts.append(as_text(part.get("text"), f"{field}.text"))
            self.check_text(texts[-1], f"{field}.text")
            return
        link = Link(f"{field}.image_url", part, "image_url")
        if not isinstance(part.get("image_url"), str):
            link = Link(f"{link.field}.url", only_known(part.get("image_url"), link.field, ("url", "detail")), "url")
        scheme = as_text(link.holder.get(link.key), link.field)[:5].lower()
        if scheme != "data:" and not (scheme == LOCAL_FILES and LOCAL_FILES in self.opened):
            links.append(link)
