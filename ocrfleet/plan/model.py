"""A plan: all that a run will do, as data."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from ocrfleet.onhost.layout import HostFunction
from ocrfleet.plan.waves.order import Policy, Slot
from ocrfleet.release.contents import Blob, PinnedPatch
from ocrfleet.site.findings import Finding, Problem
from ocrfleet.state.paths import Fault
from ocrfleet.state.snapshot import Installation, Snapshot


class Phase(Enum):
    """Every host ends a phase before any begins the next. Up to ROUTE, things are only added to what serves."""

    PACKAGES = auto()
    BASE = auto()
    CANN = auto()
    VENV = auto()
    IMAGE = auto()
    WEIGHTS = auto()
    RELEASE = auto()
    KEYS = auto()
    # After the fronts, so that no gateway lets in a key that they would refuse.
    GATEWAY_KEYS = auto()
    FRONT = auto()
    # The routes that pipelines need to pass their gate.
    ROUTE = auto()
    # The rollout comes here.
    FRONT_UPDATE = auto()
    GATEWAY = auto()
    # Before the VLMs that they call.
    RETIRE_PIPELINES = auto()
    # The ports and routes that nothing uses any more.
    CLOSE = auto()
    RETIRE = auto()
    PRUNE = auto()


STAGING_TREES = Phase.CANN, Phase.VENV, Phase.IMAGE, Phase.WEIGHTS


@dataclass(frozen=True)
class Call:
    """A function of `onhost` to run on a host, after sending those of `blobs` that it lacks."""

    summary: str
    function: HostFunction
    # Not in the repr, which pyinfra may print: these can hold a secret.
    arguments: Mapping[str, object] = field(repr=False)
    blobs: tuple[Blob, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Build:
    """A virtual environment that a host lacks. Its calls are in Phase.VENV."""

    path: str
    accelerator: str
    # What the recipe's lock says, in a word.
    title: str
    locked: list[Blob]
    # The recipe's own packages, which are installed one by one.
    own: list[Blob]
    patches: list[PinnedPatch]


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
    # The fields of Replica by which clients will know it.
    settings: Mapping[str, object] = field(default_factory=dict, compare=False, repr=False)
    # Replicas on the same device that must go first, since the target takes their memory.
    displaces: tuple[int, ...] = ()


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
    # What differs, by the ids of a running release and of the one that follows it.
    changes: dict[tuple[str, str], tuple[str, ...]] = field(default_factory=dict)
    waves: list[list[Slot]] = field(default_factory=list)

    @property
    def has_canary(self) -> bool:
        return any(slot.pending and not slot.aside and slot.kind not in self.proven for slot in self.slots)

    def without(self, hosts: Collection[str]) -> "Rollout":
        """Their replicas stay as they are, and still count as serving."""
        return replace(
            self,
            moves={key: move for key, move in self.moves.items() if move.host not in hosts},
            undo={key: good for key, good in self.undo.items() if key[0] not in hosts},
            commits={host: call for host, call in self.commits.items() if host not in hosts},
        )

    def involves(self, host: str) -> bool:
        return host in self.commits or any(move.host == host for move in self.moves.values())


@dataclass(frozen=True)
class Checkout:
    """The copy of the site's files that a run starts from."""

    name: str = ""
    # When it came to be, and when its site file was last changed.
    made: str = ""
    edited: str = ""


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
    # Asks the site's other hosts, once, and gives those that answer.
    elsewhere: Callable[[], Mapping[str, Installation]] = dict
    # Hosts of another site, and those that this run takes over from one, as they were found.
    strangers: Mapping[str, Problem] = field(default_factory=dict)
    taken: Mapping[str, Snapshot] = field(default_factory=dict)
    checkout: Checkout = Checkout()

    def covers(self, hosts: Iterable[str]) -> bool:
        return all(host in self.snapshots or host in self.unreachable for host in hosts)


@dataclass
class Plan:
    findings: list[Finding] = field(default_factory=list)
    calls: dict[tuple[str, Phase], list[Call]] = field(default_factory=dict)
    # By host and path.
    builds: dict[str, dict[str, Build]] = field(default_factory=dict)
    rollouts: list[Rollout] = field(default_factory=list)
    # What cannot be done without losing requests.
    downtime: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # What keeps clients from being served as the run begins.
    faults: list[Fault] = field(default_factory=list)
    # The services that the run is meant to remove as a whole.
    removed: set[str] = field(default_factory=set)
    # The hashes of the API keys that the run makes.
    made_keys: set[str] = field(default_factory=set)
    # The checks that each service's entry in the site file waives.
    waivers: dict[str, list[str]] = field(default_factory=dict)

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
