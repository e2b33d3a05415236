"""Run one `vllm serve` under systemd."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter
from pyinfra.api.operation import operation
from pyinfra.context import ctx_host

from ocrfleet.errors import InputError
from ocrfleet.facts import NpuDevices
from ocrfleet.hardware.vendors import ascend
from ocrfleet.hardware.vendors.ascend import Ascend
from ocrfleet.onhost.alone import servers
from ocrfleet.operations.alone import Python, plainly
from ocrfleet.operations.fleet import Commands
from ocrfleet.plan.render import render
from ocrfleet.plan.staging.instances import SEARCH_PATHS
from ocrfleet.site import values
from ocrfleet.site.argv import NO_DOMAIN, OFFLINE, flag_words


@operation()
@plainly
def service(
    unit: str,
    venv: str,
    model: str,
    flags: Mapping[str, Any] | None = None,
    env: Mapping[str, object] | None = None,
    device: int = 0,
    user: str = "root",
) -> Commands:
    """Install, enable and start a systemd unit for `vllm serve`, and restart it when its settings change.

    It listens on loopback and fetches no URLs, unless `flags` has `host` or `allowed-media-domains`. It has none of a
    fleet's care: no gate, no API key, and a restart fails the requests in flight.

    + unit: the unit's name
    + venv, model: absolute folders on the host
    + flags: as under `serve` in a site file: True is a bare flag, False is --no-NAME, and a map is JSON
    + device: the NPU's or the GPU's number

    .. code:: python

        vllm.service(unit="ocr", venv="/opt/ocr/venv", model="/opt/ocr/model", flags={"port": 18888}, device=0)
    """
    stem = unit.removesuffix(".service")
    if not re.fullmatch(r"(?!ocrfleet(-|$))[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", stem):
        raise InputError(f"{unit!r} cannot name a unit. Use letters, digits and dashes, and not ocrfleet- first.")
    if not (venv.startswith("/") and model.startswith("/")):
        raise InputError("Give venv and model as absolute paths on the host.")
    TypeAdapter(values.User).validate_python(user)
    given = TypeAdapter(dict[values.EnvName, str]).validate_python({k: str(v) for k, v in (env or {}).items()})
    named = {"host": "127.0.0.1", "allowed-media-domains": NO_DOMAIN}
    wanted = named | {name.lstrip("-").replace("_", "-"): value for name, value in (flags or {}).items()}
    words = [word for name, value in wanted.items() if value is not None for word in flag_words(name, value)]
    is_ascend = bool(ctx_host.get().get_fact(NpuDevices))
    visible = {"ASCEND_RT_VISIBLE_DEVICES": str(device)} if is_ascend else {"CUDA_VISIBLE_DEVICES": str(device)}
    variables = {**OFFLINE, "CUDA_DEVICE_ORDER": "PCI_BUS_ID", **given, **visible}
    folders = {"PATH": [f"{venv}/bin"], "LD_LIBRARY_PATH": ascend.LIBRARIES if is_ascend else []}
    paths = {name: ":".join(filter(None, [*folders.get(name, []), variables.pop(name, "")])) for name in SEARCH_PATHS}
    script = render(
        "launch",
        scripts=[],
        optional_scripts=[*Ascend.files["cann-env"], *Ascend.files["nnal-env"]] if is_ascend else [],
        preload=[],
        env=variables,
        paths={name: value for name, value in paths.items() if value},
        argv=[f"{venv}/bin/vllm", "serve", model, *words],
    )
    launcher = f"/etc/vllm/{stem}.sh"
    text = render("vllm.service", mark=servers.MARK, user=user, launcher=launcher, folder=f"vllm/{stem}")
    python, files = Python(), {"name": f"{stem}.service", "unit": text, "launcher": launcher, "script": script}
    if not python.ask(servers.is_running, **files):
        yield python.do(servers.start, **files, user=user)
