"""The way from a log's last error back to its root, whether or not a rule knows it."""

import io
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocrfleet.diagnosis import diagnose
from ocrfleet.diagnosis.reading import BLOCK, telling_lines
from tests.unit.diagnosis.test_diagnosis import CORE, ECHO, FORMS, FULL, START, names, read

ROOT = "LayoutBroken: the rows are out of step"
CAUSED = ["", "The above exception was the direct cause of the following exception:", ""]
HANDLED = ["", "During handling of the above exception, another exception occurred:", ""]
TRITON = CORE + "Failed to import Triton kernels. Error: No module named 'triton'"
PREFIXES = [
    "",
    CORE,
    "(VllmWorker rank=1 pid=9) ERROR 01-02 03:04:05 worker.py:22] ",
    "[1;36m(EngineCore_DP0 pid=2)[0;0m (Worker_TP0 pid=3) ",
    "(RayWorkerWrapper pid=4, ip=192.0.2.1) ",
    "[rank0]: ",
    "<scheduler 03:04:05> ",
    "    | ",
    "2026-01-02 03:04:05,678 - runner - INFO - " + CORE,
]
seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def traceback(error, source="step()", path="/v/site-packages/engine/run.py", prefix=""):
    lines = ["Traceback (most recent call last):", f'  File "{path}", line 7, in go', f"    {source}", "    ^^^", error]
    return [prefix + line for line in lines]


def found(*lines):
    return read("\n".join(lines).encode())


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("prefix", PREFIXES)
def test_the_root_of_a_chain_is_shown_with_its_place(form, prefix):
    chain = [*traceback(ROOT, 'raise Oops("No space left on device")'), *CAUSED, *traceback("RuntimeError: no start")]
    (finding,) = found(*map(form, [START, TRITON, *(prefix + line for line in chain), ECHO]))
    assert finding.rule == "unknown"
    assert finding.evidence.endswith(ROOT)
    assert "engine/run.py, line 7" in finding.cause


def test_an_error_that_explains_a_failed_lookup_is_the_root():
    assert found(*traceback("KeyError: 'a'"), *HANDLED, *traceback(ROOT))[0].evidence == ROOT
    assert found(*traceback(ROOT), *HANDLED, *traceback("KeyError: 'a'"))[0].evidence == ROOT
    assert found(*traceback("KeyError: 'a'"), *HANDLED, *traceback(ECHO.partition(") ")[2]))[0].rule == "unknown"


def test_a_cause_anywhere_in_a_chain_or_a_long_message_is_found():
    gone = "FileNotFoundError: [Errno 2] No such file or directory: '/m/a'"
    assert names(*traceback(ROOT), *CAUSED, *traceback(gone)) == ["file-missing"]
    assert names(*traceback("RuntimeError: op failed"), "  EZ1001: the shape is invalid") == ["npu-operator-input"]


def test_trouble_before_the_root_or_while_cleaning_up_does_not_outrank_it():
    cleanup = traceback("FileNotFoundError: [Errno 2] No such file or directory: '/psm_1'")
    for log in ([*traceback(ROOT), *cleanup], ["sh: lscpu: command not found", *traceback(ROOT)]):
        assert names(*log) == ["unknown", "file-missing"]


def test_a_refused_request_does_not_outrank_the_crash():
    refused = ["Error in preprocessing prompt inputs", *traceback("ValueError: cannot identify image file")]
    assert names(*refused, *traceback(ROOT, prefix=CORE), ECHO) == ["unknown", "image-unreadable"]
    assert names(*refused) == ["image-unreadable"]


@pytest.mark.parametrize(
    "opening",
    [
        "Exception ignored in: <function Engine.__del__ at 0x7f>",
        "Exception in thread Thread-2 (_report_usage_worker):",
        "Error saving model info cache.",
    ],
)
def test_a_harmless_traceback_is_skipped_and_hides_nothing_after_it(opening):
    harmless = [opening, *traceback("PermissionError: [Errno 13] Permission denied: '/.config'")]
    assert names(*harmless) == []
    assert [finding.evidence for finding in found(*harmless, *traceback(ROOT))] == [ROOT]
    assert names(*harmless, FULL) == names(opening, FULL) == ["disk-full"]


@pytest.mark.parametrize("prefix", ["WARNING 01-02 03:04:05 [a.py:2] ", "<WARNING 03:04:05> "])
def test_a_traceback_in_a_warning_is_no_failure(prefix):
    assert names(*traceback(FULL, prefix=prefix)) == []


def test_the_triton_notice_is_no_finding_and_hides_no_traceback():
    assert names(TRITON) == []
    assert [finding.evidence for finding in found(TRITON, *traceback(ROOT, prefix=CORE))] == [CORE + ROOT]


