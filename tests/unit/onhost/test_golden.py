"""The comparison with the running release, on simulated readers."""

import random

import pytest

from ocrfleet.onhost.quality import golden
from ocrfleet.site.model import Golden

LIMITS = Golden(path="pages").model_dump()


def page_text(chance):
    return "".join(chance.choices("abcdefghijklmnopqrstuvwxyz0123456789", k=chance.choice([30, 200, 600])))


def model(chance, errors=0.0, skips=0.0, loops=0.0, seconds=1.0):
    """A reader that samples: it gets letters wrong, now and then leaves out half a page, and sometimes loops."""

    def read(page):
        rate = errors * chance.uniform(0, 2)
        text = "".join("z" if chance.random() < rate else letter for letter in page["truth"])
        text = text[: len(text) // 2] if chance.random() < skips else text
        return {"text": text, "loops": chance.random() < loops, "seconds": seconds * chance.uniform(0.7, 1.3)}

    return read


def verdict(chance, before, now, expected, count=10, limits=LIMITS):
    pages = [{"name": f"page-{number}", "truth": page_text(chance)} for number in range(count)]
    for page in pages:
        page["expected"] = page["truth"] if expected else None
        page["baseline"] = [before(page) for _ in range(golden.BASELINE_READINGS)]
    return golden.compare(pages, limits, now)


@pytest.mark.parametrize("expected", [True, False])
@pytest.mark.parametrize("count", [1, 4, 20])
def test_a_sound_release_that_samples_passes(expected, count):
    chance = random.Random(count)
    sampling = model(chance, errors=0.03, skips=0.1, loops=0.03)
    assert [verdict(chance, sampling, sampling, expected, count)[1] for _ in range(60)] == [None] * 60


@pytest.mark.parametrize("expected", [True, False])
@pytest.mark.parametrize(
    ("change", "words"),
    [({"errors": 0.6}, "page-"), ({"skips": 1}, "page-"), ({"loops": 1}, "loops"), ({"seconds": 4}, "and took")],
)
def test_a_worse_release_fails(expected, change, words):
    chance = random.Random(0)
    for _ in range(10):
        worse, fault = verdict(chance, model(chance, errors=0.01), model(chance, **change), expected)
        assert words in fault
        assert bool(worse) == ("seconds" not in change)


def test_one_worse_page_is_enough_where_nothing_samples():
    chance = random.Random(0)
    sound, skipping = model(chance), model(chance, skips=1)
    (worse,), fault = verdict(chance, sound, lambda page: (skipping if page["name"] == "page-7" else sound)(page), True)
    assert fault == "page-7: error rate 0.50, was 0.00"
    assert worse["before"].startswith(worse["now"])


def test_expected_text_lets_a_better_release_pass():
    chance = random.Random(0)
    assert verdict(chance, model(chance, skips=1), model(chance), expected=True)[1] is None
    assert "differs" in verdict(chance, model(chance, skips=1), model(chance), expected=False)[1]


def test_other_hardware_is_not_timed():
    chance, limits = random.Random(0), LIMITS | {"max_slowdown": None}
    assert verdict(chance, model(chance), model(chance, seconds=9), True, limits=limits)[1] is None
