"""A layout model in ONNX that finds one block of text, as large as the page, whatever the page shows.
A test may give it other blocks.

It has PP-DocLayoutV2's inputs and outputs. The numbers of the fields are those of onnx.proto.
"""

import struct
from collections.abc import Sequence
from pathlib import Path

import yaml

LABELS = [
    *("abstract", "algorithm", "aside_text", "chart", "content", "display_formula", "doc_title", "figure_title"),
    *("footer", "footer_image", "footnote", "formula_number", "header", "header_image", "image", "inline_formula"),
    *("number", "paragraph_title", "reference", "reference_content", "seal", "table", "text", "vertical_text"),
    "vision_footnote",
]
SIDE = 800
SETTINGS = {
    "arch": "DETR",
    "draw_threshold": 0.5,
    "label_list": LABELS,
    "Preprocess": [{"type": "Resize", "target_size": [SIDE, SIDE]}, {"type": "NormalizeImage"}, {"type": "Permute"}],
}
# A label and two corners, which PaddleX clips to the page.
Block = tuple[str, int, int, int, int]
WHOLE_PAGE: Block = ("text", 0, 0, 100_000, 100_000)
# Class, score, two corners, and two keys of the reading order.
WIDTH = 8
# Element types, each with its letter for `struct`.
FLOAT, INT32, INT64 = 1, 6, 7
LETTERS = {FLOAT: "f", INT32: "i", INT64: "q"}


def write_layout_model(folder: Path, blocks: Sequence[Block] = (WHOLE_PAGE,), name: str = "PP-DocLayoutV2") -> None:
    settings = {"Global": {"model_name": name}, **SETTINGS}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "inference.onnx").write_bytes(_model(blocks))
    (folder / "inference.yml").write_text(f"# A stand-in from ocrfleet's lab.\n{yaml.safe_dump(settings)}")


def _model(blocks: Sequence[Block]) -> bytes:
    rows = [[LABELS.index(label), 0.99, *corners, order, order] for order, (label, *corners) in enumerate(blocks)]
    graph = [
        _field(2, "ocrfleet-lab"),
        *(_constant(name, INT64, [value]) for name, value in {"zero": 0, "one": 1, "width": WIDTH}.items()),
        _constant("any", INT64, [-1]),
        _constant("block", FLOAT, [value for row in rows for value in row]),
        _constant("count", INT32, [len(rows)]),
        _port(11, "im_shape", FLOAT, ["pages", 2]),
        _port(11, "image", FLOAT, ["pages", 3, SIDE, SIDE]),
        _port(11, "scale_factor", FLOAT, ["pages", 2]),
        # The blocks and their count for each page of the batch.
        _node("Shape", ["im_shape"], "shape"),
        _node("Slice", ["shape", "zero", "one"], "batch"),
        _node("Tile", ["block", "batch"], "values"),
        _node("Concat", ["any", "width"], "rows", axis=0),
        _node("Reshape", ["values", "rows"], "blocks"),
        _node("Expand", ["count", "batch"], "counts"),
        _port(12, "blocks", FLOAT, ["found", WIDTH]),
        _port(12, "counts", INT32, ["pages"]),
    ]
    format_version, operator_set = _field(1, 8), _field(8, _field(2, 17))
    return format_version + operator_set + _field(7, b"".join(graph))


def _constant(name: str, kind: int, values: list[float]) -> bytes:
    data = struct.pack(f"<{len(values)}{LETTERS[kind]}", *values)
    return _field(5, _field(1, len(values)) + _field(2, kind) + _field(8, name) + _field(9, data))


def _port(number: int, name: str, kind: int, sizes: list[int | str]) -> bytes:
    shape = b"".join(_field(1, _field(1 if isinstance(size, int) else 2, size)) for size in sizes)
    return _field(number, _field(1, name) + _field(2, _field(1, _field(1, kind) + _field(2, shape))))


def _node(operator: str, inputs: list[str], output: str, **integers: int) -> bytes:
    attributes = [_field(5, _field(1, name) + _field(3, value) + _field(20, 2)) for name, value in integers.items()]
    sources = [_field(1, name) for name in inputs]
    return _field(1, b"".join([*sources, _field(2, output), _field(4, operator), *attributes]))


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
