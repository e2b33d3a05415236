"""The requests that ask for a page. `image` is in base64."""

from dataclasses import dataclass

from ocrfleet.site.asking import Asking

HOTTEST, NARROW = 2.0, 0.1
SAMPLING = {
    *("temperature", "top_p", "top_k", "presence_penalty", "frequency_penalty", "repetition_penalty"),
    *("skip_special_tokens", "vllm_xargs"),
}


@dataclass(frozen=True)
class Sampling:
    """How an attempt differs from the recipe's `ask`."""

    # Added to the temperature.
    warmer: float = 0.0
    penalty: float | None = None

    def fields(self, ask: Asking, is_pipeline: bool) -> dict[str, float]:
        fields = {"temperature": round(min(ask.temperature + self.warmer, HOTTEST), 3)} if self.warmer else {}
        # With one token to choose from, warmth would change nothing.
        if self.warmer and not is_pipeline and (ask.top_k == 1 or (ask.top_p or 1) < NARROW):
            fields |= {"top_k": 50, "top_p": 0.9}
        if self.penalty:
            penalty = max(self.penalty, ask.repetition_penalty or 0)
            fields["repetitionPenalty" if is_pipeline else "repetition_penalty"] = penalty
        return fields


AS_GIVEN = Sampling()


def chat_body(model: str, ask: Asking, prompt: str, mime: str, image: str, **marks: str) -> dict[str, object]:
    """With no token limit, which a large page may leave no room for. `marks` are further fields of the image."""
    picture = {"type": "image_url", **marks, "image_url": {"url": f"data:{mime};base64,{image}"}}
    words = [{"type": "text", "text": prompt}] if prompt else []
    system = [{"role": "system", "content": ask.system}] if ask.system else []
    messages = [*system, {"role": "user", "content": [picture, *words]}]
    return {"model": model, "messages": messages, **ask.model_dump(include=SAMPLING, exclude_none=True)}


def layout_body(image: str) -> dict[str, object]:
    return {"file": image, "fileType": 1}
