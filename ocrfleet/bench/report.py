"""A result as JSON, and as one HTML file that needs no network and no script."""

import os
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from ocrfleet.bench import plots, summary
from ocrfleet.bench.plots import Curve, Plot
from ocrfleet.bench.results import BenchResult, ExperimentSeries, ReplicaSeries, Series, ServiceResult
from ocrfleet.console.progress import say
from ocrfleet.errors import FleetError, InputError
from ocrfleet.onhost import files
from ocrfleet.plan.render import environment

RATE, MEDIAN = attrgetter("pages_per_second"), attrgetter("p50")
# Lines that the template can tell apart, and series whose text is shown.
STYLES, SAMPLED = 6, 3


def destinations(output: Path | None) -> list[Path]:
    """Checked beforehand, since a run takes minutes. A .html file gets its JSON beside it."""
    if output is None:
        return []
    if output.suffix.lower() in (".html", ".htm"):
        paths = [output, output.with_suffix(".json")]
    else:
        paths = [output] if output.suffix.lower() == ".json" else [output / "bench.html", output / "bench.json"]
    folder = next(each for each in paths[0].absolute().parents if os.path.lexists(each))
    if any(map(os.path.isdir, paths)) or not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"-o {output}: cannot write there. Name a folder, or a .html or .json file in one.")
    return paths


def rows(result: ServiceResult) -> Sequence[ReplicaSeries | ExperimentSeries]:
    """Settings as they were tried, or replicas from the slowest."""
    return result.trials.settings if result.trials else sorted(result.replicas, key=RATE)


def styled(result: ServiceResult) -> list[tuple[str, str, Series]]:
    """Each series with its name in the legend and its style. What matters comes last, and so lies on top."""
    every = [each for each in rows(result) if each.steps]
    marked = [each for each in every if getattr(each, "slow", False)]
    if len(every) <= STYLES:
        every.sort(key=lambda each: each in marked)
        return [(each.name, "slow" if [each] == marked else f"s{n}", each) for n, each in enumerate(every)]
    if result.trials:
        chosen = [each for each in result.trials.settings if each.present or each.best]
        rest: list[tuple[str, str, Series]] = [("others", "crowd", each) for each in every if each not in chosen]
        return rest + [(each.name, f"s{n}", each) for n, each in enumerate(chosen)]
    slow = ", ".join(each.name for each in marked) if len(marked) <= 3 else f"{len(marked)} slow replicas"
    crowd = f"{len(every) - len(marked)} replicas"
    return [(slow, "slow", each) if each in marked else (crowd, "crowd", each) for each in reversed(every)]


def plots_of(result: ServiceResult) -> list[Plot]:
    each, found = "setting" if result.trials else "replica", []
    if fleet := result.fleet:
        times = [Curve(name, f"s{n}", fleet, attrgetter(name)) for n, name in enumerate(("p50", "p90", "p99"))]
        found += [plots.plot("The fleet: pages per second", [Curve("fleet", "s0", fleet, RATE)])]
        found += [plots.plot("The fleet: seconds for a page", times)]
    for title, value in (("pages per second", RATE), ("median seconds for a page", MEDIAN)):
        found.append(plots.plot(f"Each {each}: {title}", [Curve(*line, value) for line in styled(result)]))
    return [plot for plot in found if plot]


def sampled(result: ServiceResult) -> list[Series]:
    """One series for each distinct reading, the present and the best setting first."""
    ordered = sorted(result.series, key=lambda s: not (getattr(s, "present", False) or getattr(s, "best", False)))
    distinct: dict[tuple[str, ...], Series] = {}
    for each in ordered:
        distinct.setdefault(tuple(sample.text for sample in each.samples), each)
    return [each for each in distinct.values() if each.samples][:SAMPLED]


def as_html(result: BenchResult) -> str:
    # With no cache: the shared one may hold templates that were compiled without escaping.
    template = environment().overlay(autoescape=True, cache_size=0).get_template("bench.html.j2")
    return template.render(result=result, summary=summary, frame=plots, rows=rows, plots_of=plots_of, sampled=sampled)


def write(result: BenchResult, paths: Sequence[Path]) -> None:
    for path in paths:
        text = result.model_dump_json(indent=2) + "\n" if path.suffix.lower() == ".json" else as_html(result)
        try:
            # It holds text from the user's pages, and the values of settings.
            files.write(path, text, 0o600)
        except OSError as error:
            raise FleetError(f"Could not write {path}: {error.strerror}.") from None
        say(f"Wrote {path}")
