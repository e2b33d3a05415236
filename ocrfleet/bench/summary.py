"""A result in words and rows, for the terminal and the report alike."""

from ocrfleet.bench.results import Experiments, Series, ServiceResult, Step
from ocrfleet.console.printable import blanked

HEADERS = ["CONCURRENCY", "PAGES/S", "P50", "P90", "P99", "ERRORS", "LOOPS", "CUT OFF"]


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.0f}" if value >= 100 else f"{value:.2f}"


def cells(step: Step) -> list[object]:
    figures = map(figure, (step.pages_per_second, step.p50, step.p90, step.p99))
    return [step.concurrency, *figures, step.errors, step.loops, step.cut_off]


def table(result: ServiceResult) -> tuple[list[str], list[list[object]]]:
    rows: list[list[object]] = []
    for each in result.series:
        rows += [[each.name, *cells(step)] for step in each.steps] or [[each.name, *[None] * len(HEADERS)]]
    return [result.service.upper(), *HEADERS], rows


def at_peak(series: Series) -> str:
    assert series.peak
    return f"{figure(series.pages_per_second)} pages/s at concurrency {series.peak.concurrency}"


def experiment_findings(experiments: Experiments) -> list[str]:
    lines = []
    if best := next((each for each in experiments.settings if each.best), None):
        lines.append(f"Best: {best.name}, with {at_peak(best)}. That is {best.relative:.2f} times the present rate.")
    elif len(experiments.settings) > 1:
        lines.append("No setting that passed beats the present one by more than noise.")
    lines += [f"Rejected: {each.name}: {each.rejected}" for each in experiments.settings if each.rejected]
    return lines + (
        [f"{experiments.host} device {experiments.device} is as it was before."] if experiments.restored else []
    )


def findings(result: ServiceResult) -> list[str]:
    lines = experiment_findings(result.trials) if result.trials else []
    total, fleet = sum(each.pages_per_second for each in result.replicas), result.fleet
    if fleet and fleet.pages_per_second:
        lines.append(
            f"The fleet reads {at_peak(fleet)}. Its replicas, measured on their hosts, add up to {figure(total)}."
        )
        if fleet.pages_per_second < 0.8 * total:
            lines.append("The gap may lie in this machine, its link to the fleet, or replicas that are drained.")
    lines += [
        f"Slow: {each.host} device {each.device} reads {figure(each.pages_per_second)} pages/s, "
        f"{each.relative:.0%} of the median of the other {each.hardware}."
        for each in result.replicas
        if each.slow
    ]
    if any(each.relative for each in result.replicas) and not any(each.slow for each in result.replicas):
        lines.append("No card is slow.")
    if failures := sum(each.failures for each in result.series):
        lines.append(f"{failures} answers failed, looped or were cut off, and do not count as pages.")
    # A model's answer may be in an error.
    return [blanked(line) for line in [*lines, *result.notes]]


def site_lines(result: ServiceResult) -> list[str]:
    lines = result.trials and result.trials.site_file
    return ["", "# Merge this into the site file, and deploy:", *lines.splitlines()] if lines else []
