"""Python's garbage collector, during a run on a fleet."""

import atexit
import gc


def collect_seldom() -> None:
    """Modules, snapshots and plans are a great many objects that all stay, so searching them often is wasted."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
