"""The plan that restarts replicas on the release that they have, by the usual waves."""

from collections.abc import Collection

from ocrfleet.onhost.layout import is_among
from ocrfleet.plan import upkeep
from ocrfleet.plan.model import Move, Plan, Rollout, Survey
from ocrfleet.plan.waves.moves import add_bystanders, add_rollout, service_ledger
from ocrfleet.plan.waves.order import Policy, Slot
from ocrfleet.site.model import Fleet


def plan_restart(fleet: Fleet, survey: Survey, devices: Collection[int], waived: Collection[str]) -> Plan:
    plan = upkeep.start_plan(survey)
    for service in survey.services:
        hosts = fleet.members[service]
        rollout = Rollout(service, Policy(fleet.rollout.max_unavailable, bool(fleet.gateways), "floor" not in waived))
        direct = False
        for host in hosts:
            snapshot = survey.snapshots.get(host)
            if snapshot is None:
                add_bystanders(rollout, host, survey, service_ledger(service, hosts, survey))
                continue
            for number, replica in snapshot.service(service).replicas.items():
                chosen = bool(replica.instance and is_among(number, devices))
                rollout.slots.append(Slot(host, number, replica.ready, chosen, replica.card, aside=replica.aside))
                if chosen and replica.instance:
                    move = Move(host, number, replica.instance, "restart", "as asked", replica.instance, force=True)
                    rollout.moves[host, number] = move
                    direct |= bool(replica.direct)
        add_rollout(plan, rollout, direct, survey.covers(hosts))
    return plan
