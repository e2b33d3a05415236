"""The pyinfra command that our operations yield."""

from collections.abc import Callable

from pyinfra.api import Host, State
from pyinfra.api.arguments import ConnectorArguments
from pyinfra.api.command import PyinfraCommand


class Step(PyinfraCommand):
    """Work that goes through the run's leases. It has reported its own failure when it gives False."""

    def __init__(self, summary: str, work: Callable[[], bool]) -> None:
        super().__init__()
        self.summary, self.work = summary, work

    def __repr__(self) -> str:
        return f"Step({self.summary})"

    def execute(self, state: State, host: Host, connector_arguments: ConnectorArguments) -> bool:
        return self.work()
