"""The Pythons that hosts are sent: their locks, and where their packages come from."""

import pytest

from ocrfleet.artifacts.fetch import python
from ocrfleet.errors import FleetError, InputError
from ocrfleet.release.contents import Blob
from ocrfleet.sitefile.recipes import load_recipe, shipped_recipes

PATH = "linux-aarch64/python-3.11.1-h1_0_cpython.conda"


@pytest.fixture
def lock(world, monkeypatch):
    monkeypatch.setattr(python, "PYTHON_LOCKS", world.folder)
    world.mirrors["conda"] = f"{world.url}/copy/"
    text = python.render_python_lock([Blob(name=PATH, sha256=world.sha(b"python"), size=6)])
    return world.write("3.11.aarch64.json", text.encode())


def fetch(world):
    sources = world.sources()
    return [path.read_bytes() for path in sources.fetch(sources.python(world.platform)).values()]


@pytest.mark.parametrize(("arch", "subdir"), [("x86_64", "linux-64"), ("aarch64", "linux-aarch64")])
def test_every_shipped_recipe_has_its_python_and_an_installer(world, arch, subdir):
    for version in {load_recipe(name).python for name in shipped_recipes()} | {"3.12", "3.13"}:
        platform = world.platform.model_copy(update={"arch": arch, "python": version})
        names = [package.name for package in world.sources().python(platform)]
        assert {name.split("/")[0] for name in names} == {subdir, "noarch"}
        assert sum(name.startswith(f"{subdir}/python-{version}.") for name in names) == 1
        assert [name.endswith(".tar.bz2") for name in names if "/micromamba-" in name] == [True]
        assert all(python.package_url(name, None).endswith(f"/conda-forge/{name}") for name in names)


def test_packages_come_from_the_mirror_once(world, lock):
    world.serve(f"/copy/{PATH}", b"python")
    assert fetch(world) == fetch(world) == [b"python"]
    assert len(world.server.requests) == 1


def test_other_bytes_are_refused(world, lock):
    world.serve(f"/copy/{PATH}", b"pythoN")
    with pytest.raises(FleetError, match=r"has sha256 .*mirrors\.conda"):
        fetch(world)


def test_a_version_with_no_lock_names_those_that_there_are(world, lock):
    with pytest.raises(InputError, match=r"no Python 3\.99 for aarch64, only 3\.11\. "):
        world.sources().python(world.platform.model_copy(update={"python": "3.99"}))


def test_a_newer_lock_is_refused(world, lock):
    lock.write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer ocrfleet"):
        fetch(world)
