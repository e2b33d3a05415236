"""The kinds of value in site files and recipes. Each refusal says what to write instead."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, GetJsonSchemaHandler
from pydantic_core import CoreSchema

from ocrfleet.site.findings import CHECKS
from ocrfleet.site.hostnames import host_name

T = TypeVar("T")

_SERVICE_NAME = r"[a-z0-9][a-z0-9_-]{0,31}"
_SYSTEM_FOLDERS = re.compile(
    r"/(bin|boot|dev|etc|lib|lib32|lib64|proc|run|sbin|sys|tmp|var/(tmp|run|lock|lib/ocrfleet))(/.*)?"
    r"|/usr/(?!local/).*|/usr/local/(Ascend|cuda|bin|etc|include|lib|lib64|sbin|share|src)"
    r"|/(data|home(/[^/]+)?|media|mnt|opt|root|srv|usr|var|var/(cache|lib|local|log|opt|spool))?"
)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The likeliest meant choice, or else all of them."""
    names = list(choices)
    close = difflib.get_close_matches(word.lower(), names, n=1)
    return f'Did you mean "{close[0]}"?' if close else f"Choose from: {', '.join(names)}."


@dataclass(frozen=True, eq=False)
class _Rule(AfterValidator):
    """A check that a JSON Schema can state too."""

    keywords: dict[str, object]

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return handler(schema) | self.keywords


def _like(pattern: str, wanted: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f'"{value}" is not {wanted}')
        return value

    return _Rule(check, {"pattern": f"^(?:{pattern})$"})


def _among(choices: Iterable[str], kind: str) -> AfterValidator:
    def check(value: str) -> str:
        if value not in choices:
            raise ValueError(f'"{value}" is not {kind}. {suggest(value, choices)}')
        return value

    return _Rule(check, {"enum": list(choices)})


def _inner_path(value: str) -> str:
    if not value or value.startswith(("/", "-")) or ".." in value.split("/"):
        raise ValueError(f'"{value}" must be a relative path without "..", such as package/module.py')
    return value


def _root(value: str) -> str:
    parts = [part for part in value.split("/") if part]
    if not re.fullmatch(r"/[A-Za-z0-9._/-]*", value) or {".", ".."} & set(parts):
        raise ValueError(f'"{value}" is not an absolute path of letters, digits and ._-, such as /data/ocrfleet')
    folder = "/" + "/".join(parts)
    if _SYSTEM_FOLDERS.fullmatch(folder):
        raise ValueError(
            f"{folder} belongs to the system or to a user. Name a folder for ocrfleet alone, such as /data/ocrfleet"
        )
    return folder


def _service_name(value: str) -> str:
    if not re.fullmatch(_SERVICE_NAME, value):
        raise ValueError("a service's name goes into unit names. Use at most 32 lower-case letters, digits, - and _")
    if value in {"front", "gateway"} or value.endswith(("-front", "-switch")):
        raise ValueError(f'"{value}" would clash with one of ocrfleet\'s own units. Choose another name')
    return value


def _site_name(value: str) -> str:
    name = unicodedata.normalize("NFC", value).strip()
    if not (0 < len(name) <= 64 and name.isprintable()):
        raise ValueError("must be one line of 1 to 64 visible characters, such as prod")
    return name


def device_numbers(value: object, wanted: str = "a list") -> list[int]:
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    for item in items:
        if not re.fullmatch(r"[0-9]{1,5}", str(item).strip()):
            raise ValueError(f'"{item}" is not a device number. Write {wanted}, such as [0, 1, 2, 3]')
    numbers = sorted(int(item) for item in items)
    if len(set(numbers)) < len(numbers):
        raise ValueError("names a device twice. List each once")
    return numbers


def count_or_share(value: object) -> int | str:
    found = re.fullmatch(r"([0-9]{1,9}) ?(%?)", str(value).strip())
    if not found or int(found[1]) < 1 or (found[2] and int(found[1]) > 100):
        raise ValueError(f'"{value}" is neither a count of 1 or more nor a share from 1% to 100%')
    return f"{int(found[1])}%" if found[2] else int(found[1])


def _floating_ip(value: object) -> str:
    with suppress(ValueError):
        address = IPv4Address(str(value))
        if not (address.is_loopback or address.is_multicast or address.is_unspecified or address.is_reserved):
            return str(address)
    raise ValueError(f'"{value}" is no IPv4 address for a host. Write one such as 10.0.0.100, with no port or prefix')


FloatingIp = Annotated[str, BeforeValidator(_floating_ip)]
Many = Annotated[list[T], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Arch = Annotated[str, _among(("aarch64", "x86_64"), "a known architecture")]
Check = Annotated[str, _among(CHECKS, "a check")]
Chip = Annotated[str, _among(("A2", "A3", "310P"), "a chip generation that vLLM runs on")]
CountOrShare = Annotated[int | str, BeforeValidator(count_or_share)]
DeviceNumbers = Annotated[list[int], BeforeValidator(lambda value: device_numbers(value))]
Dotted = Annotated[str, _like(r"\d+(\.\d+)*", "a version of numbers and dots, such as 2.31")]
EnvName = Annotated[str, _like(r"[A-Za-z_]\w*", "a variable's name. Use letters, digits and _, and no digit first")]
GitRef = Annotated[str, _like(r"\w[\w./+-]*", "a branch, a tag or a commit")]
HostName = Annotated[str, AfterValidator(host_name)]
Identifier = Annotated[str, _like(r"[A-Za-z_]\w*", "the name of a Python function")]
InnerPath = Annotated[str, AfterValidator(_inner_path)]
Interpreter = Annotated[str, _like(r"[\w/][\w./+-]*", "an interpreter, such as /usr/local/bin/python3.11")]
Name = Annotated[str, _like(r"[A-Za-z0-9][\w.+-]*", "a name. Use letters, digits and ._+-, and no sign first")]
OsPackage = Annotated[str, _like(r"[A-Za-z0-9][\w.+:-]*", "the name of one OS package")]
PythonVersion = Annotated[str, _like(r"3\.[1-9]\d", 'a Python version of 3.10 or later, such as "3.11"')]
Repository = Annotated[str, _like(r"\w[\w.-]*/\w[\w.-]*", "a model's id, such as PaddlePaddle/PaddleOCR-VL")]
Root = Annotated[str, _Rule(_root, {"pattern": "^/"})]
ServiceName = Annotated[str, _Rule(_service_name, {"pattern": f"^{_SERVICE_NAME}$"})]
SiteName = Annotated[str, AfterValidator(_site_name)]
# Not str.lower itself: reading the signature of a builtin slows the start of every command.
Sha256 = Annotated[str, _like(r"[0-9a-fA-F]{64}", "a SHA-256 of 64 hex digits"), AfterValidator(lambda it: it.lower())]
Url = Annotated[str, _like(r"https?://\S+", "an http or https URL")]
User = Annotated[str, _like(r"\w[\w.@\\$-]*", "a user name")]
Version = Annotated[str, _like(r"\d[\w.+!-]*", 'one exact version, such as "2.8.3"')]
HostPath = Annotated[str, _like(r"/[^:,\x00-\x1f]*", "an absolute path with no colon or comma")]
Image = Annotated[
    str, _like(r"[a-z0-9][a-z0-9._:/-]*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?", "an image, such as REGISTRY/NAME:TAG")
]
Size = Annotated[str, _like(r"\d+[kmg]", "a size, such as 1g or 512m")]
