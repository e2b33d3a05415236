"""The lru_cache edit and diffs."""

import ast
import codecs
import difflib
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ocrfleet.onhost import files
from ocrfleet.onhost.build import patches, source
from ocrfleet.onhost.errors import HostError
from ocrfleet.onhost.layout import agent_link
from ocrfleet.onhost.transfer import store
from ocrfleet.release.contents import Blob, PinnedPatch
from ocrfleet.ssh.program import agent_archive

MODULE = '''"""def index(): in a docstring, 文字"""
from __future__ import annotations
from os import getpid as index
def caller():
    return index(1)
class Holder:
    def index(self): ...
def plain(function):
    return function
{decorator}def index(
    device,
):
    return object()
'''
REAL_WHEELS = sorted(Path("/var/cache/ocrfleet-lab/downloads").glob("torch_npu-*.whl"))


@pytest.mark.parametrize("decorator", ["", "@plain\n@plain\n"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_edit_caches_the_definition_once(decorator, end):
    edited = source.with_cache(MODULE.format(decorator=decorator).replace("\n", end).encode(), "index")
    names = {}
    exec(edited, names)
    assert names["caller"]() is names["caller"]()
    assert edited.count(b"\n") == edited.count(end.encode())
    assert source.with_cache(edited, "index") == edited


def test_a_byte_order_mark_stays_first():
    compile(source.with_cache(codecs.BOM_UTF8 + b"def f(): ...\n", "f"), "module", "exec")


@pytest.mark.parametrize("decorator", ["@lru_cache", "@functools.lru_cache(maxsize=1)"])
def test_a_function_that_is_cached_already_is_left_alone(decorator):
    text = f"{decorator}\ndef f(): ...\n".encode()
    assert source.with_cache(text, "f") == text


@pytest.mark.parametrize(
    ("text", "words"), [("from x import f\n", "0 times"), ("def f(): ...\n" * 2, "2 times"), ("def f(:\n", "line 1")]
)
def test_a_module_without_one_clear_definition_is_refused(tmp_path, text, words):
    (tmp_path / "m.py").write_text(text)
    with pytest.raises(HostError, match=words):
        source.cache_function(str(tmp_path / "m.py"), "f")
    assert (tmp_path / "m.py").read_text() == text


@pytest.mark.skipif(not REAL_WHEELS, reason="the lab has not fetched torch_npu")
def test_the_edit_adds_two_lines_to_the_real_torch_npu():
    with zipfile.ZipFile(REAL_WHEELS[0]) as wheel:
        before = wheel.read("torch_npu/npu/utils.py")
    edited = source.with_cache(before, "_get_device_index")
    (function,) = (node for node in ast.parse(edited).body if getattr(node, "name", "") == "_get_device_index")
    assert [ast.unparse(each) for each in function.decorator_list] == ["lru_cache()"]
    assert edited.replace(b"from functools import lru_cache\n@lru_cache()\n", b"") == before


def diff(path, old="x = 1\n", new="x = 2\n"):
    lines = difflib.unified_diff(old.splitlines(True), new.splitlines(True), f"a/{path}", f"b/{path}")
    return f"diff --git a/{path} b/{path}\n{''.join(lines)}".encode()


class Runtime:
    def __init__(self, root):
        self.root, self.tree = str(root), root / "runtimes/r"
        self.package = self.tree / "lib/python3.11/site-packages/pkg"
        for name in ("a.py", "b.py"):
            files.write(self.package / name, "x = 1\n")
        files.link(self.tree / "bin/python", os.path.realpath(sys.executable))
        files.write(agent_link(self.root), agent_archive())

    def patch(self, text=None, **fields):
        blob = text and Blob(name="fix", sha256=files.sha256(text), size=len(text))
        if blob:
            files.write(store.blob_path(self.root, blob.sha256), text)
        patch = PinnedPatch(name="fix", diff=blob, **fields).model_dump()
        tool = [self.tree / "bin/python", "-I", "-S", "-B", agent_link(self.root)]
        patches.apply_pinned(self.root, patch, lambda name: self.package.parent, tool)

    def texts(self):
        return [(self.package / name).read_bytes().decode() for name in ("a.py", "b.py")]


@pytest.fixture
def runtime(tmp_path):
    return Runtime(tmp_path / "root")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.rstrip(),
        lambda text: codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n"),
        lambda text: text.decode().replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_a_diff_applies_however_it_was_saved(runtime, saved):
    runtime.patch(saved(diff("pkg/a.py") + diff("pkg/b.py")))
    assert runtime.texts() == ["x = 2\n", "x = 2\n"]


def test_a_diff_of_a_crlf_file_keeps_its_line_ends(runtime):
    files.write(runtime.package / "a.py", "x = 1\r\n")
    runtime.patch(diff("pkg/a.py", "x = 1\r\n", "x = 2\r\n"))
    assert runtime.texts()[0] == "x = 2\r\n"


def test_a_diff_applies_below_another_repository(runtime, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    runtime.patch(diff("pkg/a.py"))
    assert runtime.texts()[0] == "x = 2\n"


def test_only_skips_the_files_that_no_wheel_has(runtime):
    runtime.patch(diff("tests/t.py") + diff("pkg/b.py"), only=["pkg/*"], needs={"file": "pkg/a.py", "symbol": "x ="})
    assert runtime.texts() == ["x = 1\n", "x = 2\n"]


@pytest.mark.parametrize(
    ("text", "fields", "words"),
    [
        (diff("pkg/a.py") + diff("pkg/b.py", "y = 1\n"), {}, "pkg/b.py"),
        (diff("pkg/a.py"), {"only": ["other/*"]}, "changes no file that matches other/"),
        (diff("pkg/a.py"), {"needs": {"file": "pkg/b.py", "symbol": "graph"}}, "needs graph, which pkg/b.py lacks"),
        (diff("pkg/a.py"), {"needs": {"file": "pkg/lib.so", "symbol": "graph"}}, "pkg/lib.so lacks"),
        (b"<html>Please log in</html>\n", {}, "git failed"),
        (None, {"file": "pkg/a.py", "function": "f"}, "f is defined 0 times"),
        (None, {"file": "pkg/c.py", "function": "f"}, "has no c.py"),
    ],
)
def test_a_patch_that_does_not_fit_changes_nothing(runtime, text, fields, words):
    with pytest.raises(HostError, match="the patch fix does not apply") as caught:
        runtime.patch(text, **fields)
    assert words in str(caught.value)
    assert runtime.texts() == ["x = 1\n", "x = 1\n"]


def test_a_result_that_does_not_compile_is_refused(runtime):
    with pytest.raises(HostError, match=r"a\.py does not compile: line 1"):
        runtime.patch(diff("pkg/a.py", new="x = (\n"))
    assert runtime.texts() == ["x = 1\n", "x = 1\n"]
