"""Routes, host keys, quoting and the rules for passwords, without a host."""

import contextlib
import os
import shutil
import subprocess
import threading
from types import SimpleNamespace

import paramiko
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocrfleet.errors import FleetError, InputError
from ocrfleet.rollout.key_file import read_key
from ocrfleet.site.ssh import Hop, Ssh, parse_jump
from ocrfleet.sitefile import load_fleet
from ocrfleet.ssh import command, passwords, program
from ocrfleet.ssh.addresses import login_for
from ocrfleet.ssh.channels import orderly
from ocrfleet.ssh.known_hosts import KnownHost, names_host
from ocrfleet.ssh.program import HostError


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    for name, empty in (("_values", {}), ("_proven", set()), ("_refused", {})):
        monkeypatch.setattr(passwords, name, empty)


def login(tmp_path, config, host="a", **site):
    (tmp_path / "config").write_text(config)
    return login_for(Ssh(config_file=tmp_path / "config", **site), host)


def route(last):
    return [*(route(last.via) if last.via else ()), f"{last.user}@{last.address}:{last.port}"]


def test_jump_hosts_are_written_as_for_ssh():
    assert parse_jump("gw, me@corp@b.example:2222,ssh://[::1]:22") == [
        Hop(None, "gw", None),
        Hop("me@corp", "b.example", 2222),
        Hop(None, "::1", 22),
    ]


@pytest.mark.parametrize(
    "line", ["jump: '-oX=y'", "jump: 'a,,b'", "jump: 'a:0'", "jump: 'me:hunter2@a'", "password: hunter2"]
)
def test_a_bad_login_in_the_site_file_is_refused_and_no_password_is_echoed(tmp_path, line):
    (tmp_path / "fleet.yml").write_text(f"version: 1\nssh: {{{line}}}\nservices: {{ocr: {{hosts: [a]}}}}")
    with pytest.raises(InputError, match="ssh") as caught:
        load_fleet(tmp_path / "fleet.yml")
    assert "hunter2" not in str(caught.value)


def test_the_first_jump_host_brings_its_own_route(tmp_path):
    config = "Host a\n ProxyJump b,x@c:23\nHost b\n ProxyJump d\nHost c\n ProxyJump e\nHost *\n User u"
    assert route(login(tmp_path, config)) == ["u@d:22", "u@b:22", "x@c:23", "u@a:22"]


def test_the_sites_jump_host_wins_and_is_itself_reached_directly(tmp_path):
    config, site = "Host a\n ProxyCommand false", {"jump": "gw", "user": "ops", "port": 2200}
    assert route(login(tmp_path, config, **site)) == ["ops@gw:22", "ops@a:2200"]
    assert route(login(tmp_path, config, "gw", **site)) == ["ops@gw:2200"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# 堡垒机\nHost a\n".encode("gbk"), "GBK"),
        ("Host a\n".encode("utf-16"), "UTF-16"),
        ("Host a\n".encode("utf-8-sig"), "byte order mark"),
        (b"Host a\n Port\n", "line Port"),
        (b"Include config\n", "loop"),
    ],
)
def test_an_unreadable_ssh_configuration_is_named(tmp_path, content, cause):
    (tmp_path / "config").write_bytes(content)
    with pytest.raises(HostError, match=f"/config, .*{cause}"):
        login_for(Ssh(config_file=tmp_path / "config"), "a")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_file_is_read_as_editors_save_it(tmp_path, monkeypatch, encoding):
    monkeypatch.delenv("OCRFLEET_API_KEY", raising=False)
    fleet = SimpleNamespace(file=tmp_path / "fleet.yml")
    assert read_key(fleet) is None
    (tmp_path / "fleet.key").write_bytes("ocr-abc \r\n".encode(encoding))
    assert read_key(fleet) == "ocr-abc"


def test_a_loop_of_jump_hosts_is_named(tmp_path):
    with pytest.raises(HostError, match="loop"):
        login(tmp_path, "Host a\n ProxyJump b\nHost b\n ProxyJump a")


def test_known_hosts_patterns():
    assert names_host(paramiko.HostKeys.hash_host("a"), "a")
    assert not names_host(paramiko.HostKeys.hash_host("a"), "b")
    assert names_host("x,[10.0.*]:2222", "[10.0.0.1]:2222")
    assert not names_host("a*,!ab", "ab")
    assert not names_host("|1|junk", "a")


