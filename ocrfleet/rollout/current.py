"""The run that a pyinfra deploy belongs to. deploy.py is read once for each host, and the first one makes it."""

import atexit
import sys
from pathlib import Path

from gevent.lock import Semaphore
from pyinfra.api import State
from pyinfra.context import ctx_host, ctx_state

from ocrfleet.console.progress import say
from ocrfleet.errors import InputError
from ocrfleet.plan.describe import as_text
from ocrfleet.plan.trials.rules import Intent
from ocrfleet.rollout import guards
from ocrfleet.rollout.collector import collect_seldom
from ocrfleet.rollout.deploying import deploy_run, open_sources
from ocrfleet.rollout.notifying import notify
from ocrfleet.rollout.run import Run
from ocrfleet.site.findings import checked_waivers
from ocrfleet.sitefile import load_site

# Host data that names the services of an inventory.
SERVICES = "ocrfleet_services"

_runs: dict[State, Run] = {}
_making = Semaphore()


def adopt(run: Run) -> None:
    _runs[run.state] = run


def make_run(state: State) -> Run:
    collect_seldom()
    guards.refuse_flags()
    guards.exit_on_signals()
    data = ctx_host.get().data
    waived = checked_waivers([str(data.get("waive", ""))])
    site = load_site(check_flags="flags" not in waived)
    named = {name for host in state.inventory for name in host.data.get(SERVICES, site.services)}
    services = [name for name in site.services if name in named]
    if not any(host.name in site.all_hosts for host in state.inventory if state.is_host_in_limit(host)):
        raise InputError(f"{site.file} has none of this inventory's hosts. Use the same names in both.")
    bundle = Path(str(data.get("bundle"))).expanduser() if data.get("bundle") else None
    sources = open_sources(site, data.get("repin") is True, bundle)
    intent = Intent.of(data.get("trial"), data.get("promote") is True)
    run = deploy_run(state, site, services, waived, sources, data.get("deep") is True, intent)
    say(as_text(run.plan))
    # pyinfra has no hook for its end. A dry run, or one that was declined, tells nobody.
    is_refused = run.plan.blocked and "--dry" not in sys.argv
    atexit.register(lambda: notify(run) if state.is_executing or is_refused else None)
    if run.plan.blocked:
        raise SystemExit(1)
    return run


def run_if_any() -> Run | None:
    return _runs.get(ctx_state.get())


def current_run() -> Run:
    state = ctx_state.get()
    if state not in _runs:
        # Held on after a failure, so that the hosts which wait here do not repeat it while pyinfra exits.
        _making.acquire()
        if state not in _runs:
            with guards.plain_errors():
                adopt(make_run(state))
        _making.release()
    return _runs[state]
