"""One address for many hosts."""

from pyinfra.api.deploy import deploy

from ocrfleet.operations import fleet
from ocrfleet.plan.model import Phase


@deploy("Gateway")
def route() -> None:
    """Pool the fronts that serve each model, reloading without dropping a connection."""
    fleet.converged(name="Routes", phase=Phase.GATEWAY)
