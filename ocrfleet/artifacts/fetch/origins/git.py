"""One file of a git repository, without cloning it. One that has left HEAD is found in the history."""

import errno
import os
import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import quote, urlsplit

from ocrfleet.artifacts.fetch.cache import Cache
from ocrfleet.artifacts.fetch.process import run
from ocrfleet.artifacts.fetch.source import Pinnable, stated_hash
from ocrfleet.artifacts.lock.pins import Pin
from ocrfleet.artifacts.store import Store
from ocrfleet.errors import FleetError
from ocrfleet.network.trust import trusting_environment
from ocrfleet.network.urls import mirrored, public, split_login

_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS": "", "GCM_INTERACTIVE": "never"}
_GIVE_UP_STALLED = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "180"}
# Set when ocrfleet runs in a git hook, and they would aim our commands at the user's repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
_FETCH = ("fetch", "--quiet", "--no-tags", "--filter=blob:none")
# Commits in the first step back through a history. Each further step is four times as long.
_FIRST_STEP = 16


class _Clone:
    def __init__(self, cache: Cache, folder: Path, url: str) -> None:
        self.cache, self.folder, self.url, self.shown = cache, folder, url, public(url)
        self._create()

    def _create(self) -> None:
        folder, (bare, login) = self.folder, split_login(self.url)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        self.git("init", "--bare", "--template=")
        self.git("remote", "add", "--", "origin", bare)
        if login:
            # In a URL, git would pass it on in its helpers' arguments. The workspace is private.
            parts, (user, password) = urlsplit(bare), (quote(part, safe="") for part in login)
            (folder / "login").write_text(f"{parts.scheme}://{user}:{password}@{parts.netloc}\n")
            # The empty helper keeps the login out of the user's own stores.
            for helper in ("", f"store --file={shlex.quote(str(folder / 'login'))}"):
                self.git("config", "--add", "credential.helper", helper)

    def git(self, *arguments: str) -> bytes:
        env = {name: value for name, value in trusting_environment().items() if name not in _INHERITED}
        env = _GIVE_UP_STALLED | env | _NO_PROMPTS
        env |= {"LC_ALL": "C", "GIT_DIR": str(self.folder), "GIT_LITERAL_PATHSPECS": "1"}
        result = run(["git", *arguments], env, lambda: self.cache.progress.tick(f"Fetching from {self.shown}"))
        if result.returncode:
            lines = result.stderr.decode(errors="replace").strip().splitlines() or [f"exit {result.returncode}"]
            if any("No space left" in line for line in lines):
                raise OSError(errno.ENOSPC, lines[-1])
            reason = next((line for line in lines if line.startswith(("fatal:", "error:", "ssh:"))), lines[-1])
            raise FleetError(
                f"git failed on {self.shown}: {public(reason).rstrip('.')}. "
                "Check `git`, `ref` and `file`, set `mirrors.urls`, or name a copy of the patch with `path`."
            )
        return result.stdout

    def fetch(self, ref: str) -> str:
        """The commit of `ref`, with its trees. A server that cannot filter sends its files too."""
        fetch = list(_FETCH)
        by_id = re.fullmatch(r"[0-9a-f]{7,64}", ref)
        target = "FETCH_HEAD"
        try:
            self.git(*fetch, "--depth=1", "--", "origin", ref)
        except FleetError as error:
            if "dumb http" in str(error):
                # A plain web server. With any trace of a filter, git would call itself without end.
                self._create()
                fetch.pop()
            elif not by_id or re.search("unable to access|could not read", str(error)):
                raise
            if by_id:
                # Some servers give out no commit by its id, and none by a short one.
                self.git(*fetch, "origin", "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
                target = ref
            else:
                self.git(*fetch, "--", "origin", ref)
        try:
            return self.git("rev-parse", "--verify", f"{target}^{{commit}}").decode().strip()
        except FleetError:
            raise FleetError(
                f"{self.shown} has no commit {ref}. If its history was rewritten, correct `ref` or deploy with --repin."
            ) from None

    def has(self, commit: str, file: str) -> bool:
        """By the trees alone, so that no file is fetched."""
        return self.git("ls-tree", commit, "--", file).split()[1:2] == [b"blob"]

    def deepen(self, commits: int) -> bool:
        """Fetch that many more of HEAD's ancestors, without their files. Whether there were any."""
        edge = self.folder / "shallow"
        if not edge.exists():
            return False
        before = edge.read_bytes()
        self.git(*_FETCH, f"--deepen={commits}", "--", "origin", "HEAD")
        return not edge.exists() or edge.read_bytes() != before

    def last_with(self, file: str, head: str) -> str | None:
        """The newest ancestor of `head` that has the file, fetching only as much history as it takes to find it."""

        def search(lines: str) -> str | None:
            # The commit that removed the file lacks it, and a parent of that commit has its last version.
            for change in self.git("rev-list", "--date-order", lines, head, "--", file).decode().split():
                for commit in self.git("rev-parse", change, f"{change}^@").decode().split():
                    if self.has(commit, file):
                        return commit
            return None

        step = _FIRST_STEP
        # The main line first: a branch that was merged late can hold an outdated version.
        while not (found := search("--first-parent")) and self.deepen(step):
            step *= 4
        return found or search("--full-history")


def _commit_with(repository: _Clone, ref: str, file: str) -> str:
    """The commit of `ref`. Only for HEAD, which names no version, may it be an earlier one."""
    commit, shown, say = repository.fetch(ref), repository.shown, repository.cache.progress.say
    if repository.has(commit, file):
        return commit
    if ref != "HEAD":
        raise FleetError(
            f"{shown} has no file {file} at {ref}. Correct `file` or `ref`, or leave `ref` out to search the history."
        )
    say(f"{shown} has no file {file} at HEAD. Searching its history")
    if not (found := repository.last_with(file, commit)):
        raise FleetError(
            f"{shown} has no file {file}, at HEAD or in its history. "
            "Correct `file`, or name a copy of the patch with `path`."
        )
    say(f"Taking {file} from commit {found}, the last one that has it")
    return found


def git_source(store: Store, url: str, ref: str | None, file: str, name: str, sha256: str | None) -> Pinnable:
    ref, file = ref or "HEAD", file.removeprefix("./").lstrip("/")
    shown = public(url)
    # As git reads it, what has no colon before its first slash is a path.
    if not re.match(r"[^/]*:", url):
        path = store.pins.folder / os.path.expanduser(url)
        url, shown = str(path), store.pins.portable(path)
    key = f"git {shown} ref {ref} file {file}"

    def obtain(pin: Pin | None) -> Pin:
        if not shutil.which("git"):
            raise FleetError("git is not installed on the controller. Install it, or name the patch with `path`.")
        with store.cache.workspace(key, name) as folder:
            try:
                repository = _Clone(store.cache, folder / "git", mirrored(url, store.mirrors.urls))
                commit = repository.fetch(pin.commit) if pin and pin.commit else _commit_with(repository, ref, file)
                part = folder / "part"
                part.write_bytes(repository.git("cat-file", "blob", f"{commit}:{file}"))
            finally:
                # It may hold a login, and nothing in it can be resumed.
                shutil.rmtree(folder / "git", ignore_errors=True)
            return Pin(commit=commit, files=[store.cache.adopt(part, store.cache.hash(part, name))])

    return Pinnable(key, obtain, sha256=stated_hash(sha256) if sha256 else None)
