"""A release's name and its secrets' file are stored on hosts, and its differences are shown to all."""

import shlex

import pytest

from ocrfleet.release import secrets
from ocrfleet.release.contents import Blob, PinnedPatch, Runtime, Weights
from ocrfleet.release.differences import flag_value


def test_runtimes_and_weights_keep_the_ids_that_hosts_know_them_by():
    blob = Blob(name="a.whl", sha256="0" * 64, size=1)
    assert Runtime(python="3.11", wheels=[blob], patches=[PinnedPatch(name="p", diff=blob)]).id == "3211e8cf7482"
    assert Weights(files=[blob]).id == "9c88a0bacb92" != Weights(files=[blob], host_path="/mnt/m").id


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("--max-num-batched-tokens 16384", "16384"),
        ("--tokenizer-mode slow", "slow"),
        ("--seed=-1", "-1"),
        ("--async-scheduling", "(given)"),
        ("--hf-token hf_abc", "***"),
        ('--extra \'{"access_key":"abc"}\'', "***"),
        ("--otlp-traces-endpoint https://me:abc@traces.example/v1", "https://***@traces.example/v1"),
    ],
)
def test_a_flags_value_is_shown_unless_it_may_be_a_secret(line, shown):
    assert flag_value(shlex.split(line)) == shown


def test_a_secret_is_quoted_for_systemd():
    line = secrets.environment_file("ocr", {"A": 'a "b" $c `d` \\e'}).splitlines()[1]
    assert line == r'A="a \"b\" \$c \`d\` \\e"'
