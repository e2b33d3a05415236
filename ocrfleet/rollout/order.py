"""Holding a user's deploy.py to the order of our roles. It may stop early, but skip nothing that has work."""

from collections import defaultdict

from ocrfleet.errors import InputError
from ocrfleet.plan.model import Phase, Plan

ROLLOUT, END = "rollout", "end"
# Each role, and the steps that it names.
ROLES: dict[str, tuple[Phase | str, ...]] = {
    "base.prepare()": (Phase.PACKAGES, Phase.BASE),
    "runtime.build()": (Phase.CANN, Phase.VENV, Phase.IMAGE),
    "weights.place()": (Phase.WEIGHTS,),
    "service.stage()": (Phase.RELEASE, Phase.KEYS, Phase.GATEWAY_KEYS, Phase.FRONT, Phase.ROUTE),
    "service.roll_out()": (ROLLOUT, Phase.FRONT_UPDATE),
    "gateway.route()": (Phase.GATEWAY,),
    "cleanup.finish()": (Phase.RETIRE_PIPELINES, Phase.CLOSE, Phase.RETIRE, Phase.PRUNE, END),
}
STEPS = {step: role for role, steps in ROLES.items() for step in steps}


class Order:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        # By host. A virtual environment's step is its path.
        self._declared: dict[str, set[Phase | str]] = defaultdict(set)

    def declare(self, host: str, step: Phase | str) -> bool:
        """Whether it is new. This is before any operation runs, so a refusal has changed nothing."""
        if step in self._declared[host]:
            return False
        steps = list(STEPS)
        # The vendors' roles may come in any order.
        before = steps[: steps.index(step if step in STEPS else Phase.CANN)]
        if skipped := [STEPS[each] for each in before if self._is_due(host, each)]:
            raise InputError(f"deploy.py must call {skipped[0]} before the later roles, on every host. Add it.")
        self._declared[host].add(step)
        return True

    def missing(self, host: str) -> str | None:
        """The first role that a whole deploy needs, and that was not called."""
        return next((role for step, role in STEPS.items() if self._is_due(host, step)), None)

    def _is_due(self, host: str, step: Phase | str) -> bool:
        plan, declared = self._plan, self._declared[host]
        if step is Phase.VENV:
            return not declared.issuperset(plan.builds.get(host, ()))
        if step == ROLLOUT:
            return step not in declared and any(rollout.involves(host) for rollout in plan.rollouts)
        return step not in declared and (step == END or (host, step) in plan.calls)
