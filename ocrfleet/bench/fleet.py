"""Measuring each replica on its host, and then the fleet from here."""

from collections.abc import Callable, Collection, Mapping, Sequence

from ocrfleet.bench import judging
from ocrfleet.bench.results import BenchResult, FleetSeries, ReplicaSeries, ServiceResult
from ocrfleet.bench.workload import MOST_CLIENTS, Pages, Sweep, path_of
from ocrfleet.console.progress import say
from ocrfleet.errors import FleetError
from ocrfleet.hardware.vendors import ACCELERATORS
from ocrfleet.ocr.discovery import discover
from ocrfleet.onhost.layout import device_of, is_among, replicas_on
from ocrfleet.onhost.probe import survey
from ocrfleet.onhost.quality import load, measuring
from ocrfleet.plan.preflight.wants import wants
from ocrfleet.reading.asking.client import Client
from ocrfleet.reading.asking.endpoint import Endpoint
from ocrfleet.rollout.session import PROBE_SECONDS
from ocrfleet.site.asking import CHAT_ROUTE
from ocrfleet.site.model import Service, Site
from ocrfleet.ssh import remote
from ocrfleet.ssh.stages import stage_totals
from ocrfleet.state.snapshot import Snapshot
from ocrfleet.state.stages import limiting_stage


def look(site: Site, services: Sequence[str], hosts: Sequence[str]) -> tuple[dict[str, Snapshot], dict[str, str]]:
    arguments = {"root": None, "wants": wants({site.services[name].accelerator for name in services})}

    def probe(host: str) -> Snapshot:
        return Snapshot(**remote.call(site, host, survey.everything, arguments, site.ssh.timeout))

    return remote.on_hosts(hosts, probe, site.ssh.timeout + PROBE_SECONDS)


def replicas_of(service: Service, snapshots: Mapping[str, Snapshot], devices: Collection[int]) -> list[ReplicaSeries]:
    """A drained card whose engine runs is measured too, since it may have been drained for being slow."""
    found = []
    for host, snapshot in snapshots.items():
        replicas = snapshot.service(service.name).replicas
        cards = (
            ACCELERATORS[service.accelerator].hardware(snapshot.machine, replicas_on(replicas, 1)).devices
            if replicas
            else {}
        )
        for number, each in replicas.items():
            if not is_among(number, devices) or (each.aside and not each.gated):
                continue
            card = cards.get(device_of(number))
            found.append(
                ReplicaSeries(
                    name=f"{host}:{number}",
                    host=host,
                    device=number,
                    hardware=f"{card.name if card else 'unknown'} on {snapshot.machine.arch}",
                    release=each.release,
                    error=None if each.ready or each.aside else f"it is {each.state}",
                )
            )
    return found


def measure_replicas(
    site: Site, service: Service, replicas: Sequence[ReplicaSeries], bodies: list[str], sweep: Sweep
) -> list[ReplicaSeries]:
    def on_host(host: str) -> dict[int, dict[str, object]]:
        devices = [each.device for each in replicas if each.host == host and not each.error]
        arguments = {"service": service.name, "devices": devices, "path": path_of(service), "bodies": bodies}
        sweeps = remote.call(site, host, measuring.replicas, arguments | sweep.arguments, site.ssh.timeout)
        return dict(zip(devices, sweeps, strict=True))

    sweeps, failures = remote.on_hosts({each.host for each in replicas if not each.error}, on_host, None)
    measured = []
    for each in replicas:
        found = sweeps.get(each.host, {}).get(each.device) or {"error": each.error or failures[each.host]}
        measured.append(ReplicaSeries.model_validate(dict(each) | found))
    judging.mark_slow(measured)
    return measured


