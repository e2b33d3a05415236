"""What a host needs once."""

from pyinfra.api.deploy import deploy

from ocrfleet.operations import fleet
from ocrfleet.plan.model import Phase


@deploy("Base")
def prepare() -> None:
    """Install missing OS packages, and make our users, our folders and the program that the units call."""
    fleet.converged(name="OS packages", phase=Phase.PACKAGES)
    fleet.converged(name="Users and folders", phase=Phase.BASE)
