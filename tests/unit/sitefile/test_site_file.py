import json
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ocrfleet.errors import InputError
from ocrfleet.site.argv import serve_env, serve_flags
from ocrfleet.sitefile import load_fleet, load_site

HEAD = "services:\n  ocr:\n    recipe: paddleocr-vl-atlas\n    hosts: [a]\n"
HASH = "ab" * 32
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OCRFLEET_FILE", raising=False)


def write(text, name="fleet.yml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


def site(text):
    write(text)
    return load_site()


def service(*lines):
    return site(HEAD + "".join(f"    {line}\n" for line in lines)).services["ocr"]


def refusal(text):
    with pytest.raises(InputError) as caught:
        site(text)
    return str(caught.value).replace(f"{Path.cwd()}/", "")


def test_without_a_file_both_loaders_point_to_init():
    for load in (load_site, load_fleet):
        with pytest.raises(InputError, match="ocrfleet init"):
            load()


def test_all_faults_come_at_once_with_the_file_they_stand_in():
    write("extends: paddleocr-vl-atlas\ngate:\n  max_eror: 0.1\n", "sub/base.yml")
    write("extends: base.yml\n\nport: many\n", "sub/mine.yml")
    text = "services:\n  ocr:\n    recipe: sub/mine.yml\n    hosts: [a]\n    devises: all\nssh: {sudo: maybe}\n"
    assert refusal(text).splitlines() == [
        'fleet.yml:5: services.ocr.devises: unknown key. Did you mean "devices"?',
        'fleet.yml:6: ssh.sudo: is "maybe", but must be true or false.',
        'sub/base.yml:3: gate.max_eror: unknown key. Did you mean "max_error"?',
        'sub/mine.yml:3: port: is "many", but must be a whole number.',
    ]


def test_a_cycle_of_recipes_is_refused():
    write("extends: b.yml\n", "a.yml")
    write("extends: a.yml\n", "b.yml")
    message = refusal(HEAD.replace("paddleocr-vl-atlas", "a.yml"))
    assert message == "b.yml:1: extends: makes a cycle: a.yml -> b.yml -> a.yml. Remove one link."


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("port: 70000", "less than or equal to 65535"),
        ("port: 1\n    port: 2", "duplicate of the key on line 5"),
        ("devices: [0, 0]", "twice"),
        ("devices: []", "empty"),
        ("waive: cann_version", 'Did you mean "cann-version"'),
        ("devices: All", "Write all, or a list"),
        ("lock: vllm-0.13-cuda", 'Did you mean "vllm-0.13.0-cuda"'),
        ('os_packages: {apt: "\\ud800"}', "surrogate"),
        ("python: 3.1", "3.10 or later"),
        ("serve: {--host: x}", "expose: direct"),
        ("serve: {api_key: s3cret}", "OCRFLEET_API_KEY"),
        ("serve: {ssl-keyfile: k}", "tls"),
        ("serve: {allowed-media-domains: x}", '"media_domains"'),
        ("serve: {tensor_parallel_size: 2}", "unsafe when a replica sees more than one device"),
        ("serve: {-tp: 2}", "must be 1"),
        ("serve: {a_b: 1, --a-b: 2}", "duplicate"),
        ("serve: {enforce-eager: }", "has no value"),
        ("serve: {x-y: [a, --host]}", "starts with -"),
        ("""serve: {x-y: '{"a": 1,}'}""", "not valid JSON"),
        ("serve: {max-num-seqs:256}", "max-num-seqs: 256"),
        ("env: {ASCEND_RT_VISIBLE_DEVICES: '0,1'}", "unsafe when a replica sees more than one device"),
        ("env: {1A: x}", "variable's name"),
        ('env: {A: "a\\0"}', "NUL"),
        ("env: {A: \u201c1\u201d}", "U+201C"),
        ("env: {A: 1\u200b}", "ZERO WIDTH SPACE"),
        ("port\uff1a 1\n    devices: all", "FULLWIDTH COLON"),
        ("port:\u00a01\n    devices: all", "NO-BREAK SPACE"),
        ("\tport: 1", "tab"),
        ("env: {A: !!python/name:os.system x}", "YAML tag"),
        ("packages: {x: '>=1'}", "one exact version"),
        ("packages: {x: {version: '1', url: 'https://me:s3cret@h/x'}}", "exactly one"),
        ("packages: {x: {url: 'ftp://me:s3cret@h/x'}}", "http or https"),
        ("patches: {p: {git: repo}}", "needs file"),
        ("patches: {p: {lru_cache: f, file: ../x.py}}", "relative path"),
        ("weights: {pth: /x}", 'Did you mean "path"'),
        ("serve: " + "[" * 500 + "]" * 500, "deeper than 20"),
    ],
)
def test_a_bad_override_names_its_line_and_cause(line, cause):
    message = refusal(f"{HEAD}    {line}\n")
    assert re.match(r"fleet.yml:[56]: ", message)
    assert cause in message
    assert "s3cret" not in message


