"""Installing OS packages. The transaction is what dnf 4 printed for a repository of our own tiny packages."""

from pathlib import Path

import pytest

from ocrfleet.onhost import system
from ocrfleet.onhost.build import os_packages
from ocrfleet.onhost.errors import HostError

TRANSACTION = (Path(__file__).parent / "data/dnf-transaction.txt").read_text()
INSTALL_ONLY = "Installing:\n python3-devel noarch 3.7.9-1 local 5.9 k\n\nOperation aborted.\n"


def installs(monkeypatch, manager, trial):
    """The list that gets each real install, on a host whose trial run ends as given."""
    done = []

    def attempt(argv, *_, **__):
        if {"--assumeno", "--simulate"} & set(argv):
            return trial
        if "install" in argv:
            done.append(argv[-1])
        return 0, ""

    monkeypatch.setattr(os_packages, "manager", lambda: manager)
    monkeypatch.setattr(system, "attempt", attempt)
    return done


@pytest.mark.parametrize(
    ("manager", "trial"),
    [
        ("dnf", (1, INSTALL_ONLY)),
        ("dnf", (0, "Nothing to do.\n")),
        ("apt", (0, "Inst libc6 [2.36-9] (2.36-10 Debian [amd64])\nInst python3.11-dev (3.11.2-6 Debian [amd64])\n")),
    ],
)
def test_an_install_that_moves_nothing_protected_goes_ahead(monkeypatch, manager, trial):
    done = installs(monkeypatch, manager, trial)
    os_packages.install(["wanted"])
    assert done == ["wanted"]


@pytest.mark.parametrize(
    ("manager", "trial", "words"),
    [
        ("dnf", (1, TRANSACTION), "would change nvidia-driver-.*-libs, python3, python3-devel, nvidia-old"),
        ("dnf", (124, "dnf did not finish in 600 s"), "did not finish"),
        ("apt", (0, "Inst libpython3.11 [3.11.2-6] (3.11.2-7 Debian [amd64])\n"), "would change libpython3.11"),
        ("apt", (100, "E: Unable to locate package wanted\n"), "Unable to locate"),
    ],
)
def test_any_other_is_refused_before_it_begins(monkeypatch, manager, trial, words):
    done = installs(monkeypatch, manager, trial)
    with pytest.raises(HostError, match=f"{words}(?s:.*)Install wanted yourself"):
        os_packages.install(["wanted"])
    assert not done
