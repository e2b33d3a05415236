"""`init`, `recipes`, `validate` and `schema`: the commands that touch no host."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

from ocrfleet.cli.output import JsonOption, print_json, print_table
from ocrfleet.errors import InputError
from ocrfleet.release.engines import CommandLine, command
from ocrfleet.release.model import DocumentsServer, Launchable, Upstream
from ocrfleet.site.argv import serve_env, serve_flags
from ocrfleet.site.model import Service
from ocrfleet.site.recipe import Recipe
from ocrfleet.sitefile import load_recipe, load_site, shipped_recipes
from ocrfleet.sitefile.starter import write_starter
from ocrfleet.text import without_credentials

_MODEL_DIR = "MODEL_DIR"
_USUAL_RECIPE = "paddleocr-vl-1.6-atlas"


def init(
    recipe: Annotated[str | None, typer.Option(help=f"A shipped recipe, or a path. Default: {_USUAL_RECIPE}.")] = None,
    hosts: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Names, or ranges like n-[01:16].")] = None,
    origin: Annotated[
        str | None, typer.Option("--from", metavar="[USER@]HOST", help="Match the server that runs there now.")
    ] = None,
    ssh_config: Annotated[Path | None, typer.Option(metavar="FILE", help="With --from: not ~/.ssh/config.")] = None,
    # So that `--hosts a b c` works as it reads.
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="HOST")] = None,
) -> None:
    """Start a project: a commented site file, deploy.py, inventories/ and .gitignore."""
    from ocrfleet.cli.project import write_project

    patterns = " ".join([*(hosts or []), *(more or [])]).replace(",", " ").split()
    if (origin and patterns) or (ssh_config and not origin):
        raise InputError("--from takes the place of --hosts, and --ssh-config goes with --from.")
    if origin:
        from ocrfleet.cli.takeover import write_from

        file = write_from(origin, ssh_config, recipe)
    else:
        file = write_starter(recipe or _USUAL_RECIPE, patterns or ["host-1.example"])
    if others := write_project(file):
        print(f"Wrote {', '.join(others)}.")
    print(f"Wrote {file}. {'Check' if patterns or origin else 'Put your hosts in'} it, then run `ocrfleet plan`.")


def recipes(
    name: Annotated[str | None, typer.Argument(help="A shipped recipe, or a path.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the shipped recipes, or show one resolved."""
    if name is None:
        _list_recipes(as_json)
        return
    recipe = load_recipe(name)
    fields = _redacted(recipe.model_dump(mode="json", exclude_none=True, exclude={"serve", "env"}))
    shown = {"name": name, "argv": _argv(recipe), "env": _redacted(serve_env(recipe)), "image": None, **fields}
    shown["files"] = _redacted(_command(recipe).files)
    if as_json:
        print_json(shown)
    else:
        shown["argv"] = shlex.join(shown["argv"])
        print(yaml.safe_dump(shown, sort_keys=False, allow_unicode=True, width=1000), end="")


def validate(as_json: JsonOption = False) -> None:
    """Check the site file, its recipes and vLLM's flags, offline."""
    site = load_site(check_paths=True, check_flags=True, warn=lambda doubt: print(f"Warning: {doubt}", file=sys.stderr))
    if site.tls:
        from ocrfleet.rollout.certificate import valid_certificate

        valid_certificate(site)
    services: dict[str, dict[str, Any]] = {
        name: {
            **service.model_dump(include={"recipe", "hosts", "port", "devices"}),
            **_launch(service),
            "own_settings": {h: _launch(own) for h in service.hosts if (own := site.on_host(service, h)).own_host},
        }
        for name, service in site.services.items()
    }
    if as_json:
        print_json({"services": services})
        return
    for name, service in services.items():
        hosts = service["hosts"]
        where = ", ".join(hosts) if len(hosts) <= 4 else f"{len(hosts)} hosts ({hosts[0]} ... {hosts[-1]})"
        print(f"{name}: {service['recipe']} on {where}, port {service['port']}")
        for host, launch in {"": service, **service["own_settings"]}.items():
            print(f"{name} on {host}:\n" if host else "", end="")
            print("  " + " ".join(f"{key}={shlex.quote(value)}" for key, value in launch["env"].items()))
            print("  " + shlex.join(launch["argv"]))
    print(f"{site.file} is valid.")


def schema(recipe: Annotated[bool, typer.Option("--recipe", help="That of recipes instead.")] = False) -> None:
    """Print the JSON Schema of site files, for editors."""
    from ocrfleet.sitefile.json_schema import recipe_schema, site_schema

    print_json(recipe_schema() if recipe else site_schema())


def _list_recipes(as_json: bool) -> None:
    found = {name: load_recipe(name) for name in shipped_recipes()}
    fields = ("accelerator", "licence", "description")
    rows = [{"name": name, **{field: getattr(recipe, field) for field in fields}} for name, recipe in found.items()]
    if as_json:
        print_json({"recipes": rows})
    else:
        print_table(
            [each.upper() for each in ("name", *fields)], ([each or None for each in row.values()] for row in rows)
        )


def _launch(service: Service) -> dict[str, Any]:
    secrets = {name: f"(from {variable})" for name, variable in service.secrets.items()}
    return {"argv": _argv(service), "env": _redacted(serve_env(service)) | secrets}


def _argv(recipe: Recipe) -> list[str]:
    """What `expose: direct` runs on the first device."""
    return [without_credentials(word) for word in _command(recipe).argv]


def _command(recipe: Recipe) -> CommandLine:
    model, vlm = next(iter(recipe.model_names), "MODEL"), Upstream(origin="VLM_ORIGIN", model="VLM_MODEL")
    documents = DocumentsServer(**dict(recipe.documents))
    engine = Launchable(
        accelerator=recipe.accelerator,
        engine=recipe.engine,
        model=model,
        pipeline=recipe.pipeline,
        documents=documents,
        vlm=vlm,
    )
    return command(engine, serve_flags(recipe), _MODEL_DIR, "CONFIG_DIR", "0.0.0.0", recipe.port)


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    return without_credentials(value) if isinstance(value, str) else value
