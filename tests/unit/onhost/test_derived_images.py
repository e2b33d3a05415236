"""Laying wheels over an image's Python, for which a virtual environment stands in. uv is the real one."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

from uv import find_uv_bin

from ocrfleet.onhost.transfer import store

REPO = Path(__file__).parents[3]


def wheel(folder, name, files):
    info, path = f"{name}-1.0.dist-info", folder / f"{name}-1.0-py3-none-any.whl"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in (*files, f"{info}/RECORD"))
    with zipfile.ZipFile(path, "w") as archive:
        for file, text in files.items():
            archive.writestr(file, text)
    return path


def test_a_cpu_build_takes_the_place_of_the_images_gpu_build(tmp_path):
    python, uv = tmp_path / "image/bin/python", [find_uv_bin(), "--no-config", "--offline", "--no-cache"]
    gpu = wheel(tmp_path, "paddlepaddle_gpu", {"paddle/__init__.py": "gpu", "paddle/libs/libphi_gpu.so": ""})
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path / "image"], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, gpu, wheel(tmp_path, "other_gpu", {})], check=True)

    store.blob_path(tmp_path, "uv").parent.mkdir()
    with zipfile.ZipFile(store.blob_path(tmp_path, "uv"), "w") as archive:
        archive.write(find_uv_bin(), "uv-1.0.data/scripts/uv")
    wheels = [wheel(tmp_path, "paddlepaddle", {"paddle/__init__.py": "cpu"}), wheel(tmp_path, "plain", {})]
    for path in wheels:
        path.rename(store.blob_path(tmp_path, path.stem))
    job = {"installer": "uv", "wheels": [{"name": path.name, "sha256": path.stem} for path in wheels], "patches": []}
    (tmp_path / "job.json").write_text(json.dumps(job))
    inside = "import sys; from ocrfleet.onhost.build import images; images.inside(*sys.argv[1:])"
    subprocess.run([python, "-c", inside, tmp_path, tmp_path / "job.json"], cwd=REPO, check=True)

    (packages,) = tmp_path.glob("image/lib/*/site-packages")
    assert {path.name.split("-")[0] for path in packages.glob("*.dist-info")} == {"paddlepaddle", "plain", "other_gpu"}
    assert {path.name: path.read_text() for path in (packages / "paddle").rglob("*.*")} == {"__init__.py": "cpu"}
