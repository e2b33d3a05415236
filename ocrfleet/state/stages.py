"""Which stage limits a pipeline: finding a page's layout, or reading its blocks."""

from collections.abc import Mapping

from ocrfleet.site.model import Service

# Fewer say little. The gate's own pages count too.
FEWEST_PAGES = 20


def limiting_stage(service: Service, totals: Mapping[str, float]) -> str | None:
    """A sentence that says so, and what to change."""
    pages = totals.get("pages", 0)
    if pages < FEWEST_PAGES:
        return None
    waiting, layout = totals.get("waiting", 0) / pages, totals.get("layout", 0) / pages
    reading = max(0, totals.get("seconds", 0) / pages - waiting - layout)
    times = f"a page waited {waiting:.2f} s for layout, which took {layout:.2f} s, and was read in {reading:.2f} s"
    # Pages queue for longer than one takes only when the layout model is busy most of the time.
    if waiting > layout and waiting + layout > reading / 2:
        card = "add a card to it" if service.accelerator != "cpu" else "use a pipeline recipe for a card"
        return f"Layout limits {service.name}: {times}. Give it more hosts or more `devices`, or {card}."
    return (
        f"Reading limits {service.name}: {times}. Give {service.vlm} more cards, or try replicas_per_device. "
        "If its cards have room, raise pipeline.pages_at_once."
    )
