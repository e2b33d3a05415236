"""What the figures mean: slow cards, the best setting, and where they cannot be taken at face value."""

import math
import statistics
from collections.abc import Sequence

from ocrfleet.bench.results import ExperimentSeries, ReplicaSeries, Series
from ocrfleet.site.model import Service, Site

# A difference counts when it is past this share and past so many standard errors.
SLOW_MARGIN, GAIN_MARGIN, STANDARD_ERRORS = 0.15, 0.05, 3
# Where too few pages were read to tell.
UNKNOWN_NOISE = 0.15
# How much larger a share of a setting's answers may loop or be cut off.
FAULT_MARGIN = 0.02
VENDOR = "Huawei publishes 1.4 s end to end for PaddleOCR-VL on an Atlas 800I A2, with its own demo page"


def noise(series: Series) -> float:
    return UNKNOWN_NOISE if not series.peak or series.peak.noise is None else series.peak.noise


def beats(faster: float, slower: float, errors: Sequence[float], margin: float) -> bool:
    return faster > slower * (1 + max(margin, STANDARD_ERRORS * math.hypot(*errors)))


def mark_slow(replicas: Sequence[ReplicaSeries]) -> None:
    """Against the others alone, or the slower of two cards would pull the median halfway to itself."""
    measured = [each for each in replicas if each.pages_per_second]
    for each in measured:
        like = [o for o in measured if o is not each and (o.hardware, o.release) == (each.hardware, each.release)]
        if like:
            usual = statistics.median(other.pages_per_second for other in like)
            errors = noise(each), statistics.median(map(noise, like)) / math.sqrt(len(like))
            each.relative = round(each.pages_per_second / usual, 3)
            each.slow = beats(usual, each.pages_per_second, errors, 1 / (1 - SLOW_MARGIN) - 1)


def fault_share(series: Series) -> float:
    return series.count("loops", "cut_off") / max(series.count("requests"), 1)


def rejection(experiment: ExperimentSeries, present: ExperimentSeries) -> str | None:
    if experiment.error:
        return experiment.error
    if experiment.count("errors"):
        return (
            f"{experiment.count('errors')} requests failed: {next(s.first_error for s in experiment.steps if s.errors)}"
        )
    if not experiment.pages_per_second:
        return "it read no page to its end"
    if fault_share(experiment) > fault_share(present) + FAULT_MARGIN:
        return (
            f"{fault_share(experiment):.0%} of its answers loop or are cut off, against {fault_share(present):.0%} now"
        )
    return None


def pick_best(experiments: Sequence[ExperimentSeries]) -> ExperimentSeries | None:
    """The first is the present setting. Of those that beat it, the fastest."""
    present = experiments[0]
    for each in experiments:
        each.rejected = rejection(each, present)
        if each.pages_per_second and present.pages_per_second:
            each.relative = round(each.pages_per_second / present.pages_per_second, 3)
    better = [
        each
        for each in experiments[1:]
        if not each.rejected
        and each.relative
        and beats(each.pages_per_second, present.pages_per_second, (noise(each), noise(present)), GAIN_MARGIN)
    ]
    best = max(better, key=lambda each: each.pages_per_second, default=None)
    if best:
        best.best = True
    return best


def caveats(site: Site, service: Service, measured: Sequence[Series]) -> list[str]:
    vlm, notes = site.services[service.vlm or service.name], []
    times = [each.alone for each in measured if each.alone]
    if (
        times
        and vlm.accelerator == "ascend"
        and "PaddleOCR-VL" in f"{vlm.model} {vlm.weights and vlm.weights.modelscope}"
    ):
        alone = f"One page alone took {statistics.median(times):.2f} s. {VENDOR}"
        notes.append(
            f"{alone}. Time grows with a page's text, so compare on that page (paddleocr_vl_demo.png) and that server."
            if service.vlm
            else f"{alone}, but that includes layout analysis. To compare, measure a pipeline service on that page."
        )
    if not service.vlm and not service.ask.whole_pages:
        notes.append(f"{service.model} is made for the blocks of a page. For whole documents, measure its pipeline.")
    if service.vlm:
        notes.append(f"The replicas of {service.name} share {vlm.name}, so their rates include waiting for it.")
        if vlm.serve.get("enable-prefix-caching") is not False or vlm.serve.get("mm-processor-cache-gb") != 0:
            notes.append(
                f"These figures may be too good: a pipeline makes its own requests, and {vlm.name} caches repeated "
                "pages. Give it enable-prefix-caching: false and mm-processor-cache-gb: 0."
            )
    if any(each.peak and each.peak.pages < 10 for each in measured):
        notes.append("Some peaks rest on fewer than 10 pages. Pass more --seconds.")
    return notes
