"""Operations that carry out the run's plan for the current host."""

from collections.abc import Generator
from functools import partial

from pyinfra.api.operation import operation
from pyinfra.context import ctx_host

from ocrfleet.operations.commands import Step
from ocrfleet.plan.model import Phase
from ocrfleet.rollout.current import current_run
from ocrfleet.rollout.progress import say

Steps = Generator[Step, None, None]


def converged(name: str, phase: Phase) -> None:
    """No operation where no host has work, since pyinfra inspects the whole stack for each one on each host."""
    if phase in current_run().phases:
        phase_done(name=name, phase=phase)


@operation()
def phase_done(phase: Phase) -> Steps:
    """The plan's calls of one phase. After a failure on any host, none."""
    run, host = current_run(), ctx_host.get().name
    # What leaves may be all that is serving, now that a host was lost in the rollout.
    if run.lost and phase in (Phase.GATEWAY, Phase.RETIRE_PIPELINES, Phase.CLOSE, Phase.RETIRE, Phase.PRUNE):
        return
    for call in run.plan.calls.get((host, phase), []):
        if not run.failure and host not in run.lost:
            yield Step(call.summary, partial(run.call, host, call))


@operation()
def rolled_out() -> Steps:
    """The waves. pyinfra's own _serial and _parallel keep no order and stop at no failure, so one step drives all."""
    run, host = current_run(), ctx_host.get().name
    if not run.failure and any(rollout.involves(host) for rollout in run.plan.rollouts):
        yield Step("roll out", run.roll_out)


@operation()
def accounted_for() -> Steps:
    """Fail a host of which something was left out, so that the exit code says so."""
    run, host = current_run(), ctx_host.get().name

    def complain() -> bool:
        say("\n".join(f"Left out: {line}" for line in run.shortfall(host)))
        return False

    if run.state.is_executing and not run.failure and not run.finish():
        yield Step("finish", lambda: False)
    if run.shortfall(host):
        yield Step("report what was left out", complain)
