"""The `onhost` package in the two forms that reach hosts: a line on standard input, and an archive for the units."""

import base64
import contextlib
import getpass
import io
import json
import os
import socket
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ocrfleet import onhost
from ocrfleet.core.errors import FleetError
from ocrfleet.onhost.server import MARK

# The rest of standard input stays for the program. Nothing is written to the host, and no argument holds data.
COMMAND = "python3 -I -S -B -X utf8 -c 'import sys; exec(sys.stdin.buffer.readline())'"

LOADER = """
import importlib.util, sys
if sys.version_info < (3, 7):
    sys.exit("python3 is %d.%d, and ocrfleet needs 3.7 or later on hosts" % sys.version_info[:2])
class Loader:
    def find_spec(self, name, path=None, target=None):
        if name in SOURCES:
            return importlib.util.spec_from_loader(name, self, is_package="." not in name)
    def create_module(self, spec):
        return None
    def exec_module(self, module):
        exec(compile(SOURCES[module.__name__], module.__name__, "exec"), module.__dict__)
sys.meta_path.insert(0, Loader())
"""


class HostError(FleetError):
    """A host did not do what was asked. The message does not name it."""


@cache
def sources() -> dict[str, str]:
    return {path.stem: path.read_text("utf-8") for path in sorted(Path(onhost.__file__).parent.glob("*.py"))}


@cache
def loader() -> str:
    modules = {f"onhost.{name}".removesuffix(".__init__"): text for name, text in sources().items()}
    return base64.b64encode(zlib.compress(f"SOURCES = {modules!r}\n{LOADER}".encode())).decode()


def first_line(verb: str, arguments: Mapping[str, object]) -> str:
    """What makes COMMAND call a function of `onhost`."""
    load = f"import base64, json, zlib; exec(zlib.decompress(base64.b64decode('{loader()}')))"
    return f"{load}; import onhost.server; onhost.server.main({verb!r}, json.loads({json.dumps(arguments)!r}))\n"


@cache
def agent_archive() -> bytes:
    """The same bytes on every controller: no times, and no compression."""
    files = {f"onhost/{name}.py": text for name, text in sources().items()}
    # By its real path, since a deploy may move the link while a hook still has modules to import.
    files["__main__.py"] = (
        "import os, sys\nsys.path[0] = os.path.realpath(sys.path[0])\nfrom onhost.__main__ import main\nmain()\n"
    )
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
    message: dict[str, Any] = json.loads(line.removeprefix(MARK)) if line.startswith(MARK) else {}
    if "error" in message:
        raise HostError(message["error"])
    return message


def parse_result(lines: Iterable[str], errors: str) -> Any:
    for line in lines:
        if "result" in (message := parse_message(line)):
            return message["result"]
    raise HostError(errors.strip()[-500:] or "it gave no answer")


def deployer_name() -> str:
    try:
        user = os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        user = f"uid {os.getuid()}"
    return f"{user}@{socket.gethostname()} (pid {os.getpid()})"
