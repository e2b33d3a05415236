"""The lab's cache of images."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ocrfleet.errors import InputError
from ocrfleet.lab import builds, image


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(builds, "FOLDER", tmp_path)


def cached(inputs, build=lambda folder: (folder / "made").touch()):
    return builds.cached("image", inputs, "an image", build)


def test_builds_lie_side_by_side_and_are_made_once():
    first, second = cached(1), cached(2)
    assert first != second
    assert cached(1, pytest.fail) == first
    assert (first / "made").exists() and (second / "made").exists()


def test_a_failed_build_is_made_anew():
    def fail(folder):
        (folder / "half").touch()
        raise OSError

    with pytest.raises(OSError):
        cached(1, fail)
    assert os.listdir(cached(1)) == ["made"]


def test_two_who_ask_at_once_share_one_build():
    both_asking, built = threading.Barrier(2), []

    def ask(_):
        both_asking.wait()
        return cached(1, built.append)

    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(ask, range(2)))) == 1
    assert len(built) == 1


def test_only_what_nobody_has_asked_for_lately_is_removed():
    used, unused = cached(1), cached(2)
    for each in (used, unused):
        os.utime(each, (0, 0))
    cached(1)
    builds.remove_unused()
    assert (used.exists(), unused.exists()) == (True, False)


def test_an_unknown_release_is_refused():
    with pytest.raises(InputError, match="has Debian 11, 12, 13"):
        image.cached_image(10)
