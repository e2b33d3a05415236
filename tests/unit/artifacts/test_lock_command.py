"""`ocrfleet lock`, with the real uv, against a loopback index."""

import base64
import json

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.version import Version
from typer.testing import CliRunner

from ocrfleet.artifacts.lock.requirements import companions, name_of, read_inputs
from ocrfleet.artifacts.packages import LOCKS, read_lock
from ocrfleet.cli.main import app
from ocrfleet.errors import FleetError, InputError
from ocrfleet.release.contents import Blob
from ocrfleet.release.wheels import identify, render_lock
from ocrfleet.sitefile import load_site
from tests.unit.artifacts.wheels import wheel

INDEX = {
    "vllm": {"1.0": ["torch==2.9.0", "torchvision==0.24.0", "transformers<5", "cuda-only", "idle"]},
    "vllm-ascend": {"1.0": ["torch==2.8.0", "torch-npu==2.8.0"], "2.0": ["torch==2.9.0", "torch-npu==2.9.0"]},
    "torch": {"2.8.0": [], "2.9.0": []},
    "torchvision": {"0.23.0": ["torch==2.8.0"], "0.24.0": ["torch==2.9.0"]},
    "torch-npu": {"2.8.0": ["torch==2.8.0"], "2.8.0.post4": ["torch==2.8.0"], "2.9.0": ["torch==2.9.0"]},
    "transformers": {"4.1": ["tokenizers<2"], "4.2": ["tokenizers>=2", "extra"], "5.0": []},
    "tokenizers": {"1.0": [], "2.0": []},
    "idle": {"1.0": [], "2.0": []},
    "extra": {"1.0": []},
}
BASE = {"vllm": "1.0", "vllm-ascend": "1.0", "torch": "2.8.0", "torchvision": "0.23.0", "torch-npu": "2.8.0"}
BASE |= {"transformers": "4.1", "tokenizers": "1.0", "idle": "1.0"}
INPUTS = {
    "requirements": ["vllm==1.0", "vllm-ascend==1.0"],
    "overrides": ["torch==2.8.0", "torchvision==0.23.0", 'cuda-only; sys_platform == "never"'],
}


class Desk:
    """A site on the shipped lock `base`, which is ours here."""

    def __init__(self, world):
        self.world, self.file = world, world.folder / "fleet.yml"
        world.write("model/config.json", b"{}")
        world.write("own.yml", b"version: 1\naccelerator: cpu\nlock: base\nweights: {path: model}\n")
        for name, versions in INDEX.items():
            self.publish(name, *(wheel(name, version, requires) for version, requires in versions.items()))

    def publish(self, name, *files):
        serve, sha = self.world.serve, self.world.sha
        links = [f'<a href="{serve(f"/f/{file}", data)}#sha256={sha(data)}">{file}</a>' for file, data in files]
        serve(f"/simple/{name}/", "".join(links).encode())

    def site(self, **keys):
        service = {"recipe": "./own.yml", "hosts": ["a"], **keys}
        self.file.write_text(
            yaml.safe_dump({"version": 1, "services": {"ocr": service}, "mirrors": self.world.mirrors})
        )

    def run(self, *words):
        return CliRunner().invoke(app, ["lock", *words], catch_exceptions=False).stdout

    def lock(self, *words, **keys):
        self.site(**keys)
        return json.loads(self.run("--json", *words))["services"]["ocr"]

    def versions(self, arch="aarch64"):
        wheels = read_lock(str(self.world.folder / "locks/ocr.{arch}.json"), arch)
        return {name: str(identify(blob.name)[1]) for name, blob in wheels.items()}

    def written(self):
        return sorted(path.name for path in self.world.folder.glob("*lock*"))


@pytest.fixture
def desk(world, tmp_path, monkeypatch):
    locks = tmp_path / "shipped/locks"
    locks.mkdir(parents=True)
    files = [wheel(name, version, INDEX[name][version]) for name, version in BASE.items()]
    blobs = [Blob(name=file, sha256=world.sha(data), size=len(data)) for file, data in files]
    (locks / "base.aarch64.json").write_text(render_lock(blobs))
    (locks / "base.yml").write_text(yaml.safe_dump(INPUTS))
    monkeypatch.setattr("ocrfleet.artifacts.packages.LOCKS", locks)
    monkeypatch.setattr("ocrfleet.artifacts.targets.LOCKS", locks)
    monkeypatch.setattr("ocrfleet.sitefile.recipes.SHIPPED", locks.parent)
    monkeypatch.setenv("OCRFLEET_FILE", str(world.folder / "fleet.yml"))
    world.server.headers["Content-Type"] = "text/html"
    return Desk(world)


