"""The entry point. Command modules import what is heavy only when they run."""

import sys

import typer

from ocrfleet.cli import inspect, site
from ocrfleet.core.errors import FleetError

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


for command in (site.init, site.recipes, site.validate, inspect.inspect):
    app.command()(command)


def main() -> None:
    try:
        app()
    except FleetError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
