"""Scoring, the gate against a server on loopback, and the first error of a log."""

import json
import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ocrfleet.onhost.errors import HostError
from ocrfleet.onhost.probe import journal
from ocrfleet.onhost.quality import gate, scoring
from ocrfleet.plan.staging.pages import CHINESE, TEXTS
from ocrfleet.site.recipe import Gate


@pytest.mark.parametrize(
    "read",
    [
        "# **INVOICE** 4,827 paid.",
        "```markdown\nInvoice 4827 paid\n```",
        "<|LOC_12|>Invoice<td>4827</td>&nbsp;paid",
        r"\text{Invoice} \(4827\) paid",
        "Invoice \uff14\uff18\uff12\uff17 paid",
    ],
)
def test_markup_case_and_punctuation_are_no_errors(read):
    assert scoring.error_rate("Invoice 4827 paid", read) == 0


def test_distance_is_a_metric_that_counts_edits():
    assert scoring.distance("kitten", "sitting") == 3
    chance = random.Random(0)
    for _ in range(300):
        a, b, c = ("".join(chance.choices("abc", k=chance.randint(0, 8))) for _ in range(3))
        assert scoring.distance(a, b) == scoring.distance(b, a) <= scoring.distance(a, c) + scoring.distance(c, b)
        assert (scoring.distance(a, b) == 0) == (a == b)
        assert scoring.distance(a, a + b) == len(b)


def test_distance_agrees_with_the_table_of_edits():
    chance = random.Random(1)
    for _ in range(300):
        a, b = ("".join(chance.choices("ab文", k=chance.randint(0, 70))) for _ in range(2))
        row = list(range(len(b) + 1))
        for index, letter in enumerate(a, 1):
            above, row = row, [index]
            for column, other in enumerate(b):
                row.append(min(above[column + 1] + 1, row[-1] + 1, above[column] + (letter != other)))
        assert scoring.distance(a, b) == row[-1]


