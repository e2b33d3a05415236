"""granite-docling, a real OCR model, on real vLLM and through the enforcing gate."""

import pytest

from ocrfleet.diagnosis import diagnose
from ocrfleet.lab.engines import add_granite_docling
from ocrfleet.onhost.quality.scoring import plain
from ocrfleet.plan.staging import pages
from ocrfleet.sitefile import load_site
from tests.lab.harness import running_lab

# Not one of the gate's.
LINE = "Order 5163 shipped"


@pytest.mark.long
def test_it_passes_the_gate_and_reads_a_line_through_the_front(tmp_path):
    with running_lab(cpu=1) as site:
        add_granite_docling(site.lab, "cpu", ["cpu-1"])
        gate = load_site(site.lab.site_file).services["cpu"].gate
        assert gate.mode == "enforce"
        output = site.deploy().text
        assert [(replica["state"], replica["error"]) for replica in site.replicas()] == [("ready", None)]

        (tmp_path / "line.png").write_bytes(pages.draw(LINE, gate.size))
        site.cli("ocr", tmp_path / "line.png", "-o", tmp_path / "out")
        assert plain((tmp_path / "out/line.png.md").read_text()) == plain(LINE)

        log = site.sh("cpu-1", "systemctl stop ocrfleet-cpu@0; journalctl --sync; journalctl -u ocrfleet-cpu@0")
        assert "gate: passed" in log
        assert diagnose(log.splitlines()) == []
        assert "check the flags of cpu" in output
        assert "not checked" not in output
