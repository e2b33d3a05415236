"""Install ocrfleet from a bundle's install/ folder, with no network and no pip. It runs on Python 3.7 and later."""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any, NoReturn

HERE = Path(__file__).resolve().parent
# Marks a folder that a later install may write to again.
MARK = "installed-from-bundle"


def fail(message: str, status: int = 1) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)


def checked_contents() -> dict[str, Any]:
    try:
        contents: dict[str, Any] = json.loads((HERE / "install.json").read_bytes())
        for name, sha256 in contents["files"].items():
            if hashlib.sha256((HERE / name).read_bytes()).hexdigest() != sha256:
                fail(f"{HERE / name} is damaged. Copy the bundle again, and unpack it anew.")
    except (OSError, ValueError, KeyError) as error:
        fail(f"{HERE} is incomplete or damaged ({error}). Copy the bundle again, and unpack it anew.")
    return contents


def has_version(python: str, version: str) -> bool:
    ask = "import sys; print('%d.%d' % sys.version_info[:2])"
    try:
        return subprocess.run([python, "-I", "-c", ask], capture_output=True, text=True).stdout.strip() == version
    except OSError:
        return False


def find_python(named: str | None, contents: dict[str, Any]) -> str | None:
    """None if the bundle's own is to be used."""
    version = contents["python"]
    for candidate in [named] if named else [f"python{version}", sys.executable]:
        if has_version(candidate, version):
            return os.path.abspath(shutil.which(candidate) or candidate)
    if named or not contents["python_packages"]:
        fault = f"{named} is not that" if named else "there is none on the PATH"
        way_out = "Name one with --python, or make the bundle anew with --controller-python"
        fail(f"This bundle's ocrfleet is for Python {version}, but {fault}. {way_out}.", 2)
    return None


def own_python(folder: Path, contents: dict[str, Any], scratch: Path) -> str:
    """Installed as it is on hosts, by the code in ocrfleet's wheel."""
    sys.path.insert(0, str(HERE / next(name for name in contents["files"] if name.startswith("wheels/ocrfleet-"))))
    from ocrfleet.onhost import errors, files
    from ocrfleet.onhost.build import conda
    from ocrfleet.onhost.transfer import store

    for package in contents["python_packages"]:
        blob = store.blob_path(str(scratch), package["sha256"])
        blob.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(HERE / "python" / package["name"], blob)
    files.remove(folder / conda.FOLDER)
    try:
        return str(conda.install(str(scratch), folder, contents["python_packages"], scratch))
    except errors.HostError as error:
        fail(f"Cannot install Python to {folder}: {error}")


def unzip_uv(wheels: list[str], scratch: Path) -> Path:
    with zipfile.ZipFile(HERE / next(name for name in wheels if name.startswith("wheels/uv-"))) as wheel:
        member = next(name for name in wheel.namelist() if name.endswith("/scripts/uv"))
        (scratch / "uv").write_bytes(wheel.read(member))
    (scratch / "uv").chmod(0o700)
    return scratch / "uv"


def install(folder: Path, python: str, files: dict[str, str], scratch: Path) -> None:
    wheels = [name for name in files if name.startswith("wheels/")]
    uv, requirements = unzip_uv(wheels, scratch), scratch / "requirements.txt"
    lines = ["{}=={} --hash=sha256:{}\n".format(*Path(name).name.split("-")[:2], files[name]) for name in wheels]
    requirements.write_text("".join(lines))
    env = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    options = ["--quiet", "--offline", "--no-config", f"--cache-dir={scratch}/cache"]
    sync = ["pip", "sync", "--reinstall", "--no-index", "--find-links=wheels", "--require-hashes", "--link-mode=copy"]
    for arguments in (
        ["venv", "--no-project", "--allow-existing", f"--python={python}", str(folder)],
        [*sync, f"--python={folder}/bin/python", str(requirements)],
    ):
        subprocess.run([str(uv), *options, *arguments], env=env, cwd=HERE, check=True)
    for name in files:
        if name == "deploy.py" or name.startswith("inventories/"):
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(HERE / name, folder / name)


def main() -> None:
    parser = argparse.ArgumentParser(prog="install.sh", description="Install ocrfleet, with no network.")
    parser.add_argument("folder", help="A new or empty folder, or one that an earlier bundle installed to.")
    parser.add_argument("--python", help="The interpreter, if it is not found by itself.")
    arguments = parser.parse_args()
    contents, folder = checked_contents(), Path(os.path.abspath(arguments.folder))
    if (sys.platform, platform.machine()) != ("linux", contents["arch"]):
        fail(
            f"This bundle's ocrfleet is for linux on {contents['arch']}, but this is {sys.platform} on "
            f"{platform.machine()}. Make the bundle anew with --controller-arch.",
            2,
        )
    python = find_python(arguments.python, contents)
    try:
        if folder.exists() and not (folder / MARK).exists() and any(folder.iterdir()):
            fail(f"{folder} is not empty. Name a new folder.", 2)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARK).touch()
        # Not in /tmp, where programs may not run.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            install(folder, python or own_python(folder, contents, Path(scratch)), contents["files"], Path(scratch))
    except subprocess.CalledProcessError:
        fail(f"uv could not install to {folder}, for the reason above.")
    except OSError as error:
        fail(f"Cannot install to {folder}: {error}. It must be a folder that you may write to and run programs from.")
    print(f"Installed {folder}/bin/ocrfleet and {folder}/bin/pyinfra, with deploy.py and inventories/ in {folder}.")


if __name__ == "__main__":
    main()
