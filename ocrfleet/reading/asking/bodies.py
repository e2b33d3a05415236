"""The requests that ask for a page. `image` is in base64."""

from dataclasses import dataclass

from ocrfleet.site.asking import Asking

HOTTEST = 2.0


@dataclass(frozen=True)
class Sampling:
    """How an attempt differs from the recipe's `ask`."""

    # Added to the temperature.
    warmer: float = 0.0
    penalty: float | None = None

    def fields(self, ask: Asking, is_pipeline: bool) -> dict[str, float]:
        fields = {"temperature": round(min(ask.temperature + self.warmer, HOTTEST), 3)} if self.warmer else {}
        if self.penalty:
            fields["repetitionPenalty" if is_pipeline else "repetition_penalty"] = self.penalty
        return fields


AS_GIVEN = Sampling()


def chat_body(model: str, ask: Asking, prompt: str, mime: str, image: str, **marks: str) -> dict[str, object]:
    """With no token limit, which a large page may leave no room for. `marks` are further fields of the image."""
    picture = {"type": "image_url", **marks, "image_url": {"url": f"data:{mime};base64,{image}"}}
    words = [{"type": "text", "text": prompt}] if prompt else []
    sampling = ask.model_dump(include={"temperature", "top_p"}, exclude_none=True)
    return {"model": model, "messages": [{"role": "user", "content": [picture, *words]}], **sampling}


def layout_body(image: str) -> dict[str, object]:
    return {"file": image, "fileType": 1}