OWN = "locks/ocr.{arch}.json"


def test_a_version_brings_its_dependencies_and_moves_nothing_else(desk, world):
    desk.site(packages={"transformers": "4.2"})
    before = desk.file.read_text()
    printed = desk.run()
    assert desk.versions() == BASE | {"transformers": "4.2", "tokenizers": "2.0", "extra": "1.0"}
    assert "aarch64: tokenizers 1.0 -> 2.0" in printed
    assert desk.file.read_text() == before
    assert [path.name for path in world.folder.glob("locks/*")] == ["ocr.aarch64.json"]
    assert "127.0.0.1" not in (world.folder / "locks/ocr.aarch64.json").read_text()
    assert list(json.loads((world.folder / "fleet.lock").read_text())["pins"]) == ["folder model"]

    desk.site(packages={"transformers": "4.2"}, **yaml.safe_load(printed.splitlines()[-1]))
    service = load_site().services["ocr"]
    deployed = world.deploy(lock=service.lock, packages=service.packages)
    assert deployed["extra-1.0-py3-none-any.whl"] == wheel("extra", "1.0", [])[1]
    world.server.requests.clear()
    assert desk.run() == "ocr: pinned for aarch64\n"
    assert not world.server.requests


def test_taking_a_change_back_returns_to_the_base(desk):
    desk.lock(packages={"transformers": "4.2"})
    assert desk.lock(lock=OWN)["changes"]["aarch64"]["extra"] == {"from": "1.0", "to": None}
    assert desk.versions() == BASE


@pytest.mark.parametrize("packages", [{}, {"idle": "1.0"}])
def test_with_no_change_only_pins_are_written(desk, packages):
    assert desk.lock(packages=packages)["lock"] is None
    assert desk.written() == ["fleet.lock"]


def test_a_conflict_names_the_override_which_is_then_remembered(desk):
    with pytest.raises(InputError, match=r"(?s)ocr: No set.*on transformers<5.*--override transformers==5.0"):
        desk.lock(packages={"transformers": "5.0"})
    assert desk.written() == []
    desk.lock("--override", " transformers == 5.0", packages={"transformers": "5.0"})
    again = desk.lock(lock=OWN, packages={"transformers": "5.0", "idle": "2.0"})
    assert again["overrides"] == ["transformers==5.0"]
    assert again["changes"] == {"aarch64": {"idle": {"from": "1.0", "to": "2.0"}}}
    with pytest.raises(InputError, match=r"asks for transformers 4.2, but the override 'transformers==5.0' gives 5.0"):
        desk.lock(lock=OWN, packages={"transformers": "4.2"})
    assert desk.lock("--repin", lock=OWN, packages={"transformers": "4.2"})["overrides"] == []


@pytest.mark.parametrize("change", [{"torch": "2.9.0"}, {"torch-npu": "2.9.0"}, {"vllm-ascend": "2.0"}])
def test_torch_and_its_companions_move_together(desk, change):
    desk.lock(packages=change)
    assert desk.versions() == BASE | {"torch": "2.9.0", "torchvision": "0.24.0", "torch-npu": "2.9.0"} | change


def test_a_post_release_of_torch_npu_needs_no_override(desk):
    desk.lock(packages={"torch-npu": "2.8.0.post4"})
    assert desk.versions() == BASE | {"torch-npu": "2.8.0.post4"}


def test_companions_of_real_releases():
    assert companions(Version("2.9.1+cpu"))[1:] == ["torchvision==0.24.1", "torchaudio<=2.9.1", "torch-npu==2.9.*"]


@pytest.mark.parametrize("source", ["path", "url"])
def test_an_own_wheel_gets_its_dependencies_and_stays_out_of_the_lock(desk, world, source):
    file, data = wheel("plugin", "0.1", ["extra", 'absent; platform_machine == "x86_64"'])
    where = world.serve(f"/own/{file}", data) if source == "url" else str(world.write(f"my wheels #1/{file}", data))
    desk.lock(packages={"plugin": {source: where}})
    assert desk.versions() == BASE | {"extra": "1.0"}
    assert world.sha(data) in (world.folder / "fleet.lock").read_text()
    assert [path for path, _ in world.server.requests].count(f"/own/{file}") == (source == "url")


