"""The `onhost` package as an archive, which the units call and which SSH commands run from memory."""

import base64
import contextlib
import getpass
import io
import json
import os
import socket
import zipfile
import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ocrfleet import onhost
from ocrfleet.errors import FleetError
from ocrfleet.onhost.files import sha256
from ocrfleet.onhost.layout import HOST_FILE, HostFunction, agent_link
from ocrfleet.onhost.server import MARK, verb_of

# The rest of standard input stays for the program. Nothing is written to the host, and no argument holds data.
READ_PROGRAM = "-B -X utf8 -c 'import sys; exec(sys.stdin.buffer.readline())'"
COMMAND = f"python3 -I -S {READ_PROGRAM}"

# It runs the archive that the host has installed if that is ours to the byte, and else asks for it.
LOADER = """
import json, os, sys
if sys.version_info < (3, 7):
    sys.exit("python3 is %d.%d, and ocrfleet needs 3.7 or later on hosts" % sys.version_info[:2])
exec(LOADING)
try:
    program = os.path.realpath(json.load(open(HOST_FILE))["root"] + AGENT)
    with open(program, "rb") as file:
        archive = file.read()
except Exception:
    program, archive = os.devnull, b""
if hashlib.sha256(archive).hexdigest() != HASH:
    import base64, zlib
    print(REQUEST, flush=True)
    archive = zlib.decompress(base64.b64decode(sys.stdin.buffer.readline()))
sys.meta_path.insert(0, Importer(archive, program))
import onhost.server
onhost.server.main(VERB, json.loads(ARGUMENTS))
"""
# For one call on any of pyinfra's hosts. It leaves the working folder as it is, for relative paths.
LONE_LOADER = """
import base64, json, os, sys, zlib
exec(LOADING)
sys.meta_path.insert(0, Importer(zlib.decompress(base64.b64decode(sys.stdin.buffer.readline())), os.devnull))
import onhost.server
os.umask(0o022)
onhost.server.answer(VERB, json.loads(ARGUMENTS))
"""
# The archive's entry point, after the text of `loading`. By its real path, since a deploy may move the link.
MAIN = """
import os
program = os.path.realpath(sys.path.pop(0))
with open(program, "rb") as file:
    sys.meta_path.insert(0, Importer(file.read(), program))
from onhost.__main__ import main
main()
"""
# The key of the message with which it asks.
WANTS_ARCHIVE = "wants_archive"


class HostError(FleetError):
    """A host did not do what was asked. The message does not name it."""


@cache
def sources() -> dict[str, str]:
    """By path without the ending, such as build/runtime."""
    folder = Path(onhost.__file__).parent
    paths = sorted(folder.rglob("*.py"))
    return {path.relative_to(folder).with_suffix("").as_posix(): path.read_text("utf-8") for path in paths}


def first_line(function: HostFunction, arguments: Mapping[str, object]) -> bytes:
    """What makes COMMAND call a function of `onhost`."""
    names = {
        "LOADING": sources()["loading"],
        "HOST_FILE": str(HOST_FILE),
        "AGENT": str(agent_link("/")),
        "HASH": agent_hash(),
        "REQUEST": f"\n{MARK}{json.dumps({WANTS_ARCHIVE: True})}",
        "VERB": verb_of(function),
        "ARGUMENTS": json.dumps(arguments),
    }
    return f"exec({LOADER!r}, {names!r})\n".encode()


def lone_input(function: HostFunction, arguments: Mapping[str, object]) -> list[str]:
    """All that a Python which runs READ_PROGRAM needs for one call, with no question in between."""
    names = {"LOADING": sources()["loading"], "VERB": verb_of(function), "ARGUMENTS": json.dumps(arguments)}
    return [f"exec({LONE_LOADER!r}, {names!r})", archive_line().decode()]


@cache
def archive_line() -> bytes:
    """The answer to WANTS_ARCHIVE."""
    return base64.b64encode(zlib.compress(agent_archive())) + b"\n"


@cache
def agent_text() -> str:
    """The archive, as an argument of a call."""
    return base64.b64encode(agent_archive()).decode()


@cache
def agent_hash() -> str:
    return sha256(agent_archive())


@cache
def agent_archive() -> bytes:
    """The same bytes on every controller: no times, and no compression."""
    files = {f"onhost/{name}.py": text for name, text in sources().items()}
    files["__main__.py"] = sources()["loading"] + MAIN
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return buffer.getvalue()


def decoded(output: bytes) -> str:
    """Hosts speak UTF-8, or else mostly GBK."""
    for encoding in ("utf-8", "gbk"):
        with contextlib.suppress(UnicodeError):
            return output.decode(encoding)
    return output.decode(errors="replace")


def readable(output: bytes) -> str:
    """The end of a program's complaints, as one line that cannot steer a terminal."""
    text = " ".join(word for line in output.splitlines() for word in decoded(line).split())
    return "".join(filter(str.isprintable, text))[-500:]


def parse_message(line: str) -> dict[str, Any]:
    """One of the host's messages. Banners and shell profiles give an empty one."""
    try:
        message: dict[str, Any] = json.loads(line.removeprefix(MARK)) if line.startswith(MARK) else {}
    except ValueError:
        return {}  # The link died in this line, which the next read finds.
    if "error" in message:
        raise HostError(message["error"])
    return message


def deployer_name() -> str:
    try:
        user = os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        user = f"uid {os.getuid()}"
    return f"{user}@{socket.gethostname()} (pid {os.getpid()})"
