import gzip
import io
import json
import random
import tracemalloc
from importlib.resources import files

import pytest

from ocrfleet.cli.diagnose import diagnose as command
from ocrfleet.diagnosis import diagnose, redact
from ocrfleet.diagnosis.reading import BLOCK, telling_lines
from ocrfleet.diagnosis.rulebook import FAMILIES, Rank, rules
from ocrfleet.errors import InputError

START = "(APIServer pid=1) INFO 01-02 03:04:05 [api_server.py:1] vLLM API server version 0.17.0"
CORE = "(EngineCore_DP0 pid=2) ERROR 01-02 03:04:05 [core.py:866] "
ECHO = "(APIServer pid=1) RuntimeError: Engine core initialization failed. See root cause above."
FULL = "OSError: [Errno 28] No space left on device"
FORMS = [
    lambda line: line,
    lambda line: f"Jan 02 03:04:05 atlas-01 ocrfleet-ocr@0[7]: {line}",
    lambda line: f"1月 02 03:04:05 atlas-01 bash[7]: {line}",
    lambda line: f"2026-01-02T03:04:05+0800 atlas-01 vllm[7]: \x1b[0;36m{line}\x1b[0m\r",
    lambda line: f"vlm-1  | 2026-01-02T03:04:05.123Z {line}",
    lambda line: json.dumps({"log": line + "\n", "stream": "stderr"}),
    lambda line: json.dumps({"MESSAGE": list(line.encode())}, separators=(",", ":")),
]
HEALTHY = [
    START,
    "WARNING 01-02 03:04:05 [_custom_ops.py:2] Failed to import from vllm._C with ModuleNotFoundError(No module named)",
    "WARNING 01-02 03:04:05 [a.py:2] ImportError: libcuda.so.1: cannot open shared object file",
    "/v/collect_env.py:58: UserWarning: Warning: The /usr/local/Ascend owner does not match the current owner.",
    f"INFO 01-02 03:04:05 [logger.py:4] Received request a: prompt: '{FULL} Available memory: 0'",
    "INFO 01-02 03:04:05 [worker.py:4] Available KV cache memory: 0.50 GiB",
    'INFO:     127.0.0.1:5 - "POST /v1/chat/completions HTTP/1.1" 500 Internal Server Error',
    "gate: it misread the gate pages: wanted 'a', read 'b'",
    "a.service: Main process exited, code=killed, status=15/TERM",
    "a.service: Failed with result 'signal'.",
]


def read(data):
    return diagnose(telling_lines(io.BufferedReader(io.BytesIO(data))))


def names(*lines):
    return [finding.rule for finding in read("\n".join(lines).encode())]


@pytest.mark.parametrize("rule", rules(), ids=lambda rule: rule.name)
def test_each_rule_finds_its_examples_in_every_form(rule):
    assert rule.examples
    for example in rule.examples:
        for form in FORMS:
            lines = list(map(form, example.split("\n")))
            assert names(*lines) == ([] if rule.rank is Rank.HARMLESS else [rule.name]), lines


def test_every_file_of_rules_is_read_and_no_name_repeats():
    stems = {file.name.removesuffix(".yml") for file in (files("ocrfleet.diagnosis") / "rules").iterdir()}
    assert stems == {*FAMILIES, "signals"}
    assert len({rule.name for rule in rules()}) == len(rules())


@pytest.mark.parametrize(
    ("line", "wrong"),
    [
        ("ValueError: Unsupported URL scheme: ftp", "quantisation"),
        ("ValueError: Unsupported media type: audio", "image-layer"),
        ("ValueError: The data types ['int3'] are not supported.", "architecture-unsupported"),
        ("ValueError: The drafter requires num_tokens >= 2.", "version-required"),
        ("OSError: [Errno 28] inotify watch limit reached", "disk-full"),
    ],
)
def test_a_line_that_only_resembles_a_rule_is_not_given_its_cause(line, wrong):
    assert wrong not in names(line)


@pytest.mark.parametrize("form", FORMS)
def test_a_healthy_log_gives_nothing(form):
    assert names(*map(form, HEALTHY)) == []


@pytest.mark.parametrize("form", FORMS)
def test_the_root_cause_hides_quoted_source_and_echoes(form):
    log = [START, CORE + "EngineCore failed to start.", CORE + '    raise OSError("Too many open files")', CORE + FULL]
    assert names(*map(form, [*log, ECHO])) == ["disk-full"]


def test_the_latest_failure_comes_first():
    assert names(START, FULL, START, "ImportError: No module named 'a'", ECHO) == ["module-missing", "disk-full"]
    assert names(START, FULL, START, ECHO) == ["engine-failed", "disk-full"]
    # Newer versions print a banner in place of the version line.
    again = START.replace("vLLM API server version 0.17.0", "non-default args: {'port': 1}")
    assert names(FULL, again, "KeyError: 'a'") == ["unknown", "disk-full"]


def test_another_replicas_start_does_not_part_a_cause_from_its_echo():
    one, two = "Jan 02 03:04:05 h ocr@0[7]: ", "Jan 02 03:04:05 h ocr@1[8]: "
    assert names(one + FULL, two + START, one + ECHO) == ["disk-full"]


