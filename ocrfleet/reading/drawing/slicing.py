"""Where to cut a long page, so that no line of text is cut."""

from array import array
from itertools import groupby

from PIL import Image, ImageFilter

from ocrfleet.reading.drawing.ink import grain, steps

# A slice is shaped like the pages that models learn from, unless that makes it small.
_SHAPE, _LEAST_HEIGHT = 1.5, 1024
# A step in brightness that is less than this, over the grain, is no stroke's edge.
_FAINTEST = 6
# A gap this high is as good as any.
_WIDE_GAP = 48


def _business(band: Image.Image) -> list[float]:
    """For each row, the sum of the steps in brightness along it.

    A ground of any colour adds nothing, and a sidebar or a table's upright rules add the same to every row.
    """
    across = steps(band, 1, 0)
    if grain(across) > 1:
        across = steps(band.filter(ImageFilter.BoxBlur(1)), 2, 0)
    floor = _FAINTEST + 5 * grain(across)
    edges = across.point(lambda step: max(0, step - floor)).convert("F")
    return [mean * band.width for mean in array("f", edges.resize((1, band.height), Image.Resampling.BOX).tobytes())]


def _best_row(band: Image.Image) -> int:
    """The middle of the highest run of the calmest rows. Low runs are also found under the dot of an i, or in 二."""
    rows = _business(band)
    calm = min(rows) * 1.02 + _FAINTEST
    gaps, top = [], 0
    for is_calm, run in groupby(row <= calm for row in rows):
        height = len(list(run))
        if is_calm:
            gaps.append((min(height, _WIDE_GAP), top + height - min(height + 1, _WIDE_GAP) // 2))
        top += height
    # Of gaps that are about as high, the last makes the fewest slices.
    highest = max(gaps)[0]
    return max(row for height, row in gaps if height >= 0.8 * highest)


def cuts(image: Image.Image, longest_side: int | None) -> list[int]:
    """The first row of each slice but the first."""
    most = max(_LEAST_HEIGHT, round(_SHAPE * image.width))
    most = min(most, longest_side or most)
    rows, top = [], 0
    while image.height - top > most:
        # The last slice is not left a sliver, which some models refuse.
        first, last = top + most // 2, min(top + most, image.height - most // 8)
        top = first + _best_row(image.crop((0, first, image.width, last)).convert("L"))
        rows.append(top)
    return rows
