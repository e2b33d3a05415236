"""The replicas, and the front before them."""

from pyinfra.api.deploy import deploy

from ocrfleet.operations import fleet
from ocrfleet.plan.model import Phase
from ocrfleet.rollout.order import ROLLOUT


@deploy("Service")
def stage() -> None:
    """Write each device's launcher and unit into the release, and give the host its key hashes and its front."""
    fleet.converged(name="Launchers and units", phase=Phase.RELEASE)
    fleet.converged(name="API keys", phase=Phase.KEYS)
    fleet.converged(name="API keys on gateways", phase=Phase.GATEWAY_KEYS)
    fleet.converged(name="Front", phase=Phase.FRONT)
    fleet.converged(name="Routes that pipelines call", phase=Phase.ROUTE)


@deploy("Service")
def roll_out() -> None:
    """Switch a canary, then waves: each replica is drained, restarted and gated. A failure reverts them all."""
    fleet.declare(ROLLOUT)
    fleet.rolled_out(name="Replicas")
    fleet.converged(name="Front settings and healing", phase=Phase.FRONT_UPDATE)