def test_an_exception_without_words_gets_its_assertion_or_its_next_line():
    assert "(assert rows == 4)" in found(*traceback("AssertionError", "assert rows == 4"))[0].cause
    assert found(*traceback("RuntimeError: "), "", "  rows are odd")[0].evidence == "RuntimeError: rows are odd"


def test_the_last_words_of_native_code_come_before_the_exception_that_follows():
    assertion = "python3: /src/Tiles.cpp:42: void split(): Assertion `rows > 0' failed."
    assert found(assertion, *traceback("RuntimeError: the pass failed"))[0].evidence == assertion


def test_a_log_that_a_client_sent_is_not_taken_for_ours():
    assert names(f"INFO: Received request a: prompt: '{CORE}{FULL}'") == []


def test_a_rule_can_ask_where_an_exception_was_raised():
    assert names(*traceback("KeyError: 'a'", path="/h/transformers_modules/m/model.py")) == ["remote-code-broken"]
    assert names(*traceback("KeyError: 'a'")) == ["unknown"]


def test_an_error_in_plumbing_belongs_to_its_caller():
    *outer, error = traceback("KeyError: 'a'", path="/h/transformers_modules/m/model.py")
    plumbing = ['  File "/usr/lib/python3.11/json/decoder.py", line 3, in decode', "    scan()"] * 5
    assert names(*outer, *plumbing, error) == ["remote-code-broken"]
    assert names(*outer, *(line.replace("json", "other") for line in plumbing), error) == ["unknown"]


def test_an_error_line_needs_no_signal_word():
    assert names(CORE + "Unrecognized configuration class AbcConfig") == ["model-type-unknown"]


def test_an_indented_step_of_cann_is_not_taken_for_source():
    step = "    build op model failed, result = 500001[FUNC:Report][FILE:log.cpp][LINE:7]"
    assert names("EH9999: Inner Error!", step) == ["npu-compiler"]


def test_a_parent_that_repeats_its_workers_error_does_not_hide_the_cause():
    error = "ValueError: too many values to unpack (expected 3)"
    worker = traceback(error, path="/h/.cache/vllm/torch_compile_cache/a.py", prefix="(Worker pid=3) ")
    assert names(*traceback(error, prefix=CORE), *worker) == ["compile-cache-entry"]


def test_a_traceback_that_is_cut_short_is_not_called_healthy():
    (finding,) = found(*traceback(ROOT)[:-1])
    assert "ends before" in finding.cause
    assert "run.py" in finding.evidence
    assert names(FULL, START, *traceback(ROOT)[:-1]) == ["disk-full"]


def test_keys_are_masked_in_the_quoted_assertion():
    assert "HIDDEN" not in str(found(*traceback("AssertionError", "assert login(password='HIDDEN')")))


def test_a_traceback_is_followed_across_blocks():
    text = "\n".join(traceback("queue.Empty", "wait()")).encode()
    for cut in range(0, len(text), 9):
        lines = list(telling_lines(io.BufferedReader(io.BytesIO(b"x" * (BLOCK - cut) + b"\n" + text), BLOCK)))
        assert [finding.evidence for finding in diagnose(lines)] == ["queue.Empty"]


@seeded
@given(st.permutations([0] * 5 + [1] * 5 + [2] * 6))
def test_processes_that_write_at_once_are_told_apart(turns):
    logs = [
        traceback("ValueError: odd rows", path="/v/root.py", prefix="(Worker_TP0 pid=3) "),
        traceback("RuntimeError: Connection closed by peer", path="/v/peer.py", prefix="(Worker_TP1 pid=4) "),
        ["(APIServer pid=1) " + line for line in ["Exception ignored in: <a>", *traceback(FULL)]],
    ]
    (finding,) = found(*(logs[turn].pop(0) for turn in turns))
    assert finding.evidence.endswith("odd rows")
    assert "/v/root.py" in finding.cause


@seeded
@given(st.lists(st.sampled_from([*traceback(ROOT), *CAUSED, *HANDLED, "RuntimeError:", TRITON, ECHO, "  x"])))
def test_no_wreck_of_a_traceback_hides_a_known_cause_after_it(wreck):
    assert names(*wreck, FULL)[0] == "disk-full"


def test_memory_does_not_grow_with_the_number_of_processes():
    diagnose([FULL])
    tracemalloc.start()
    try:
        findings = diagnose(line for pid in range(8000) for line in traceback(ROOT, prefix=f"(Worker pid={pid}) "))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [finding.evidence for finding in findings] == [f"(Worker pid=0) {ROOT}"]
    assert peak < 2_000_000
