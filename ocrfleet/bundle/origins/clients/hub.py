"""List or download a model with its hub's own client. A JSON request comes on stdin, and the last line answers it."""

import glob
import json
import os
import sys
import threading
import time
from typing import Any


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
    files = [file for file in api.list_repo_files(repo, "model", revision=revision) if not file.is_dir]
    return {"commit": None, "files": {file.path: [file.size, file.sha256] for file in files}}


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
