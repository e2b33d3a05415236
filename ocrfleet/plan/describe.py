"""A plan in words, and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict

from ocrfleet.console.grouping import grouped, ranged
from ocrfleet.onhost.layout import release_of
from ocrfleet.plan.model import Call, Phase, Plan, Rollout

REACH = {"run": "stops the run", "host": "host left out", "device": "device left out", "warning": "warning"}


def steps(plan: Plan) -> Iterator[tuple[str, Call]]:
    for phase in Phase:
        if phase is Phase.FRONT_UPDATE:
            yield from (commit for rollout in plan.rollouts for commit in rollout.commits.items())
        yield from ((host, call) for (host, when), calls in plan.calls.items() if when is phase for call in calls)


def step_lines(plan: Plan) -> Iterator[str]:
    """Hosts with the same steps share one list, so that the one that differs stands out."""
    by_host: dict[str, list[str]] = {}
    for host, call in steps(plan):
        by_host.setdefault(host, []).append(f"  {call.summary}")
    alike: dict[tuple[str, ...], list[str]] = {}
    for host, summaries in by_host.items():
        alike.setdefault(tuple(summaries), []).append(host)
    for shared, hosts in alike.items():
        yield f"{ranged(hosts)}:"
        yield from shared


def wave_lines(rollout: Rollout) -> Iterator[str]:
    for (old, new), lines in rollout.changes.items():
        yield from [f"{rollout.service}, release {old} -> {new}:", *(f"  {line}" for line in lines)] if lines else ()
    proven = set(rollout.proven)
    for number, wave in enumerate(rollout.waves, 1):
        yield f"{rollout.service}, wave {number}{'' if wave[0].kind in proven or wave[0].aside else ' (canary)'}:"
        proven |= {slot.kind for slot in wave}
        for slot in wave:
            move = rollout.moves[slot.host, slot.device]
            yield f"  {move.action} {move.host} device {move.device} on {release_of(move.target)}: {move.reason}"


def as_text(plan: Plan) -> str:
    lines = grouped((finding.host, f"[{REACH[finding.scope]}] {finding}") for finding in plan.findings)
    if plan.blocked:
        return "\n".join([*lines, "Preflight failed. Nothing was changed."])
    lines += grouped((fault.host, f"Not served: {fault}") for fault in plan.faults)
    lines += [f"Downtime: {text}." for text in plan.downtime]
    lines += step_lines(plan)
    lines += [line for rollout in plan.rollouts for line in wave_lines(rollout)]
    lines += [f"Note: {text}" for text in plan.notes]
    return "\n".join(lines if plan.changes else [*lines, "No changes."])


def as_json(plan: Plan) -> dict[str, object]:
    moves = [
        (rollout.service, number, rollout.moves[slot.host, slot.device])
        for rollout in plan.rollouts
        for number, wave in enumerate(rollout.waves, 1)
        for slot in wave
    ]
    return {
        "blocked": plan.blocked,
        "changes": plan.changes and not plan.blocked,
        "findings": [
            {"host": each.host, "service": each.service, **asdict(each.problem), "message": str(each)}
            for each in plan.findings
        ],
        "steps": [] if plan.blocked else [{"host": host, "step": call.summary} for host, call in steps(plan)],
        "replicas": [
            {
                "host": move.host,
                "service": service,
                "device": move.device,
                "release": release_of(move.target),
                "action": move.action,
                "reason": move.reason,
                "wave": number,
            }
            for service, number, move in ([] if plan.blocked else moves)
        ],
        "differences": [
            {"service": rollout.service, "old": old, "new": new, "lines": list(lines)}
            for rollout in ([] if plan.blocked else plan.rollouts)
            for (old, new), lines in rollout.changes.items()
            if lines
        ],
        "not_served": [str(fault) for fault in plan.faults],
        "downtime": plan.downtime,
        "notes": plan.notes,
    }
