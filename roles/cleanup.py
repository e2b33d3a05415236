"""What is no longer wanted."""

from pyinfra.api.deploy import deploy

from ocrfleet.operations import fleet
from ocrfleet.plan.model import Phase


@deploy("Cleanup")
def finish() -> None:
    """Drain and remove surplus replicas and services, delete old releases, and report what was left out."""
    fleet.converged(name="Surplus replicas", phase=Phase.RETIRE)
    fleet.converged(name="Old releases", phase=Phase.PRUNE)
    fleet.accounted_for(name="Left out")
