"""DeepSeek-OCR's grounding tags, which stand before each block: <|ref|>LABEL<|/ref|><|det|>[[BOX], ...]<|/det|>."""

import re

# The box may be missing or cut short, at the end of a reply.
TAG = re.compile(r"<\|ref\|>([^<>]*)(?:<\|/ref\|>|\Z)\s*(?:<\|det\|>([\d\[\], ]*)(?:<\|/det\|>)?)?")
STRAY = re.compile(r"<\|/?(?:ref|det)\|>")
BOX = re.compile(r"\[ *(\d{1,4}) *, *(\d{1,4}) *, *(\d{1,4}) *, *(\d{1,4}) *\]")
PICTURES = ("image", "figure")
# Asked for lines and not for blocks, the model puts a line's text in the label's place.
LABELS = {*PICTURES, "text", "title", "sub_title", "table", "equation"}
# Boxes count from 0 to this, across the page.
SPAN = 999
Found = tuple[str, tuple[int, int, int, int], str]


def is_grounded(text: str) -> bool:
    return "<|ref|>" in text and "<|det|>" in text


def ungrounded(text: str, size: tuple[int, int]) -> tuple[str, list[Found]]:
    """The Markdown, and the label, box in pixels and text of each block that has a box."""
    first, *rest = TAG.split(text)
    pieces, blocks = [STRAY.sub("", first).strip()], []
    for label, boxes, body in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        body = STRAY.sub("", body).strip()
        if not body and label not in LABELS and not re.fullmatch("[a-z]+(_[a-z]+)+", label):
            label, body = "text", label.strip()
        pieces.append(body)
        if corners := [[min(int(each), SPAN) / SPAN for each in box] for box in BOX.findall(boxes or "")]:
            across, down = ([each for box in corners for each in box[axis::2]] for axis in (0, 1))
            left, right = (round(end(across) * size[0]) for end in (min, max))
            top, bottom = (round(end(down) * size[1]) for end in (min, max))
            blocks.append((label, (left, top, right, bottom), body))
    return "\n\n".join(filter(None, pieces)), blocks
