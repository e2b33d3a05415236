"""The plan that takes a fleet to what its site file says."""

from collections.abc import Collection

from ocrfleet.hardware.compatibility import check_runtime
from ocrfleet.onhost.layout import GATEWAY, proxy_unit
from ocrfleet.plan import departures, upkeep
from ocrfleet.plan.model import STAGING_TREES, Phase, Survey
from ocrfleet.plan.preflight import host_checks, ownership, staleness
from ocrfleet.plan.preflight.container_engines import engine_for
from ocrfleet.plan.preflight.fit import Fit, check_open_replicas, examine
from ocrfleet.plan.staging import cann, containers, os_packages, sizing
from ocrfleet.plan.staging.artifacts import Artifacts
from ocrfleet.plan.staging.calls import disk_needed, tree_path, weights_call
from ocrfleet.plan.staging.flags import flags_call
from ocrfleet.plan.staging.instances import Setting
from ocrfleet.plan.staging.pipelines import upstream_of
from ocrfleet.plan.staging.runtimes import image_call, plan_venv
from ocrfleet.plan.traffic import firewall, floating
from ocrfleet.plan.traffic.order import Traffic
from ocrfleet.plan.traffic.proxies import Certificate
from ocrfleet.plan.trials import planning as trials
from ocrfleet.plan.trials.rules import PLAIN, Intent, check_promotion, describe
from ocrfleet.plan.waves.moves import HostGoal, plan_rollout, service_ledger, stage_target
from ocrfleet.release import secrets
from ocrfleet.release.model import Release, documents_of, release_for
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Service, Site
from ocrfleet.state.keys import KeySet
from ocrfleet.state.ledger import Ledger
from ocrfleet.state.snapshot import Snapshot
from ocrfleet.state.trials import open_trial


