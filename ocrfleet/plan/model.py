"""A plan: all that a run will do, as data."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from ocrfleet.core.artifacts import Blob
from ocrfleet.core.findings import Finding, Problem
from ocrfleet.core.snapshot import Snapshot
from ocrfleet.core.waves import Policy, Slot


class Phase(Enum):
    """Every host ends a phase before any begins the next. Up to FRONT, nothing that is serving changes."""

    PACKAGES = auto()
    BASE = auto()
    RUNTIME = auto()
    WEIGHTS = auto()
    RELEASE = auto()
    KEYS = auto()
    FRONT = auto()
    # The rollout comes here.
    FRONT_UPDATE = auto()
    GATEWAY = auto()
    RETIRE = auto()
    PRUNE = auto()


@dataclass(frozen=True)
class Call:
    """A function of `onhost` to run on a host, after sending those of `blobs` that it lacks."""

    summary: str
    verb: str
    # Not in the repr, which pyinfra may print: these can hold a secret.
    arguments: Mapping[str, object] = field(repr=False)
    blobs: tuple[Blob, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Move:
    """One replica's switch to `target`, an instance folder."""

    host: str
    device: int
    target: str
    # start, restart, or repair for a change that needs no restart.
    action: str
    reason: str
    # Where the host itself takes the replica if it fails. None retires it.
    fallback: str | None
    # Restart it even if it is ready on its target.
    force: bool = False


@dataclass
class Rollout:
    service: str
    policy: Policy
    slots: list[Slot] = field(default_factory=list)
    moves: dict[tuple[str, int], Move] = field(default_factory=dict)
    # Where each replica goes when the rollout fails elsewhere. None retires it.
    undo: dict[tuple[str, int], str | None] = field(default_factory=dict)
    # Kinds of hardware on which the release is already reading.
    proven: set[str] = field(default_factory=set)
    # What each host records once the rollout has succeeded.
    commits: dict[str, Call] = field(default_factory=dict)
    waves: list[list[Slot]] = field(default_factory=list)

    @property
    def has_canary(self) -> bool:
        return any(slot.pending and not slot.aside and slot.kind not in self.proven for slot in self.slots)

    def involves(self, host: str) -> bool:
        return host in self.commits or any(move.host == host for move in self.moves.values())


@dataclass(frozen=True)
class Survey:
    """The hosts of this run. A host of the site that is in neither map was left out on purpose."""

    snapshots: dict[str, Snapshot]
    # Why each could not be probed.
    unreachable: dict[str, str]
    # The services of this run.
    services: list[str]
    address: Callable[[str], str]
    began: str = ""

    def covers(self, hosts: Iterable[str]) -> bool:
        return all(host in self.snapshots or host in self.unreachable for host in hosts)


@dataclass
class Plan:
    findings: list[Finding] = field(default_factory=list)
    calls: dict[tuple[str, Phase], list[Call]] = field(default_factory=dict)
    rollouts: list[Rollout] = field(default_factory=list)
    # What cannot be done without losing requests.
    downtime: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, host: str, phase: Phase, call: Call) -> None:
        calls = self.calls.setdefault((host, phase), [])
        if call not in calls:
            calls.append(call)

    def report(self, host: str, problems: Iterable[Problem], service: str | None = None) -> None:
        self.findings += [Finding(host, problem, service) for problem in problems]

    @property
    def blocked(self) -> bool:
        return any(finding.scope == "run" for finding in self.findings)

    @property
    def left_out(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.scope in ("host", "device")]

    @property
    def changes(self) -> bool:
        return bool(self.calls) or any(rollout.moves or rollout.commits for rollout in self.rollouts)
