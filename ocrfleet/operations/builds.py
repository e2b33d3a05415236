"""A runtime that the current run is building. Only the steps that its id covers may change it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from pyinfra.context import ctx_host

from ocrfleet.errors import FleetError, InputError
from ocrfleet.onhost.build import runtime
from ocrfleet.onhost.layout import HostFunction
from ocrfleet.operations.fleet import Work, declare, planned
from ocrfleet.plan.model import Build, Call, Phase
from ocrfleet.rollout.current import current_run, run_if_any
from ocrfleet.rollout.run import Run


def runtimes_to_build(accelerator: str | None = None) -> list[Build]:
    """Those that the current host lacks, for this accelerator or for any, and that no role has taken yet."""
    builds = current_run().plan.builds.get(ctx_host.get().name, {}).values()
    return [each for each in builds if accelerator in (None, each.accelerator) and declare(each.path)]


@dataclass(frozen=True)
class Building:
    run: Run
    host: str
    path: str

    @classmethod
    def at(cls, path: str) -> "Building | None":
        run, host = run_if_any(), ctx_host.get().name
        return cls(run, host, path) if run and path in run.plan.builds.get(host, {}) else None

    @classmethod
    def required_at(cls, path: str) -> "Building":
        if building := cls.at(path):
            return building
        raise InputError(f"{path} is no runtime that this deploy builds.")

    def step(self, function: HostFunction, **arguments: object) -> Iterator[Work]:
        return self._next(lambda call: call.function is function and arguments.items() <= call.arguments.items())

    def patch(self, **fields: object) -> Iterator[Work]:
        def fits(call: Call) -> bool:
            patch: Any = call.arguments.get("patch", {})
            return bool(fields.items() <= patch.items())

        return self._next(fits)

    def seal(self) -> Iterator[Work]:
        if self.run.failure:
            yield Work("discard the runtime", partial(self.run.tidy, self.host, runtime.discard, {"path": self.path}))
        else:
            yield from self.step(runtime.seal)

    def _next(self, fits: Callable[[Call], bool]) -> Iterator[Work]:
        calls = [call for call in self.run.plan.calls[self.host, Phase.VENV] if call.arguments["path"] == self.path]
        if not self.run.state.is_executing:
            yield Work("build", lambda: True)
            return
        if self.run.failure or self.host in self.run.lost:
            return
        done = self.run.built[self.host, self.path]
        if done < len(calls) and fits(calls[done]):
            self.run.built[self.host, self.path] += 1
            yield from planned(calls[done])
            return
        due = f"The next is to {calls[done].summary}" if done < len(calls) else "It is sealed"
        remedy = "Put your own wheels and patches under packages and patches in the site file"
        self.run.fail(FleetError(f"{self.host}: a step changes {self.path} out of its recipe. {due}. {remedy}."))
        yield Work("refuse the step", lambda: False)
