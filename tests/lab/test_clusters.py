"""`ocrfleet ocr` on a real Ray cluster of two workers, from and into a real S3 server."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.lab import clusters
from tests.unit.ocr.stand_in import StandIn, chat, refusal, write

pytestmark = [pytest.mark.ci, pytest.mark.skipif(os.geteuid() != 0, reason="a network namespace needs root")]

CUT, API_KEY = 7, "key-of-the-stand-in"


def answer(number, body):
    return chat("half a sen", "length") if number == CUT else chat(f"page {number}")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        # A socket's path must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ray-")))
        weed = clusters.install_seaweedfs(tmp_path_factory.mktemp("seaweedfs"))
        stack.enter_context(clusters.only_loopback())
        env = clusters.environment(folder)
        stack.enter_context(clusters.s3_server(weed, folder, env))
        workers = stack.enter_context(clusters.ray_cluster(folder, env))
        server = StandIn()
        stack.callback(server.stop)
        server.key = API_KEY

        def bucket(code):
            """In a process that has the environment and the namespace."""
            program = f"import s3fs; s3 = s3fs.S3FileSystem(); {code}"
            subprocess.run([sys.executable, "-c", program], env=env, cwd=folder, check=True, timeout=120)

        write(folder / "in/书/long.tif", *range(100, 200))
        write(folder / "in/short.tif", *range(5, 10))
        for number in range(20, 40):
            write(folder / f"in/one [{number}].png", number)
        (folder / "in/broken.pdf").write_bytes(b"%PDF-1.4\n")
        bucket("s3.mkdir('docs'); s3.put('in', 's3://docs/in', recursive=True)")
        yield SimpleNamespace(folder=folder, env=env, server=server, workers=workers, bucket=bucket)


def start(lab, *arguments, **env):
    argv = [sys.executable, "-m", "ocrfleet", "ocr", "--url", lab.server.url, "--task", "ocr", "--json", *arguments]
    env = lab.env | {"OPENAI_API_KEY": API_KEY} | env
    return subprocess.Popen(argv, env=env, cwd=lab.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    try:
        out, said = process.communicate(timeout=300)
    finally:
        clusters.kill(process)
    print(said)
    assert "Traceback" not in said and "Warning" not in said
    return SimpleNamespace(code=process.returncode, said=said, **json.loads(out or "{}"))


def ocr(lab, *arguments, answer=answer, **env):
    lab.server.answer, lab.server.requests = answer, []
    return finish(start(lab, *arguments, **env))


def text_in(lab, output):
    if output.startswith("s3://"):
        lab.bucket(f"s3.get('{output}', 'copy-of-{Path(output).name}', recursive=True)")
        output = f"copy-of-{Path(output).name}"
    folder = lab.folder / output
    return {file.relative_to(folder): file.read_text() for file in folder.rglob("*.md")}


@pytest.fixture(scope="module")
def local(lab):
    run = ocr(lab, "in", "-o", "local")
    assert (run.code, run.read, len(text_in(lab, "local"))) == (1, 124, 22)
    return text_in(lab, "local")


def test_a_killed_run_into_s3_is_gone_on_from(lab, local):
    release = threading.Event()
    lab.server.requests = []
    lab.server.answer = lambda n, body: answer(n, body) if n < 150 or release.wait(120) else None
    process = start(lab, "s3://docs/in", "-o", "s3://docs/killed", "--concurrency", "80")
    try:
        # The second such line is three seconds after the last page, by when the journal has it.
        for _ in range(2):
            next(line for line in process.stderr if line.startswith("75/125 pages"))
    finally:
        process.kill()
        process.communicate()
        release.set()
    run = ocr(lab, "s3://docs/in", "-o", "s3://docs/killed")
    assert (run.code, set(lab.server.numbers)) == (1, {CUT, *range(150, 200)})
    assert text_in(lab, "s3://docs/killed") == local


@pytest.mark.parametrize("arguments", [("s3://none/in",), ("in", "-o", "s3://docs/refused")])
def test_a_store_that_refuses_gets_one_message(lab, arguments):
    run = ocr(lab, *arguments, AWS_SECRET_ACCESS_KEY="mistaken")
    assert (run.code, lab.server.requests, len(run.said.splitlines())) == (2, [], 1)
    assert "credentials" in run.said and "mistaken" not in run.said


def test_the_fleets_refusal_stops_a_job_with_its_message(lab):
    run = ocr(lab, "in", "-o", "stopped", "--ray", clusters.HEAD, answer=lambda *_: refusal(401, "no more"))
    assert run.code == 1 and "answered 401: no more" in run.said.splitlines()[-1]


@pytest.mark.long
def test_ray_gives_the_same_text_though_a_worker_dies_and_a_rerun_reads_nothing_twice(lab, local):
    asked, killed = Counter(), threading.Lock()

    def dying(number, body):
        asked[number] += 1
        if len(asked) >= 70 and killed.acquire(blocking=False):
            clusters.kill_family(clusters.one_connected_to(lab.server.server_port, lab.workers))
        return answer(number, body)

    arguments = "s3://docs/in", "-o", "s3://docs/ray", "--ray", clusters.HEAD, "--concurrency", "8"
    run = ocr(lab, *arguments, answer=dying)
    assert (run.code, run.read) == (1, 124)
    assert [each["source"] for each in run.documents if each["errors"]] == [
        "s3://docs/in/broken.pdf",
        "s3://docs/in/short.tif",
    ]
    assert any(count > 1 for number, count in asked.items() if number != CUT), "the kill met no page"
    assert " documents, " in run.said and text_in(lab, "s3://docs/ray") == local

    lab.bucket("s3.rm_file('docs/in/broken.pdf')")
    run = ocr(lab, *arguments, answer=lambda number, body: chat(f"page {number}"))
    assert (run.code, run.reused, lab.server.numbers) == (0, 124, [CUT])
    logs = [file for file in lab.folder.glob("ray/session_latest/logs/**/*") if file.is_file()]
    assert logs and not [file for file in logs if API_KEY.encode() in file.read_bytes()]
