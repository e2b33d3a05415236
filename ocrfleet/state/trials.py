"""Which trials are open, and how their releases compare on live traffic."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ocrfleet.onhost.serve.comparison import seconds_of
from ocrfleet.state.ledger import Trial, newest_ledger
from ocrfleet.state.snapshot import Installations, Traffic


def open_trial(service: str, hosts: Sequence[str], found: Installations) -> Trial | None:
    """One whose replicas have all gone back is over. A host that is not in `found` may still run it."""
    trial = newest_ledger(found[host].service(service).ledger for host in hosts if host in found).trial

    def may_run_it(host: str, trial: Trial) -> bool:
        if host not in found:
            return host in hosts
        return any(each.release in trial.releases for each in found[host].service(service).replicas.values())

    return trial if trial and any(may_run_it(host, trial) for host in trial.replicas) else None


def percentile(buckets: Mapping[int, int], share: float) -> float | None:
    wanted, seen = share * sum(buckets.values()), 0
    for bucket in sorted(buckets):
        seen += buckets[bucket]
        if seen >= wanted:
            return round(seconds_of(bucket), 3)
    return None


def summed(traffic: Sequence[Traffic]) -> dict[str, object]:
    buckets = sum((Counter(each.latency) for each in traffic), Counter[int]())
    cut_off = [each.cut_off for each in traffic if each.cut_off is not None]
    return {
        "requests": sum(each.requests for each in traffic),
        "errors": sum(each.errors for each in traffic),
        "p50": percentile(buckets, 0.5),
        "p95": percentile(buckets, 0.95),
        "cut_off": sum(cut_off) if cut_off else None,
    }


def comparisons(members: Mapping[str, Sequence[str]], found: Installations) -> Iterator[dict[str, object]]:
    """For each open trial, the figures of the running release and of the one on trial."""
    for service, hosts in members.items():
        if not (trial := open_trial(service, hosts, found)):
            continue
        present = [found[host] for host in hosts if host in found]
        releases = [each.release for host in present for each in host.service(service).replicas.values()]
        traffic = [item for host in present for item in host.traffic.get(service, {}).items()]
        sides: dict[str, object] = {}
        for side, on_trial in (("running", False), ("trial", True)):
            own = [name for name in releases if name and (name in trial.releases) == on_trial]
            figures = summed([each for name, each in traffic if (name in trial.releases) == on_trial])
            sides[side] = {"releases": sorted(set(own)), "replicas": len(own), **figures}
        yield {"service": service, "since": trial.since, **sides}
