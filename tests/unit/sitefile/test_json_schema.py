import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator
from typer.testing import CliRunner

from ocrfleet.cli.main import app
from ocrfleet.errors import InputError
from ocrfleet.site.model import Site
from ocrfleet.sitefile import load_site
from ocrfleet.sitefile.json_schema import DESCRIPTIONS, recipe_schema, site_schema
from ocrfleet.sitefile.recipes import SHIPPED
from ocrfleet.sitefile.starter import write_starter

ROOT = Path(__file__).parents[3]
SITE, RECIPE = Draft7Validator(site_schema()), Draft7Validator(recipe_schema())
HEAD = "services:\n  ocr:\n    recipe: paddleocr-vl-atlas\n    hosts: a\n"


def errors(validator, tree):
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(tree)]


def loads(folder, text):
    (folder / "fleet.yml").write_text(text)
    try:
        return bool(load_site(folder / "fleet.yml"))
    except InputError:
        return False


@pytest.mark.parametrize(("options", "validator"), [([], SITE), (["--recipe"], RECIPE)])
def test_the_command_prints_a_sound_schema(options, validator):
    printed = json.loads(CliRunner().invoke(app, ["schema", *options]).stdout)
    Draft7Validator.check_schema(printed)
    assert printed == validator.schema


@pytest.mark.parametrize(
    "file", [*SHIPPED.glob("*.yml"), *ROOT.glob("ocrfleet/lab/recipes/*.yml")], ids=lambda f: f.stem
)
def test_recipes_and_their_starters_pass(file, tmp_path, monkeypatch):
    assert errors(RECIPE, yaml.safe_load(file.read_bytes())) == []
    monkeypatch.setenv("OCRFLEET_FILE", str(tmp_path / "fleet.yml"))
    text = write_starter(str(file), ["n-[1:2]"]).read_text()
    with_examples = re.sub(r"(?m)^( *)# (?= *[\w-]+:( [\[{]|$))", r"\1", text)
    assert "\nssh:" in with_examples
    assert errors(SITE, yaml.safe_load(text)) == errors(SITE, yaml.safe_load(with_examples)) == []


def test_the_docs_examples_pass():
    """Most show a part of a site file, which is completed here."""
    least, checked = {"recipe": "r", "hosts": "a"}, 0
    for page in (*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")):
        for example in re.findall(r"(?ms)^```yaml\n(.*?)^```", page.read_text("utf-8")):
            tree = yaml.safe_load(example)
            if not isinstance(tree, dict) or not {*SITE.schema["properties"], *SERVICE, "extends"} & set(tree):
                continue  # Another program's file, or a comment alone.
            if "extends" in tree or "accelerator" in tree:
                found = errors(RECIPE, tree)
            else:
                tree = tree if set(tree) <= set(SITE.schema["properties"]) else {"services": {"ocr": tree}}
                services = {name: least | each for name, each in tree.get("services", {"ocr": {}}).items()}
                found = errors(SITE, tree | {"services": services})
            assert found == [], f"{page.name}:\n{example}"
            checked += 1
    assert checked >= 8


SERVICE = SITE.schema["properties"]["services"]["additionalProperties"]["properties"]
SOUND = [
    "    port: '80'\n    api_key: 'no'\n    python: '3.10'\n    devices: '0, 1'\n    waive: disk\n    lock: null",
    "    devices: 2\n    golden: pages\n    gate: {languages: zh, size: [640, '128'], max_error: '0.1'}\n    serve:",
    "    packages: {a: 1.10, b: '==2', c: {path: c.whl}, torch-npu: null}\n    env: {A: 0755, B: no, C: ~}",
    "    packages: [a==1]\n    patches: [a.patch, {name: b, url: 'https://h.example/b'}]",
    "    serve: {--a_b: '{\"a\": 1}', c-d: {e: [1]}, async-scheduling: null}\n    ask: {prompts: {table: null}}",
    "    image: {A2: r.example/a:1}\n    patches: {fia-4in1: {strip: 2}}\n    weights: {revision: 1.10}",
    "version: 1\ngateways: g\nhosts: {a: {exclude_devices: 3}, g: }\nrollout: {max_unavailable: 25%}\ntransfer:",
    "cann: {files: f}\nos_package_files: f\nfirewall: open\nssh: {jump: b, sudo: yes}\nmirrors: {registry: m.example}",
]
MISTAKEN = [
    *("    devises: all", "    port: many", "    port: 70000", "    devices: []", "    devices: All", "    extends: x"),
    *("    expose: open", "    waive: [nothing]", "    serve: [a]", "    env: {1A: x}", "    env: {A: [x]}"),
    *("    gate: {max_eror: 1}", "    gate: {languages: [de]}", "    gate: {size: [640]}", "    api_key: s3cret"),
    *("    packages: {a: '>=1'}", "    packages: [a]", "    packages: {a: {uri: x}}", "    patches: [{pth: x}]"),
    *("    golden: {task: ocr}", "    weights: {sha256: {a: b}}", "    name: x", "    image: {A9: r.example/a:1}"),
    *("  two: {hosts: b}", "  two:", "  Two: {recipe: paddleocr-vl-cuda, hosts: b}", "version: 2", "members: {}"),
    *("hosts: [a]", "ssh: {password: x}", "firewall: true", "tls: {cert: c}", "root: data", "cann: {files: []}"),
    *("rollout: {max_unavailable: 0}", "rollout: {max_unavailable: half}", "mirrors: {pypi: index.example}"),
]


@pytest.mark.parametrize("lines", [*SOUND, *MISTAKEN])
def test_the_schema_and_the_loader_agree(tmp_path, lines):
    text = f"{HEAD}{lines}\n"
    assert SITE.is_valid(yaml.safe_load(text)) == loads(tmp_path, text) == (lines in SOUND)


def test_a_recipe_has_no_keys_of_a_service():
    assert RECIPE.is_valid({"extends": "a", "port": 1})
    assert not RECIPE.is_valid({"extends": "a", "hosts": ["a"]})


def test_every_key_is_in_the_docs():
    page = (ROOT / "docs/site-file.md").read_text("utf-8")
    model = Site.model_json_schema()
    unwritten = {
        "Site": {"file", "members", "logins"},
        "Service": {"name", "secrets", "own_host"},
        "HostSettings": {"secrets"},
        "InventoryLogin": {"host"},
    }
    described = yaml.safe_load(DESCRIPTIONS.read_bytes())
    for name, each in {"Site": model, **model["$defs"]}.items():
        spans = re.findall(r"`([^`\n]+)`|\{(path): ", page)
        words = set(re.findall(r"\w+", " ".join(map("".join, spans))))
        keys = set(each.get("properties", ())) - unwritten.get(name, set())
        assert keys - words == set(), name
        assert set(described.get(name, ())) - keys <= {"version", "name"}, name
