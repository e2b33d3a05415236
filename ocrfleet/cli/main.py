"""The entry point. Command modules import what is heavy only when they run."""

import io
import sys
from collections.abc import Callable

import typer

from ocrfleet.cli import (
    bench,
    bundle,
    changes,
    diagnose,
    doctor,
    inspect,
    keys,
    lab,
    lock,
    logs,
    ocr,
    operate,
    prometheus,
    releases,
    site,
    status,
    usage,
    verify,
)
from ocrfleet.errors import FleetError

app = typer.Typer(
    help="Serve OCR models with vLLM on bare-metal Ascend and NVIDIA hosts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def commands() -> None:
    """The site file is ./fleet.yml, or the file that OCRFLEET_FILE names."""


COMMANDS: list[Callable[..., None]] = [
    *(site.init, site.recipes, site.validate, site.schema, lock.lock, bundle.bundle, inspect.inspect),
    *(changes.plan, changes.deploy, changes.rollback, changes.remove, status.status, releases.releases),
    *(changes.restart, operate.drain, operate.undrain, logs.logs, logs.history),
    *(verify.verify, doctor.doctor, diagnose.diagnose, prometheus.prometheus, usage.usage),
    *(ocr.ocr, bench.bench),
]
for command in COMMANDS:
    app.command()(command)
app.command("exec")(operate.execute)
app.add_typer(keys.app, name="key")
app.add_typer(lab.app, name="lab")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding == "ascii":
        sys.stdout.reconfigure(encoding="utf-8")  # Paths and recognised text are not ASCII, whatever the locale.
    try:
        app()
    except FleetError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