SECOND = "  two:\n    recipe: paddleocr-vl-atlas\n"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "version: 2\n", "Upgrade ocrfleet"),
        (HEAD + "root: /opt/\n", "belongs to the system"),
        (HEAD + "root: /tmp/x\n", "belongs to the system"),
        (HEAD + "root: /data/../etc\n", "absolute path"),
        (HEAD + "rollout: {max_unavailable: 0}\n", "count of 1 or more"),
        (HEAD + "hosts: {b: {}}\n", "no service runs on b"),
        (HEAD + "gateways: a\n", '"gateway_port"'),
        (HEAD + "    expose: direct\ntls: {cert: c, key: k}\n", "no front to serve tls"),
        (HEAD + SECOND + "    hosts: a\n    port: 1\n", "all devices of a"),
        (HEAD + "    devices: [0]\n" + SECOND + "    hosts: a\n    devices: [1]\n", "port 18888 on a"),
        (
            HEAD
            + "    devices: [0, 1]\n    expose: direct\n"
            + SECOND
            + "    hosts: a\n    devices: 2\n    port: 18889\n",
            "port 18889 on a",
        ),
        (HEAD + SECOND + "    hosts: b\n    serve: {served-model-name: x}\ngateways: g\n", "another model"),
        (HEAD.replace("ocr:", "ocr-front:"), "clash"),
        (HEAD.replace("ocr:", "OCR:"), "lower-case"),
        (HEAD.replace("-atlas", "-atlass"), 'Did you mean "paddleocr-vl-atlas"'),
        (HEAD.replace("[a]", "[-oProxyCommand=x]"), "not a host name"),
        (HEAD.replace("[a]", "[me@a]"), "ssh.user"),
        (HEAD.replace("[a]", "[a\uff0cb]"), "FULLWIDTH COMMA"),
        (HEAD.replace("[a]", "[a-[01:16]]"), "needs quotes"),
        (HEAD.replace("[a]", "a-[9:1]"), "backwards"),
        (HEAD.replace("[a]", "a-[1:999]-[1:999]"), "more than 4096"),
        ((HEAD + "    description: 识别\n").encode("gbk"), "GBK"),
        pytest.param(HEAD + "#" * (1 << 20), "1 MiB", id="size"),
        (ALIASES, "aliases"),
        (HEAD + "---\n" + HEAD, "several YAML documents"),
        ("", "empty"),
        (f"```yaml\n{HEAD}```\n", "code fence"),
    ],
)
def test_a_bad_site_is_refused_with_its_cause(text, cause):
    assert cause in refusal(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gbk"])
def test_encodings_line_ends_and_quoted_numbers_give_the_clean_result(encoding):
    clean = site(HEAD + "    port: 80\n    devices: [1, 0]\n    serve: {a-b: 2}\nrollout: {max_unavailable: 2}\n")
    saved = HEAD + "    port: '80' # 端口\uff1a\n    devices: ['0', '1']\n    serve: {a-b: '2'}\n"
    assert site((saved + "rollout: {max_unavailable: '2'}\n").replace("\n", "\r\n").encode(encoding)) == clean
    assert (clean.rollout.max_unavailable, clean.services["ocr"].devices) == (2, [0, 1])


def test_text_stays_as_typed():
    found = service("env: {A: 1.10, B: 0755, C: no, D: 1:30}", "python: 3.10", "serve: {served-model-name: 1.10}")
    assert [found.env[name] for name in "ABCD"] == ["1.10", "0755", "no", "1:30"]
    assert (found.python, found.model) == ("3.10", "1.10")


def test_spellings_of_a_flag_replace_the_recipes():
    plain = service("serve: {max-num-batched-tokens: 1, async-scheduling: false, compilation-config: {a_b: [1]}}")
    other = service(
        """serve: {--max_num_batched_tokens: 1, no-async-scheduling: true, compilation_config: '{"a_b": [1]}'}"""
    )
    assert serve_flags(plain) == serve_flags(other)
    assert " ".join(serve_flags(other)).count("--max-num-batched-tokens") == 1
    assert {"--no-async-scheduling", '{"a_b":[1]}'} <= set(serve_flags(other))


def test_lists_dashes_and_defaults_in_flags():
    found = service(
        "serve: {served-model-name: null, seed: -1, x-y: [a, 2], allowed-origins: [o]}", "media_domains: img.example"
    )
    assert " ".join(serve_flags(found)).endswith(
        '--seed=-1 --x-y a 2 --allowed-origins ["o"] --served-model-name ocr --allowed-media-domains img.example'
    )


def test_null_removes():
    found = service("lock: null", "env: {PER_STREAM_QUEUE: ~}", "packages: {Torch_NPU: ~}", "patches: {fia-4in1: ~}")
    assert (found.lock, found.packages, list(found.patches)) == (None, {}, ["device-index-cache"])
    assert "PER_STREAM_QUEUE" not in found.env
    assert found.env["TASK_QUEUE_ENABLE"] == "1"


def test_a_package_is_replaced_but_a_hash_merges():
    for entry in ("{torch_npu: 2.10}", "[torch_npu==2.10]"):
        assert service(f"packages: {entry}").packages["torch-npu"].model_dump(exclude_none=True) == {"version": "2.10"}
    pinned = service(f"packages: {{torch_npu: {{sha256: {HASH}}}}}").packages["torch-npu"]
    assert (pinned.sha256, pinned.url[-7:]) == (HASH, ".tar.gz")


def test_a_new_source_drops_the_old_one_and_paths_count_from_their_file():
    write(
        f"extends: paddleocr-vl-atlas\nlock: my.json\nweights: {{revision: v1, sha256: {{a: {HASH}}}}}\n"
        f"patches: {{fia-4in1: {{git: repo, ref: v1, sha256: {HASH}}}}}\n",
        "sub/mine.yml",
    )
    head = HEAD.replace("paddleocr-vl-atlas", "sub/mine.yml")
    here = Path.cwd()
    inherited = site(head).services["ocr"]
    assert (inherited.lock, inherited.patches["fia-4in1"].git) == (f"{here}/sub/my.json", f"{here}/sub/repo")
    assert inherited.patches["fia-4in1"].file.endswith("early.patch")
    found = site(head + "    weights: {path: ~/w}\n    patches: [fia-4in1.patch]\n").services["ocr"]
    patch = found.patches["fia-4in1"]
    assert (patch.path, patch.git, patch.ref, patch.file, patch.sha256) == (here / "fia-4in1.patch", *[None] * 4)
    assert (patch.only, patch.needs) == (["vllm_ascend/*"], inherited.patches["fia-4in1"].needs)
    kept = {"path": Path.home() / "w", "expect": ["config.json", "*.safetensors"]}
    assert found.weights.model_dump(exclude_defaults=True) == kept


def test_missing_paths_fail_only_when_asked_for():
    service("weights: {path: w}", "packages: {x: {path: 'x-{arch}.whl'}}")
    with pytest.raises(InputError, match=r"^\S+:5: services.ocr.weights.path: \S+/w does not exist[^\n]*$"):
        load_site(check_paths=True)


def test_ranges_anchors_and_host_settings():
    found = site(
        "services:\n  a: &a {recipe: paddleocr-vl-cuda, hosts: 'n-[08:10]'}\n  b: {<<: *a, hosts: m}\n"
        "hosts:\n  n-[08:09]: {waive: disk}\n  n-09: {exclude_devices: 3}\n"
    )
    assert found.members == {"a": ["n-08", "n-09", "n-10"], "b": ["m"]}
    assert (found.settings("n-09").waive, found.settings("n-09").exclude_devices) == (["disk"], [3])
    assert found.settings("n-08").exclude_devices == []


def test_the_fleet_loads_while_the_rest_is_broken():
    write(HEAD.replace("atlas", "gone") + "    port: x\n    port: y\nroot: /\nnonsense: 1\nssh: {config_file: c}\n")
    fleet = load_fleet()
    assert (fleet.members, fleet.ssh.config_file) == ({"ocr": ["a"]}, Path.cwd() / "c")
    write(HEAD + "ssh: {usr: x}\n")
    with pytest.raises(InputError, match='Did you mean "user"'):
        load_fleet()


@seeded
@given(st.text(st.characters(max_codepoint=0xD7FF, min_codepoint=1)))
def test_any_text_reaches_the_engine_unchanged(value):
    found = service(f"env: {{A: {json.dumps(value)}}}", f"serve: {{x-y: {json.dumps('v' + value)}}}")
    assert serve_env(found)["A"] == value
    assert serve_flags(found)[-4:-2] == ["--x-y", "v" + value]


WORDS = st.sampled_from(
    [
        "services",
        "hosts",
        "ssh",
        "gateways",
        "rollout",
        "tls",
        "root",
        "mirrors",
        "recipe",
        "serve",
        "env",
        "packages",
        "patches",
        "weights",
        "path",
        "git",
        "url",
        "name",
        "lock",
        "devices",
        "port",
        "gate",
        "size",
        "requires",
        "needs",
        "file",
        "key",
        "lru_cache",
        "sha256",
        "served-model-name",
        "no-x",
        "1",
        "a==1",
        "/",
        "~x",
    ]
)
TREES = st.recursive(
    st.none() | WORDS | st.text(max_size=3), lambda t: st.lists(t, max_size=2) | st.dictionaries(WORDS, t, max_size=3)
)


@seeded
@given(st.dictionaries(WORDS, TREES, max_size=3), st.dictionaries(WORDS, TREES, max_size=2), st.binary(max_size=3))
def test_any_shape_gives_a_site_or_a_located_message(overrides, top, noise):
    text = yaml.safe_dump({"services": {"ocr": {"recipe": "paddleocr-vl-atlas", "hosts": "a", **overrides}}, **top})
    for data in (text.encode(), text.encode()[:40] + noise + text.encode()[40:]):
        try:
            assert site(data).services
        except InputError as error:
            assert re.match(r"\S+\.yml:\d+: ", str(error))


def test_prompts_merge_by_task():
    shipped = service().prompts
    assert service("ask: {prompts: {seal: 'Seal:'}}").prompts == shipped | {"seal": "Seal:"}
    assert service("ask: {dpi: 100}").prompts == shipped
    assert list(service("ask: {prompts: {table: null}}").prompts) == ["ocr", "formula", "chart"]
    assert list(service("ask: {prompts: null}").prompts) == ["ocr"]


def test_a_golden_task_that_the_recipe_lacks_is_found():
    service("golden: {path: ., task: table}")
    load_site(check_paths=True)
    service("golden: {path: ., task: tabel}")
    with pytest.raises(InputError, match=r':5: services.ocr.golden.task: .* Did you mean "table"'):
        load_site(check_paths=True)


@pytest.mark.parametrize(
    "lines",
    [
        ("ask:", "  prompts:", "    # seal: x"),
        ("gate:", "  languages:  # ours", "", "  # - en"),
        ("requires:", "  arch:", "  #   - x86_64"),
        ("os_packages:", "  apt:", "    #- x"),
        ("patches:", "  fia-4in1:", "#     ref: v1"),
        ("packages:", "  torch-npu:", "    # version: '1'"),
        ("weights:", "  expect:", "    # - a"),
        ("image:", "  # A2: a"),
        ("serve:", "  # a-b: 1"),
    ],
)
def test_a_section_that_is_commented_out_changes_nothing(lines):
    write("extends: paddleocr-vl-atlas\nimage: r.example/a:1\n", "base.yml")
    head = HEAD.replace("paddleocr-vl-atlas", "base.yml")
    assert site(head + "".join(f"    {line}\n" for line in lines)) == site(head)


@pytest.mark.parametrize("below", ["", "  # other: null", "    # It breaks on our cards."])
def test_a_key_with_no_value_and_no_such_lines_removes(below):
    assert list(service("patches:", "  fia-4in1:", below).patches) == ["device-index-cache"]


def test_no_stays_text_for_a_flag_that_takes_text():
    assert "--revision no --x-y" in " ".join(serve_flags(service("serve: {revision: no, x-y: yes}")))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("    gate: {prompt: \u201cOCR:\u201d}", "gate.prompt: keeps its quotes as text"),
        ("""    serve: {x-y: '{"a": 1, "a": 2}'}""", 'duplicate key "a"'),
        ("    env: {CUDA_DEVICE_ORDER: FASTEST_FIRST}", "replaces your value"),
        ("mirrors: {pypi: https://me:s3cret@index.example\uff0fsimple}", "FULLWIDTH SOLIDUS"),
        ("ssh: {jump: \uff42astion}", "FULLWIDTH LATIN"),
        ("    ask: {prompts: {seal: 识别印章\uff1a}}", None),
    ],
)
def test_what_loads_but_is_hardly_meant_gets_a_warning(line, cause):
    write(f"{HEAD}{line}\n")
    warnings = []
    load_site(warn=warnings.append)
    assert [("fleet.yml:5: " in each, cause in each, "s3cret" in each) for each in warnings] == (
        [(True, True, False)] if cause else []
    )


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("    weights: {exclude: *.md}", "starts with *. Quote it"),
        ('    weights: {path: "D:\\models"}', "single quotes"),
        ("""    serve: {x-y: '["\\u0000"]'}""", "NUL"),
        ("    serve: {x-y: '" + "[" * 900 + "]" * 900 + "'}", "deeper than 20"),
        ("ssh: {jump: 'me:s3cret\uff20b'}", "FULLWIDTH COMMERCIAL AT"),
        ("cann: {files: []}", "is empty"),
        ("    env: {A: &a " + "x" * 99_000 + "".join(f", A{n}: *a" for n in range(30)) + "}", "over 2 MiB"),
        ("    env: {A: &a " + "x" * 99_000 + "".join(f", A{n}: *a" for n in range(200)) + "}", "in its aliases"),
        ("".join(f"  s{n}: {{}}\n" for n in range(256)), "more than 256 services"),
        ("gateways: [" + "'g[1:4000]', " * 5000 + "]", "more than 4096 hosts"),
        ("hosts:\n" + "".join(f"  g[1:{n}]:\n" for n in range(3000, 4000)), "with repeats"),
        ("gateways: " + "a" * 99_000, "is not a host name"),
    ],
    ids=lambda value: value[:30],
)
def test_limits_and_slips_are_named_briefly(lines, cause):
    message = refusal(f"{HEAD}{lines}\n")
    assert cause in message
    assert len(message) < 2000
    assert "s3cret" not in message
