"""What is no longer wanted."""

from pyinfra.api.deploy import deploy

from ocrfleet.operations import fleet
from ocrfleet.plan.model import Phase
from ocrfleet.rollout.order import END


@deploy("Cleanup")
def finish() -> None:
    """Remove what is surplus, delete old releases, check that clients are served, and report what was left out."""
    fleet.converged(name="Surplus pipelines", phase=Phase.RETIRE_PIPELINES)
    fleet.converged(name="Old ports and routes", phase=Phase.CLOSE)
    fleet.converged(name="Surplus replicas", phase=Phase.RETIRE)
    fleet.converged(name="Old releases", phase=Phase.PRUNE)
    fleet.declare(END)
    fleet.accounted_for(name="Left out")
