"""What a request to PaddleX's pipeline may hold."""

from __future__ import annotations

import base64

from .checks import LONGEST_QUOTE, Json, as_list, as_object, as_text, check_pixels, only_known
from .media import Link

MARKDOWN_FIELDS = """
    prettifyMarkdown showFormulaNumber returnMarkdownImages mergeTables relevelTitles outputFormats logId
"""
PARSING_ONLY_FIELDS = """
    file fileType useDocOrientationClassify useDocUnwarping useLayoutDetection useChartRecognition useSealRecognition
    useOcrForImageBlock layoutThreshold layoutNms layoutUnclipRatio layoutMergeBboxesMode layoutShapeMode promptLabel
    formatBlockContent repetitionPenalty temperature topP minPixels maxPixels maxNewTokens mergeLayoutBlocks
    markdownIgnoreLabels vlmExtraArgs restructurePages visualize
"""
PARSING_FIELDS = frozenset((PARSING_ONLY_FIELDS + MARKDOWN_FIELDS).split())
RESTRUCTURING_FIELDS = frozenset([*MARKDOWN_FIELDS.split(), "pages", "concatenatePages"])
# PaddleX hands vlmExtraArgs to its model as keywords.
BLOCKS = ("", "ocr_", "table_", "chart_", "formula_", "seal_")
BLOCK_SIZES = frozenset(f"{block}{end}_pixels" for block in BLOCKS for end in ("min", "max"))
EXTRA_ARGUMENTS = BLOCK_SIZES | {"temperature", "top_p", "repetition_penalty", "max_new_tokens"}
PDF, IMAGE = 0, 1


class PipelineRules:
    def __init__(self) -> None:
        self.routes = {"/layout-parsing": self.parsing, "/restructure-pages": self.restructuring}
        self.listings: tuple[str, ...] = ()

    @staticmethod
    def embed(body: Json, link: Link, content: bytes) -> None:
        link.holder[link.key] = base64.b64encode(content).decode()
        # PaddleX would have told it from the URL.
        if link.holder is body and body.get("fileType") is None:
            body["fileType"] = PDF if b"%PDF-" in content[:1024] else IMAGE

    def parsing(self, body: Json) -> list[Link]:
        only_known(body, "", PARSING_FIELDS, nulls=True)
        for name in ("minPixels", "maxPixels"):
            check_pixels(body.get(name), name)
        extra = only_known(body.get("vlmExtraArgs") or {}, "vlmExtraArgs", EXTRA_ARGUMENTS)
        for name in BLOCK_SIZES.intersection(extra):
            check_pixels(extra[name], f"vlmExtraArgs.{name}")
        return [Link("file", body, "file")] if "://" in as_text(body.get("file"), "file") else []

    def restructuring(self, body: Json) -> list[Link]:
        only_known(body, "", RESTRUCTURING_FIELDS, nulls=True)
        links = []
        for index, given in enumerate(as_list(body.get("pages"), "pages")):
            page = only_known(given, f"pages[{index}]", ("prunedResult", "markdownImages"), nulls=True)
            images = as_object(page.get("markdownImages") or {}, f"pages[{index}].markdownImages")
            for name, image in images.items():
                field = f"pages[{index}].markdownImages.{name[:LONGEST_QUOTE]}"
                links += [Link(field, images, name)] if "://" in as_text(image, field) else []
        # PaddleX fetches these for an export, and otherwise only hands them back.
        return links if body.get("outputFormats") else []
