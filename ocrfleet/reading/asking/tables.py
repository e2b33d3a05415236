"""A table in OTSL, as PaddleOCR-VL writes it, turned into HTML.

Each place of the grid is one tag. <fcel> begins a cell with text and <ecel> an empty one. <lcel> belongs to the cell on
its left, <ucel> to the one above, and <xcel> to both. <nl> ends a row.
"""

import html
import re
from dataclasses import dataclass

TAG = re.compile(r"<([felux]cel|nl)>")
FIRST_CELL = re.compile(r"\A<[felux]cel>|\n<[fe]cel>[^\n<]{0,200}<(?:[felux]cel|nl)>")
NEXT_ROW = re.compile(r"<nl>\n?<[felux]cel>")
# DocTags holds tables of the same tags, among much else that is not ours to convert.
DOCTAGS = re.compile(r"<(?:doctag|otsl|ched|rhed|srow)>")
Row = list[tuple[str, str]]


@dataclass
class Cell:
    text: str
    columns: int = 1
    rows: int = 1


def is_otsl(text: str) -> bool:
    """Not a page that speaks of these tags."""
    if "cel>" not in text or DOCTAGS.search(text):
        return False
    return bool(FIRST_CELL.search(text) or NEXT_ROW.search(text))


def as_html(otsl: str) -> str:
    """Text that is in no cell stays, before or after the table. So does text in a place that should have none."""
    outside, *rest = TAG.split(otsl)
    parts: list[str] = []
    rows: list[Row] = [[]]
    for tag, text in zip(rest[::2], rest[1::2], strict=True):
        if tag != "nl":
            rows[-1].append((tag, text.strip()))
        elif text.strip():
            parts += [outside, _table(rows)]
            outside, rows = text, [[]]
        else:
            rows.append([])
    return "\n\n".join(part.strip() for part in [*parts, outside, _table(rows)] if part.strip())


def _table(rows: list[Row]) -> str:
    rows = [row for row in rows if row]
    lines = []
    # By their first column, the cells that reach down to the row before.
    above: dict[int, Cell] = {}
    for row in rows:
        begun, above = _cells(row, above)
        lines.append(begun)
    # Short rows are not filled up: HTML needs no such cells, and one runaway row would multiply them.
    body = "".join(f"<tr>{''.join(map(_element, line))}</tr>" for line in lines)
    return f"<table>{body}</table>" if body else ""


def _cells(row: Row, above: dict[int, Cell]) -> tuple[list[Cell], dict[int, Cell]]:
    """The cells that begin in the row, and all that lie in it. A span that is no rectangle becomes cells of its own."""
    begun: list[Cell] = []
    here: dict[int, Cell] = {}
    column, left = 0, None
    while column < len(row):
        tag, text = row[column]
        upper = above.get(column)
        if upper and tag in ("ucel", "xcel") and _is_covered(row[column : column + upper.columns], upper.columns):
            upper.rows += 1
            here[column], left = upper, None
            column += upper.columns
            continue
        if left and tag in ("lcel", "xcel") and not text:
            left.columns += 1
        else:
            here[column] = left = Cell(text)
            begun.append(left)
        column += 1
    return begun, here


def _is_covered(places: Row, width: int) -> bool:
    return len(places) == width and all(tag in ("ucel", "xcel", "lcel") and not text for tag, text in places)


def _element(cell: Cell) -> str:
    spans = "".join(f' {name}="{n}"' for name, n in (("rowspan", cell.rows), ("colspan", cell.columns)) if n > 1)
    # A blank line would end the table, for Markdown.
    return f"<td{spans}>{'<br>'.join(html.escape(cell.text, quote=False).splitlines())}</td>"
