"""The copy of ocrfleet that a bundle carries."""

import io
import os
import platform
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from ocrfleet.artifacts.bundle.own_wheel import own_wheel
from tests.unit.artifacts.wheels import wheel

ROOT = Path(__file__).parents[3]


@pytest.mark.skipif(sys.platform != "linux", reason="The installer is for Linux.")
def test_the_installer_needs_nothing_but_the_bundle(laptop, world, tmp_path, monkeypatch):
    """The dependencies are uv, with its real program, and a stand-in at an older version than the index's latest."""
    file, data = wheel("uv", "9.0", [])
    with zipfile.ZipFile(buffer := io.BytesIO(data), "a") as archive:
        archive.writestr("uv-9.0.data/scripts/uv", f'#!/bin/sh\nexec "{find_uv_bin()}" "$@"\n')
    wheels = {"uv": [(file, buffer.getvalue()), ("uv-1.0-py3-none-any.whl", world.wheel("uv-1.0-py3-none-any.whl"))]}
    wheels["pytest"] = [wheel("pytest", version, []) for version in (pytest.__version__, "99.0")]
    for name, files in wheels.items():
        links = [f'<a href="{world.serve(f"/f/{file}", data)}">{file}</a>' for file, data in files]
        world.serve(f"/simple/{name}/", "".join(links).encode())
    world.server.headers["Content-Type"] = "text/html"
    for module in ("controller", "own_wheel"):
        monkeypatch.setattr(f"ocrfleet.artifacts.bundle.{module}.dependencies", lambda: ["uv>=9", "pytest"])
    assert f"on {platform.machine()}" in laptop.run("-o", laptop.tar)
    world.server.requests.clear()
    subprocess.run(["tar", "-xf", laptop.tar, "install"], cwd=tmp_path, check=True)
    folder, env = tmp_path / "the tools", {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": str(tmp_path)}

    def install(target):
        return subprocess.run(
            ["sh", "install/install.sh", target], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    for _ in range(2):
        assert (result := install(folder)).returncode == 0, result.stderr
    assert not world.server.requests
    assert (folder / "bin/ocrfleet").exists()
    assert list(folder.glob(f"lib/*/site-packages/pytest-{pytest.__version__}.dist-info"))
    for path in ROOT.glob("inventories/*.py"):
        assert path.read_text() == (folder / "inventories" / path.name).read_text()
    assert "is not empty" in install(world.folder).stderr
    (tmp_path / "install/deploy.py").write_text("")
    assert "deploy.py is damaged" in install(tmp_path / "other").stderr
    assert not (tmp_path / "other").exists()


def test_an_installed_ocrfleet_makes_the_wheel_that_a_checkout_does(tmp_path):
    with zipfile.ZipFile(io.BytesIO(own_wheel()[1])) as archive:
        names = archive.namelist()
        archive.extractall(tmp_path)
    assert {"ocrfleet/deploy.py", "ocrfleet/roles/base.py", "ocrfleet/templates/launch.j2"} <= set(names)
    assert not [name for name in names if name.endswith((".pyc", "ocrfleet/roles.py"))]
    code = "import ocrfleet.artifacts.bundle.own_wheel as o; open('again.whl', 'wb').write(o.own_wheel()[1]); print(o)"
    again = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=True)
    assert str(tmp_path) in again.stdout.decode()
    with zipfile.ZipFile(tmp_path / "again.whl") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            n: (tmp_path / n).read_bytes() for n in names
        }


def test_the_built_wheel_holds_what_a_bundles_does(tmp_path):
    checkout = Path(__file__).parents[3]
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "-o", tmp_path, checkout], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as built, zipfile.ZipFile(io.BytesIO(own_wheel()[1])) as ours:
        assert {name for name in set(built.namelist()) ^ set(ours.namelist()) if ".dist-info/" not in name} == set()
