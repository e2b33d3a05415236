"""What the day-2 commands print and write, as far as that needs no host."""

import json
import tarfile

import pytest
from typer.testing import CliRunner

from ocrfleet.cli.main import app
from ocrfleet.cli.output import print_table
from ocrfleet.doctor.evidence import Checkup, Evidence
from ocrfleet.doctor.support import write_bundle
from ocrfleet.plan.model import Survey
from ocrfleet.plan.render import render
from ocrfleet.release.contents import Runtime, Weights
from ocrfleet.release.model import release_for
from ocrfleet.sitefile import load_site
from ocrfleet.state.snapshot import InstalledService
from ocrfleet.verification.engine_side import before_the_engine
from tests.unit.fake_fleet import host


def support_bundle(folder, **settings):
    service = {"recipe": "paddleocr-vl-cuda", "hosts": ["a"], **settings}
    (folder / "fleet.yml").write_text(json.dumps({"services": {"ocr": service}}))
    site, snapshot = load_site(folder / "fleet.yml"), host()
    release = release_for(site.services["ocr"], Runtime(python="3.11", wheels=[], patches=[]), Weights(files=[]))
    snapshot.services["ocr"] = InstalledService(releases={release.id: release})
    checkup = Checkup(replicas=[], log=[], kernel=[], audit=[], clock=0)
    write_bundle(
        folder / "out.tgz", site, Evidence(Survey({"a": snapshot}, {}, ["ocr"], str), {"a": checkup}), [], None
    )
    with tarfile.open(folder / "out.tgz") as archive:
        return {member.name.split("/")[-1]: archive.extractfile(member).read().decode() for member in archive}


@pytest.mark.parametrize(
    "settings",
    [
        {"serve": {"hf-token": "s3cr3t-of-the-site"}},
        {"serve": {"model-loader-extra-config": {"s3_secret_access_key": "s3cr3t-of-the-site"}}},
        {"env": {"DB_PASSWORD": "s3cr3t"}},
        {"pipeline": {"settings": {"client_kwargs": {"api_key": "s3cr3t-of-the-site"}}}},
    ],
)
def test_a_support_bundle_hides_what_only_its_name_shows_to_be_a_secret(tmp_path, settings):
    assert "s3cr3t" not in "".join(support_bundle(tmp_path, **settings).values())


def test_a_support_bundle_keeps_plain_settings(tmp_path):
    files = support_bundle(tmp_path, serve={"hf-token": "s3cr3t", "max-num-batched-tokens": 4321}, api_key=False)
    assert json.loads(files["site.json"])["services"]["ocr"]["api_key"] is False
    assert "4321" in files["site.json"]
    assert "4321" in files["state.json"]


def test_a_support_bundle_is_private_also_where_it_replaces_a_file(tmp_path):
    (tmp_path / "out.tgz").touch()
    (tmp_path / "out.tgz").chmod(0o644)
    support_bundle(tmp_path)
    assert (tmp_path / "out.tgz").stat().st_mode & 0o777 == 0o600


def test_a_cell_stays_on_its_row_and_cannot_steer_the_terminal(capsys):
    print_table(["ERROR"], [["died\x1b]0;title\x9b2J\n错误"]])
    assert capsys.readouterr().out.splitlines() == ["ERROR", "died ]0;title 2J 错误"]


@pytest.mark.parametrize("value", ["nan", "inf", "1e12"])
@pytest.mark.parametrize(("command", "option"), [("status", "--timeout"), ("bench", "--seconds")])
def test_a_time_that_no_timer_takes_is_refused(tmp_path, monkeypatch, command, option, value):
    monkeypatch.setenv("OCRFLEET_FILE", str(tmp_path / "absent.yml"))
    result = CliRunner().invoke(app, [command, option, value])
    assert result.exit_code == 2
    assert f"Invalid value for '{option}'" in result.output


@pytest.mark.parametrize("more", [{}, {"UID": "7"}])
@pytest.mark.parametrize("program", ["/opt/runtime/bin/", ""])
def test_verify_finds_what_a_launcher_does_before_its_engine(program, more):
    launcher = render(
        "launch",
        scripts=[],
        optional_scripts=[],
        preload=[],
        env={"A": "1", **more},
        paths={},
        argv=[f"{program}vllm", "serve"],
    )
    setup = before_the_engine(launcher, program)
    assert "export A=1" in setup
    assert "exec" not in setup
    assert not before_the_engine(setup, program)