@pytest.mark.parametrize(
    ("text", "loops"),
    [
        ("", False),
        ("Title\n" + "the same line again\n" * 12 + "the sa", True),
        ("合计" * 150, True),
        ("!" * 1200, True),
        ("Contents" + "." * 300, False),
        ("<table><tr>" + "<td></td>" * 60, False),
        ("Yes\n" * 20, False),
        ("the same line again\n" * 12 + "Signed", False),
        (" ".join(map(str, range(999))), False),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_loop_is_told_from_a_page_that_repeats_itself(text, loops):
    assert scoring.loops(text) == loops


def test_no_page_passes_for_another_for_nothing_or_for_itself_twice():
    for text in TEXTS + CHINESE:
        for read in ("", text * 2, *(other for other in TEXTS + CHINESE if other != text)):
            assert scoring.error_rate(text, read) > Gate().max_error


def reply(text, finish="stop"):
    return 200, json.dumps({"choices": [{"message": {"content": text}, "finish_reason": finish}]})


def run_gate(folder, answers, **settings):
    """The verdict and the requests. Each answer gets the page's text, and gives a status and a body, or nothing."""
    asked, over = [], threading.Event()

    class Engine(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            text, answer = (
                asked[-1]["messages"][0]["content"][0]["image_url"]["url"].split(",")[1],
                answers[len(asked) - 1],
            )
            if answer == "hang":
                over.wait()
            elif answer != "drop":
                status, body = answer(text)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(body.encode())

    (folder / "pages.json").write_text(json.dumps({"pages": [{"text": text, "image": text} for text in TEXTS]}))
    with HTTPServer(("127.0.0.1", 0), Engine) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            given = {"port": server.server_port, "model": "m", "gate": Gate().model_dump() | settings}
            return gate.misreading(str(folder / "instance"), given), asked
        finally:
            over.set()
            server.shutdown()


def garbage(_):
    return reply("!!!! zzz")


@pytest.mark.parametrize("answers", [[reply, reply], [garbage, reply, reply], [reply, lambda _: reply(None), reply]])
def test_two_pages_of_three_pass(tmp_path, answers):
    verdict, asked = run_gate(tmp_path, answers)
    assert verdict is None
    assert len({json.dumps(body) for body in asked}) == len(answers)
    assert (asked[0]["model"], asked[0]["temperature"], asked[0]["max_tokens"]) == ("m", 0, 64)
    assert asked[0]["messages"][0]["content"][1] == {"type": "text", "text": "OCR:"}


@pytest.mark.parametrize(
    ("answers", "words"),
    [
        ([garbage, reply, garbage], "read '!!!! zzz' (error rate"),
        ([lambda text: reply(text, "length")] * 2, "it loops"),
    ],
)
def test_two_misreadings_fail_and_show_both_texts(tmp_path, answers, words):
    verdict, _ = run_gate(tmp_path, answers)
    assert words in verdict
    assert sum(f"wanted {text!r}" in verdict for text in TEXTS) == 2


@pytest.mark.parametrize(
    ("answer", "timeout", "words"),
    [("hang", 0.1, "hangs"), ("drop", 60, "dropped"), (lambda _: (500, '{"error": "dead"}'), 60, "HTTP 500.*dead")],
)
def test_no_answer_is_an_error(tmp_path, answer, timeout, words):
    with pytest.raises(HostError, match=words):
        run_gate(tmp_path, [answer], timeout=timeout)


CORE = "\x1b[0;36m(EngineCore_DP0 pid=812)\x1b[0;0m ERROR 01-31 10:00:02 [core.py:866] "
NOISE = [
    "WARNING 01-31 10:00:00 [interface.py:221] Failed to import from vllm._C: ImportError('libcuda.so.1')",
    "(APIServer pid=7) INFO 01-31 10:00:01 [gpu.py:9] Lower the share if you run out of memory",
    "/lib/x.py:3: UserWarning: RuntimeError: ignored",
    CORE + "EngineCore failed to start.",
    CORE + "Traceback (most recent call last):",
    CORE + "    raise ValueError(",
]
ECHO = "RuntimeError: Engine core initialization failed. See root cause above. Failed core proc(s): {}"


@pytest.mark.parametrize(
    ("prefix", "cause"),
    [
        (CORE, "ValueError: Free memory on device (3.1/44.4 GiB) on startup is less than desired"),
        (CORE, "torch.OutOfMemoryError: NPU out of memory. Tried to allocate 2.00 GiB"),
        (CORE, "RuntimeError: NCCL error: unhandled system error (run with NCCL_DEBUG=INFO for details)"),
        (CORE, "AssertionError"),
        (CORE, "Exception: the kernel did not compile"),
        ("[rank0]: ", "OSError: libatb.so: cannot open shared object file: No such file or directory"),
        ("", "vllm: error: unrecognized arguments: --max-num-seq 8"),
        ("", "/var/lib/ocrfleet/launch: line 3: /usr/local/Ascend/set_env.sh: Permission denied"),
        ("", "Fatal Python error: Segmentation fault"),
    ],
)
def test_the_first_real_error_is_found(prefix, cause):
    assert journal.first_error([*NOISE, prefix + cause, f"(APIServer pid=7) {ECHO}", "KeyError: 1"]) == cause


def test_a_refused_setting_comes_with_its_reason():
    lines = [
        "pydantic_core._pydantic_core.ValidationError: 1 validation error for ModelConfig",
        "  Value error, max_model_len is too large [type=value_error, input_value=ArgsKwargs(())]",
        "    For further information visit the manual",
    ]
    found = journal.first_error(f"(APIServer pid=7) {line}" for line in lines)
    assert found.endswith("for ModelConfig: Value error, max_model_len is too large")


def test_an_echo_counts_only_when_there_is_nothing_better():
    assert journal.first_error(NOISE) is None
    assert journal.first_error([*NOISE, ECHO]) == ECHO
