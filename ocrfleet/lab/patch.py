"""A patch of our own for the real vllm-ascend, in a git repository laid out like the vendor's."""

import difflib
import os
import zipfile
from pathlib import Path

from ocrfleet.lab.image import write_files
from ocrfleet.lab.system import NAME, run

FILE = "ACL_PyTorch/built-in/ocr/PaddleOCR-VL/use_4in1_and_add_update_early.patch"
PREAMBLE = """\
This is NOT the vendor's patch. ocrfleet's lab wrote it under the same name, to test patching
against the real vllm-ascend 0.13.0rc1. It adds two constants, and changes no behaviour.

"""
# Each file, the start of the line before which the patch inserts, and the constant that it inserts.
EDITS = [
    ("vllm_ascend/compilation/acl_graph.py", "def _update_attn_fia_params(", "LAB_PATCH_4IN1"),
    ("vllm_ascend/worker/model_runner_v1.py", "class NPUModelRunner(", "LAB_PATCH_UPDATE_EARLY"),
]
# A patch made in a source tree also changes files that no wheel has.
OUTSIDE = "tests/ut/compilation/test_lab_patch.py"


def make_patch(wheel: Path) -> str:
    diffs = []
    with zipfile.ZipFile(wheel) as archive:
        for name, anchor, constant in EDITS:
            old = archive.read(name).decode().splitlines(keepends=True)
            at = next(number for number, line in enumerate(old) if line.startswith(anchor))
            diffs.append(_diff(name, old, [*old[:at], f"{constant} = True\n", "\n", "\n", *old[at:]]))
    diffs.append(_diff(OUTSIDE, ["PATCHED = False\n"], ["PATCHED = True\n"]))
    return PREAMBLE + "".join(diffs)


def write_repository(wheel: Path, folder: Path) -> None:
    write_files(folder, {FILE: make_patch(wheel)})
    # No setting of the user's, and a fixed date, so that the commit has the same id in every lab.
    env = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": NAME, f"GIT_{role}_EMAIL": "lab@localhost", f"GIT_{role}_DATE": "@0 +0000"}
    # Named outright, because inside a git hook the environment points at another repository.
    env |= {"GIT_DIR": f"{folder}/.git", "GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": f"{folder}/.git/index"}
    for command in (["init", "--initial-branch=master"], ["add", FILE], ["commit", "--message=Add the lab's patch"]):
        run("git", "-C", folder, *command, env=env)


def _diff(name: str, old: list[str], new: list[str]) -> str:
    return f"diff --git a/{name} b/{name}\n" + "".join(difflib.unified_diff(old, new, f"a/{name}", f"b/{name}"))