def test_a_nightly_that_the_base_satisfies_needs_no_lock(desk, world):
    path = world.write(*wheel("torch-npu", "2.8.0.post3.dev1", ["torch==2.8.0"]))
    assert desk.lock(packages={"torch-npu": {"path": str(path)}})["lock"] is None


def test_with_no_base_each_architecture_gets_its_own_wheels(desk, world):
    tags = ["manylinux_2_28_aarch64", "manylinux_2_28_x86_64", "manylinux_2_34_x86_64"]
    desk.publish("native", *(wheel("native", "1.0", ["idle"], f"cp311-cp311-{tag}") for tag in tags))
    assert desk.lock("--arch", "amd64", lock=None, packages={"native": "1.0"})["archs"] == ["x86_64"]
    assert desk.versions("x86_64") == {"native": "1.0", "idle": "2.0"}
    assert desk.lock(lock=None, packages={"native": "1.0"})["archs"] == ["aarch64", "x86_64"]
    for arch in ("aarch64", "x86_64"):
        assert read_lock(str(world.folder / OWN), arch)["native"].name.endswith(f"2_28_{arch}.whl")


def test_a_source_distribution_is_never_fetched(desk, world):
    desk.publish("extra", ("extra-1.0.tar.gz", b"source"))
    with pytest.raises(InputError, match=r"(?s)extra.*no usable wheels"):
        desk.lock(packages={"transformers": "4.2"})
    assert "/f/extra-1.0.tar.gz" not in [path for path, _ in world.server.requests]


def test_a_login_reaches_the_index_and_no_file_or_message(desk, world):
    world.server.login = "Basic " + base64.b64encode(b"me:s3cret").decode()
    world.mirrors["pypi"] = world.mirrors["pypi"].replace("://", "://me:s3cret@")
    desk.lock(packages={"transformers": "4.2"})
    assert "s3cret" not in (world.folder / "locks/ocr.aarch64.json").read_text()
    with pytest.raises(InputError) as caught:
        desk.lock(packages={"transformers": "5.0"})
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("words", "keys", "message"),
    [
        (["--arch", "sparc"], {}, "not one of: aarch64, x86_64"),
        (["--arch", "x86_64"], {}, "no wheel lock base for x86_64"),
        (["--arch", "x86_64"], {"requires": {"arch": ["aarch64"]}}, "leaves out x86_64"),
        (["--service", "other"], {}, "no service other"),
        (["--override", "idle=2"], {}, "is not a requirement"),
        (["--override", "idle\n-r other.txt"], {}, "is not a requirement"),
        (["--override", "idle @ file:///idle.whl"], {}, "in `packages`"),
        ([], {"packages": {"idle": "3.0"}}, "No wheel of idle 3.0"),
    ],
)
def test_bad_input_changes_nothing(desk, words, keys, message):
    with pytest.raises(InputError, match=message):
        desk.lock(*words, **keys)
    assert desk.written() == []


def test_a_source_that_fails_leaves_no_lock(desk, world):
    with pytest.raises(FleetError, match="404"):
        desk.lock(packages={"idle": "2.0"}, patches={"fix": {"url": f"{world.url}/gone.patch"}})
    assert desk.written() == []


def test_a_file_of_the_users_is_not_overwritten(desk, world):
    text = render_lock([]).encode()
    file = world.write("locks/ocr.aarch64.json", text)
    with pytest.raises(InputError, match="was not written by"):
        desk.lock(packages={"idle": "2.0"})
    assert file.read_bytes() == text


@pytest.mark.parametrize("file", sorted(LOCKS.glob("*.json")), ids=lambda file: file.stem)
def test_each_shipped_lock_agrees_with_the_inputs_beside_it(file):
    name, _, arch = file.stem.rpartition(".")
    inputs, wheels = read_inputs(LOCKS / f"{name}.yml"), read_lock(name, arch)
    assert arch in inputs.archs
    for line in (*inputs.requirements, *inputs.overrides):
        wanted = Requirement(line)
        if wanted.marker and not wanted.marker.evaluate({"platform_machine": arch}):
            assert name_of(line) not in wheels
        else:
            assert wanted.specifier.contains(identify(wheels[name_of(line)].name)[1], prereleases=True)
    # They would overwrite each other's files.
    assert len([package for package in wheels if package.startswith("opencv-")]) <= 1
    assert not {"triton", "triton-ascend"} <= wheels.keys()
