"""Finding where a text says one thing over and over."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

# The search finds every run of so many turns in so many characters, and these are the least that it can promise.
FEWEST_TURNS, SHORTEST_RUN = 5, 192
NUMBER = re.compile(r"[0-9]+")


@dataclass(frozen=True)
class Repeat:
    start: int
    end: int
    # The first turn. It may begin anywhere in a word or a tag.
    piece: str

    @property
    def turns(self) -> int:
        return (self.end - self.start) // len(self.piece)


def runs(text: str) -> list[Repeat]:
    """In n log n steps. A window that lies in a run and is as long as its piece next occurs exactly one turn later."""
    found: dict[tuple[int, int], Repeat] = {}
    width = SHORTEST_RUN // 3
    while 2 * width < len(text):
        end = 0
        for at in range(0, len(text) - width, width):
            if at + width < end or (period := text.find(text[at : at + width], at + 1, at + 2 * width) - at) <= 0:
                continue
            start, end = _extent(text, at, period)
            if end - start >= max(SHORTEST_RUN, FEWEST_TURNS * period):
                found[start, end] = Repeat(start, end, text[start : start + period])
        width *= 2
    return [found[span] for span in sorted(found)]


def counting(text: str, fewest: int) -> Iterator[Repeat]:
    """Runs of at least `fewest` turns that differ only in numbers, each of which goes up or down by a fixed step."""
    if sum(map(text.count, "0123456789")) < fewest:
        return
    shape = NUMBER.sub("0", text)
    long = [run for run in runs(shape) if run.turns >= fewest and "0" in run.piece]
    numbers = list(NUMBER.finditer(text)) if long else []
    passed = first = 0
    for run in long:
        first, passed = first + shape.count("0", passed, run.start), run.start
        own, apart = numbers[first : first + shape.count("0", run.start, run.end)], run.piece.count("0")
        values = [int(number[0][-9:]) for number in own]
        steps = [later - earlier for earlier, later in zip(values, values[apart:], strict=False)]
        usual = [Counter(steps[column::apart]).most_common(1)[0] for column in range(apart)]
        if any(step for step, _ in usual) and sum(times for _, times in usual) >= 0.9 * len(steps):
            yield Repeat(own[0].start(), own[-1].end(), text[own[0].start() : own[apart].start()])


def _extent(text: str, at: int, period: int) -> tuple[int, int]:
    later = at + period
    before = _most(at, lambda near, far: text[at - far : at - near] == text[later - far : later - near])
    after = _most(len(text) - later, lambda near, far: text[at + near : at + far] == text[later + near : later + far])
    return at - before, later + after


def _most(limit: int, agree: Callable[[int, int], bool]) -> int:
    """How far two places agree, by strides that double and then halve."""
    reached, stride, is_growing = 0, 32, True
    while stride:
        if reached + stride <= limit and agree(reached, reached + stride):
            reached += stride
        else:
            is_growing = False
        stride = stride * 2 if is_growing else stride // 2
    return reached
