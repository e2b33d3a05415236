"""A wheel of the ocrfleet that is running, however it was installed."""

import base64
import csv
import hashlib
import io
import sys
import zipfile
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PACKAGE = Path(__file__).parents[2]
# Only a checkout has this stand-in for a folder.
_ROLES = "roles.py"
_WHEEL = "Wheel-Version: 1.0\nGenerator: ocrfleet\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def _below(folder: Path, base: Path) -> Iterator[tuple[str, Path]]:
    for path in folder.rglob("*"):
        parts = path.relative_to(base).parts
        if path.is_file() and not any(part.startswith(".") or part == "__pycache__" for part in parts):
            yield "/".join(parts), path


def package_files() -> dict[str, Path]:
    """By their paths inside the package, as pyproject.toml lays a wheel out."""
    files = dict(_below(PACKAGE, PACKAGE))
    if files.pop(_ROLES, None):
        top = PACKAGE.parent
        files |= {**dict(_below(top / "roles", top)), **dict(_below(top / "templates", top))}
        files["deploy.py"] = top / "deploy.py"
    return files


def dependencies() -> list[str]:
    # An editable install's metadata stays as it was when the checkout moves on.
    if (PACKAGE / _ROLES).exists():
        return list(tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"])
    return [line for line in distribution("ocrfleet").requires or () if "extra ==" not in line]


def _metadata() -> str:
    installed = distribution("ocrfleet").metadata
    lines = ["Metadata-Version: 2.1", *(f"{key}: {installed[key]}" for key in ("Name", "Version", "Requires-Python"))]
    return "".join(f"{line}\n" for line in (*lines, *(f"Requires-Dist: {each}" for each in dependencies())))


def own_wheel() -> tuple[str, bytes]:
    installed = distribution("ocrfleet")
    stem = f"ocrfleet-{installed.version}"
    files = {f"ocrfleet/{name}": path.read_bytes() for name, path in sorted(package_files().items())}
    texts = {
        "METADATA": _metadata(),
        "WHEEL": _WHEEL,
        "entry_points.txt": installed.read_text("entry_points.txt") or "",
    }
    files |= {f"{stem}.dist-info/{name}": text.encode() for name, text in texts.items()}
    record, buffer = io.StringIO(), io.BytesIO()
    rows = csv.writer(record, lineterminator="\n")
    for name, data in files.items():
        sha256 = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        rows.writerow((name, f"sha256={sha256}", len(data)))
    rows.writerow((f"{stem}.dist-info/RECORD", "", ""))
    files[f"{stem}.dist-info/RECORD"] = record.getvalue().encode()
    with zipfile.ZipFile(buffer, "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", buffer.getvalue()
