"""A model on ModelScope or Hugging Face. Their clients download; what they say of the result is not believed."""

import errno
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from ocrfleet.artifacts.fetch.process import run
from ocrfleet.artifacts.fetch.source import stated_hash
from ocrfleet.artifacts.lock.pins import Pin, is_inner_path
from ocrfleet.artifacts.store import Store
from ocrfleet.console.sizes import megabytes
from ocrfleet.errors import FleetError
from ocrfleet.network.trust import trusting_environment
from ocrfleet.network.urls import public
from ocrfleet.release.contents import Blob

_CLIENT = Path(__file__).parent / "clients" / "hub.py"
_ENDPOINTS = {"modelscope": "MODELSCOPE_ENDPOINT", "huggingface": "HF_ENDPOINT"}
_HOMES = {"modelscope": "https://modelscope.cn", "huggingface": "https://huggingface.co"}
_TOKENS = {"modelscope": ("MODELSCOPE_API_TOKEN",), "huggingface": ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN")}
# The size and the sha256 of each file, as far as they are known.
Listing = dict[str, tuple[int | None, str | None]]


def _bytes_in(folder: Path) -> int:
    size = 0
    # The client renames files meanwhile.
    with suppress(OSError):
        for path in folder.rglob("*"):
            size += path.stat().st_size
    return size


def _has_token(hub: str) -> bool:
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    saved = hub == "huggingface" and os.path.exists(os.path.expanduser(Path(home, "token")))
    return saved or any(map(os.environ.get, _TOKENS[hub]))


class Hub:
    def __init__(self, store: Store, hub: str, repo: str, revision: str | None) -> None:
        self.cache, self.hub, self.repo, self.revision = store.cache, hub, repo, revision
        self.mirror: str | None = getattr(store.mirrors, hub)
        self.key = f"{hub} {repo}" + (f" revision {revision}" if revision else "")

    def _ask(self, line: Callable[[], str], pinned: str | None = None, **request: object) -> dict[str, Any]:
        """`pinned` is the commit in fleet.lock that the request names, if it names one."""
        # ModelScope's client would give a file one hour, and follow whatever address the hub calls internal.
        env = {"MODELSCOPE_DOWNLOAD_TOTAL_TIMEOUT": "86400", **trusting_environment()}
        env |= {"MODELSCOPE_DOWNLOAD_INTRA_CLOUD": "false", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
        if self.mirror:
            env[_ENDPOINTS[self.hub]] = self.mirror.rstrip("/")
        stdin = json.dumps({"hub": self.hub, "repo": self.repo, **request}).encode()
        result = run([sys.executable, str(_CLIENT)], env, lambda: self.cache.progress.tick(line()), stdin)
        answer: dict[str, Any] = {"error": f"its client exited with {result.returncode}"}
        with suppress(ValueError, IndexError):
            answer = json.loads(result.stdout.splitlines()[-1])
        if "error" not in answer:
            return answer
        if "No space left" in answer["error"] + result.stderr.decode(errors="replace"):
            raise OSError(errno.ENOSPC, "No space left")
        reason = public(answer["error"])[:500].rstrip(".")
        elsewhere = f'set `mirrors.{self.hub}`, or use a folder with "weights: {{path: ...}}"'
        if pinned:
            raise FleetError(
                f"Cannot download {self.key} at the pinned commit {pinned}: {reason}. If the hub no longer has that "
                f"commit, deploy with --repin or delete the entry from fleet.lock. Otherwise {elsewhere}."
            )
        raise FleetError(f"Cannot download {self.key}: {reason}. Check the name and the revision, {elsewhere}.")

    def address(self, pin: Pin, file: Blob) -> str | None:
        """The route that the hub's client takes. With a token set, the model may be private."""
        if _has_token(self.hub):
            return None
        base = (self.mirror or os.environ.get(_ENDPOINTS[self.hub]) or _HOMES[self.hub]).rstrip("/")
        if self.hub == "modelscope":
            query = urlencode({"Revision": pin.commit or self.revision or "master", "FilePath": file.name})
            return f"{base}/api/v1/models/{self.repo}/repo?{query}"
        return f"{base}/{self.repo}/resolve/{pin.commit}/{quote(file.name)}" if pin.commit else None

    def listing(self, wanted: Callable[[str], bool]) -> tuple[str | None, Listing]:
        answer = self._ask(lambda: f"Listing {self.key}", revision=self.revision)
        files = {name: entry for name, entry in answer["files"].items() if wanted(name)}
        if odd := [name for name in files if not is_inner_path(name)]:
            raise FleetError(f"{self.key} lists {odd[0]!r}, which is not a path inside a model folder.")
        return answer["commit"], {
            name: (size or None, stated_hash(sha256) if sha256 else None) for name, (size, sha256) in files.items()
        }

    def download(self, commit: str | None, listing: Listing, pinned: bool = False) -> list[Blob]:
        """The listed files that arrived, as they arrived. Those that the cache has are not downloaded."""
        with self.cache.workspace(f"{self.key} {commit}", self.repo) as workspace:
            blobs = {
                name: Blob(name=name, sha256=sha256, size=path.stat().st_size)
                for name, (_, sha256) in listing.items()
                if sha256 and (path := self.cache.find(sha256, name))
            }
            if missing := sorted(listing.keys() - blobs.keys()):
                folder, total = workspace / "files", sum(listing[name][0] or 0 for name in missing)
                self.cache.reserve(total - _bytes_in(folder), self.repo)
                of_total = f" of {megabytes(total)}" if total else ""
                self._ask(
                    lambda: f"Downloading {self.repo}: {megabytes(_bytes_in(folder))}{of_total}",
                    commit if pinned else None,
                    revision=commit or self.revision,
                    files=missing,
                    folder=str(folder),
                    scratch=str(workspace / "client"),
                )
                for name in missing:
                    if (folder / name).is_file():
                        blobs[name] = self.cache.hash(folder / name, name)
                        if listing[name][1] in (None, blobs[name].sha256):
                            self.cache.adopt(folder / name, blobs[name])
        return list(blobs.values())

    def first_download(self, commit: str | None, listing: Listing) -> Pin:
        blobs = {blob.name: blob for blob in self.download(commit, listing)}
        for name, (size, sha256) in listing.items():
            if (blob := blobs.get(name)) is None:
                raise FleetError(f"{self.key} lists {name}, but its client did not download it. Run again.")
            if size not in (None, blob.size) or sha256 not in (None, blob.sha256):
                raise FleetError(
                    f"{self.key}: {name} arrived with {blob.size} bytes and sha256 {blob.sha256}, but the hub lists "
                    f"{size} bytes{f' and {sha256}' if sha256 else ''}. Run again, or set `mirrors.{self.hub}`."
                )
        if not commit:
            self.cache.progress.say(
                f"{self.key} names no commit with these files, so they cannot be fetched again once they change there. "
                "Keep a copy, with `ocrfleet bundle`"
            )
        return Pin(commit=commit, files=list(blobs.values()))

    def pinned_download(self, pin: Pin) -> Pin:
        blobs = self.download(pin.commit, {file.name: (file.size, file.sha256) for file in pin.files}, pinned=True)
        return pin.model_copy(update={"files": blobs})
