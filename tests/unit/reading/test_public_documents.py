"""Public files that were once read wrongly. They are not ours to ship, and are looked for beside the checkout."""

from pathlib import Path

import pytest

from ocrfleet.reading.pages import DocumentError, Rendering
from tests.unit.reading.making import shown

FOLDER = Path(__file__).parents[4] / "shared/cases/documents"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason=f"there is no {FOLDER}")


@pytest.fixture
def page_of(read):
    return lambda name: read((FOLDER / name).read_bytes(), Rendering(200, 1540))[0]


@pytest.mark.parametrize(
    "name", ["90ms_rksj_h_sample", "SimFang-variant", "noembed-jis7", "noembed-sjis", "issue2128r"]
)
def test_cjk_text_is_drawn(page_of, name):
    page = page_of(f"{name}.pdf")
    assert page.has_ink and page.lacks is None


def test_a_letter_page_in_inches(page_of):
    assert page_of("issue19176.pdf").size == (1190, 1540)


def test_an_xfa_form(page_of):
    with pytest.raises(DocumentError, match="XFA"):
        page_of("xfa_issue14315.pdf")


def test_white_text_on_nothing(page_of):
    page = page_of("white_font_color_transparent.png")
    darkest, lightest = shown(page).convert("L").getextrema()
    assert page.has_ink and lightest - darkest > 200
