"""The model of a release."""

from pyinfra.api.deploy import deploy

from ocrfleet.operations import fleet
from ocrfleet.plan.model import Phase


@deploy("Weights")
def place() -> None:
    """Send the model's files, and verify each one on the host."""
    fleet.converged(name="Model files", phase=Phase.WEIGHTS)
