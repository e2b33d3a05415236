"""What a campaign served and lost, by kind of fault."""

from collections import Counter
from dataclasses import dataclass

MAX_LOST_SHARE = 0.01
COLUMNS = ["seeds", "failed", "served", "lost", "share", "wrong", "turned", "lost twice"]
LEGEND = """\
lost: an answer other than a whole 200, or no answer from any gateway. share: of served and lost.
wrong: status 200 and the wrong text, which fails a seed unless it came before the replica's first failed check.
turned: went to the other gateway, since one gave no answer. lost twice: also when sent again after 1 s."""


@dataclass
class Outcome:
    seed: int
    kind: str
    passed: bool
    requests: list


def served(outcomes):
    return sum(not (each.lost or each.wrong) for outcome in outcomes for each in outcome.requests)


def lost(outcomes):
    return Counter(each.lost for outcome in outcomes for each in outcome.requests if each.lost)


def lost_share(outcomes):
    return lost(outcomes).total() / (served(outcomes) + lost(outcomes).total() or 1)


def row(name, outcomes):
    requests = [each for outcome in outcomes for each in outcome.requests]
    cells = [len(outcomes), sum(not each.passed for each in outcomes), served(outcomes), lost(outcomes).total()]
    cells.append(f"{lost_share(outcomes):.2%}")
    cells += [sum(getattr(each, field) for each in requests) for field in ("wrong", "turned", "lost_twice")]
    return line(name, cells, ", ".join(f"{count} {why}" for why, count in lost(outcomes).most_common()))


def line(name, cells, why):
    figures = "".join(f"{cell:>{max(len(title), 6) + 2}}" for cell, title in zip(cells, COLUMNS, strict=True))
    return f"{name:<20}{figures}  {why}".rstrip()


def table(outcomes):
    kinds = sorted({each.kind for each in outcomes})
    rows = [row(kind, [each for each in outcomes if each.kind == kind]) for kind in kinds]
    return "\n".join([line("fault", COLUMNS, "why lost"), *rows, row("all", outcomes), LEGEND])


def shortcomings(seeds, outcomes):
    if failed := sorted(set(seeds) - {each.seed for each in outcomes if each.passed}):
        yield f"These seeds failed or did not run: {' '.join(map(str, failed))}"
    if lost_share(outcomes) > MAX_LOST_SHARE:
        yield f"{lost_share(outcomes):.2%} of the requests were lost, which is over {MAX_LOST_SHARE:.0%}."