def test_a_new_key_is_remembered_and_a_changed_or_revoked_one_refused(tmp_path):
    file, (key, other) = tmp_path / "known", (paramiko.ECDSAKey.generate() for _ in range(2))
    file.write_text("@cert-authority * ssh-rsa AAAA\njunk")
    host = login(tmp_path, f"UserKnownHostsFile {file}\nPort 2222")
    KnownHost(host).check(key)
    KnownHost(host).check(key)
    assert file.read_text().splitlines()[2:] == [f"[a]:2222 {key.get_name()} {key.get_base64()}"]
    with pytest.raises(HostError, match=r"has changed.*ssh-keygen -R '\[a\]:2222'"):
        KnownHost(host).check(other)
    file.write_text(f"{file.read_text()}@revoked * {key.get_name()} {key.get_base64()}")
    with pytest.raises(HostError, match="revoked"):
        KnownHost(host).check(key)


@pytest.mark.parametrize("shell", ["sh", *filter(shutil.which, ["bash", "tcsh", "fish"])])
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(text=st.text("a \n\\'\"!$`%;*#{~c0中"), sudo=st.sampled_from([[], ["env"]]))
def test_a_line_reaches_sh_unchanged_through_any_login_shell(shell, text, sudo):
    line = "printf %s '" + text.replace("'", "'\\''") + "'"
    done = subprocess.run([shell, "-c", command.wrapped(line, sudo)], capture_output=True, check=True)
    assert done.stdout.partition(f"{command.READY}\n".encode())[2].decode() == text


def test_complaints_are_readable_in_either_encoding():
    assert program.readable("对不起\n".encode("gbk") + "\x1b请重试\n".encode()) == "对不起 请重试"


def test_nothing_follows_a_channels_close():
    sent, channel = [], paramiko.Channel(1)
    channel.active, channel.transport = True, SimpleNamespace(_send_user_message=sent.append)
    # As built by a thread that was then overtaken.
    late = paramiko.Message(paramiko.common.cMSG_CHANNEL_DATA)
    orderly(channel).close()
    channel.transport._send_user_message(late)
    assert [each.asbytes()[0] for each in sent] == [paramiko.common.MSG_CHANNEL_EOF, paramiko.common.MSG_CHANNEL_CLOSE]


def offer_to_all(accepts):
    tried, errors = [], []

    def offer(host):
        try:
            passwords.offer(passwords.SUDO, "secret", host, lambda: tried.append(host) or accepts(host))
        except HostError as error:
            errors.append(error)

    threads = [threading.Thread(target=offer, args=(f"h{number}",)) for number in range(20)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    return tried, errors


def test_a_wrong_password_is_tried_once_and_ends_the_run():
    tried, errors = offer_to_all(lambda host: False)
    assert (len(tried), len(errors)) == (1, 20)
    with pytest.raises(FleetError, match="refused the sudo password"):
        passwords.stop_if_at_fault(errors, any_answered=True)


def test_a_host_with_another_password_fails_alone_and_is_not_tried_again():
    assert len(offer_to_all(lambda host: host != "h19")[1]) == 1
    tried, errors = offer_to_all(lambda host: True)
    assert (len(tried), len(errors)) == (19, 1)
    passwords.stop_if_at_fault(errors, any_answered=True)


def test_reading_the_site_file_hides_passwords_from_child_processes(tmp_path, monkeypatch):
    monkeypatch.setenv(passwords.SUDO, "hunter2")
    (tmp_path / "fleet.yml").write_text("version: 1\nservices: {ocr: {hosts: [a]}}")
    load_fleet(tmp_path / "fleet.yml")
    assert passwords.SUDO not in os.environ
    assert passwords.get(passwords.SUDO, "a") == "hunter2"


def test_the_echo_is_restored_though_the_prompt_ends_meanwhile(monkeypatch):
    terminal, restored = passwords.Terminal(), []
    terminal.modes = ["echo"]

    def open_as_the_prompt_ends(*_):
        terminal.modes = None
        return contextlib.nullcontext()

    monkeypatch.setattr(passwords, "open", open_as_the_prompt_ends, raising=False)
    monkeypatch.setattr(passwords.termios, "tcsetattr", lambda _, __, modes: restored.append(modes))
    terminal.restore()
    assert restored == [["echo"]]
