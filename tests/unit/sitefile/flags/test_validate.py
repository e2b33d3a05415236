"""Flags that are checked with no host, against the table of a shipped lock."""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ocrfleet.artifacts.packages import LOCKS
from ocrfleet.errors import InputError
from ocrfleet.release.engines import PARSER_PACKAGES
from ocrfleet.site.argv import serve_flags
from ocrfleet.sitefile import load_fleet, load_recipe, load_site, shipped_recipes
from ocrfleet.sitefile.flags.check import remarks
from ocrfleet.sitefile.flags.tables import TABLES, shipped_tables

ROOT = Path(__file__).parents[4]
CASES = ROOT.parent / "shared/cases/site"


@pytest.fixture
def write(tmp_path):
    def site_file(*flags, recipe="paddleocr-vl-cuda", more=""):
        """The first flag is on line 6."""
        lines = ["services:", "  ocr:", f"    recipe: {recipe}", "    hosts: [gpu-1.invalid]", "    serve:"]
        file = tmp_path / "fleet.yml"
        file.write_text("\n".join([*lines, *(f"      {flag}" for flag in flags), f"    {more}"]), "utf-8")
        return file

    return site_file


def warnings_of(file):
    found = []
    load_site(file, check_flags=True, warn=found.append)
    return found


def refusal_of(file):
    with pytest.raises(InputError) as error:
        load_site(file, check_flags=True)
    return str(error.value)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("gpu-memory-utilisation: 0.5", 'vLLM 0.13.0 has no such flag. Did you mean "gpu-memory-utilization"?'),
        ("no-enable-prefix-cashing: true", 'Did you mean "enable-prefix-caching"?'),
        ("-cc: {mode: 0}", 'Did you mean "compilation-config"?'),
        ("rope-scaling: {factor: 2}", "no such flag, though 0.10.2 has."),
        ("max-num: 4", "is the beginning of several flags. Write one out: max-num-batched-tokens, "),
        ("dtype: fp16", 'one of auto, bfloat16, float, float16, float32, half. Did you mean "float16"?'),
        ("block-size: 100", "Write one of 1, 8, 16"),
        ("max-num-seqs: lots", 'does not take "lots". Write a whole number'),
        ("max-num-seqs: 1k", "Write a whole number."),
        ("max-num-seqs: true", "needs a value"),
        ("max-num-seqs: [1, 2]", "takes one value"),
        ("max-num-seqs: 0", "must be at least 1"),
        ("max-model-len: 1.5K", "as 16384, 16k"),
        ("max-model-len: auto", 'does not take "auto"'),
        ("gpu-memory-utilization: 90%", "Did you mean 0.9?"),
        ("gpu-memory-utilization: 90", "is 90, but must be above 0 and at most 1"),
        ("enforce-eager: 1", "takes no value"),
        ("headless: false", "Write null to leave it out"),
        ("help: true", "print its help"),
        ("enable-auto-tool-choice: true", "without tool-call-parser"),
        ("limit-mm-per-prompt: image=2", "Write it as a YAML map: {image: 2}"),
        ("""limit-mm-per-prompt: '{"image": 2'""", "is not valid JSON"),
        ("mm-processor-kwargs: '{'", "takes JSON"),
        ("compilation-config: {cudagraph_mode: FULL_DECODE}", "cudagraph_mode must be one of NONE, PIECEWISE, FULL,"),
        ("compilation-config: {cudagraph_mod: FULL}", 'which vLLM refuses. Did you mean "cudagraph_mode"?'),
        ("compilation-config.cudagraph_capture_sizes: [1, two]", "cudagraph_capture_sizes[1] must be a whole number"),
        ("compilation-config: 3", "must be a map"),
        ("tensor-parallel: 2", "must be 1, since a replica has one device"),
        ("api-k: secret", "ocrfleet sets this flag itself"),
    ],
)
def test_a_refusal_names_the_line_and_the_way_out(write, flag, message):
    file = write(flag)
    (line,) = refusal_of(file).splitlines()
    assert line.startswith(f"{file}:6: services.ocr.serve.{flag.partition(':')[0]}: ")
    assert message in line


