"""Looking before changing."""

from ocrfleet.rollout.current import current_run


def check() -> None:
    """Probe every host once, list all faults, and print the plan. Changes nothing, and ends the run on a fault."""
    current_run()
