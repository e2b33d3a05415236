import random
from html.parser import HTMLParser

import pytest

from ocrfleet.reading.asking.tables import as_html, is_otsl

TAGS = ["<fcel>", "<ecel>", "<lcel>", "<ucel>", "<xcel>", "<nl>"]


class Browser(HTMLParser):
    """Lays cells out as HTML does: each takes the first free place of its row."""

    def __init__(self, html):
        super().__init__()
        self.row, self.taken, self.cells, self.text, self.is_in_cell = -1, set(), [], "", False
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        assert tag in ("table", "tr", "td", "br")
        self.row += tag == "tr"
        if tag == "td":
            rows, columns = (int(dict(attributes).get(name, 1)) for name in ("rowspan", "colspan"))
            column = next(n for n in range(999) if (self.row, n) not in self.taken)
            places = {(self.row + down, column + right) for down in range(rows) for right in range(columns)}
            assert not places & self.taken
            self.taken |= places
            self.cells.append([self.row, column, rows, columns, ""])
            self.is_in_cell = True

    def handle_endtag(self, tag):
        self.is_in_cell = False

    def handle_data(self, data):
        self.text += data
        if self.is_in_cell:
            self.cells[-1][-1] += data


def test_spans_and_escapes():
    otsl = "<fcel>a<b<lcel><fcel>R&D<nl><ucel><xcel><fcel>two\n\nlines<nl><ecel><fcel><script><fcel>合计<nl>"
    assert as_html(otsl) == (
        '<table><tr><td rowspan="2" colspan="2">a&lt;b</td><td>R&amp;D</td></tr><tr><td>two<br><br>lines</td></tr>'
        "<tr><td></td><td>&lt;script&gt;</td><td>合计</td></tr></table>"
    )


def test_text_around_a_table_that_is_cut_off_stays():
    assert as_html("Table 1\n<fcel>a<nl>\nNote\n<fcel>b<fcel>c") == (
        "Table 1\n\n<table><tr><td>a</td></tr></table>\n\nNote\n\n<table><tr><td>b</td><td>c</td></tr></table>"
    )


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("<fcel>a", True),
        ("<ecel><fcel>a<nl>", True),
        ("Table 1\n<fcel>a<fcel>b<nl>", True),
        ("Table 1\n<fcel>a<fcel>cut of", True),
        ("Table 1 <fcel>a<fcel>b<nl><fcel>c<fcel>d<nl>", True),
        ("OTSL has the tags <fcel>, <ecel> and <nl>.", False),
        ("<doctag><otsl><ched>a<nl><fcel>b<nl></otsl></doctag>", False),
        ("<table><tr><td>parcel></td></tr></table>", False),
    ],
)
def test_what_is_taken_for_otsl(text, wanted):
    assert is_otsl(text) == wanted


def test_any_grid_of_rectangles_comes_back():
    chance = random.Random(7)
    for _ in range(300):
        height, width = chance.randint(1, 6), chance.randint(1, 6)
        grid, cells = {}, []
        for row, column in ((row, column) for row in range(height) for column in range(width)):
            if (row, column) in grid:
                continue
            free = next(n for n in range(1, 8) if column + n == width or (row, column + n) in grid)
            rows, columns = chance.randint(1, min(3, height - row)), chance.randint(1, min(3, free))
            text = chance.choice(["", "a & b", "<td>", "1 < 2", "表", "&amp;"])
            cells.append([row, column, rows, columns, text])
            for down, right in ((down, right) for down in range(rows) for right in range(columns)):
                own = f"<fcel>{text}" if text else "<ecel>"
                grid[row + down, column + right] = [[own, "<lcel>"], ["<ucel>", "<xcel>"]][down > 0][right > 0]
        otsl = "".join("".join(grid[row, column] for column in range(width)) + "<nl>" for row in range(height))
        assert Browser(as_html(otsl)).cells == cells, otsl


def test_any_tags_in_any_order_lose_no_text_and_overlap_nowhere():
    chance = random.Random(8)
    for _ in range(1000):
        parts = [chance.choice(TAGS) if chance.random() < 0.75 else f"w{n};" for n in range(chance.randint(1, 40))]
        read = Browser(as_html("".join(parts))).text
        assert "".join(read.split()) == "".join(part for part in parts if part not in TAGS), parts
