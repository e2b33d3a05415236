"""One service's rollout: a canary, then waves, and the way back."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ocrfleet.console.progress import Ticker, say
from ocrfleet.errors import FleetError
from ocrfleet.onhost.layout import Json, release_of
from ocrfleet.onhost.probe import journal, services
from ocrfleet.onhost.serve.switch import begin, verdicts
from ocrfleet.plan.model import Move, Rollout
from ocrfleet.plan.waves.order import Policy, Slot
from ocrfleet.rollout.golden import GoldenTest
from ocrfleet.rollout.parallel import LostHosts, on_each
from ocrfleet.rollout.session import Session
from ocrfleet.state.snapshot import Replica

T = TypeVar("T")
Key = tuple[str, int]
# A target, and where the host takes the replica if that fails.
Switch = tuple[str | None, str | None]


class Switcher:
    def __init__(
        self,
        rollout: Rollout,
        sessions: Mapping[str, Session],
        lost: LostHosts,
        still_out: list[tuple[str, str]],
        test: GoldenTest | None,
    ) -> None:
        self.rollout, self.service, self.sessions = rollout, rollout.service, sessions
        # They count as down.
        self.lost = lost
        self.still_out, self.test = still_out, test
        self.failed_starts: dict[Key, str | None] = {}
        # How a canary's text of the golden pages differs from the running release's.
        self.differences: dict[Key, list[str]] = {}
        self.hosts = list(dict.fromkeys(slot.host for slot in rollout.slots if slot.host in sessions))

    def each(self, hosts: list[str], work: Callable[[str], T]) -> dict[str, T]:
        results, failures = on_each([host for host in hosts if host not in self.lost], work)
        for host, error in failures.items():
            self.lost.add(host, error)
        return results

    def settle(self, host: str) -> dict[str, dict[str, str | None]]:
        """Wait until the host has no switch in flight, and give the last record of each device."""
        # A job that has died is noticed after a wait, so the first is short.
        tick, wait = Ticker(15), 2
        while True:
            records = self.sessions[host].call(verdicts, {"service": self.service, "wait": wait})
            waiting = {device: record["phase"] for device, record in records.items() if record["verdict"] is None}
            if not waiting:
                return dict(records)
            tick(f"{host}: " + ", ".join(f"device {device} is {phase}" for device, phase in waiting.items()))
            wait = 15

    def look(self) -> dict[Key, Replica]:
        def describe(host: str) -> dict[str, dict[str, object]]:
            return dict(self.sessions[host].call(services.describe_replicas, {"service": self.service}))

        found = self.each(self.hosts, describe)
        return {(host, int(n)): Replica.model_validate(each) for host in found for n, each in found[host].items()}

    def slots_if_pending(self, pending: Mapping[Key, Switch]) -> list[Slot]:
        """The replicas as they are now, since one may have died meanwhile. None once there is nothing left to do."""
        live, slots = self.look() if pending else {}, []
        for slot in self.rollout.slots:
            key = slot.host, slot.device
            ready = key in live and live[key].ready if slot.host in self.sessions else slot.ready
            slots.append(replace(slot, ready=ready, pending=key in pending and slot.host not in self.lost))
        return slots if any(slot.pending for slot in slots) else []

    def switch(self, steps: Mapping[Key, Switch], golden: Mapping[Key, Json | None]) -> dict[Key, str | None]:
        """Hand a wave to its hosts, and give each replica's error. A lost host's replicas are absent."""

        def on_host(host: str) -> dict[Key, str | None]:
            devices = [device for name, device in steps if name == host]
            for device in devices:
                target, fallback = steps[host, device]
                arguments = {"service": self.service, "device": device, "target": target, "fallback": fallback}
                move = self.rollout.moves.get((host, device))
                extras = {"force": bool(move and move.force), "golden": golden.get((host, device))}
                self.sessions[host].call(begin, {**arguments, **extras})
            records = self.settle(host)
            self.failed_starts |= {(host, device): records[str(device)].get("failed_start") for device in devices}
            return {(host, device): records[str(device)]["error"] for device in devices}

        results = self.each(list(dict.fromkeys(host for host, _ in steps)), on_host)
        return {key: error for errors in results.values() for key, error in errors.items()}

    def run(self) -> None:
        if self.rollout.moves:
            # What an interrupted run began is finished first.
            self.each(self.hosts, self.settle)
            self.roll_forward()
        commits = self.rollout.commits
        self.each(
            list(commits),
            lambda h: self.sessions[h].call(commits[h].function, commits[h].arguments, commits[h].summary),
        )

    def is_done(self, move: Move, replica: Replica | None) -> bool:
        if move.force or not replica or replica.instance != move.target or replica.drift:
            return False
        return replica.ready or (replica.state == "drained" and replica.gated)

    def explain(self, key: Key, error: str) -> str:
        """The error, with what `diagnose` makes of the failed start's log."""
        from ocrfleet.diagnosis import diagnose

        (host, device), start = key, self.failed_starts.get(key)
        logs = self.each(
            [host] if start else [], lambda _: self.sessions[host].call(journal.of_start, {"invocation": start})
        )
        # Only the root error's cause: that of a later one would mislead.
        found = [each for each in diagnose([*logs.get(host, []), error])[:1] if each.rule != "unknown"]
        advice = f"\n  Cause: {found[0].cause}\n  Remedy: {found[0].remedy}" if found else ""
        return "\n".join([f"{host} device {device}: {error}", *self.differences.get(key, [])]) + advice

    def try_canaries(self, test: GoldenTest, wave: list[Slot], steps: Mapping[Key, Switch]) -> dict[Key, str | None]:
        """Switch them with the golden pages."""
        ready = {key: each.release for key, each in self.look().items() if each.ready}
        limits: dict[Key, Json | None] = {}
        for slot in wave:
            key = slot.host, slot.device
            release = release_of(self.rollout.moves[key].target)
            running = [each for each in self.rollout.slots if ready.get((each.host, each.device), release) != release]
            limits[key] = self.each([slot.host], partial(test.prepare, slot, running)).get(slot.host)
        errors = self.switch(steps, limits)
        for host, device in errors:
            self.differences[host, device] = self.each([host], partial(test.differences, device)).get(host, [])
        return errors

    def roll_forward(self) -> None:
        live, moves = self.look(), self.rollout.moves
        pending = {key: (m.target, m.fallback) for key, m in moves.items() if not self.is_done(m, live.get(key))}
        proven, gone = set(self.rollout.proven), set[Key]()
        while slots := self.slots_if_pending(pending):
            wave = self.rollout.policy.wave(slots, proven)
            if not wave:
                raise FleetError(
                    f"{self.service}: too many replicas are down to restart another, so the rollout stops here. "
                    "See ocrfleet status, then run again."
                )
            label = "switching" if wave[0].kind in proven or wave[0].aside else "canary"
            say(f"{self.service}: {label}: {', '.join(f'{slot.host}/{slot.device}' for slot in wave)}")
            steps = {(slot.host, slot.device): pending.pop((slot.host, slot.device)) for slot in wave}
            displaced = {(key[0], number) for key in steps for number in moves[key].displaces}
            self.switch(dict.fromkeys(displaced - gone, (None, None)), {})
            gone |= displaced
            errors = (
                self.try_canaries(self.test, wave, steps) if self.test and label == "canary" else self.switch(steps, {})
            )
            failures = {key: self.explain(key, error) for key, error in errors.items() if error}
            if wave[0].aside:
                self.still_out += [(host, text) for (host, _), text in failures.items()]
            elif failures:
                say(f"{self.service}: a replica failed, so the rollout stops")
                raise FleetError("\n".join([*failures.values(), self.roll_back()]))
            proven |= {slot.kind for slot in wave if (slot.host, slot.device) in errors}
        for (host, device), replica in self.look().items():
            if replica.warning and (host, device) in moves:
                say(f"[warning] {host} device {device}: {replica.warning}")

    def roll_back(self) -> str:
        """Return every replica to where the last successful run left it, and say how that went."""
        live, undo = self.look(), self.rollout.undo
        pending = {key: (good, good) for key, good in undo.items() if key in live and live[key].instance != good}
        kinds = {slot.kind for slot in self.rollout.slots}
        policy, failures = self.rollout.policy, []
        # Where the floor is broken already, one at a time still beats staying on a release that fails.
        one_by_one = Policy(1, policy.pooled, counts_down=False)
        # Replicas that were added to a card make room first, and those that were displaced return last.
        added = {(slot.host, slot.device) for slot in self.rollout.slots if slot.late} & pending.keys()
        self.switch({key: pending.pop(key) for key in added}, {})
        while slots := self.slots_if_pending(pending):
            wave = policy.wave(slots, kinds) or one_by_one.wave(slots, kinds)
            say(f"{self.service}: reverting: {', '.join(f'{slot.host}/{slot.device}' for slot in wave)}")
            errors = self.switch({(slot.host, slot.device): pending.pop((slot.host, slot.device)) for slot in wave}, {})
            failures += [
                f"{host} device {n} did not come back: {error}" for (host, n), error in errors.items() if error
            ]
        displaced = {(move.host, number) for move in self.rollout.moves.values() for number in move.displaces}
        errors = self.switch({key: (undo[key], undo[key]) for key in displaced - live.keys() if undo.get(key)}, {})
        failures += [f"{host} device {n} did not come back: {error}" for (host, n), error in errors.items() if error]
        live = self.look()
        releases = sorted({release_of(each.instance) for each in live.values() if each.instance and each.ready})
        serving = f"{sum(each.ready for each in live.values())} of {len(self.rollout.slots)} replicas are ready"
        on = f" on {', '.join(releases)}" if releases else ""
        return "\n".join(
            [
                *failures,
                f"The rollout of {self.service} failed and was {'reverted' if undo else 'stopped'}: {serving}{on}.",
            ]
        )
