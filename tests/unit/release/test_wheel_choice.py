import contextlib
import random

import pytest
from packaging.version import Version

from ocrfleet.artifacts.fetch.flash_attn import RELEASES, check_label, prebuilt_url
from ocrfleet.errors import InputError
from ocrfleet.release.contents import Blob, Platform
from ocrfleet.release.wheels import best_wheel, parse_lock, render_lock


def host(**keys):
    return Platform(**{"arch": "x86_64", "glibc": "2.35", "python": "3.11", "compute_capability": "8.9", **keys})


def runtime(torch, cuda=None):
    return {"torch": Version(torch)} | ({"nvidia-cuda-runtime-cu12": Version(cuda)} if cuda else {})


@pytest.mark.parametrize(
    ("tags", "fits"),
    [
        ("cp38-abi3-manylinux_2_35_x86_64", True),
        ("cp311-cp311-manylinux2014_x86_64", True),
        ("cp311-cp311-linux_x86_64", True),
        ("py2.py3-none-any", True),
        ("cp311-cp311-manylinux_2_36_x86_64", False),
        ("cp311-cp311-manylinux_2_17_aarch64", False),
        ("cp311-cp311-musllinux_1_1_x86_64", False),
        ("cp312-abi3-manylinux_2_17_x86_64", False),
    ],
)
def test_which_tags_fit(tags, fits):
    assert bool(best_wheel([f"a-1-{tags}.whl"], host())) == fits


def test_a_lock_round_trips_and_damage_is_never_a_traceback():
    wheel = Blob(name="A_b-1.0-py3-none-any.whl", sha256="a" * 64, size=1)
    text, rng = render_lock([wheel]).encode(), random.Random(0)
    assert parse_lock(b"\xef\xbb\xbf" + text, "lock") == {"a-b": wheel}
    for _ in range(2000):
        at = rng.randrange(len(text))
        with contextlib.suppress(InputError):
            damaged = text[:at] + rng.choice([b"", b"1", b'"', b"[]", b"\xff"]) + text[at + rng.randrange(9) :]
            assert list(parse_lock(damaged, "lock")) == ["a-b"]


@pytest.mark.parametrize(
    ("versions", "platform", "file"),
    [
        (
            runtime("2.9.0", "12.8.90"),
            host(),
            "v0.7.16/flash_attn-2.8.3%2Bcu128torch2.9-cp311-cp311-manylinux_2_24_x86_64.manylinux_2_28_x86_64.whl",
        ),
        (
            runtime("2.10.0+cu130", "12.8.90"),
            host(arch="aarch64", python="3.12"),
            "v0.7.16/flash_attn-2.8.3%2Bcu130torch2.10-cp312-cp312-manylinux_2_34_aarch64.whl",
        ),
        (runtime("2.9.1+cu129"), host(), "v0.7.11/flash_attn-2.8.3%2Bcu129torch2.9-cp311-cp311-linux_x86_64.whl"),
    ],
)
def test_flash_attn_is_picked_from_the_table(versions, platform, file):
    assert prebuilt_url("2.8.3", versions, platform) == f"{RELEASES}/{file}"


@pytest.mark.parametrize(
    ("versions", "platform", "fault"),
    [
        ({}, host(), "no torch"),
        (runtime("2.9.0+cpu", "12.8"), host(), "CUDA build"),
        (runtime("2.10.0+cu129"), host(), "torch 2.10, CUDA 12.9"),
        (runtime("2.8.0+cu128"), host(arch="aarch64"), "aarch64"),
        (runtime("2.9.0+cu128"), host(arch="aarch64", glibc="2.31"), "glibc 2.31"),
        (runtime("2.9.0+cu128"), host(python="3.14"), "Python 3.14"),
        (runtime("2.9.0+cu128"), host(compute_capability="7.5"), "capability 7.5"),
        (runtime("2.9.0+cu126"), host(compute_capability="12.0"), "capability 12.0"),
    ],
)
def test_no_match_says_what_was_wanted(versions, platform, fault):
    with pytest.raises(InputError, match=f"{fault}.*your own wheel.*drop it"):
        prebuilt_url("2.8.3", versions, platform)


@pytest.mark.parametrize("label", ["cu128torch2.8", "cu130torch2.9", "cu12torch2.10cxx11abiTRUE"])
def test_a_label_may_not_contradict_torch(label):
    file, versions = "flash_attn-2.8.3+{}-cp311-cp311-linux_x86_64.whl", runtime("2.9.0", "12.8.90")
    check_label(file.format("cu12torch2.9cxx11abiTRUE"), versions)
    check_label(file.format(label), {})
    with pytest.raises(InputError, match=r"runtime has torch 2\.9\.0 with CUDA 12\.8"):
        check_label(file.format(label), versions)
