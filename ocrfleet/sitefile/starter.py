"""The commented site file that `ocrfleet init` writes."""

import json
import math
import os
import re
import secrets
import textwrap
from pathlib import Path

import yaml

from ocrfleet.console.printable import blanked
from ocrfleet.errors import InputError
from ocrfleet.site.hostnames import MAX_HOSTS, expand
from ocrfleet.site.recipe import CALLERS
from ocrfleet.sitefile.fleet import site_file
from ocrfleet.sitefile.recipes import load_recipe, shipped_recipes
from ocrfleet.sitefile.takeover import Match

_TEXT = """\
# Which recipes run on which hosts. Check it with `ocrfleet validate`, then run `ocrfleet plan`.
version: 1
# Each host records this name and refuses any other site. Give a copy of this file, as for staging, another.
name: {name}

services:
  ocr:
    # A name from `ocrfleet recipes`, or the path of your own recipe.
    recipe: {recipe}
    # Names as ssh knows them. A range is written "atlas-[01:16]".
    hosts: {hosts}
    # The devices to run on: all, or a list such as [0, 1, 2, 3].
    devices: all
    port: {port}
    # Any key of the recipe can be changed here. null removes a flag or a variable.
    # serve: {{max-num-seqs: 256}}
    # env: {{OMP_NUM_THREADS: "1"}}
    # A folder on this machine, in place of the recipe's model hub.
    # weights: {{path: /data/PaddleOCR-VL}}

# Settings for single hosts.
# hosts:
#   {first}: {{exclude_devices: [3]}}

# ~/.ssh/config applies. A user other than root needs sudo.
# ssh: {{user: ops, sudo: true}}

# Hosts that give one address for all of the above.
# gateways: [gw-1]

# How many replicas may restart at once: a count, or a share.
# rollout: {{max_unavailable: 25%}}
"""
_TAKEN_OVER = """\
# Read from servers that were started by hand. Those keep their cards and ports until you stop them yourself.
version: 1
name: {name}

services:
"""
_VLM = """    vlm: vlm
  # The model that it calls. Choose the recipe for your hardware.
  vlm:
    recipe: {recipe}
    hosts: {hosts}{cards}

# Settings for single"""
_OTHER_CARDS = """
    # List every card but the one that finds the layout.
    devices: [1]"""


def site_name(file: Path) -> str:
    """The folder's name, with an ending of its own, since two teams may well both have a folder "ocr"."""
    words = re.findall(r"[a-z0-9]+", file.parent.name.lower())
    return f"{'-'.join(words)[:32].rstrip('-') or 'site'}-{secrets.token_hex(3)}"


def write_starter(recipe: str, patterns: list[str]) -> Path:
    """Write the site file where the other commands look for it. An existing one is never touched."""
    file = site_file()
    loaded = load_recipe(recipe)
    try:
        hosts = [host for pattern in patterns for host in expand(pattern)]
    except ValueError as error:
        raise InputError(f"--hosts: {error}.") from None
    if not 0 < len(hosts) <= MAX_HOSTS or len(set(hosts)) < len(hosts):
        raise InputError(f"--hosts: name 1 to {MAX_HOSTS} hosts, each once.")
    if recipe not in shipped_recipes():
        path = os.path.expanduser(recipe)
        path = path if os.path.isabs(path) else os.path.join(".", os.path.relpath(path, file.parent))
        recipe = json.dumps(path, ensure_ascii=False)
    text = _TEXT.format(
        name=site_name(file), recipe=recipe, hosts=json.dumps(patterns), port=loaded.port, first=hosts[0]
    )
    if loaded.engine in CALLERS:
        paddle = "paddleocr-vl-1.6-atlas" if loaded.pipeline.defaults else "paddleocr-vl-atlas"
        paddle = "paddleocr-vl-1.6-cuda" if loaded.accelerator == "cuda" else paddle
        reader = paddle if loaded.engine == "pipeline" else "deepseek-ocr-2-atlas"
        cards = "" if loaded.accelerator == "cpu" else _OTHER_CARDS
        text = text.replace("devices: all", "devices: [0]") if cards else text
        vlm = _VLM.format(hosts=json.dumps(patterns), recipe=reader, cards=cards)
        text = text.replace("\n# Settings for single", vlm, 1)
    return write_new(file, text)


def write_taken_over(matches: list[Match], ssh: dict[str, object]) -> Path:
    """A site file with the services that match servers which were started by hand."""

    def indented(content: object, indent: str) -> str:
        return textwrap.indent(yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=math.inf), indent)

    file = site_file()
    text = _TAKEN_OVER.format(name=site_name(file))
    for number, each in enumerate(matches, 1):
        text += f"  {'ocr' if number == 1 else f'ocr-{number}'}:\n"
        text += "".join(f"    # {blanked(note)}\n" for note in each.notes) + indented(each.settings, "    ")
    return write_new(file, text + (f"\n{indented({'ssh': ssh}, '')}" if ssh else ""))


def write_new(file: Path, text: str) -> Path:
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except FileExistsError:
        raise InputError(f"{file} exists already. Edit it, or move it away first.") from None
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}.") from None
    return file
