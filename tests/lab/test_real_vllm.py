"""Real vLLM on the CPU."""

import pytest

from ocrfleet.diagnosis import diagnose
from tests.lab.documents import add_documents, client, markdown_pages
from tests.lab.filtered import assert_closed, assert_filtered
from tests.lab.harness import chat_body, lossless, picture, running_lab
from tests.lab.scans import assert_reads_documents

pytestmark = pytest.mark.ci

PROMPT = "Transcribe the text."


def test_it_reads_an_image_behind_the_request_filter():
    with running_lab(cpu=1) as site:
        site.pyinfra("all", "-y")
        assert "order 5163 shipped" in site.read("cpu", "Order 5163 shipped", prompt=PROMPT).lower()
        # Only the model's own folder says that <image> is a placeholder.
        replies = assert_filtered(site, "cpu", PROMPT, "<image>")
        # It passes the filter, but unlike those in the shipped locks, this vLLM wants a switch for PaddleX's sizes.
        assert "--trust-request-mm-kwargs" in replies.pop("PaddleX")[1]
        assert {code for code, _ in replies.values()} == {200}, replies
        assert "5163" in replies["Docling"][1]
        assert_closed(site, "cpu-1", "cpu")
        site.cli("plan", "--check")
        log = site.sh("cpu-1", "systemctl stop ocrfleet-cpu@0; journalctl --sync; journalctl -u ocrfleet-cpu@0")
        assert "gate: passed" in log
        assert diagnose(log.splitlines()) == []


@pytest.mark.long
def test_it_reads_a_pdf_and_awkward_scans(tmp_path):
    with running_lab(cpu=1) as site:
        add_documents(site, ["cpu-1"], vlm="cpu")
        site.deploy()
        assert_reads_documents(site, tmp_path)
        pages = markdown_pages(client(site), (tmp_path / "in/report.pdf").read_bytes())
        assert pages == (tmp_path / "out/report.pdf.md").read_text().strip().split("\n\n")


@pytest.mark.long
def test_an_upgrade_across_two_real_replicas_loses_nothing():
    with running_lab(cpu=2, gw=1) as site:
        site.deploy()
        old, model, page = site.release("cpu"), site.endpoint("cpu")["model"], picture("Receipt 2048")
        bodies = [chat_body(model, PROMPT, page, temperature=0, max_tokens=32, stream=each) for each in (False, True)]
        with site.edit("cpu") as service:
            service["serve"] = {"max-num-seqs": 3}
        with lossless(site, "cpu", clients=1, bodies=bodies, accept=lambda text: "2048" in text):
            site.deploy()
        assert site.release("cpu") != old
