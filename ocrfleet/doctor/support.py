"""The support bundle: what the doctor saw, with no key and no document."""

import io
import json
import os
import tarfile
from collections.abc import Collection
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ocrfleet.diagnosis import redact
from ocrfleet.diagnosis.redaction import MASK, without_secrets
from ocrfleet.doctor.evidence import Evidence
from ocrfleet.doctor.explain import Explanation
from ocrfleet.errors import InputError
from ocrfleet.site.model import HostSettings, Service, Site
from ocrfleet.ssh import passwords

# Shorter values are switches and counts, and masking each "1" would leave no log to read.
SHORTEST_SECRET = 8


def secrets_of(site: Site, evidence: Evidence, key: str | None) -> set[str]:
    """Any variable may hold a token, so all but the plainly harmless are treated as one."""
    releases = [
        release
        for snapshot in evidence.survey.snapshots.values()
        for service in snapshot.services.values()
        for release in service.releases.values()
    ]
    holders: list[Service | HostSettings] = [*site.services.values(), *site.hosts.values()]
    environments = [*(each.env for each in holders), *(each.env for each in releases)]
    values = {value for env in environments for value in env.values() if value}
    values |= {os.environ.get(variable, "") for each in holders for variable in each.secrets.values()}
    given = {*passwords.known().values(), *([key] if key else ())}
    return {value for value in values - {"127.0.0.1"} if len(value) >= SHORTEST_SECRET} | given


def names_a_secret(name: object) -> bool:
    """As a log's `NAME=value` would be judged. In JSON the two stand apart."""
    return isinstance(name, str) and without_secrets(f"{name}=value").endswith(f"={MASK}")


def cleaned(value: Any, secrets: Collection[str], hidden: bool = False) -> Any:
    if isinstance(value, dict):
        kept = {name: each for name, each in value.items() if name not in ("keys", "cursor")}
        return {name: cleaned(each, secrets, hidden or names_a_secret(name)) for name, each in kept.items()}
    if isinstance(value, list):
        # A flag's value is the next word.
        after = [str(word).startswith("--") and names_a_secret(word) for word in ("", *value)]
        return [cleaned(each, secrets, hidden or flag) for each, flag in zip(value, after, strict=False)]
    if hidden and not isinstance(value, bool | None):
        return MASK
    if isinstance(value, str):
        return redact(value, secrets)
    return value


def write_bundle(path: Path, site: Site, evidence: Evidence, findings: list[Explanation], key: str | None) -> None:
    contents: dict[str, object] = {
        "about.json": {"format": 1, "ocrfleet": version("ocrfleet"), "unreachable": evidence.survey.unreachable},
        "findings.json": [asdict(each) for each in findings],
        "site.json": site.model_dump(mode="json"),
    }
    for host, snapshot in evidence.survey.snapshots.items():
        checkup = evidence.checkups[host]
        contents[f"{host}/state.json"] = snapshot.model_dump(mode="json")
        contents[f"{host}/checkup.json"] = checkup.model_dump(mode="json", exclude={"log"})
        contents[f"{host}/journal.json"] = checkup.log
    secrets = secrets_of(site, evidence, key)
    try:
        with (
            open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file,
            tarfile.open(fileobj=file, mode="w:gz") as archive,
        ):
            # The mode above applies only to a new file.
            if path.is_file():
                path.chmod(0o600)
            for name, content in contents.items():
                data = json.dumps(cleaned(content, secrets), indent=1, ensure_ascii=False).encode(errors="replace")
                member = tarfile.TarInfo(f"ocrfleet-support/{name}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
