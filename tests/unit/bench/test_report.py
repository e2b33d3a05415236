"""Verdicts, and the report that shows them."""

import json
import random
from html.parser import HTMLParser

import pytest

from ocrfleet.bench import judging, plots, report, summary
from ocrfleet.bench.results import BenchResult, Experiments, ExperimentSeries, FleetSeries, ReplicaSeries, ServiceResult
from ocrfleet.errors import InputError
from ocrfleet.sitefile import load_site

HOSTILE = '</pre></svg><script>alert(1)</script><img src=x onerror=alert(2)> {{ 7*7 }} &amp; " 发票 \x1b[2J'


def steps(rate, levels=(1, 4, 16, 64), **changes):
    found = []
    for level in levels:
        now = rate * level / (level + levels[-1] / 8) * 1.125
        times = {"p50": level / now, "p90": 1.2 * level / now, "p99": 1.5 * level / now} if now else {}
        counts = {"pages": 100, "requests": 100, "errors": 0, "loops": 0, "cut_off": 0, "first_error": None}
        rates = {"concurrency": level, "pages_per_second": now, "tokens_per_second": 600 * now, "noise": 0.01}
        found.append(dict.fromkeys(("p50", "p90", "p99")) | rates | times | counts | changes)
    return found


def cards(rates, hardware="910B3", text="Yearly report", **changes):
    samples = [{"page": 0, "outcome": "read", "text": text}]
    places = [(f"atlas-{n // 8 + 1:02}", n % 8) for n in range(len(rates))]
    return [
        ReplicaSeries(
            name=f"{host}:{n}", host=host, device=n, hardware=hardware, steps=steps(rate, **changes), samples=samples
        )
        for (host, n), rate in zip(places, rates, strict=True)
    ]


def slow_ones(replicas):
    judging.mark_slow(replicas)
    return [index for index, each in enumerate(replicas) if each.slow]


def test_slow_cards_are_those_well_below_their_like():
    noise = random.Random(0)
    assert slow_ones(cards([noise.gauss(10, 0.4) for _ in range(128)])) == []
    assert slow_ones(cards([10, 7.5])) == [1]
    assert slow_ones(cards([10, 5, 10, 5])) == [1, 3]
    assert slow_ones(cards([10, 7.5], noise=0.2)) == []
    assert slow_ones([*cards([10, 10]), *cards([3], "310P")]) == []


def setting(name, rate, error=None, **changes):
    found = [] if error else steps(rate, **changes)
    return ExperimentSeries(name=name, settings={}, present=name == "present", steps=found, error=error)


def test_only_a_sound_and_clear_gain_is_recommended():
    tried = [
        setting("present", 10),
        setting("same", 10.3),
        setting("noisy", 13, noise=0.2),
        setting("misreads", 0, error="it misread the gate pages"),
        setting("fails", 30, errors=1, first_error="HTTP 500"),
        setting("loops", 30, loops=20),
    ]
    assert judging.pick_best(tried) is None
    assert [each.name for each in tried if each.rejected] == ["misreads", "fails", "loops"]
    assert judging.pick_best([*tried, setting("good", 12), setting("better", 14)]).name == "better"


def test_the_vendors_figure_is_only_beside_its_own_model_and_hardware(tmp_path):
    (tmp_path / "fleet.yml").write_text(
        "services:\n  a: {recipe: paddleocr-vl-atlas, hosts: [a]}\n  c: {recipe: paddleocr-vl-cuda-genai, hosts: [c]}\n"
        "  l: {recipe: lightonocr-atlas, hosts: [l]}\n  pa: {recipe: paddleocr-vl-pipeline, hosts: [p], vlm: a}\n"
        "  pc: {recipe: paddleocr-vl-pipeline, hosts: [q], vlm: c}\n"
    )
    site = load_site(tmp_path / "fleet.yml")
    notes = {name: " ".join(judging.caveats(site, each, cards([5]))) for name, each in site.services.items()}
    assert [name for name in notes if "1.4 s" in notes[name]] == ["a", "pa"]
    assert [name for name in notes if "includes layout" in notes[name]] == ["a"]
    assert [name for name in notes if "too good" in notes[name]] == ["pc"]


def result_of(*services, text="the built-in page"):
    return BenchResult(
        began="2026-01-01", concurrency=[1, 4, 16, 64], seconds=20, pages=[text], services=list(services)
    )


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_text_stays_text():
    replicas = cards([10, 3], HOSTILE, HOSTILE)
    replicas[1].name = replicas[1].host = HOSTILE
    judging.mark_slow(replicas)
    tried = [setting("present", 1), setting(HOSTILE, 2), setting(HOSTILE, 0, error=HOSTILE)]
    judging.pick_best(tried)
    experiments = Experiments(host=HOSTILE, device=0, hardware=HOSTILE, settings=tried, site_file=HOSTILE)
    result = result_of(
        ServiceResult(service=HOSTILE, model=HOSTILE, replicas=replicas, notes=[HOSTILE]),
        ServiceResult(service="b", model="m", trials=experiments),
        text=HOSTILE,
    )
    result.problems.append(HOSTILE)
    page = Parsed(report.as_html(result))
    assert not page.tags & {"script", "img", "link"} and not page.attributes & {"src", "href", "onerror"}
    assert page.text.count(HOSTILE) > 10
    assert all(line.isprintable() for each in result.services for line in summary.findings(each))


@pytest.mark.parametrize("rates", [[], [0], [5], [5] * 128])
def test_a_report_is_written_whatever_was_measured(tmp_path, rates):
    replicas = [*cards(rates, levels=(1,)), ReplicaSeries(name="gone:0", host="gone", device=0, error="it is stopped")]
    fleet, experiments = FleetSeries(name="fleet", error="unreachable"), Experiments(host="a", device=0, hardware="")
    result = result_of(
        ServiceResult(service="a", model="m", replicas=replicas, fleet=fleet),
        ServiceResult(service="b", model="m", trials=experiments),
    )
    report.write(result, report.destinations(tmp_path / "new" / "r.html"))
    stored = json.loads((tmp_path / "new/r.json").read_text())
    assert (stored["format"], len(stored["services"][0]["replicas"])) == (1, len(rates) + 1)
    page = Parsed((tmp_path / "new/r.html").read_text())
    assert "it is stopped" in page.text and ("polyline" in page.tags) == any(rates)


def test_a_place_that_cannot_be_written_is_refused_beforehand(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError):
        report.destinations(tmp_path / "file")


@pytest.mark.parametrize("highest", [0.0003, 0.5, 1, 5, 7.3, 50, 999, 12345])
def test_ticks_cover_the_data(highest):
    ticks = plots.round_ticks(highest)
    assert ticks[0] == 0 and ticks[-1] >= highest and 3 <= len(ticks) <= 7
