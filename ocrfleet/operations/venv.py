"""Build and patch a Python environment on a host.

`path` is the environment's folder on the host, which has bin/python3. Files come from the controller, so a host needs
no network. The roles build each release's runtime with these operations too, and there they follow the run's plan.
"""

import base64
import csv
import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version
from pyinfra.api.operation import operation

from ocrfleet.artifacts import packages
from ocrfleet.artifacts.fetch.origins.patches import pinned_patch
from ocrfleet.onhost.alone import venvs
from ocrfleet.onhost.build import runtime
from ocrfleet.operations.alone import Python, plainly, source_of, store_for
from ocrfleet.operations.builds import Building
from ocrfleet.operations.fleet import Commands
from ocrfleet.release.contents import Blob, PinnedPatch, Platform
from ocrfleet.site.recipe import Package, Patch


@operation()
@plainly
def created(path: str, lock: str | None = None, python: str = "python3") -> Commands:
    """Make a virtual environment, unless there is one.

    + lock: a wheel lock to install, as `ocrfleet recipes NAME` shows it
    + python: the interpreter on the host

    .. code:: python

        venv.created(name="vLLM", path="/opt/ocr/venv", lock="vllm-ascend-0.13.0rc1", python="python3.11")
    """
    if building := Building.at(path):
        yield from building.step(runtime.create)
        return
    interpreter, root = Python(python), f"{path.rstrip('/')}.staging"
    if interpreter.ask(venvs.is_created, path=path):
        return
    yield interpreter.do(venvs.describe)
    with store_for(is_local=False) as store:
        platform = Platform(**interpreter.call(venvs.describe)["platform"])
        found, installer = packages.lock_wheels(store, lock, platform), packages.installer(store, platform)
        files = store.fetch([installer, *found])
    yield from interpreter.send(root, path, [installer, *found], files)
    listed = [wheel.model_dump() for wheel in found]
    yield interpreter.do(venvs.create, root=root, path=path, installer=installer.sha256, wheels=listed)


@operation()
@plainly
def wheels(path: str, wheels: Sequence[str | dict[str, str] | Blob]) -> Commands:
    """Install exactly these wheels, without their dependencies.

    + wheels: files on the controller or URLs. For a wheel inside an archive, or to state a hash, give a map with
      `path` or `url`, and `member` or `sha256`.

    .. code:: python

        venv.wheels(
            name="The torch_npu nightly",
            path="/opt/ocr/venv",
            wheels=[{"url": "https://mirror.example/pytorch_v2.8.0_py311.tar.gz", "member": "torch_npu-*_{arch}.whl"}],
        )
    """
    if building := Building.at(path):
        pinned = [each.model_dump() if isinstance(each, Blob) else each for each in wheels]
        yield from building.step(runtime.install, wheels=pinned)
        return
    wanted = [_package(each) for each in ([wheels] if isinstance(wheels, str | dict) else wheels)]
    yield from _installed(path, [(None, each) for each in wanted])


@operation()
@plainly
def flash_attn(path: str, version: str = "2.8.3") -> Commands:
    """Install the prebuilt flash-attn wheel that fits the environment's torch, CUDA and Python.

    .. code:: python

        venv.flash_attn(name="flash-attn", path="/opt/ocr/venv", version="2.8.3")
    """
    package = Package(prebuilt=version)
    yield from _installed(path, [("flash-attn", package)])


@operation()
@plainly
def lru_cached(path: str, file: str, function: str) -> Commands:
    """Put `@lru_cache()` on a top-level function of an installed module.

    + file: the module, counted from site-packages

    .. code:: python

        venv.lru_cached(path="/opt/ocr/venv", file="torch_npu/npu/utils.py", function="_get_device_index")
    """
    if building := Building.at(path):
        yield from building.patch(file=file, function=function)
        return
    checked = Patch(lru_cache=function, file=file)
    yield from _patched(path, PinnedPatch(name=f"lru_cache on {function}", file=checked.file, function=function), None)


