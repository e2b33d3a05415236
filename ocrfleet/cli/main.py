"""The entry point. Command modules import what is heavy only when they run."""

import io
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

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
    maintain,
    ocr,
    operate,
    prometheus,
    releases,
    site,
    status,
    usage,
    verify,
)
from ocrfleet.cli.next_steps import next_step
from ocrfleet.errors import FleetError, InputError
from ocrfleet.sitefile.fleet import site_file

# By job, in the order of `--help`.
JOBS = {
    "Set up": ["init", "recipes", "validate", "schema", "inspect", "lock", "bundle"],
    "Change the fleet": ["plan", "deploy", "promote", "rollback", "remove"],
    "Read documents": ["ocr", "bench", "key", "usage"],
    "Look": ["status", "releases", "logs", "history", "prometheus"],
    "Find faults": ["doctor", "verify", "diagnose"],
    "Maintain": ["drain", "undrain", "restart", "exec", "reboot"],
    "Try without hardware": ["lab"],
}


class ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in JOBS.items():
            with formatter.section(job):
                summaries = [(self.commands[name].help or "").partition(". ")[0].rstrip(".") for name in names]
                formatter.write_dl([(name.ljust(width), text) for name, text in zip(names, summaries, strict=True)])


app = typer.Typer(
    cls=ByJob,
    help="Serve OCR models with vLLM on bare-metal Ascend and NVIDIA hosts.\n\n"
    "The site file is ./fleet.yml, or the file that OCRFLEET_FILE names.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ocrfleet {version('ocrfleet')}")
        raise typer.Exit


@app.callback()
def commands(
    version: Annotated[
        bool, typer.Option("--version", callback=show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


COMMANDS: list[Callable[..., None]] = [
    *(site.init, site.recipes, site.validate, site.schema, lock.lock, bundle.bundle, inspect.inspect),
    *(changes.plan, changes.deploy, changes.promote, changes.rollback, changes.remove),
    *(status.status, releases.releases, logs.logs, logs.history),
    *(changes.restart, operate.drain, operate.undrain, maintain.reboot),
    *(verify.verify, doctor.doctor, diagnose.diagnose, prometheus.prometheus, usage.usage),
    *(ocr.ocr, bench.bench),
]
for command in COMMANDS:
    app.command()(command)
app.command("exec")(maintain.execute)
app.add_typer(keys.app, name="key")
app.add_typer(lab.app, name="lab")


def ending(error: FleetError | SystemExit) -> str:
    names = [name for job in JOBS.values() for name in job]
    step = next_step(sys.argv[1:], names, error, site_file().name)
    return f"Next: {step}" if step else ""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding == "ascii":
        sys.stdout.reconfigure(encoding="utf-8")  # Paths and recognised text are not ASCII, whatever the locale.
    try:
        app()
    except FleetError as error:
        print(f"{error} {ending(error)}".rstrip(), file=sys.stderr)
        sys.exit(error.exit_code)
    except SystemExit as end:
        if end.code in (FleetError.exit_code, InputError.exit_code) and (line := ending(end)):
            sys.stdout.flush()
            print(line, file=sys.stderr)
        raise