@pytest.mark.parametrize(
    "flags",
    [
        ["max-model-len: 16k", "max_num_batched_tokens: 32K", "--max-num-seqs: '8'", "kv-cache-memory-bytes: 1.5g"],
        ["chat-template: '{{ messages }}'"],
        ["dtype: half", "quantization: ascend", "block-size: 128", "seed: -1", "swap-space: 0"],
        ["limit-mm-per-prompt.image: 1", "mm-processor-kwargs.do_resize: false", "hf-token: true"],
        ["compilation-config: {cudagraph_mode: full_decode_only, mode: 3, cudagraph_capture_sizes: [1, '2']}"],
        ["enable-auto-tool-choice: true", "tool-call-parser: hermes", "no-enforce-eager: true"],
        ["served-model-name: [a, b]", "allowed-origins: ['*']", "lora-modules: [a=/a, {name: b, path: /b}]"],
    ],
)
def test_what_vllm_takes_passes_in_silence(write, flags):
    assert warnings_of(write(*flags)) == []


@pytest.mark.parametrize(
    ("recipe", "flag", "message"),
    [
        ("paddleocr-vl-cuda", "max-num-seq: 64", 'vLLM reads this as "max-num-seqs"'),
        ("paddleocr-vl-cuda", "pooler-config: {normalise: true}", 'which vLLM ignores. Did you mean "normalize"?'),
        ("paddleocr-vl-cuda", "chat-template: templates/ocr.jinja", "looks for on each host"),
        ("paddleocr-vl-atlas", "compilation-config.mode: 3", "drop the whole of compilation-config"),
        ("paddleocr-vl-cuda-genai", "mm-processor-kwargs.max_pixels: 9", "into mm-processor-kwargs.max-pixels"),
        ("paddleocr-vl-atlas-container", "dtype: fp16", "Only a host can tell"),
    ],
)
def test_a_likely_slip_only_warns(write, recipe, flag, message):
    (warning,) = warnings_of(write(flag, recipe=recipe))
    assert "fleet.yml:6: " in warning
    assert message in warning


def test_each_lock_has_its_own_flags(write):
    assert warnings_of(write("max-model-len: auto", recipe="lightonocr-cuda")) == []
    assert warnings_of(write("task: generate", recipe="paddleocr-vl-cuda-genai")) == []
    assert "vLLM 0.10.2 has no such" in refusal_of(write("stream-interval: 2", recipe="paddleocr-vl-cuda-genai"))


@pytest.mark.parametrize("more", ["packages: {vllm: '0.20.0'}", "lock: own.json", "image: registry.example/vllm:1"])
def test_no_table_speaks_for_another_vllm(write, more):
    (warning,) = warnings_of(write("a-newer-flag: 1", "task: generate", more=more))
    assert "a-newer-flag" in warning


def test_the_check_can_be_waived(write):
    assert warnings_of(write("a-patched-in-flag: 1", more="waive: [flags]")) == []


def test_a_flag_of_a_recipe_is_reported_in_that_file(write, tmp_path):
    (tmp_path / "own.yml").write_text("extends: paddleocr-vl-cuda\nserve:\n  dtype: fp16\n")
    assert refusal_of(write("seed: 1", recipe="own.yml")).startswith(f"{tmp_path}/own.yml:3: serve.dtype: ")


def test_no_message_repeats_what_may_be_a_secret(write):
    secret = "hf_" + "s3cr3t" * 6
    flags = [f"hf-tokn: {secret}", f"seed: {secret}", f"kv-events-config: {{hwm: {secret}}}", f"eplb-config: {secret}"]
    refusal = refusal_of(write(*flags))
    assert len(refusal.splitlines()) == len(flags)
    assert "s3cr3t" not in refusal


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("mm-processor-kwargs.do_resize: false", "--mm-processor-kwargs.do_resize false"),
        ("compilation-config.compile_sizes: [1, 2]", "--compilation-config.compile_sizes [1,2]"),
        ("compilation-config.custom_ops+: [none, +rms_norm]", "--compilation-config.custom_ops+ none,+rms_norm"),
    ],
)
def test_a_dotted_key_gets_its_value_as_one_word(write, flag, words):
    assert f" {words} --" in " ".join(serve_flags(load_site(write(flag), check_flags=True).services["ocr"]))


