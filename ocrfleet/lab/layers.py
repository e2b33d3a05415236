"""The layers of the stand-in images, as tar files named by their SHA-256. The large ones are cached."""

import hashlib
import json
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

from ocrfleet.lab import downloads, hardware, wheels
from ocrfleet.lab.image import Image, cached_image, write_files
from ocrfleet.lab.system import STATE, run

SITE = "usr/local/lib/python3.11/dist-packages"
CHECKOUT = "vllm-workspace/vllm-ascend"
PROGRAMS = ["bash", "sh", "cat", "env", "ls", "git", "python3", "python3.11", "tesseract"]
TREES = ["usr/lib/python3.11", "usr/share/tesseract-ocr"]
# Vendors build their own Python, which takes packages. The rest is large and never used.
LEFT_OUT = shutil.ignore_patterns("EXTERNALLY-MANAGED", "config-3.11-*", "osd.traineddata")
# What OpenCV's and other manylinux wheels load from the system, and the packages that hosts lack for it.
WHEEL_LIBRARIES = ["libGL.so.1", "libgthread-2.0.so.0", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"]
WHEEL_PACKAGES = re.compile(r"(libgl1|libglvnd0|libglx0|libglib2\.0-0|libx11-6|libxcb1|libxau6|libxdmcp6)_")
SCRIPT = "#!/usr/bin/python3\nimport sys\nfrom {module} import main\nsys.exit(main())\n"


def base(arch: str) -> Path:
    """bash, git, Python and Tesseract out of the hosts' image, with only the libraries that they load."""

    def fill(root: Path) -> None:
        image = cached_image()
        for folder in ("bin", "lib", "lib64"):
            (root / "usr" / folder).mkdir(parents=True)
            (root / folder).symlink_to(f"usr/{folder}")
        for folder in ("root", "tmp", SITE):
            (root / folder).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        write_files(root, {"etc/passwd": "root:x:0:0::/root:/bin/bash\n", "etc/group": "root:x:0:\n"})
        for program in PROGRAMS:
            shutil.copy(image.root / "usr/bin" / program, root / "usr/bin")
        for tree in TREES:
            shutil.copytree(image.root / tree, root / tree, symlinks=True, ignore=LEFT_OUT)
        _add_libraries(root, image, arch, [*root.glob("usr/bin/*"), *root.rglob("*.so")])

    return _cached("base", fill)


def ascend_packages(arch: str) -> Path:
    """The real torch_npu, and the real vllm_ascend as an editable checkout, which is how the vendor installs it."""

    def fill(root: Path) -> None:
        _unzip(downloads.TORCH_NPU.fetch(arch), root / SITE)
        _unzip(downloads.VLLM_ASCEND.fetch(arch), root / CHECKOUT)
        info = Path(shutil.move(next((root / CHECKOUT).glob("*.dist-info")), root / SITE))
        link = "__editable__.vllm_ascend.pth"
        origin = {"url": f"file:///{CHECKOUT}", "dir_info": {"editable": True}}
        write_files(info, {"direct_url.json": json.dumps(origin), "RECORD": f"{link},,\n{info.name}/RECORD,,\n"})
        write_files(root, {f"{SITE}/{link}": f"/{CHECKOUT}\n", f"{CHECKOUT}/.git/HEAD": "ref: refs/heads/main\n"})
        # `git apply` reads paths differently inside a repository.
        for folder in ("objects", "refs"):
            (root / CHECKOUT / ".git" / folder).mkdir()

    return _cached("ascend", fill)


def programs(files: Path, cann: str | None, arch: str) -> Path:
    """The stand-in vllm, and with it CANN or else the stand-in paddleocr. Neither flash-attn nor a driver."""

    def fill(root: Path) -> None:
        _unzip(files / wheels.VLLM, root / SITE)
        write_files(root, {"usr/local/bin/vllm": SCRIPT.format(module="vllm.serve")})
        if cann:
            hardware.install_cann(root, cann, arch)
            # For the host's npu-smi, which is mounted.
            write_files(root, wheels.standin_sources(hardware.STANDINS))
        else:
            _unzip(files / wheels.PADDLEOCR, root / SITE)
            write_files(root, {"usr/local/bin/paddleocr": SCRIPT.format(module="paddleocr.genai")})

    return _pack(fill, STATE / "layers")


def _add_libraries(root: Path, image: Image, arch: str, binaries: Iterable[Path]) -> None:
    libraries = f"usr/lib/{arch}-linux-gnu"
    (root / libraries).mkdir()
    loader = next((image.root / libraries).glob("ld-linux-*.so.*"))
    shutil.copy(loader, root / "usr" / ("lib64" if arch == "x86_64" else "lib"))
    with tempfile.TemporaryDirectory() as unpacked:
        for deb in image.repository.iterdir():
            if WHEEL_PACKAGES.match(deb.name):
                run("dpkg-deb", "--extract", deb, unpacked)
        folders = [Path(unpacked, libraries), image.root / libraries]
        needed = {next(folder / name for folder in folders if (folder / name).exists()) for name in WHEEL_LIBRARIES}
        for binary in [*binaries, *needed]:
            listing = run(loader, "--inhibit-cache", "--library-path", ":".join(map(str, folders)), "--list", binary)
            needed |= {Path(path) for path in re.findall(r"=> (/\S+)", listing)}
        for library in needed:
            shutil.copy(library, root / libraries)


def _unzip(wheel: Path, folder: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)


def _cached(name: str, fill: Callable[[Path], None]) -> Path:
    """Kept beside the hosts' image, so that it goes when that is replaced."""
    inputs = Path(__file__).read_bytes() + Path(downloads.__file__).read_bytes()
    folder = cached_image().root.with_name(f"layer-{name}-{hashlib.sha256(inputs).hexdigest()[:16]}")
    if found := next(folder.glob("*.tar"), None):
        return found
    for stale in folder.parent.glob(f"layer-{name}-*"):
        shutil.rmtree(stale)
    return _pack(fill, folder)


def _pack(fill: Callable[[Path], None], folder: Path) -> Path:
    def plain(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        # Python trusts its compiled files only while their sources keep their times.
        entry.mtime = int(entry.mtime) if entry.name.startswith(TREES[0]) and entry.isfile() else 0
        return entry

    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        root, packed = Path(scratch, "root"), Path(scratch, "layer")
        root.mkdir()
        fill(root)
        with tarfile.open(packed, "w") as archive:
            for top in sorted(root.iterdir()):
                archive.add(top, top.name, filter=plain)
        return packed.replace(folder / f"{hashlib.sha256(packed.read_bytes()).hexdigest()}.tar")
