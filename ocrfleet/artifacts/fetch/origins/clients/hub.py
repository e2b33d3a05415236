"""List or download a model with its hub's own client. A JSON request comes on stdin, and the last line answers it."""

import glob
import json
import os
import re
import sys
import threading
import time
from contextlib import suppress
from typing import Any

# How many of a ModelScope listing's commits are tried, newest first. Dates can tie or be wrong.
COMMITS_TRIED = 10


def modelscope(request: dict[str, Any]) -> dict[str, Any]:
    from modelscope_hub import HubApi

    repo, revision = request["repo"], request["revision"]
    api = HubApi(endpoint=HubApi().resolve_endpoint_for_read(repo, repo_type="model"))
    if "files" in request:
        # As a snapshot, since the client checks and retries no file that is asked for by name.
        patterns = [glob.escape(name) for name in request["files"]]
        folders = {"local_dir": request["folder"], "cache_dir": request["scratch"]}
        api.download_repo(repo, "model", revision=revision, allow_patterns=patterns, **folders)
        return {}
    # `api.list_repo_files` would drop each entry's commit.
    entries = api.legacy.list_repo_files(repo, "model", revision or "master")
    return {"commit": modelscope_commit(api, repo, entries), "files": modelscope_files(entries)}


def modelscope_files(entries: list[dict[str, Any]]) -> dict[str, tuple[int, str | None]]:
    files = [entry for entry in entries if entry.get("Type") != "tree"]
    return {file["Path"]: (int(file.get("Size") or 0), file.get("Sha256")) for file in files}


def modelscope_commit(api: Any, repo: str, entries: list[dict[str, Any]]) -> str | None:
    """A commit at which the hub lists these same files. A listing names only the commit that last changed each."""
    from modelscope_hub.errors import InvalidParameter, NotExistError

    newest_first = sorted(entries, key=lambda entry: entry.get("CommittedDate") or 0, reverse=True)
    named = dict.fromkeys(str(entry.get("Revision")) for entry in newest_first)
    for commit in [name for name in named if re.fullmatch(r"[0-9a-f]{40}", name)][:COMMITS_TRIED]:
        # A mirror may serve branches only.
        with suppress(InvalidParameter, NotExistError):
            there = modelscope_files(api.legacy.list_repo_files(repo, "model", commit))
            if modelscope_files(entries).items() <= there.items():
                return commit
    return None


def huggingface(request: dict[str, Any]) -> dict[str, Any]:
    from huggingface_hub import HfApi, hf_hub_download

    repo, revision = request["repo"], request["revision"]
    if "files" in request:
        for name in request["files"]:
            hf_hub_download(repo, name, revision=revision, local_dir=request["folder"])
        return {}
    info = HfApi().model_info(repo, revision=revision, files_metadata=True, timeout=60)
    files = {file.rfilename: [file.size, file.lfs.sha256 if file.lfs else None] for file in info.siblings or []}
    return {"commit": info.sha, "files": files}


def follow(parent: int) -> None:
    """End with a controller that was killed: the next run will be writing to the same folder."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def main() -> None:
    threading.Thread(target=follow, args=(os.getppid(),), daemon=True).start()
    request = json.load(sys.stdin)
    try:
        answer = {"modelscope": modelscope, "huggingface": huggingface}[request["hub"]](request)
    except Exception as error:
        answer = {"error": " ".join(str(error).split()) or type(error).__name__}
    print("\n" + json.dumps(answer))


if __name__ == "__main__":
    main()