def post_through(shares: Mapping[Endpoint, int]) -> measuring.Post:
    """Each endpoint gets as many clients as it has replicas behind it."""
    turns = [each for turn in range(max(shares.values())) for each, count in shares.items() if turn < count]

    def post(client: int, body: bytes) -> tuple[int, str]:
        endpoint = turns[client % len(turns)]
        route = "" if endpoint.is_pipeline else CHAT_ROUTE
        try:
            response = endpoint.send(route, measuring.PAGE_SECONDS, [body], len(body))
        except FleetError as error:
            raise OSError(str(error)) from None
        return response.status_code, response.text

    return post


def measure_endpoint(site: Site, service: Service, bodies: list[str], sweep: Sweep) -> FleetSeries:
    """Through the endpoints that answer. The first that does not is the error."""
    try:
        target = discover(site, [service])
    except FleetError as error:
        return FleetSeries(name="fleet", error=str(error))
    shares, errors = {}, []
    for endpoint, count in target.endpoints.items():
        try:
            if count:
                Client(endpoint, service.ask, "", measuring.PAGE_SECONDS).check()
                shares[endpoint] = count
        except FleetError as error:
            errors.append(str(error))
    if not shares:
        return FleetSeries(name="fleet", error=errors[0] if errors else "no replica is in the pool")
    replicas = min(target.replicas, sum(shares.values()))
    levels = sorted({*sweep.levels[:1], *(min(level * replicas, MOST_CLIENTS) for level in sweep.levels)})
    say(f"{service.name}: measuring the fleet at concurrency {', '.join(map(str, levels))}")
    measuring.allow_connections()
    found = load.sweep(measuring.reader(post_through(shares), bodies), len(bodies), levels, sweep.seconds)
    found.setdefault("error", errors[0] if errors else None)
    return FleetSeries(name="fleet", urls=[each.url for each in shares], replicas=replicas, **found)


def measure_fleet(
    site: Site,
    services: Sequence[str],
    hosts: Sequence[str],
    devices: Collection[int],
    pages: Pages,
    sweep: Sweep,
    ask: Callable[[str], None],
) -> BenchResult:
    bodies = {name: pages.bodies(site.services[name]) for name in services}
    snapshots, silent = look(site, services, hosts)
    chosen = {name: replicas_of(site.services[name], snapshots, devices) for name in services}
    result = pages.begin(sweep)
    result.problems += [f"{host} is unreachable: {error}" for host, error in silent.items()]
    count = sum(not each.error for replicas in chosen.values() for each in replicas)
    if not count:
        raise FleetError("\n".join([*result.problems, "No ready replica matches. See ocrfleet status."]))
    ask(
        f"This puts full load on {count} live replicas of {', '.join(services)}, for at least "
        f"{sweep.seconds * len(sweep.levels):g} s each. Clients will wait longer, and their requests lower the figures."
    )
    for name, replicas in chosen.items():
        service = site.services[name]
        if not replicas:
            continue
        say(f"{name}: measuring {len(replicas)} replicas at concurrency {', '.join(map(str, sweep.levels))}")
        found = ServiceResult(service=name, model=service.model)
        found.replicas = measure_replicas(site, service, replicas, bodies[name], sweep)
        found.notes = judging.caveats(site, service, found.replicas)
        if devices or set(service.hosts) - set(hosts):
            found.notes.append("The fleet was not measured, since that would load replicas which were not chosen.")
        else:
            pipelines = [host for host in service.hosts if host in snapshots and service.engine == "pipeline"]
            before = stage_totals(site, name, pipelines)
            found.fleet = measure_endpoint(site, service, bodies[name], sweep)
            found.notes += filter(None, [limiting_stage(service, stage_totals(site, name, pipelines) - before)])
            if found.fleet.replicas > len(replicas):
                found.notes.append(
                    f"The fleet's pool has {found.fleet.replicas} replicas, with those of other services."
                )
        result.services.append(found)
        for each in found.series:
            failed = next((step.first_error for step in each.steps if step.errors), None)
            if problem := each.error or failed or (not each.pages_per_second and "it read no page to its end"):
                result.problems.append(f"{name}: {each.name}: {problem}")
    return result
