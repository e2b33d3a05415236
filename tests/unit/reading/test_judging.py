import random

import pytest

from ocrfleet.reading.asking.judging import judge, judge_layout, worth
from ocrfleet.reading.asking.repeats import FEWEST_TURNS, SHORTEST_RUN, runs


def prose(words, seed=0):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(words)) + "."


def salad(tokens):
    chance = random.Random(0)
    return "".join(
        chance.choice(["ing", " void", "的", "数据", "ть", "ال", "습니", "าร", "();"]) for _ in range(tokens)
    )


def lines(pattern, count):
    """{0} counts, and the others change as a place on the page would."""
    return "".join(pattern.format(n + 1, n * 37 % 500, n * 91 % 500) for n in range(count))


START, END = prose(60) + "\n\n", "\n\n" + prose(60, 1)
BAD = {
    "six marks": ("!!!!!!", "noise"),
    "one mark": ("!", "noise"),
    "spaced marks": ("! ! ! !", "noise"),
    "marks after a good start": (START + "!!!!!!", "noise"),
    "marks in the middle": (START + "!" * 40 + END, "noise"),
    "another sign alone": ("@" * 30, "noise"),
    "broken characters": (START + "\ufffd" * 4 + END, "noise"),
    "scattered broken characters": ("a\ufffdb \ufffdc d\ufffd", "noise"),
    "unknown tokens": (START + "<unk>" * 5, "noise"),
    "zero bytes": (START + "\0" * 8, "noise"),
    "nothing": ("", "empty"),
    "tags": ("<doctag><text><loc_1><loc_2><loc_3><loc_4></text></doctag>", "empty"),
    "special tokens": ("<|LOC_1|><|im_end|></s>", "empty"),
    "a code fence": ("```markdown\n```", "empty"),
    "a table of no cells": ("<table></table>", "empty"),
    "a phrase": (START + "and so on " * 40, "looping"),
    "a line": (START + "The total is due within 30 days.\n" * 20, "looping"),
    "a short line": ("the end\n" * 40, "looping"),
    "Chinese": (START + "本公司及董事会全体成员保证。" * 30, "looping"),
    "a paragraph": (START * 12, "looping"),
    "a loop in the middle": (START + "and so on " * 80 + END, "looping"),
    "DocTags": (lines("<text><loc_{1}><loc_{2}><loc_{1}><loc_{0}>Terms apply</text>\n", 30), "looping"),
    "spotting": (lines("Terms apply<|LOC_{1}|><|LOC_{2}|><|LOC_{0}|><|LOC_{1}|>\n", 30), "looping"),
    "places alone": (START + lines("<loc_{1}><loc_{2}>", 200), "looping"),
    "pictures without end": (lines("<picture><loc_{1}><loc_{2}></picture>\n", 80), "looping"),
    "a loop within a cell": ("<table><tr><td>" + "net of tax " * 80 + "</td></tr></table>", "looping"),
    "rows of a table left open": ("<table>" + "<tr><td>0</td><td>0</td></tr>" * 40, "looping"),
    "more rows than a page holds": ("<fcel>0<fcel>0<nl>" * 400, "looping"),
    "more cells than a row holds": ("<fcel>a" + "<ecel>" * 400 + "<nl>", "looping"),
    "a rule without end": (START + "\\_" * 1500, "looping"),
    "counting": (START + lines("{0}. See above\n", 400), "looping"),
    "counting years": (START + ", ".join(map(str, range(1990, 2500))), "looping"),
}
SOUND = {
    "prose": prose(900),
    "a page number": "7",
    "one character": "完",
    "a word in brackets": "<Confidential>",
    "a shout": "Stop!!!! Now!!!",
    "a lost character": START + "caf\ufffd",
    "a picture": "<doctag><picture><loc_1><loc_2><loc_3><loc_4></picture></doctag>",
    "HTML rows": "<table>" + "<tr><td>Not applicable</td><td>0.00</td></tr>\n" * 60 + "</table>",
    "HTML empty cells": "<table><tr><th>Name</th></tr>" + f"<tr>{'<td></td>' * 30}</tr>" * 120 + "</table>",
    "Markdown rows": "| Item | Sum |\n|---|---|\n" + "| Paper clips | 0.00 |\n" * 60,
    "Markdown empty cells": "| Item | Sum |\n|---|---|\n" + "|      |     |\n" * 60,
    "a wide Markdown column": f"| {prose(300)} |\n|{'-' * 1500}|\n| a{' ' * 1500}|",
    "OTSL rows": "<fcel>项目<fcel>结果<nl>" + "<fcel>不适用<ecel><nl>" * 60,
    "DocTags rows": "<otsl><loc_1><loc_2><ched>A<ched>B<nl>" + "<fcel>none<ecel><nl>" * 60 + "</otsl>",
    "LaTeX rows": "\\begin{array}{cc}" + "0 & 0 & 0 \\\\ " * 30 + "\\end{array}",
    "tabs": "Item\tSum\n" + "nothing\tnothing\n" * 40,
    "leaders": lines("Chapter {0} " + ". " * 120 + "{1}\n", 30),
    "lines to write on": "Notes\n" + ("_" * 80 + "\n") * 40,
    "one long line to write on": "Notes " + "\\_" * 600,
    "a form": "Name: ________ Date: ________\n" * 30,
    "an answer sheet": "○ A ○ B ○ C ○ D\n" * 100,
    "a numbered answer sheet": lines("{0}. [A] [B] [C] [D]\n", 200),
    "check boxes": lines("<checkbox_unselected><loc_{1}><loc_{2}>Agreed</checkbox_unselected>\n", 40),
    "a long table of figures": lines("{0} {1} {2}\n", 30) + "".join(f"{n} {n * n}\n" for n in range(400) if n % 3),
}
IN_DOUBT = {
    "a receipt": "Coffee 3.50\n" * 20,
    "plain columns": "Paper clips    none    none\n" * 30,
    "plain codes": "Yes No N/A\n" * 30,
    "plain zeros": "0 0 0 0 0 0\n" * 30,
    "six tickets": "Admit one to the winter concert in the town hall.\n" * 6,
    "a refrain": START + "la la la, " * 25 + END,
    "very many rows": "| Paper clips | 0.00 |\n" * 150,
    "a rule alone": "---",
    "an empty grid": "<ecel><ecel><nl>" * 3,
    "a long shout": "No!!!!!!! she said.",
    "random tokens": salad(400),
    "a loop with no period": START + "".join(random.Random(0).choices(["l\n", "ll\n"], k=600)),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_reply_is_named_even_if_it_ended_by_itself(name):
    text, fault = BAD[name]
    verdict = judge(text)
    assert (verdict.faults, verdict.doubt) == ((fault,), None)


@pytest.mark.parametrize("name", SOUND)
def test_what_a_page_can_hold_is_no_fault(name):
    assert judge(SOUND[name].strip()).faults == ()


@pytest.mark.parametrize("name", IN_DOUBT)
def test_what_may_be_either_is_in_doubt_unless_the_reply_was_stopped(name):
    verdict = judge(IN_DOUBT[name].strip())
    assert verdict.faults and verdict.doubt
    assert not judge(IN_DOUBT[name].strip(), "length").doubt


@pytest.mark.parametrize(
    ("reason", "faults"),
    [
        ("length", ("cut_off",)),
        ("content_filter", ("cut_off",)),
        ("abort", ("aborted",)),
        ("error", ("aborted",)),
        ("repetition", ("looping",)),
        ("eos", ()),
        (None, ()),
    ],
)
def test_how_a_reply_ended(reason, faults):
    assert judge(START, reason).faults == faults


def test_rows_that_run_into_the_limit_are_a_loop():
    assert judge(SOUND["OTSL rows"] + "<fc", "length").faults == ("looping", "cut_off")
    assert judge(SOUND["HTML rows"] + END, "length").faults == ("cut_off",)


def test_blank_paper_may_be_empty_but_not_noisy():
    assert judge("", has_ink=False).faults == judge("<doctag></doctag>", has_ink=False).faults == ()
    assert judge("!!!!!!", has_ink=False).faults == ("noise",)


@pytest.mark.parametrize(
    ("markdown", "blocks", "faults"),
    [
        ("", [], ("empty",)),
        ("", [("text", "")], ("empty",)),
        ("", [("number", "7")], ()),
        ("", [("header_image", "")], ()),
        ('<div style="text-align: center;"><img src="imgs/a.jpg" /></div>', [("image", "")], ()),
        (START + "!", [("text", START), ("text", "!")], ()),
        (START + "!!!!!!" + END, [("text", START), ("text", "!!!!!!"), ("text", END)], ("noise",)),
        ("Admit one to the concert.\n\n" * 24, [("text", "Admit one to the concert.")] * 24, ()),
        ("and so on " * 40, [("text", "and so on " * 40)] * 2, ("looping",)),
        ("and so on " * 40, [("text", "a"), ("text", "a")], ("looping",)),
        ("a\n<!-- block: looping -->", [], ("looping",)),
        ("a\n\n<!-- block: empty -->", [], ("empty",)),
        ("a\n<!-- block: cut off -->\n\nb\n<!-- block: aborted -->", [], ("cut_off", "aborted")),
        (START, [("text", START), ("header", "a <!-- block: cut off -->")], ("cut_off",)),
    ],
)
def test_a_pipelines_page(markdown, blocks, faults):
    assert judge_layout(markdown, blocks, has_ink=True).faults == faults


def test_readings_rank_by_how_much_of_the_page_they_hold():
    page = prose(600)
    ranked = [
        ("!" * 9000, ["noise", "cut_off"]),
        (page[:100] + "and so on " * 900, ["looping", "cut_off"]),
        (page[:300] + lines("{0}. ", 2000), ["looping", "cut_off"]),
        (page[:500], []),
        (page[:2000], ["aborted"]),
        (page[:3000] + salad(3000), ["noise", "cut_off"]),
        (page, ["looping", "cut_off"]),
        (page, ["cut_off"]),
        (page[:-200], []),
    ]
    keys = [worth(*each) for each in ranked]
    assert keys == sorted(set(keys))
    assert worth(salad(4000), ["noise", "cut_off"]) < worth("A title", [])


def test_the_search_finds_the_runs_that_trying_every_period_finds():
    chance, seen = random.Random(14), 0
    for _ in range(100):
        pieces = ["".join(chance.choices("ab", k=chance.choice([1, 3, 20, 65, 70, 130]))) for _ in range(3)]
        text = "".join(piece * chance.choice([1, 4, 5, 6, 200 // len(piece)]) for piece in pieces)
        wanted = {}
        for period in range(1, len(text) // FEWEST_TURNS + 1):
            start = 0
            for at in range(len(text) - period + 1):
                if at + period == len(text) or text[at] != text[at + period]:
                    if at + period - start >= max(SHORTEST_RUN, FEWEST_TURNS * period):
                        wanted.setdefault((start, at + period), period)
                    start = at + 1
        assert {(run.start, run.end): len(run.piece) for run in runs(text)} == wanted
        seen += len(wanted)
    assert seen > 50
