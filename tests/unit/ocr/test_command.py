import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.unit.ocr.stand_in import chat, write

# A shell starts background jobs with SIGINT ignored, and a user's terminal does not.
OCR = ["env", "--default-signal=INT", sys.executable, "-m", "ocrfleet", "ocr"]


def run(*arguments):
    return subprocess.run([*OCR, *arguments], capture_output=True, text=True, timeout=120)


def test_the_guides_flags_work_and_a_bad_file_gives_exit_1(server):
    write(Path("in/a.png"), 1)
    Path("in/empty.pdf").touch()
    flags = ["--input_path", "in", "--output_dir", "out", "--vllm_ip", server.url, "--layout_detection_model_dir", "x"]
    done = run(*flags, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"], report["read"]) == (1, False, 1)
    assert [each["markdown"] for each in report["documents"]] == ["out/a.png.md", None]
    for words in ("layout analysis runs on the fleet", "in/empty.pdf", "pages/s"):
        assert words in done.stderr


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)])
def test_stopped_halfway_and_rerun_it_gives_every_page_once(server, sent, code):
    write(Path("in/a.tif"), *range(10))
    write(Path("in/b.tif"), *range(10, 40))
    held, stuck, release = [], threading.Event(), threading.Event()

    def answer(number, body):
        if number < 20 or release.is_set():
            return chat(f"page {number}")
        held.append(number)
        if len(held) == 4:
            stuck.set()
        release.wait(120)

    server.answer = answer
    arguments = ["in", "--url", server.url, "--concurrency", "4"]
    with subprocess.Popen([*OCR, *arguments]) as process:
        try:
            assert stuck.wait(120)
            process.send_signal(sent)
            assert process.wait(60) == code
        finally:
            process.kill()
            release.set()
    answered = set(server.numbers) - set(held)
    assert answered and not Path("output/b.tif.md").exists()
    server.requests.clear()
    assert run(*arguments).returncode == 0
    assert server.numbers == sorted(set(range(40)) - answered)
    text = Path("output/a.tif.md").read_text() + Path("output/b.tif.md").read_text()
    assert list(filter(None, text.splitlines())) == [f"page {number}" for number in range(40)]
