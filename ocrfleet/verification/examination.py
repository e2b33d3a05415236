"""Examining a site: each host in a thread of its own, and its checks in turn."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from importlib.metadata import version
from pathlib import Path

from ocrfleet.artifacts import Sources
from ocrfleet.console.progress import say
from ocrfleet.errors import FleetError, InputError
from ocrfleet.onhost.layout import HEAL_TIMER
from ocrfleet.release.contents import Platform, Runtime, Weights
from ocrfleet.rollout.key_file import read_key
from ocrfleet.site.model import Service, Site
from ocrfleet.verification import proxies, units
from ocrfleet.verification.backend import Backend
from ocrfleet.verification.check import Check, CheckResult, Failure, NoConnection, Outcome, Skip, raising, require
from ocrfleet.verification.remote import Remote
from ocrfleet.verification.service import ServiceOnHost, Wanted


class Visit:
    """One host's checks. Which there are depends on its devices, so listing them needs the host."""

    def __init__(self, site: Site, backend: Backend, services: Sequence[str], key: str | None) -> None:
        self.site, self.backend, self.key, self.remote = site, backend, key, Remote(backend)
        self.host = backend.hostname
        self.services = [site.services[name] for name in services if self.host in site.members[name]]
        self.checks: Future[list[Check]] = Future()
        self._results: dict[Check, CheckResult] = {}
        self._turn = threading.Lock()
        self._reported_lost = False

    def system(self) -> str:
        system = self.remote.host.system_info
        kernel = self.remote.output("uname", "-srm").strip()
        return f"{system.distribution} {system.release}, {kernel}; ocrfleet {version('ocrfleet')}"

    def heals(self) -> str:
        if not self.site.heal.interval:
            raise Skip("heal.interval is 0")
        units.enabled(self.remote, HEAL_TIMER)
        return units.running(self.remote, HEAL_TIMER)

    def listing(self, wanted: Wanted) -> Iterator[Check]:
        try:
            uid = self.remote.output("id", "-u").strip()
            require(uid == "0", "the checks need root. Set ssh.sudo: true, or log in as root")
        except Failure as error:
            yield Check("ssh", raising(error))
            return
        yield Check("ssh", self.system)
        for service in self.services:
            try:
                yield from ServiceOnHost(self.remote, self.site, service, self.key).checks(wanted)
            except InputError:
                raise
            except Exception as error:
                yield Check("pins" if isinstance(error, FleetError) else "deployed", raising(error), service.name)
        gateway = proxies.gateway(self.remote, self.site, self.key) if self.host in self.site.gateways else None
        if gateway:
            yield from (Check(*each) for each in gateway.checks())
        if gateway or any(service.expose == "front" for service in self.services):
            yield Check("key-hashes", partial(proxies.key_hashes, self.remote, self.key))
            yield Check("key-secret", partial(proxies.key_is_secret, self.remote, self.key))
        if self.services:
            yield Check("heal-timer", self.heals)

    def work(self, wanted: Wanted, ahead: bool) -> None:
        try:
            self.checks.set_result(list(self.listing(wanted)))
        except Exception as error:
            self.checks.set_exception(error)
            return
        for check in self.checks.result() if ahead else ():
            self.result(check)

    def attempt(self, check: Check) -> tuple[Outcome, str]:
        if self._reported_lost:
            return "skipped", "the host is unreachable"
        try:
            return "passed", check.run()
        except Skip as reason:
            return "skipped", str(reason)
        except NoConnection as error:
            self._reported_lost = True
            return "failed", f"the host is unreachable: {error}"
        except (Failure, FleetError) as error:
            return "failed", str(error)
        except Exception as error:
            # A damaged host can say anything, and the other checks must still run.
            return "failed", f"the host's answer makes no sense: {type(error).__name__}: {str(error)[:300]}"

    def result(self, check: Check) -> CheckResult:
        with self._turn:
            if check not in self._results:
                outcome, message = self.attempt(check)
                message = message.replace(self.key, "[key]") if self.key else message
                self._results[check] = CheckResult(self.host, check.service, check.device, check.name, outcome, message)
            return self._results[check]


class Examination:
    def __init__(self, site: Site, hosts: Sequence[str], services: Sequence[str], bundle: Path | None = None) -> None:
        key = read_key(site)
        self._sources, self._one_at_a_time = Sources(site, say, bundle=bundle), threading.Lock()
        self.visits = [Visit(site, Backend(site, host), services, key) for host in hosts]

    def wanted(self, service: Service, platform: Platform) -> tuple[Runtime, Weights]:
        with self._one_at_a_time:
            return self._sources.runtime(service, platform), self._sources.weights(service)

    def start(self, ahead: bool) -> None:
        """With `ahead`, each host goes on to run all its checks. Else a check runs when its result is asked for."""
        for visit in self.visits:
            threading.Thread(target=visit.work, args=(self.wanted, ahead), daemon=True).start()

    def close(self) -> None:
        for visit in self.visits:
            visit.backend.close()
