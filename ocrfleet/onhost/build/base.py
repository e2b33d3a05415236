"""What every host needs once: our users, our folders and the program that the units call."""

from __future__ import annotations

import base64
import os
import pwd
import shutil
from pathlib import Path

from .. import files, loading, records, system
from ..errors import HostError
from ..layout import (
    CLIENT_KEY,
    CLIENT_KEY_VARIABLE,
    ENGINE_USER,
    ETC,
    HOMES,
    HOST_FILE,
    PROXY_USER,
    REPLICA_KEY,
    REPLICA_KEY_VARIABLE,
    SERVICES,
    Json,
    agent_link,
)
from ..serve import replica

USERS = (ENGINE_USER, PROXY_USER)
# All that we ever put under the root, which may hold other people's files too.
ROOT_FOLDERS = ("agent", "store", "runtimes", "weights", "releases", "scratch")


def has_user(name: str) -> bool:
    try:
        pwd.getpwnam(name)
    except KeyError:
        return False
    return True


def agent_digest(root: str) -> str | None:
    """The installed program's hash, once the host is prepared."""
    agent = agent_link(root)
    return files.file_sha256(agent) if agent.exists() and all(map(has_user, USERS)) else None


def prepare(root: str, python: str, agent: str) -> None:
    host = records.read(HOST_FILE)
    if "root" not in host:
        taken = [name for name in ROOT_FOLDERS if (Path(root) / name).exists()]
        # Pruning would delete what is there. Our own leftovers have an agent beside them.
        if taken and not agent_link(root).is_symlink():
            raise HostError(f"{root}/{taken[0]} exists and is not ours. Set root: to a folder of ocrfleet's own")
    # Noted before they are made, so that `remove` knows them whenever this is interrupted.
    made_users = sorted({*host.get("made_users", []), *(name for name in USERS if not has_user(name))})
    absent = [str(folder) for folder in (Path(root), *Path(root).parents) if not folder.exists()]
    made_folders = host.get("made_folders") or absent
    records.update(HOST_FILE, root=root, python=python, made_users=made_users, made_folders=made_folders)
    for name in USERS:
        if not has_user(name):
            shell = system.which("nologin") or "/bin/false"
            system.run(["useradd", "--system", "--user-group", "-M", "--home-dir", HOMES, "--shell", shell, name])
    ETC.mkdir(exist_ok=True)
    if not replica_key():
        files.write(REPLICA_KEY, f"{REPLICA_KEY_VARIABLE}={os.urandom(32).hex()}\n", 0o600)
    content = base64.b64decode(agent)
    # Under a new name, since a hook may be about to read the old file.
    program = agent_link(root).with_name(f"{files.sha256(content)[:12]}.pyz")
    files.write(program, content)
    files.write(Path(loading.bytecode_path(str(program))), loading.bytecode(content))
    files.link(agent_link(root), program.name)


def stage(service: str, settings: Json, contents: list[Json]) -> None:
    """Write a release's small files. Nothing reads a new one until a replica is switched."""
    home = HOMES / service
    home.mkdir(mode=0o750, parents=True, exist_ok=True)
    shutil.chown(home, ENGINE_USER, ENGINE_USER)
    rewritten = {str(Path(item["path"]).parent) for item in contents}
    for each in replica.of_service(service):
        if each.current in rewritten:
            # Its launcher was damaged, so what runs may not be the release. This makes the next switch restart it.
            each.note(instance=None)
    for item in contents:
        # Not for all to read: a site's `env` may hold a secret.
        content = Path(item["like"]).read_bytes() if "like" in item else item["text"]
        files.write(Path(item["path"]), content, 0o640, ENGINE_USER)
    records.update(SERVICES / service / "service.json", **settings)


def replica_key() -> str:
    return (files.read_text(REPLICA_KEY) or "").strip().partition("=")[2]


def set_client_key(key: str) -> None:
    files.write(CLIENT_KEY, f"{CLIENT_KEY_VARIABLE}={key}\n", 0o600)


def client_key_hash() -> str | None:
    text = files.read_text(CLIENT_KEY)
    return text and files.sha256(text.strip().partition("=")[2])
