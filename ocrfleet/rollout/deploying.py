"""The run behind both `pyinfra ... deploy.py` and `ocrfleet deploy`."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

from pyinfra.api import State

from ocrfleet.artifacts import Sources
from ocrfleet.console.progress import say
from ocrfleet.errors import FleetError, InputError, about
from ocrfleet.onhost.audit import now
from ocrfleet.onhost.build import base, weights
from ocrfleet.plan.deploy import DeployPlanner
from ocrfleet.plan.model import Call, Phase, Plan, Survey
from ocrfleet.plan.preflight.ownership import find_strangers, taking_over
from ocrfleet.plan.preflight.wants import site_wants
from ocrfleet.plan.trials.rules import Intent
from ocrfleet.release.contents import Blob
from ocrfleet.rollout import key_file
from ocrfleet.rollout.certificate import valid_certificate
from ocrfleet.rollout.distribution import Cargo
from ocrfleet.rollout.golden import GoldenTest
from ocrfleet.rollout.run import Run
from ocrfleet.rollout.session import ask
from ocrfleet.rollout.surveying import HASHING_SECONDS, take_survey
from ocrfleet.site.findings import Finding
from ocrfleet.site.model import Service, Site
from ocrfleet.ssh.addresses import address
from ocrfleet.state.keys import KeySet, key_hash, newest_keys
from ocrfleet.state.trials import open_trial


def fleet_keys(site: Site, survey: Survey, key: str | None) -> KeySet:
    """The keys in force. Where this run's hosts have none, the site's other hosts are asked."""
    keys = newest_keys(snapshot.keys for snapshot in survey.snapshots.values())
    if keys.keys:
        return keys
    others = survey.elsewhere()
    strangers = find_strangers(site.name, key and key_hash(key), others, dict)
    if doubts := [str(Finding(*each)) for each in strangers.items() if each[1].check != "site"]:
        raise FleetError("\n".join(doubts))
    return newest_keys(each.keys for host, each in others.items() if host not in strangers)


def with_client_keys(site: Site, survey: Survey, keys: KeySet, plan: Plan) -> KeySet:
    """A host that calls other services has a key of its own, so that rotating the clients' key restarts nothing."""
    holders = {host for service in site.services.values() if service.vlm for host in service.hosts}
    # One that has left may still be draining, so its key goes in the run after.
    serving = {
        host
        for host, found in survey.snapshots.items()
        for service in found.services.values()
        for each in service.replicas.values()
        if each.vlm
    }
    keys = keys.keeping([key for key in keys.keys if key.holder in (None, *holders, *serving)])
    for host in sorted(holders & survey.snapshots.keys()):
        if survey.snapshots[host].client_key not in keys.hashes:
            secret = key_file.new_key()
            plan.made_keys.add(key_hash(secret))
            keys = keys.adding(secret, now(), holder=host)
            plan.add(
                host,
                Phase.KEYS,
                Call("make the key with which it calls other services", base.set_client_key, {"key": secret}),
            )
    return keys


def add_golden_tests(run: Run, site: Site, waived: Collection[str]) -> None:
    """The pages are read now, so that a bad one stops the run before any change."""
    for rollout in run.plan.rollouts:
        service = site.services[rollout.service]
        if not service.golden or "golden" in {*waived, *service.waive} or not rollout.has_canary:
            continue
        from ocrfleet.rollout.golden_pages import load_golden

        pages = load_golden(service)
        if any(slot.ready for slot in rollout.slots):
            run.golden_tests[service.name] = GoldenTest(service.name, service.golden, pages, run.sessions)
            run.plan.notes.append(
                f"a canary of {service.name} must read the golden pages ({len(pages)}) no worse than now"
            )


def list_on_host(state: State, survey: Survey, service: Service, folder: str) -> list[Blob]:
    host = next(host for host in service.hosts if host in survey.snapshots)
    say(f"{host}: hashing {folder}")
    with about(host):
        found = ask(state.inventory.get_host(host), weights.listing, {"folder": folder}, HASHING_SECONDS)
    return [Blob(**each) for each in found]


def open_sources(site: Site, repin: bool, bundle: Path | None) -> Sources:
    """Before any connection, so that a bad bundle is refused at once."""
    if bundle and repin:
        raise InputError("A bundle's pins cannot be changed. Leave out repin, or make a new bundle with it.")
    return Sources(site, say, repin, bundle)


def deploy_run(
    state: State, site: Site, services: list[str], waived: Collection[str], sources: Sources, deep: bool, intent: Intent
) -> Run:
    key, certificate = key_file.read_key(site), valid_certificate(site)
    services = site.with_upstreams(services)

    hosts = list(dict.fromkeys([*(host for name in services for host in site.members[name]), *site.gateways]))
    wants = partial(site_wants, site, services, address=partial(address, site))
    survey = take_survey(state, site, hosts, services, site.root, wants, deep)
    if "site" in waived:
        survey = taking_over(survey)
    if intent.promote and survey.snapshots:
        survey = replace(survey, services=[s for s in services if open_trial(s, site.members[s], survey.snapshots)])
        if not survey.services:
            raise FleetError("No trial is open, so nothing was changed. Open one with ocrfleet deploy --trial 10%.")
    sources.list_on_host = partial(list_on_host, state, survey)
    planner = DeployPlanner(site, survey, waived, certificate, intent)
    plan = planner.plan
    planner.preflight()
    if plan.blocked or not survey.snapshots:
        return Run(state, site, survey, plan)

    keys = fleet_keys(site, survey, key)
    made = None if key or keys.keys else key_file.new_key()
    if not keys.keys:
        keys = keys.adding(key or made or "", now())
    elif key and not keys.accepts(key):
        plan.notes.append(f"the fleet does not accept the key in {key_file.key_source(site)}. See: ocrfleet key --help")
    if made:
        plan.made_keys.add(key_hash(made))
        plan.notes.append(f"a new API key goes into {key_file.key_path(site)}")
    planner.complete(sources, with_client_keys(site, survey, keys, plan))
    needs: dict[str, dict[str, Blob]] = {}
    for (host, _), calls in plan.calls.items():
        needs.setdefault(host, {}).update({blob.sha256: blob for call in calls for blob in call.blobs})
    cargo = Cargo(site.root, site.transfer, sources, needs)

    def before() -> None:
        cargo.gather(survey)
        sources.save_pins()
        if made:
            key_file.write_key(site, made)

    run = Run(state, site, survey, plan, before, cargo=cargo, waived=waived)
    add_golden_tests(run, site, waived)
    return run
