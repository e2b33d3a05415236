"""The Python environment of a release."""

from pyinfra.api.deploy import deploy

from ocrfleet.operations import fleet
from ocrfleet.plan.model import Phase


@deploy("Runtime")
def build() -> None:
    """Send the pinned wheels, install them beside what is running, and apply the recipe's patches."""
    fleet.converged(name="Wheels and patches", phase=Phase.RUNTIME)
