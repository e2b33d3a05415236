"""The requests that ask for a page. `image` is in base64."""

from ocrfleet.core.recipe import Ask


def chat_body(model: str, ask: Ask, prompt: str, mime: str, image: str, **marks: str) -> dict[str, object]:
    """With no token limit, which a large page may leave no room for. `marks` are further fields of the image."""
    picture = {"type": "image_url", **marks, "image_url": {"url": f"data:{mime};base64,{image}"}}
    words = [{"type": "text", "text": prompt}] if prompt else []
    sampling = ask.model_dump(include={"temperature", "top_p"}, exclude_none=True)
    return {"model": model, "messages": [{"role": "user", "content": [picture, *words]}], **sampling}


def layout_body(image: str) -> dict[str, object]:
    return {"file": image, "fileType": 1}
