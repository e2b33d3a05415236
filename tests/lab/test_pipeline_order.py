"""A model, its pipeline and a gateway change together, with the real PaddleX. The tests run in order."""

import pytest

from ocrfleet.lab.services import add_service
from tests.lab.harness import picture, running_lab

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def site():
    with running_lab(cuda=1, gw=1, devices=2) as site:
        add_service(site.lab, "pages", "paddleocr-vl-pipeline", ["cuda-1"], vlm="cuda")
        yield site


def reads(site, folder, text):
    (folder / "page.png").write_bytes(picture(text))
    site.cli("ocr", "--service", "pages", folder / "page.png", "-o", folder / "out")
    return (folder / "out" / "page.png.md").read_text().strip() == text


def test_one_run_deploys_all_three(site, tmp_path):
    site.deploy()
    assert reads(site, tmp_path, "First run")
    site.cli("plan", "--check")


def test_the_model_changes_its_port_and_name_in_one_run(site, tmp_path):
    with site.edit("cuda") as service:
        service.update(port=9000, serve={"served-model-name": "renamed"})
    site.deploy()
    assert reads(site, tmp_path, "Moved")
    assert site.sh("gw-1", "ss -Hltn 'sport = 8118'") == ""
    site.cli("plan", "--check")


def test_both_go_back_though_the_old_port_is_closed(site, tmp_path):
    site.cli("rollback", "-y")
    assert reads(site, tmp_path, "Back")


def test_the_model_is_removed_only_with_its_pipeline(site):
    assert "pages: this would leave it" in site.cli("remove", "-y", "--service", "cuda", code=1).text
    site.cli("remove", "-y")
    assert site.sh("cuda-1", "ls /opt/ocrfleet 2>&- || true") == ""
