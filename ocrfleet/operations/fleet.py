"""Operations that carry out the run's plan for the current host."""

from collections.abc import Callable, Generator, Iterator
from functools import partial

from pyinfra.api import Host, State
from pyinfra.api.arguments import ConnectorArguments
from pyinfra.api.command import PyinfraCommand
from pyinfra.api.operation import operation
from pyinfra.context import ctx_host

from ocrfleet.console.progress import say
from ocrfleet.plan.model import Call, Phase
from ocrfleet.rollout import guards
from ocrfleet.rollout.current import current_run

Commands = Generator[PyinfraCommand, None, None]
# What leaves may be all that is serving, once a host has dropped out of the run.
ENDINGS = Phase.GATEWAY, Phase.RETIRE_PIPELINES, Phase.CLOSE, Phase.RETIRE, Phase.PRUNE


class Work(PyinfraCommand):
    """It has reported its own failure when it gives False."""

    def __init__(self, summary: str, work: Callable[[], bool]) -> None:
        super().__init__()
        self.summary, self.work = summary, work

    def __repr__(self) -> str:
        return f"Work({self.summary})"

    def execute(self, state: State, host: Host, connector_arguments: ConnectorArguments) -> bool:
        return self.work()


def planned(call: Call) -> Iterator[Work]:
    """One of the plan's calls, under the host's lease. After a failure on any host, nothing."""
    run, host = current_run(), ctx_host.get().name
    if not run.failure and host not in run.lost:
        yield Work(call.summary, partial(run.call, host, call))


def declare(step: Phase | str) -> bool:
    """Whether deploy.py names this step for the first time on this host."""
    with guards.plain_errors():
        return current_run().order.declare(ctx_host.get().name, step)


def converged(name: str, phase: Phase) -> None:
    """No operation where no host has work, since pyinfra inspects the whole stack for each one on each host."""
    if declare(phase) and phase in current_run().phases:
        phase_done(name=name, phase=phase)


@operation()
def phase_done(phase: Phase) -> Commands:
    run, host = current_run(), ctx_host.get().name
    if phase not in ENDINGS or not (run.lost or run.held_back):
        for call in run.plan.calls.get((host, phase), []):
            yield from planned(call)


@operation()
def rolled_out() -> Commands:
    """The waves. pyinfra's own _serial and _parallel keep no order and stop at no failure, so one step drives all."""
    run, host = current_run(), ctx_host.get().name
    if not run.failure and any(rollout.involves(host) for rollout in run.plan.rollouts):
        yield Work("roll out", run.roll_out)


@operation()
def accounted_for() -> Commands:
    """Fail a host of which something was left out, so that the exit code says so."""
    run, host = current_run(), ctx_host.get().name

    def complain() -> bool:
        run.reported.add(host)
        say("\n".join(f"Left out: {line}" for line in run.shortfall(host)))
        return False

    if run.state.is_executing and not run.failure and not run.finish():
        yield Work("finish", lambda: False)
    if run.shortfall(host):
        yield Work("report what was left out", complain)