def run(file, program, *arguments):
    env = {**os.environ, "OCRFLEET_FILE": str(file)}
    return subprocess.run(
        [sys.executable, "-m", program, *arguments], cwd=ROOT, env=env, capture_output=True, text=True
    )


@pytest.mark.parametrize("command", [["validate"], ["plan"], ["deploy", "-y"]])
def test_a_command_that_deploys_stops_before_it_connects(write, command):
    done = run(write("dtype: fp16"), "ocrfleet", *command)
    assert (done.returncode, done.stdout) == (2, "")
    assert "fleet.yml:6: services.ocr.serve.dtype" in done.stderr


def test_other_commands_still_read_the_file(write):
    file = write("dtype: fp16")
    assert load_fleet(file).all_hosts == load_site(file, check_paths=True).all_hosts == ["gpu-1.invalid"]


def test_a_benchmark_tries_no_flag_that_vllm_refuses(write):
    done = run(write("seed: 1"), "ocrfleet", "bench", "--try", "max-num-seqs=8,lots")
    assert done.returncode == 2
    assert '--try: max-num-seqs: vLLM does not take "lots"' in done.stderr


@pytest.mark.skipif(not CASES.is_dir(), reason="the shared cases are not beside this checkout")
@pytest.mark.parametrize(
    ("name", "refused"),
    [
        ("bad-values", {6: "80%", 7: "many", 8: "bf16"}),
        ("limit-mm-old", {6: "no such flag", 9: "takes JSON"}),
        (
            "misspelt",
            {7: '"gpu-memory-utilization"', 8: '"max-model-len"', 9: '"enforce-eager"', 10: '"max-num-batched-tokens"'},
        ),
    ],
)
def test_the_shared_site_files(name, refused):
    lines = {int(line): text for line, text in re.findall(r"\.yml:(\d+): (.*)", refusal_of(CASES / f"{name}.yml"))}
    assert lines.keys() == refused.keys()
    assert all(refused[line] in text for line, text in lines.items())


def test_every_lock_with_vllm_has_a_table_made_from_its_versions():
    for file in LOCKS.glob("*.json"):
        locked = {each["name"]: each["version"] for each in json.loads(file.read_text())["packages"]}
        if "vllm" in locked:
            table = json.loads((TABLES / f"{file.stem.rpartition('.')[0]}.json").read_text())
            assert table["packages"] == {name: locked[name] for name in PARSER_PACKAGES & locked.keys()}


@pytest.mark.parametrize("name", [name for name in shipped_recipes() if name != "documents"])
def test_a_shipped_recipe_draws_no_remark(write, name):
    recipe = load_recipe(name)
    if recipe.engine != "pipeline":
        assert warnings_of(write("seed: 1", recipe=name)) == []
    else:
        assert recipe.serve == {}


@pytest.mark.parametrize("engine", ["vllm", "genai"])
def test_no_flag_or_value_breaks_the_check(engine):
    chance = random.Random(engine)
    pieces = [*'{}[]",:=.+-%kK019 \n', "null", "true", "1e999", "9" * 5000, "[" * 2000, "\u0663", "NaN", "mode"]
    for table in shipped_tables().values():
        for _ in range(400):
            text = "".join(chance.choices(pieces, k=chance.randrange(4)))
            name = chance.choice(list(table.flags)) + chance.choice(["", "", ".mode", ".a.b+", "."])
            value = chance.choice([text, [text, text], {"mode": text}, True, False, 1e308])
            assert all(key == name and remark.text for key, remark in remarks(table, {name: value}, engine))
