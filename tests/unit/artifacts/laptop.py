"""The machine that packs a bundle."""

import io
import json
import tarfile

import yaml
from typer.testing import CliRunner

from ocrfleet.artifacts import Sources
from ocrfleet.artifacts.fetch.origins.supplied import supplied_paths
from ocrfleet.artifacts.fetch.python import render_python_lock
from ocrfleet.cli.main import app
from ocrfleet.release.contents import Blob, Platform
from ocrfleet.release.wheels import render_lock
from ocrfleet.sitefile import load_site

HOST = Platform(arch="aarch64", glibc="2.35", python="3.11")
NATIVE = [f"native-1.0-cp311-cp311-manylinux_2_{minor}_aarch64.whl" for minor in (17, 28, 34)]


class Laptop:
    """A site with a source of each kind. The shipped uv and Python are made up too."""

    def __init__(self, world, shipped):
        self.world, self.file, self.tar = world, world.folder / "fleet.yml", world.folder.parent / "site.tar"
        (shipped / "python").mkdir(parents=True)
        for arch in ("aarch64", "x86_64"):
            (shipped / f"uv.{arch}.json").write_text(render_lock([self.published("uv-1.0-py3-none-any.whl")]))
            name, data = f"{arch}/python-3.11.0-0.conda", f"a Python for {arch}".encode()
            world.serve(f"/conda/{name}", data)
            lock = render_python_lock([Blob(name=name, sha256=world.sha(data), size=len(data))])
            (shipped / f"python/3.11.{arch}.json").write_text(lock)
        world.mirrors["conda"] = f"{world.url}/conda"
        world.publish("native", *NATIVE)
        world.write("base.aarch64.json", render_lock([self.published("base-1.0-py3-none-any.whl")]).encode())
        for name, data in {
            "config.json": b"{}",
            "模型.bin": b"made-up weights",
            "twin.bin": b"made-up weights",
        }.items():
            world.write(f"../models/{name}", data)
        world.write("own-1.0-py3-none-any.whl", world.wheel("own-1.0-py3-none-any.whl"))
        world.write("debs/more/haproxy_2.6_arm64.deb", b"a package")
        world.write("own.yml", b"version: 1\naccelerator: cpu\n")
        patch = world.serve("/fix.patch", b"diff --git a/x b/x\n").replace("://", "://me:s3cret@") + "?token=s3cret"
        self.keys = {
            "lock": "./base.{arch}.json",
            "packages": {"native": "1.0", "own": {"path": "own-1.0-py3-none-any.whl"}},
            "patches": {"fix": {"url": patch}},
            "weights": {"path": "../models"},
            "env": {"PASSWORD": "s3cret"},
        }
        self.site()

    def published(self, file):
        self.world.publish(file.partition("-")[0], file)
        return Blob(name=file, sha256=self.world.sha(data := self.world.wheel(file)), size=len(data))

    def site(self, **keys):
        service = {"recipe": "./own.yml", "hosts": ["a"], **self.keys, **keys}
        site = {"services": {"ocr": service}, "mirrors": self.world.mirrors, "os_package_files": ["debs"]}
        self.file.write_text(yaml.safe_dump(site))

    def run(self, *words):
        return CliRunner().invoke(app, ["bundle", *map(str, words)], catch_exceptions=False).stdout

    def pack(self, *words):
        report = json.loads(self.run("-o", self.tar, "--no-controller", "--json", *words))
        self.world.server.requests.clear()
        return report

    def deploy(self, host=HOST, offline=True, repin=False):
        """The ids, and each file's content by name."""
        site = load_site(self.file)
        sources, service = (
            Sources(site, self.world.lines.append, repin, self.tar if offline else None),
            site.services["ocr"],
        )
        runtime, weights = sources.runtime(service, host), sources.weights(service)
        blobs = [*runtime.blobs, *weights.files, sources.installer(host), *sources.python(host)]
        blobs += [blob for path in supplied_paths(site) for blob in sources.supplied(path)]
        extents = sources.extents(blobs)
        sources.save_pins()
        files = {
            blob.name: extents[blob.sha256].path.read_bytes()[extents[blob.sha256].offset :][: blob.size]
            for blob in blobs
        }
        return runtime.id, weights.id, files

    def rewrite(self, change):
        """Let `change` edit the list of headers and contents."""
        with tarfile.open(self.tar) as tar:
            members = [(header, tar.extractfile(header).read()) for header in tar]
        change(members)
        with tarfile.open(self.tar, "w") as tar:
            for header, data in members:
                header.size = len(data)
                tar.addfile(header, io.BytesIO(data))
