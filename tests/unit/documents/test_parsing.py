"""Page ranges, and files inside JSON."""

import base64
import io
import json
import random

import pytest

from ocrfleet.documents import large_json
from ocrfleet.documents.ranges import Ranges
from ocrfleet.filtering.checks import Refusal


@pytest.mark.parametrize("seed", range(60))
def test_a_file_comes_out_whole_however_it_is_written_and_cut(seed, monkeypatch):
    monkeypatch.setattr(large_json, "LONG", 100)
    dice = random.Random(seed)
    content = dice.randbytes(dice.randrange(100, 900))
    text = dice.choice([base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])(content).decode()
    text = dice.choice(["", "data:application/pdf;base64,"]) + dice.choice([text, text.rstrip("=\n")])
    rest = {'a"\\': ["é\\", '\\"', "\U0001f600", 1.5, None], "z": {"": ""}}
    raw = json.dumps({"first": rest, "file": text, "last": rest}, ensure_ascii=dice.random() < 0.5)
    # As PHP, .NET and a shell write it.
    raw = raw.replace(*dice.choice([("/", "\\/"), ("+", "\\u002B"), ("\\n", "\n")])).encode()
    parser, at = large_json.LargeJson(file := io.BytesIO()), 0
    while at < len(raw):
        parser.feed(raw[at : (at := at + dice.choice([1, 2, 7, 300]))])
    assert parser.parsed() == {"first": rest, "file": parser.mark, "last": rest}
    assert file.getvalue() == content


@pytest.mark.parametrize(
    "raw", [b'{"a": "' + b"A" * 70000, b'{"a": "' + b"*" * 70000 + b'"}', b'{"a": "\\', b" " * (2 << 20)], ids=len
)
def test_what_is_cut_short_or_no_base64_is_refused(raw):
    parser = large_json.LargeJson(io.BytesIO())
    with pytest.raises(Refusal):
        parser.feed(raw)
        parser.parsed()


@pytest.mark.parametrize("seed", range(40))
def test_ranges_give_each_page_once_in_order(seed):
    dice = random.Random(seed)
    spans = [(1, 1), *(sorted(dice.choices(range(1, 30), k=2)) for _ in range(dice.randrange(5)))]
    dice.shuffle(spans)
    text = dice.choice([",", ", ", "\uff0c"]).join(f"{a}-{b}" if a != b else str(a) for a, b in spans)
    assert Ranges(text, "pages").numbers(20, 20) == sorted({n for a, b in spans for n in range(a, b + 1) if n <= 20})


@pytest.mark.parametrize("text", ["0", "a", "3-2", "1,,2", "-1", "1-2-3", "9", "1-" + "9" * 30])
def test_a_bad_range_is_refused(text):
    with pytest.raises(Refusal, match=r"^pages "):
        Ranges(text, "pages").numbers(5, 100)


def test_the_limit_counts_the_pages_that_are_asked_for():
    assert Ranges("999999998-", "pages").numbers(10**9, 3) == [10**9 - 2, 10**9 - 1, 10**9]
    with pytest.raises(Refusal, match="max_pages"):
        Ranges("", "pages").numbers(10**9, 3)
