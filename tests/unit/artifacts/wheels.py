"""Wheels with only the metadata that a resolver reads."""

import io
import zipfile


def wheel(name, version, requires, tag="py3-none-any"):
    stem, buffer = f"{name.replace('-', '_')}-{version}", io.BytesIO()
    lines = [
        "Metadata-Version: 2.1",
        f"Name: {name}",
        f"Version: {version}",
        *map("Requires-Dist: {}".format, requires),
    ]
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(f"{stem}.dist-info/METADATA"), "\n".join(lines) + "\n")
        archive.writestr(zipfile.ZipInfo(f"{stem}.dist-info/WHEEL"), f"Wheel-Version: 1.0\nTag: {tag}\n")
        archive.writestr(zipfile.ZipInfo(f"{stem}.dist-info/RECORD"), "")
    return f"{stem}-{tag}.whl", buffer.getvalue()
