"""How a page is drawn and put to a model. Documents servers get this file, and no other part of `site`."""

from pydantic import BaseModel, ConfigDict, Field

# A pipeline's URL ends in its one route. That of any other engine ends in /v1, and its routes count from there.
PIPELINE_ROUTE, CHAT_ROUTE = "/layout-parsing", "/chat/completions"


class Asking(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    temperature: float = Field(default=0, ge=0, le=2)
    top_p: float | None = Field(default=None, gt=0, le=1)
    # With none, what is left of the model's context.
    max_tokens: int | None = Field(default=None, ge=16)
    # For PDFs.
    dpi: int = Field(default=200, ge=36, le=1200)
    # Larger pages are scaled down to this many pixels.
    longest_side: int | None = Field(default=None, ge=32)
