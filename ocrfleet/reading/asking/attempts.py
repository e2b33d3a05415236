"""From the slices of a page to its text: ask, judge, ask again, keep the best, and join."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ocrfleet.reading.asking.bodies import AS_GIVEN, Sampling
from ocrfleet.reading.asking.judging import LOOPING, PARTLY_READ, bears_penalty, in_order, worth
from ocrfleet.reading.asking.pool import Pool, Trail
from ocrfleet.reading.asking.replies import Block, PageRefused, Reading
from ocrfleet.reading.pages import Page

# After another replica has had its turn.
LADDER = (Sampling(warmer=0.2), Sampling(warmer=0.5, penalty=1.05), Sampling(warmer=0.8, penalty=1.15))
# PaddleX writes <img src="NAME">, or ![](NAME).
LINK = re.compile(r'(src="|\]\()([^"()]+)')


def read_page(slices: Sequence[Page], pool: Pool) -> Reading:
    """PageRefused if nothing was read. Any other FleetError gives up the batch."""
    readings = []
    for each in slices:
        try:
            readings.append(_read_in_blocks(each, pool) if pool.ask.layout else _read(each, pool))
        except PageRefused as error:
            gap = f"<!-- pixel rows {each.top} to {each.top + each.size[1]}: not read -->"
            readings.append(Reading(gap, (PARTLY_READ,), error=str(error)))
    errors = [reading.error for reading in readings if reading.error]
    if errors and not any(reading.text for reading in readings if reading.blocks or not reading.error):
        raise PageRefused(errors[0])
    return readings[0] if len(readings) == 1 else _joined(slices, readings)


def _read_in_blocks(page: Page, pool: Pool) -> Reading:
    # Late, since it is an extra.
    from ocrfleet.reading.asking.mineru import read_in_blocks

    return read_in_blocks(page, pool.ask, lambda part: _read(part, pool))


def _read(page: Page, pool: Pool) -> Reading:
    trail = Trail()
    first = pool.read(page, trail=trail)
    if not first.faults:
        return first
    readings, best = [first], first
    doubted = {first.doubt: first}
    for sampling in _retries(readings, pool.has_others(trail)):
        try:
            readings.append(new := pool.read(page, sampling, trail))
        except PageRefused:
            break
        # No two replies in doubt had the same sampling.
        if new.doubt and (earlier := doubted.setdefault(new.doubt, new)) is not new:
            new = replace(earlier, faults=(), doubt=None)
        best = new if _is_better(new, best) else best
        if not best.faults:
            break
    return replace(best, seconds=sum(reading.seconds for reading in readings))


def _is_better(new: Reading, old: Reading) -> bool:
    """Warmer sampling varies the text and adds mistakes, so a reply with the same faults must hold clearly more."""
    ours, theirs = worth(new.text, new.faults), worth(old.text, old.faults)
    return ours[0] > 1.1 * theirs[0] if new.faults == old.faults else ours > theirs


def _retries(readings: list[Reading], has_others: bool) -> Iterator[Sampling]:
    """`readings` grows between the steps."""
    if has_others and not readings[0].doubt:
        yield AS_GIVEN
    for sampling in LADDER:
        loops = any(LOOPING in reading.faults for reading in readings)
        is_safe = loops and all(not reading.doubt and bears_penalty(reading.text) for reading in readings)
        yield sampling if is_safe else replace(sampling, penalty=None)


def _joined(slices: Sequence[Page], readings: Sequence[Reading]) -> Reading:
    parts = [_placed(reading, n, page.top) for n, (page, reading) in enumerate(zip(slices, readings, strict=True), 1)]
    raw = "\n\n".join(filter(None, (part.raw or part.text for part in parts)))
    return Reading(
        text="\n\n".join(part.text for part in parts if part.text),
        faults=in_order({fault for part in parts for fault in part.faults}),
        seconds=sum(part.seconds for part in parts),
        tokens=sum(part.tokens for part in parts),
        raw=raw if any(part.raw for part in parts) else None,
        error=next((part.error for part in parts if part.error), None),
        blocks=tuple(block for part in parts for block in part.blocks),
        figures={name: image for part in parts for name, image in part.figures.items()},
        drawings={name: image for part in parts for name, image in part.drawings.items()},
    )


def _placed(reading: Reading, number: int, top: int) -> Reading:
    """A server names a figure by its box, which two slices may share."""
    prefix = f"slice-{number}/"

    def relinked(text: str) -> str:
        return LINK.sub(lambda link: link[1] + prefix + link[2] if link[2] in reading.figures else link[0], text)

    def moved(block: Block) -> Block:
        left, upper, right, lower = block.box
        return Block(block.label, (left, upper + top, right, lower + top), relinked(block.text))

    return replace(
        reading,
        text=relinked(reading.text),
        blocks=tuple(map(moved, reading.blocks)),
        figures={prefix + name: image for name, image in reading.figures.items()},
        drawings={prefix + name: image for name, image in reading.drawings.items()},
    )