class DeployPlanner:
    def __init__(
        self,
        site: Site,
        survey: Survey,
        waived: Collection[str],
        tls: Certificate,
        intent: Intent = PLAIN,
    ) -> None:
        self.site, self.survey, self.tls, self.intent = site, survey, tls, intent
        self.waived = set(waived)
        self.plan = upkeep.start_plan(survey)
        self.fits: list[Fit] = []
        self.fits_on: dict[str, list[Fit]] = {host: [] for host in survey.snapshots}
        self.machines = ownership.machine_ids(survey.snapshots)
        self.plan.waivers = {name: service.waive for name, service in site.services.items()}
        # What each service has afterwards: its ledger, and its release on one of its platforms.
        self.ledgers: dict[str, Ledger] = {}
        self.served: dict[str, Release] = {}
        self.members = {name: set(hosts) for name, hosts in site.members.items()}
        self.releases: dict[tuple[object, ...], tuple[Release, list[Problem]]] = {}
        # Services whose departures are put off.
        self.waiting: set[str] = set()
        # The cards on each host of the services that pipelines call.
        self.cards: dict[str, list[int | None]] = {}
        # The OS packages that each host gets from the user's files.
        self.lacking: dict[str, list[str]] = {}

    def services_on(self, host: str) -> list[Service]:
        names = (name for name in self.survey.services if host in self.members[name])
        return [self.sized(self.site.on_host(self.site.services[name], host), host) for name in names]

    def sized(self, service: Service, host: str) -> Service:
        if not sizing.is_sized(service):
            return service
        if (vlm := self.site.chain(service.name)[-1]).name not in self.cards:
            self.cards[vlm.name] = [sizing.cards_on(self.survey, vlm, each) for each in vlm.hosts]
        return sizing.sized(self.site, self.survey, service, host, self.cards[vlm.name])

    def waived_on(self, host: str, services: Collection[Service]) -> set[str]:
        return {*self.waived, *self.site.settings(host).waive, *(name for each in services for name in each.waive)}

    def preflight(self) -> None:
        """Every check that needs no download, on every host."""
        cann.check_site(self.site)
        departures.check_services(self.plan, self.site, self.survey, self.waived)
        for host, snapshot in self.survey.snapshots.items():
            services, machine = self.services_on(host), snapshot.machine
            waived = self.waived_on(host, services)
            proxy = host in self.site.gateways or any(service.expose == "front" for service in services)
            fits = [examine(self.site, each, host, snapshot, self.waived_on(host, [each])) for each in services]
            installs_cann = any(cann.is_to_install(self.site, fit) for fit in fits)
            missing = host_checks.missing_packages(services, snapshot, proxy, installs_cann, waived)
            floats = self.site.gateway_address and host in self.site.gateways
            if floats and not machine.tools.get("keepalived") and "os-packages" not in waived:
                missing.append("keepalived")
            problems = [*host_checks.check_system(self.site.root, snapshot)]
            problems += cann.check_owners(self.site, machine) if installs_cann else []
            problems += host_checks.check_packages(missing, machine, proxy)
            problems += host_checks.check_selinux(machine, proxy)
            if host in self.site.gateways:
                ports = [each.port_on_gateways for each in self.site.services.values() if each.expose == "front"]
                problems += host_checks.check_ports(ports, machine, (proxy_unit(GATEWAY),))
                problems += floating.check_gateway(self.site, self.survey, host)
            self.plan.report(host, host_checks.unwaived(problems, waived))
            if missing and self.site.os_package_files:
                self.lacking[host] = missing
            elif missing:
                self.plan.report(host, host_checks.unwaived(os_packages.check_source(missing, machine), waived))
                self.plan.add(host, Phase.PACKAGES, os_packages.source_call(missing))
            for fit in fits:
                deferred = cann.deferred(self.site, fit)
                self.plan.report(host, [each for each in fit.findings if each not in deferred], fit.service.name)
            self.fits += fits
            self.fits_on[host] = fits

    def complete(self, artifacts: Artifacts, keys: KeySet) -> None:
        """The changes. This may download what is not pinned yet, to learn its hash."""
        for name in self.survey.services:
            self.plan_service(self.site.services[name], artifacts)
        if self.intent.size and not self.plan.blocked and not any(each.trial for each in self.ledgers.values()):
            problem = Problem("trial", "run", "it asks for no new release to try", "Change it, or run ocrfleet deploy")
            self.plan.report(self.site.file.name, [problem])
        traffic = Traffic(
            self.site, self.survey, self.plan, self.tls, self.fits, self.waiting, self.ledgers, self.served
        )
        traffic.plan_all()
        supplied = [blob for path in self.site.os_package_files if self.lacking for blob in artifacts.supplied(path)]
        for host, snapshot in self.survey.snapshots.items():
            upkeep.plan_base(self.plan, host, self.site.root, snapshot)
            if claim := ownership.claim_call(self.site.name, self.machines[host], snapshot, host in self.survey.taken):
                self.plan.add(host, Phase.BASE, claim)
            if host in self.lacking:
                os_packages.plan_files(self.plan, host, self.site.root, self.lacking[host], supplied, snapshot.machine)
            upkeep.plan_keys(self.plan, host, snapshot, keys)
            if self.services_on(host):
                upkeep.plan_healing(self.plan, host, self.site, snapshot)
            for name in snapshot.services:
                if host not in self.members.get(name, ()) and name not in self.waiting:
                    upkeep.plan_service_removal(self.plan, host, name, snapshot)
            self.plan_firewall(host, snapshot, traffic.ports[host])
            upkeep.plan_pruning(self.plan, host, self.site.root, snapshot)
            self.check_disk(host, snapshot)
        if "removal" not in self.waived:
            departures.check_routes(self.plan, self.site, self.survey, traffic.routes, self.machines)

    def plan_firewall(self, host: str, snapshot: Snapshot, proxied: set[int]) -> None:
        fits = [fit for fit in self.fits_on[host] if fit.usable]
        ports = proxied | {port for fit in fits for port in firewall.service_ports(fit.service, len(fit.chosen))}
        problems = firewall.plan_opening(self.plan, host, snapshot, ports, self.site.firewall == "open")
        self.plan.report(host, host_checks.unwaived(problems, self.waived_on(host, self.services_on(host))))
        # What this run does not bring wholly into line may go on using the ports that it has.
        settled = {fit.service.name for fit in fits if fit.usable == fit.chosen}
        settled |= {name for name in snapshot.services if host not in self.members.get(name, ())}
        others = snapshot.services.keys() - (settled - self.waiting)
        firewall.plan_closing(self.plan, host, snapshot, ports | firewall.installed_ports(snapshot, others))

    def check_disk(self, host: str, snapshot: Snapshot) -> None:
        phases = Phase.BASE, *STAGING_TREES
        calls = [call for phase in phases for call in self.plan.calls.get((host, phase), [])]
        needed = disk_needed(calls, snapshot) + cann.unpacked_bytes(calls)
        problems = host_checks.check_disk(needed, self.site.root, snapshot.machine)
        self.plan.report(host, host_checks.unwaived(problems, self.waived_on(host, self.services_on(host))))

    def plan_service(self, service: Service, artifacts: Artifacts) -> None:
        fits = [fit for fit in self.fits if fit.service.name == service.name]
        ledger = service_ledger(service.name, service.hosts, self.survey)
        trial = open_trial(service.name, service.hosts, self.survey.snapshots)
        if self.intent.size and (trial or trials.has_new_release(self, fits, ledger, artifacts)):
            trials.open_or_widen(self, service, fits, ledger, trial, self.intent.size, artifacts)
        elif trial and not self.intent.promote:
            trials.hold(self, service, fits, {}, ledger)
            self.plan.notes.append(
                f"{describe(service.name, trial)}. This run leaves it as it is. "
                "Finish it with ocrfleet promote, or end it with ocrfleet rollback"
            )
        else:
            targets = {fit.host: self.plan_host(fit, artifacts) for fit in fits if fit.usable}
            self.plan.report(service.name, check_promotion(trial, targets) if trial else (), service.name)
            self.check_releases(service, targets, ledger)
            self.plan_whole(service, fits, targets, ledger)

    def check_releases(self, service: Service, targets: dict[str, HostGoal], ledger: Ledger) -> None:
        waived = {*self.waived, *service.waive}
        releases = {target.setting.release.id for target in targets.values()}
        if "hold" not in waived and (held := releases & set(ledger.held)):
            problem = f"the site file still asks for the release {min(held)}, which was rolled back"
            remedy = "Change the site file, deploy with --waive hold (pyinfra: --data waive=hold)"
            self.plan.report(service.name, [Problem("hold", "run", problem, remedy)], service.name)
        if "stale" not in waived:
            checkout = self.survey.checkout
            kept = {
                each.setting.release: each.setting.snapshot.service(service.name).releases for each in targets.values()
            }
            stale = [each for wanted in kept for each in staleness.check_stale(wanted, kept[wanted], ledger, checkout)]
            self.plan.report(service.name, stale[:1], service.name)

    def plan_whole(self, service: Service, fits: list[Fit], targets: dict[str, HostGoal], ledger: Ledger) -> None:
        if not departures.plan_departures(self.plan, self.site, self.survey, service, fits, ledger, self.machines):
            self.waiting.add(service.name)
        waived, releases = {*self.waived, *service.waive}, {target.setting.release.id for target in targets.values()}
        self.plan.report(service.name, check_open_replicas(service, fits), service.name)
        if not service.api_key and targets:
            self.plan.notes.append(f"{service.name} has api_key: false, so whoever reaches its port may use it")
        if service.engine == "documents" and not (vlm := self.site.chain(service.name)[1]).reads_pages:
            self.plan.notes.append(
                f"{service.name} sends whole pages to {vlm.name}, whose model is made for blocks and reads pages "
                "poorly. Put a pipeline between them"
            )
        if self.survey.covers(service.hosts):
            staying = set(ledger.roster if service.name in self.waiting else service.hosts)
            roster = {host: count for host, count in ledger.roster.items() if host in staying}
            for fit in fits:
                serving = {*fit.usable, *fit.snapshot.service(service.name).replicas}
                roster[fit.host] = len(serving & set(fit.chosen))
            known = ledger.machines | self.machines
            ledger = ledger.completing(
                releases,
                roster,
                self.site.rollout.keep,
                self.survey.began,
                self.survey.checkout.name,
                reassigns=any(each.leaves(ledger.history[-1]) for each in targets.values() if ledger.history),
                machines={host: known[host] for host in (*roster, *self.site.gateways) if host in known},
                gateways=self.site.gateways if service.expose == "front" else [],
            )
        self.ledgers[service.name] = ledger
        if targets:
            self.served[service.name] = next(iter(targets.values())).setting.release
        plan_rollout(self.plan, self.site, self.survey, service.name, targets, ledger, waived)

    def replica_count(self, service: Service, host: str) -> int:
        devices = self.sized(service, host).devices
        return (1 if devices == "all" else len(devices)) * service.replicas_per_device

    def plan_host(self, fit: Fit, artifacts: Artifacts, only: list[int] | None = None) -> HostGoal:
        service, snapshot, root = fit.service.on(fit.snapshot.machine.arch), fit.snapshot, self.site.root
        runtime, weights = artifacts.runtime(service, fit.platform), artifacts.weights(service)
        engine = engine_for(service, snapshot)
        own_cann = cann.plan_tree(self.plan, self.site, fit, artifacts)
        kind = service.name, fit.platform, engine, own_cann, service.own_host
        values = artifacts.secrets(service)
        if kind not in self.releases:
            vlm, hashes = upstream_of(service, self.site, self.survey.address), secrets.hashes(service.name, values)
            hooks, documents = artifacts.hooks(service), documents_of(service, self.site)
            release = release_for(service, runtime, weights, engine, vlm, hashes, hooks, documents)
            self.releases[kind] = cann.using(release, own_cann), list(check_runtime(service, runtime))
        release, problems = self.releases[kind]
        self.plan.report(fit.host, host_checks.unwaived(problems, self.waived_on(fit.host, [service])), service.name)
        setting = Setting(
            service=service.name,
            release=release,
            root=root,
            runtime=tree_path(root, "runtimes", release.runtime, snapshot),
            weights=tree_path(root, "weights", release.weights, snapshot),
            base_port=fit.base_port,
            snapshot=snapshot,
            hardware=fit.hardware,
            secrets=secrets.environment_file(service.name, values) if values else None,
            cann=tree_path(root, "runtimes", own_cann, snapshot) if own_cann else None,
            other_pipelines=sum(
                self.replica_count(each, fit.host)
                for each in self.site.services.values()
                if each.engine == "pipeline" and each.name != service.name and fit.host in self.members[each.name]
            ),
        )
        if setting.runtime not in snapshot.trees and engine:
            self.plan.add(fit.host, Phase.IMAGE, image_call(setting, runtime, artifacts, fit, self.site))
        elif setting.runtime not in snapshot.trees:
            plan_venv(self.plan, setting, runtime, artifacts, fit)
        staged = release.id in snapshot.service(service.name).releases
        if engine and not staged and "container" not in self.waived_on(fit.host, [service]):
            self.plan.add(fit.host, Phase.IMAGE, containers.try_out_call(engine, setting.runtime, fit))
        if setting.weights not in snapshot.trees:
            self.plan.add(fit.host, Phase.WEIGHTS, weights_call(setting, weights))
        usable = fit.usable if only is None else only
        target = stage_target(self.plan, fit.host, setting, fit.chosen, usable, self.site.rollout.drain_timeout)
        if call := flags_call(service, setting, target.instances, self.waived_on(fit.host, [service])):
            self.plan.add(fit.host, Phase.RELEASE, call)
        return target
