"""How a page is drawn and put to a model. Documents servers get this file, and no other part of `site`."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

# A pipeline's URL ends in its one route. That of any other engine ends in /v1, and its routes count from there.
PIPELINE_ROUTE, CHAT_ROUTE = "/layout-parsing", "/chat/completions"
Plain = int | float | str


class Asking(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    temperature: float = Field(default=0, ge=0, le=2)
    top_p: float | None = Field(default=None, gt=0, le=1)
    top_k: int | None = Field(default=None, ge=1)
    presence_penalty: float | None = Field(default=None, ge=-2, le=2)
    frequency_penalty: float | None = Field(default=None, ge=-2, le=2)
    repetition_penalty: float | None = Field(default=None, gt=0, le=2)
    # False keeps the tags with which some models mark blocks and tables.
    skip_special_tokens: bool | None = None
    # For a logits processor that `serve` names.
    vllm_xargs: dict[str, Plain | list[Plain]] | None = None
    system: str | None = None
    # For a model that finds a page's blocks itself, and is then asked for each: whose client does that.
    layout: Literal["mineru"] | None = None
    # With none, what is left of the model's context.
    max_tokens: int | None = Field(default=None, ge=16)
    # For PDFs.
    dpi: int = Field(default=200, ge=36, le=1200)
    # Larger pages are scaled down to this many pixels.
    longest_side: int | None = Field(default=None, ge=32)