@operation()
@plainly
def patched(path: str, diff: str | Blob, only: Sequence[str] = (), strip: int = 1) -> Commands:
    """Apply a diff to installed packages, whole or not at all. The host needs git.

    + diff: a file on the controller, or a URL
    + only: globs of the paths to patch, for a diff that also names files which no wheel has
    + strip: as for `git apply -p`

    .. code:: python

        venv.patched(path="/opt/ocr/venv", diff="use_4in1_and_add_update_early.patch", only=["vllm_ascend/*"])
    """
    if building := Building.at(path):
        pinned = diff.model_dump() if isinstance(diff, Blob) else diff
        yield from building.patch(diff=pinned, only=list(only), strip=strip)
        return
    source = source_of(str(diff))
    with store_for(is_local="path" in source) as store:
        name = str(diff).partition("?")[0].rpartition("/")[2]
        patch = pinned_patch(store, name, Patch.model_validate({**source, "only": only, "strip": strip}))
        assert patch.diff
        content = store.fetch([patch.diff])[patch.diff.sha256].read_bytes()
    yield from _patched(path, patch, base64.b64encode(content).decode())


@operation()
@plainly
def sealed(path: str) -> Commands:
    """End the build of a release's runtime, which never changes after that. Only a role can use it."""
    yield from Building.required_at(path).seal()


def _patched(path: str, patch: PinnedPatch, diff: str | None) -> Commands:
    python = Python(f"{path}/bin/python3")
    if not python.ask(venvs.is_patched, patch=patch.model_dump(), diff=diff):
        yield python.do(venvs.patch, path=path, patch=patch.model_dump(), diff=diff)


def _package(written: object) -> Package:
    fields = {str(key): value for key, value in written.items()} if isinstance(written, dict) else {"path": written}
    return Package.model_validate((source_of(str(fields.pop("path"))) if "path" in fields else {}) | fields)


def _contents(wheel: Blob, file: Path) -> dict[str, object]:
    """Its dist-info folder, and the hashes of the files that an installer copies unchanged."""
    with zipfile.ZipFile(file) as archive:
        record = min((name for name in archive.namelist() if name.endswith(".dist-info/RECORD")), key=len)
        rows = [row for row in csv.reader(io.StringIO(archive.read(record).decode())) if row]
    hashes = [row[1] for row in rows if row[1] and not row[0].partition("/")[0].endswith(".data")]
    return {"name": wheel.name, "info": record.partition("/")[0], "hashes": hashes}


def _installed(path: str, wanted: Sequence[tuple[str | None, Package]]) -> Commands:
    python, root = Python(f"{path}/bin/python3"), f"{path}/.staging"
    if (found := python.ask(venvs.describe)) is None:
        # Either it is still to be made, or this fails with the cause.
        yield python.do(venvs.describe)
        return
    platform, blobs, files = Platform(**found["platform"]), [], dict[str, Path]()
    versions: dict[str, Version] = {canonicalize_name(name): Version(each) for name, each in found["versions"].items()}
    for name, package in wanted:
        with store_for(is_local=bool(package.path)) as store:
            blobs.append(store.pin(packages.file_source(store, name, package, platform, versions)).files[0])
            files |= store.fetch(blobs[-1:])
    lacking = python.call(venvs.lacking, wheels=[_contents(blob, files[blob.sha256]) for blob in blobs])
    if not (blobs := [blob for blob in blobs if blob.name in lacking]):
        return
    tools = []
    if not found["has_pip"]:
        with store_for(is_local=False) as store:
            tools = [packages.installer(store, platform)]
            files |= store.fetch(tools)
    yield from python.send(root, path, [*tools, *blobs], files)
    installer, listed = tools[0].sha256 if tools else None, [blob.model_dump() for blob in blobs]
    yield python.do(venvs.install, root=root, path=path, installer=installer, wheels=listed)
