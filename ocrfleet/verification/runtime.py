"""A runtime's packages and patches."""

import csv
import hashlib
import re
import shlex
from collections.abc import Callable, Iterator
from functools import partial

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ocrfleet.onhost.build.patches import as_written
from ocrfleet.onhost.serve.containers import RECORD
from ocrfleet.onhost.transfer.store import blob_path
from ocrfleet.release.contents import Blob, PinnedPatch, Runtime
from ocrfleet.release.model import Release
from ocrfleet.release.wheels import identify
from ocrfleet.site.model import Service
from ocrfleet.verification.check import Failure, Skip, refuse, require
from ocrfleet.verification.remembered import remembered
from ocrfleet.verification.trees import Tree

METADATA = re.compile(r"^(.*/([^/-]+)-[^/]*\.dist-info)/METADATA:Version: *(\S+)", re.MULTILINE)


def package_of(wheel: Blob) -> str:
    return identify(wheel.name)[0]


def version_of(wheel: Blob) -> Version:
    return identify(wheel.name)[1]


def is_version(found: str, wanted: Version) -> bool:
    """Prebuilt wheels often have a label such as +cu128 in their file name alone."""
    try:
        return Version(found) in (wanted, Version(wanted.public))
    except InvalidVersion:
        return False


def is_cached(source: str, function: str) -> bool:
    """Whether the module's last definition of the function, which is the one that counts, has the decorator."""
    found = re.findall(rf"^((?:[@#].*\n)*)def\s+{re.escape(function)}\b", source, re.MULTILINE)
    return bool(found and re.search(r"^@.*\b(lru_)?cache\b", found[-1], re.MULTILINE))


class RuntimeTree(Tree):
    @remembered
    def packages(self) -> str:
        found = self.remote.host.run("ls -d -- %s/lib/python*/site-packages", self.path).stdout.splitlines()
        require(found, f"{self.path} has no site-packages")
        return str(found[0])

    @remembered
    def installed(self) -> list[tuple[str, str, str]]:
        """Each package's name, version and dist-info folder."""
        listing = self.remote.host.run("grep -aH -m1 ^Version: %s/*.dist-info/METADATA", self.packages).stdout
        return [(canonicalize_name(name), version, folder) for folder, name, version in METADATA.findall(listing)]

    def version_faults(self, wheel: Blob) -> Iterator[str]:
        name, wanted = package_of(wheel), version_of(wheel)
        versions = [version for each, version, _ in self.installed if each == name]
        if len(versions) != 1 or not is_version(versions[0], wanted):
            yield f"{name} is {' and '.join(versions) or 'not installed'}, but {wanted} is wanted"


def package_versions(runtime: Runtime, tree: RuntimeTree) -> str:
    wanted = set(map(package_of, runtime.wheels))
    extra = [f"{name} {version} was added" for name, version, _ in tree.installed if name not in wanted]
    refuse([*(fault for wheel in runtime.wheels for fault in tree.version_faults(wheel)), *extra])
    return ", ".join(f"{name} {version}" for name, version, _ in tree.installed)


def whole_wheel(wheel: Blob, tree: RuntimeTree) -> str:
    refuse(tree.version_faults(wheel))
    require(wheel.sha256 in tree.seal["blobs"], f"the runtime was not built from the pinned {wheel.name}")
    folder = next(folder for name, _, folder in tree.installed if name == package_of(wheel))
    prefix = tree.packages.removeprefix(f"{tree.path}/")
    names = [f"{prefix}/{row[0]}" for row in csv.reader(tree.remote.text(f"{folder}/RECORD").splitlines()) if row]
    # A patch may have deleted files before the runtime was sealed.
    refuse(f"{tree.path}/{n} is missing" for n in names if n in tree.seal["files"] and n not in tree.entries)
    return f"{wheel.name}, sha256 {wheel.sha256}"


def cache_patch(patch: PinnedPatch, tree: RuntimeTree) -> str:
    path = f"{tree.packages}/{patch.file}"
    require(is_cached(tree.remote.text(path), patch.function or ""), f"{patch.function} in {path} has no lru_cache")
    return f"{patch.function} is cached"


def diff_patch(patch: PinnedPatch, diff: Blob, last: bool, root: str, tree: RuntimeTree) -> str:
    path = blob_path(root, diff.sha256)
    content = tree.remote.content(path) or b""
    require(hashlib.sha256(content).hexdigest() == diff.sha256, f"the pinned diff {path} is missing or changed")
    git = ["git", "-C", tree.packages, "apply", "--reverse", "--check", f"-p{patch.strip}", "--whitespace=nowarn"]
    # Below someone's repository, git would skip every path and still succeed.
    command = ["env", f"GIT_CEILING_DIRECTORIES={tree.packages.rpartition('/')[0]}", *git]
    command += [f"--include={glob}" for glob in patch.only]
    done = tree.remote.host.run(shlex.join(command), stdin=as_written(content))
    if done.succeeded:
        return f"it reverse-applies, sha256 {diff.sha256}"
    if not last and diff.sha256 in tree.seal["blobs"] and not any(tree.unsealed()):
        raise Skip("a later patch changes the same lines; the files are as they were sealed")
    raise Failure(f"the diff is not applied in {tree.packages}: {' '.join(done.stderr.split())[:300]}")


def runtime_files(runtime: Runtime, tree: RuntimeTree) -> str:
    tree.require_id(runtime.id)
    refuse(tree.unsealed())
    return f"{len(tree.contents)} files match the seal"


def image(release: Release, tree: RuntimeTree) -> str:
    """An image's id is the hash of its content, wheels and patches included."""
    tree.require_id(release.runtime)
    refuse(tree.unsealed())
    record = tree.remote.record(f"{tree.path}/{RECORD}")
    found = tree.remote.output(record["engine"], "image", "inspect", "--format={{.Id}}", record["tag"]).strip()
    require(found == record["id"], f"the image {record['tag']} was replaced")
    return f"{record['tag']}, made from {release.image}"


def checks(
    service: Service, runtime: Runtime, release: Release, root: str
) -> Iterator[tuple[str, Callable[[RuntimeTree], str]]]:
    if release.container:
        yield "image", partial(image, release)
        return
    yield "packages", partial(package_versions, runtime)
    nightly = {canonicalize_name(name) for name, package in service.packages.items() if package.member}
    for wheel in runtime.wheels:
        if package_of(wheel) == "flash-attn":
            yield "flash-attn", partial(whole_wheel, wheel)
        elif package_of(wheel) in nightly or version_of(wheel).is_devrelease:
            yield f"dev-wheel:{package_of(wheel)}", partial(whole_wheel, wheel)
    for patch in runtime.patches:
        if patch.diff:
            yield f"patch:{patch.name}", partial(diff_patch, patch, patch.diff, patch is runtime.patches[-1], root)
        else:
            yield f"patch:{patch.name}", partial(cache_patch, patch)
    yield "runtime-files", partial(runtime_files, runtime)
