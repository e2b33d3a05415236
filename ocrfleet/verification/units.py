"""What holds for each of our systemd units."""

import re

from ocrfleet.onhost.layout import UNITS
from ocrfleet.verification.check import refuse, require
from ocrfleet.verification.remote import Remote

DROP_IN_PLACES = (str(UNITS), "/etc/systemd/system.control", "/run/systemd/system", "/run/systemd/system.control")


def enabled(remote: Remote, unit: str) -> str:
    # Not the unit's UnitFileState, which is as old as systemd's last reload.
    state = remote.host.run("systemctl is-enabled %s", unit).stdout.strip()
    require(state == "enabled", f"{unit} is {state or 'not installed'}, so it will not start at boot")
    return f"{unit} is enabled"


def running(remote: Remote, unit: str) -> str:
    state = remote.unit(unit)
    require(state["ActiveState"] == "active", f"{unit} is {state['ActiveState']} ({state['SubState']})")
    return f"{unit} is active since {state.get('ActiveEnterTimestamp')}"


def unedited(remote: Remote, path: object, wanted: str) -> str:
    require(remote.text(path) == wanted, f"{path} was edited, or is not what the site file now asks for")
    return f"{path} is as wanted"


def no_drop_ins(remote: Remote, unit: str) -> str:
    """Loaded or not. Those for all services are the host owner's business."""
    folders = {f"{name}.d" for name in (unit, re.sub(r"@\d+", "@", unit))}
    places = [f"{place}/{folder}" for place in DROP_IN_PLACES for folder in folders]
    found = remote.host.run(f"find {'%s ' * len(places)} -maxdepth 1 -name '*.conf'", *places).stdout.splitlines()
    loaded = [path for path in remote.unit(unit).get("DropInPaths", "").split() if "/ocrfleet-" in path]
    refuse(f"{path} changes {unit}" for path in sorted({*found, *loaded}))
    return "none"
