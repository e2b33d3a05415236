"""A recipe's patches, pinned."""

import re
from dataclasses import replace
from pathlib import Path

from ocrfleet.artifacts.fetch.origins.files import path_source, url_source
from ocrfleet.artifacts.fetch.origins.git import git_source
from ocrfleet.artifacts.lock.pins import Pin
from ocrfleet.artifacts.store import Store
from ocrfleet.errors import InputError
from ocrfleet.release.contents import PinnedPatch
from ocrfleet.site.recipe import Patch

_DIFF = re.compile(rb"^(\xef\xbb\xbf)?(diff --git |--- .*\n\+\+\+ .*\n@@ -\d)", re.MULTILINE)


def _check_diff(path: Path, where: str) -> None:
    with path.open("rb") as file:
        head = file.read(1 << 20)
    if not head.strip():
        raise InputError(f"{where} is empty, so it is not a diff.")
    if re.match(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml|!--)", head):
        raise InputError(f"{where} is an HTML page, not a diff. Use the address of the raw file.")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"{where} is UTF-16 text, which git cannot apply. Make it with `git diff --output=FILE`.")
    if not _DIFF.search(head):
        raise InputError(f"{where} is not a diff. Make it with `git diff` or `diff -u`.")


def pinned_patch(store: Store, name: str, patch: Patch) -> PinnedPatch:
    if patch.lru_cache:
        return PinnedPatch(name=name, file=patch.file, function=patch.lru_cache, needs=patch.needs)
    # The pin is the source's, whatever name a recipe gives the patch.
    if patch.git:
        source = git_source(store, patch.git, patch.ref, patch.file or "", "patch", patch.sha256)
    elif patch.path:
        source = path_source(store, patch.path, "patch", patch.sha256)
    else:
        source = url_source(store, patch.url or "", "patch", patch.sha256)

    def check(pin: Pin) -> None:
        if pin != store.pins.get(source.key) and (path := store.cache.find(pin.files[0].sha256, name)):
            _check_diff(path, source.key)

    diff = store.pin(replace(source, check=check)).files[0].model_copy(update={"name": name})
    return PinnedPatch(name=name, diff=diff, strip=patch.strip, only=patch.only, needs=patch.needs)
