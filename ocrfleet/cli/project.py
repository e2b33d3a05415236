"""The files that `ocrfleet init` writes beside a site file, with which the folder is a pyinfra project."""

from pathlib import Path

from ocrfleet.errors import InputError
from ocrfleet.plan.render import shipped
from ocrfleet.site.inventories import INVENTORIES


def write_project(site_file: Path) -> list[str]:
    """The names of those that it wrote or added to. A file that is there stays."""
    folder, written = site_file.parent, []
    files = {"deploy.py": shipped("deploy.py").read_text("utf-8"), **INVENTORIES}
    ignore = folder / ".gitignore"
    try:
        for name in (name for name in files if not (folder / name).exists()):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(files[name], "utf-8")
            written.append(name)
        ignored = ignore.read_bytes() if ignore.exists() else b""
        if lacking := [line for line in (b"*.key", b"__pycache__/") if line not in ignored.splitlines()]:
            ignore.write_bytes(b"\n".join([*filter(None, [ignored.rstrip(b"\r\n")]), *lacking, b""]))
            written.append(ignore.name)
    except OSError as error:
        raise InputError(f"{error.filename} cannot be written: {error.strerror}. {site_file} is there.") from None
    return written
