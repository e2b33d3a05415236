"""A documents service in the site file and in plans, and teams' keys."""

import json

import pytest

from ocrfleet.artifacts.server_code import server_files
from ocrfleet.cli.keys import checked_terms
from ocrfleet.errors import FleetError, InputError
from ocrfleet.plan import key_changes
from ocrfleet.plan.model import Survey
from ocrfleet.plan.staging.pipelines import upstream_of
from ocrfleet.release.engines import documents_config
from ocrfleet.release.model import Launchable, documents_of
from ocrfleet.sitefile import load_site
from ocrfleet.state.keys import Key, Keyring, KeySet, key_hash
from ocrfleet.state.snapshot import Installation, Proxy

MODEL = "  ocr: {recipe: lightonocr-cuda, hosts: [a, b]}\n"
PIPELINE = "  layout: {recipe: paddleocr-vl-pipeline, hosts: [a], vlm: ocr}\n"


def site_with(folder, documents, others=MODEL, rest=""):
    (folder / "fleet.yml").write_text(
        f"services:\n  api: {{recipe: documents, hosts: [a], {documents}}}\n{others}{rest}"
    )
    return load_site(folder / "fleet.yml", check_flags=True)


def settings_of(site):
    api = site.services["api"]
    release = Launchable(model="api", documents=documents_of(api, site), vlm=upstream_of(api, site, str))
    return json.loads(documents_config(release))


def test_it_asks_as_its_model_wants_at_every_front_or_gateway(tmp_path):
    found = settings_of(site_with(tmp_path, "vlm: ocr, ask: {dpi: 150}, documents: {max_pages: 9}"))
    assert found["urls"] == ["http://a:8000/v1", "http://b:8000/v1"]
    assert (found["prompt"], found["max_pages"], found["max_jobs"]) == ("", 9, 1000)
    assert found["ask"] == {"temperature": 0.2, "top_p": 0.9, "max_tokens": 4096, "dpi": 150, "longest_side": 1540}
    site = site_with(tmp_path, "vlm: layout", PIPELINE + MODEL, "gateways: [g, h]")
    assert settings_of(site)["urls"] == ["http://g:8080/layout-parsing", "http://h:8080/layout-parsing"]
    assert site.with_upstreams(["api"]) == ["ocr", "layout", "api"]
    assert (site.services["api"].devices, site.services["api"].max_body_mb) == ([0, 1], 512)


@pytest.mark.parametrize(
    ("documents", "others", "words"),
    [
        ("port: 1", MODEL, "must name the service that reads the pages: ocr"),
        ("vlm: api", MODEL, "must name the service that reads the pages: ocr"),
        ("vlm: ocr, expose: direct", MODEL, "needs its front"),
        ("vlm: ocr, serve: {max-num-seqs: 2}", MODEL, "Set this on ocr"),
        ("vlm: ocr", MODEL.replace("}", ", expose: direct}"), "Give ocr expose: front"),
        ("vlm: ocr", MODEL.replace("}", ", documents: {max_jobs: 1}}"), "only for the recipe documents"),
        ("vlm: layout", MODEL + PIPELINE.replace("vlm: ocr", "vlm: api"), "reads the pipeline's blocks: ocr"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, documents, others, words):
    with pytest.raises(InputError, match=words):
        site_with(tmp_path, documents, others)


def test_the_server_is_sent_no_code_of_the_controller():
    folders = {name.split("/")[1] for name in server_files()}
    assert folders == {"__init__.py", "errors.py", "console", "documents", "filtering", "reading", "site"}
    assert "ocrfleet/site/recipe.py" not in server_files()


TEAM = Key(sha256=key_hash("team"), added="2", name="archive", priority="batch")


def survey(keys, knows_teams=True):
    front = Proxy(config="", unit="", running=True, drift=None, ports=[1], tls=False, knows_teams=knows_teams)
    return Survey({"a": Installation(keys=keys, proxies={"ocr": front})}, {}, [], str)


def test_a_teams_key_outlasts_rotation_and_goes_by_name():
    keys = key_changes.team_addition(survey(KeySet().adding("old", "1")), TEAM).keys
    assert key_changes.retirement(survey(keys), Keyring("f"), ()).keys == keys
    keys = key_changes.addition(survey(keys), Keyring("f", "old"), "new", "3").keys
    keys = key_changes.retirement(survey(keys), Keyring("f", "new"), ()).keys
    assert keys.hashes == {key_hash("team"), key_hash("new")}
    for ids, words in (([TEAM.id], "only by name"), ([key_hash("new")[:8]], "with no key")):
        with pytest.raises(InputError, match=words):
            key_changes.retirement(survey(keys), Keyring("f"), ids)
    with pytest.raises(InputError, match="named archive already"):
        key_changes.team_addition(survey(keys), TEAM)
    assert key_changes.team_retirement(survey(keys), ["archive"]).keys.hashes == {key_hash("new")}
    assert [len(each) for each in keys.model_dump()["keys"]] == [7, 3]


def test_proxies_that_would_ignore_the_terms_get_no_teams_key():
    with pytest.raises(FleetError, match="deploy first"):
        key_changes.team_addition(survey(KeySet().adding("old", "1"), knows_teams=False), TEAM)


@pytest.mark.parametrize(
    "terms",
    [
        *((name, None, None, None) for name in ("", "a b", "a/b", "-a", "a" * 33, "a\n", "Fleet", "host")),
        ("a", "low", None, None),
        ("a", None, 0, None),
        *(("a", None, None, day) for day in ("", "2001-01-01", "2999-02-30", "30/06/2999")),
    ],
)
def test_bad_terms_are_refused(terms):
    with pytest.raises(InputError):
        checked_terms(*terms)
