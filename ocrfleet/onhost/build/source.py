"""Edits to Python source, placed by syntax tree."""

from __future__ import annotations

import ast
import codecs
from pathlib import Path

from .. import files
from ..errors import HostError


def is_cache(decorator: ast.expr) -> bool:
    target = decorator.func if isinstance(decorator, ast.Call) else decorator
    return getattr(target, "id", getattr(target, "attr", None)) == "lru_cache"


def with_cache(source: bytes, function: str) -> bytes:
    """The module with `@lru_cache()` on a top-level function. A text search would find its import and its callers."""
    found = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef) and node.name == function]
    if len(found) != 1:
        raise HostError(f"{function} is defined {len(found)} times at the top level, not once")
    if any(is_cache(decorator) for decorator in found[0].decorator_list):
        return source
    mark = codecs.BOM_UTF8 if source.startswith(codecs.BOM_UTF8) else b""
    lines = source[len(mark) :].splitlines(keepends=True)
    at = min([found[0].lineno, *(decorator.lineno for decorator in found[0].decorator_list)]) - 1
    end = b"\r\n" if lines[at].endswith(b"\r\n") else b"\n"
    return b"".join([mark, *lines[:at], b"from functools import lru_cache", end, b"@lru_cache()", end, *lines[at:]])


def cache_function(module: str, function: str) -> None:
    path = Path(module)
    if not path.is_file():
        raise HostError(f"the runtime has no {path.name} in {path.parent}")
    check_syntax(module)
    # A new file, since the installer may have hard-linked the old one.
    files.write(path, with_cache(path.read_bytes(), function), path.stat().st_mode & 0o777)


def check_syntax(*modules: str) -> None:
    for module in modules:
        try:
            compile(Path(module).read_bytes(), module, "exec", dont_inherit=True)
        except SyntaxError as error:
            raise HostError(f"{module} does not compile: line {error.lineno}: {error.msg}") from None
