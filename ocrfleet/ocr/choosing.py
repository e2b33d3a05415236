"""From the user's options to the endpoints, and the way to ask them."""

import os
import re
from dataclasses import dataclass, replace
from importlib.util import find_spec

import httpx

from ocrfleet.errors import FleetError, InputError
from ocrfleet.ocr.discovery import Target, choose_services, discover, endpoint_of, floating_endpoints, written_endpoints
from ocrfleet.ocr.limits import MOST_PAGES
from ocrfleet.plan.traffic.proxies import seats_of
from ocrfleet.reading.asking.client import Endpoint, TryAgain, served_models
from ocrfleet.site.asking import CHAT_ROUTE, PIPELINE_ROUTE
from ocrfleet.site.recipe import Ask, Gate, Recipe
from ocrfleet.sitefile import load_recipe, load_site, shipped_recipes, site_file
from ocrfleet.state.keys import checked_key
from ocrfleet.text import without_credentials

FOREIGN_KEY = "OPENAI_API_KEY"


@dataclass(frozen=True)
class ChosenFleet:
    target: Target
    task: str
    ask: Ask
    prompt: str
    concurrency: int
    notes: tuple[str, ...]

    @property
    def model(self) -> str:
        return next(iter(self.target.endpoints)).model


def choose(
    service: str | None, url: str | None, model: str | None, recipe: str | None, task: str | None
) -> ChosenFleet:
    if url is not None and service is not None:
        raise InputError("Give --url or --service, not both.")
    if url is None and model is not None:
        raise InputError("--model goes with --url. Choose among the site's models with --service.")
    named = load_recipe(recipe) if recipe is not None else None
    if url is None:
        if not site_file().exists():
            raise InputError(f"There is no site file {site_file()}. Name one in OCRFLEET_FILE, or a server with --url.")
        site = load_site()
        services = choose_services(site, service, layout=task is None)
        _prompt(named or services[0], task)  # Before the wait for SSH.
        target = discover(site, services)
    else:
        target = _at_url(_base_url(url), model)
    asked, first = named or target.recipe, next(iter(target.endpoints))
    ask, notes = asked.ask if asked else Ask(), list(target.notes)
    if first.is_pipeline:
        if task:
            raise InputError(f"{first.url} reads whole pages. Leave --task out, or name the model's own URL.")
    elif not asked:
        notes.append(f'No recipe serves {first.model}, so it is asked "{Gate().prompt}". Name another with --recipe.')
    elif not ask.whole_pages and not task:
        pipeline = "paddleocr-vl-1.6-pipeline" if "1.6" in first.model else "paddleocr-vl-pipeline"
        way = f"Deploy the recipe {pipeline} in front of it" if "Paddle" in first.model else "Use its makers' client"
        notes.append(
            f"{first.model} is made for blocks of a page. Without a layout service, whole pages will read poorly. "
            f"{way}, or pass --task ocr if the images are blocks."
        )
    if task:
        ask = ask.model_copy(update={"layout": None})
    elif ask.layout and not find_spec("mineru_vl_utils"):
        raise InputError(f"{first.model} reads pages through MinerU's client. Run: pip install 'ocrfleet[mineru]'")
    task = "layout" if first.is_pipeline else task or "ocr"
    prompt = "" if first.is_pipeline else _prompt(asked, task)
    return ChosenFleet(target, task, ask, prompt, _concurrency(target, first.is_pipeline), tuple(notes))


def _prompt(recipe: Recipe | None, task: str | None) -> str:
    prompts = recipe.prompts if recipe else {"ocr": Gate().prompt}
    if task is not None and task not in prompts:
        raise InputError(f"This model has no task {task}. It has {', '.join(prompts)}; see ask.prompts in its recipe.")
    return prompts[task or "ocr"]


def _concurrency(target: Target, is_pipeline: bool) -> int:
    # PaddleX by itself parses one page at a time.
    seats = 2 if is_pipeline and not target.recipe else seats_of(target.recipe)
    replicas = max(target.replicas, len(target.endpoints))
    return min(seats * replicas, MOST_PAGES)


def _base_url(written: str) -> str:
    shown = without_credentials(written)
    try:
        url = httpx.URL(written if "://" in written else f"http://{written}")
        is_valid = url.scheme in ("http", "https") and re.fullmatch(r"[\w.:-]+", url.host) and (url.port or 0) < 65536
        url.host.encode("idna")
    except (httpx.InvalidURL, ValueError):
        is_valid = False
    if "@" in written or "?" in written:
        raise InputError(f"--url takes no login and no query. Put the key in {FOREIGN_KEY}.")
    if not is_valid:
        raise InputError(f"{shown!r} is not a server's URL. Write it as in http://127.0.0.1:8000/v1.")
    path = url.path.rstrip("/").removesuffix(CHAT_ROUTE)
    return str(url.copy_with(path=path or "/v1", fragment=None))


def _at_url(url: str, model: str | None) -> Target:
    if own := _in_site(url, model):
        return own
    given = os.environ.get(FOREIGN_KEY, "").strip()
    key = checked_key(given, FOREIGN_KEY) if given else None
    advice = f"Put its key in {FOREIGN_KEY}. The fleet's key goes only to the URLs of the site file."
    endpoint = Endpoint(url, model or "", key, key_advice=advice)
    if endpoint.is_pipeline:
        return Target(None, {replace(endpoint, model=model or PIPELINE_ROUTE.strip("/")): 1}, 1)
    model = model or _only_model(endpoint)
    recipes = (load_recipe(name) for name in shipped_recipes())
    recipe = next((each for each in recipes if each.model_names[:1] == [model]), None)
    return Target(recipe, {replace(endpoint, model=model): 1}, 1)


def _in_site(url: str, model: str | None) -> Target | None:
    """Only here does a URL get the fleet's key."""
    try:
        site = load_site()
    except InputError:
        return None
    for service in site.services.values():
        for row in (*floating_endpoints(site, service), *written_endpoints(site, service)):
            if httpx.URL(str(row["url"])) == httpx.URL(url):
                if service.engine == "documents":
                    raise InputError(f"{url} takes whole documents. Post them there, or pass --service {service.name}.")
                return Target(service, {endpoint_of(site, {**row, "model": model or service.model}): 1}, 1)
    return None


def _only_model(endpoint: Endpoint) -> str:
    try:
        models = served_models(endpoint)
    except TryAgain as error:
        raise FleetError(f"{error}. Check the URL, and that the server has started.") from None
    # A recipe may give its one model several names.
    if len(models) != 1 and not (models and any(load_recipe(name).model_names == models for name in shipped_recipes())):
        listed = f"lists {', '.join(models)}" if models else "lists no model"
        raise InputError(f"{endpoint.url}/models {listed}. Check the URL, or name one with --model.")
    return models[0]