def test_an_engine_that_dies_after_a_stop_is_no_failure():
    stop = "INFO 01-02 03:04:05 [launcher.py:110] Shutting down FastAPI HTTP server."
    died = CORE + "Engine core proc EngineCore_DP0 died unexpectedly, shutting down client."
    assert names(START, stop, died, "asyncio.exceptions.CancelledError") == []
    assert names(START, died, stop) == ["engine-failed"]


def test_an_unknown_error_is_called_so():
    (finding,) = diagnose([CORE + "Worker hit a problem.", CORE + "KeyError: 'a'", "TypeError: b", ECHO])
    assert "not known" in finding.cause
    assert finding.evidence == CORE + "KeyError: 'a'"


def test_other_daemons_errors_are_left_alone():
    assert names("Jan 02 03:04:05 h sshd[3]: error: kex_exchange_identification: Connection closed") == []
    assert names("Jan 02 03:04:05 h ocr: KeyError: 'a'") == ["unknown"]


@pytest.mark.parametrize("margin", ["> ", "**", "[2026-01-02 03:04:05] ", "03:04:05 | ERROR | stderr | ", "E    "])
def test_an_exception_is_known_behind_a_loggers_prefix(margin):
    assert names(margin + "KeyError: 'layers.0.mlp.weight'") == ["weights-mismatch"]
    assert names(margin + "KeyError: 'a'") == ["unknown"]


@pytest.mark.parametrize(
    "line", ["TypeError: '<' not supported between instances of 'str' and 'int'", "AttributeError: 'A' has no b"]
)
def test_a_plain_bug_is_given_no_cause(line):
    assert names(line) == ["unknown"]


def test_causes_quote_the_line():
    assert "--limit-mm-per-prompt," in diagnose(["vllm: error: argument --limit-mm-per-prompt: no JSON"])[0].cause
    assert "libnuma.so.1 " in diagnose(["OSError: libnuma.so.1: cannot open shared object file"])[0].cause
    assert "(8000)" in diagnose(["error while attempting to bind on ('0.0.0.0', 8000): address in use"])[0].cause


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "gb18030"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(encoding, pack):
    line = "cp: /data/a: 设备上没有空间"
    assert [finding.evidence for finding in read(pack(f"{START}\r\n{line}\r\n".encode(encoding)))] == [line]


def test_a_fault_is_found_across_blocks_and_in_an_enormous_line():
    for offset in random.Random(1).sample(range(350, 420), 4):
        (finding,) = read(b"x" * (2 * BLOCK + offset) + b" \xff " + FULL.encode() + b" y" * BLOCK)
        assert FULL in finding.evidence
        assert len(finding.evidence) <= 4000


@pytest.mark.parametrize("line", [HEALTHY[6] + "\n", "x" * 100])
def test_memory_does_not_grow_with_the_log(line, tmp_path):
    (tmp_path / "log").write_text(line.replace("Error", "") * 80_000 + "\n" + FULL)
    rules()
    tracemalloc.start()
    try:
        with open(tmp_path / "log", "rb") as stream:
            found = diagnose(telling_lines(stream))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [finding.rule for finding in found] == ["disk-full"]
    assert peak < 6_000_000


def test_the_command(tmp_path, capsys):
    with pytest.raises(InputError, match="cannot be read"):
        command(str(tmp_path / "log"))
    (tmp_path / "log").write_bytes(gzip.compress(f"{FULL}\n".encode() + f"{START}\n".encode() * 50)[:-8])
    command(str(tmp_path / "log"), as_json=True)
    output = capsys.readouterr()
    assert [finding["evidence"] for finding in json.loads(output.out)["findings"]] == [FULL]
    assert "cut short" in output.err


@pytest.mark.parametrize(
    "line",
    [
        "Authorization: Bearer HIDDEN",
        "non-default args: {'api_key': ['a', 'HIDDEN'], 'port': 1}",
        "['--api-key', 'HIDDEN']",
        "vllm serve --api-key HIDDEN",
        "HF_TOKEN=HIDDEN",
        '{"password": "a HIDDEN"}',
        "key ocr-HIDDEN" + "a" * 37,
        "hf_HIDDEN" + "a" * 28,
        "https://me:HIDDEN@host/simple?sig=HIDDEN",
        "cannot fetch https://host/HIDDEN.png",
        "ClientResponseError: 404, url='https://host/HIDDEN'",
        "data:image/png;base64,HIDDEN",
        "b'" + "HIDDENa0/+" * 10,
        "Received request chatcmpl-1: prompt: 'HIDDEN'",
        "Generated response chatcmpl-1 (streaming): output: 'HIDDEN'",
        CORE.replace("core.py", "dump_input.py") + "HIDDEN",
        "[{'type': 'missing', 'input': {'a': 'HIDDEN'}}]",
        "Value error, bad [type=value_error, input_value='HIDDEN']",
    ],
)
def test_redaction_hides(line):
    assert "HIDDEN" not in redact(line)


def test_redaction_hides_given_secrets_and_keeps_errors():
    assert redact("a p/w b p%2Fw", ["p/w", ""]) == "a *** b ***"
    for line in [*(example for rule in rules() for example in rule.examples if "read '" not in example), ECHO]:
        assert redact(line) == line
