"""Names, arguments and pipes are UTF-8 in every locale."""

import codecs
import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.command import COMMAND, write
from tests.support.world import read

SECRET = "密码是 café-7391"
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def piping(host, data, *words, command=COMMAND, **env):
    done = subprocess.run([*command, *words], input=data, env=host.env | env, capture_output=True, timeout=120)
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return done


@pytest.fixture
def memory(host):
    file = write(host.add("ann") / "MEMORY.md", f"- {SECRET}\n- why? because\n")
    host.run("sync")
    return file


@pytest.mark.parametrize("as_script", [False, True])
def test_names_sync_under_their_own_spelling_in_an_ascii_locale(hosts, as_script):
    host = hosts("桌")
    script = write(host.user / "bin/onemind", "from onemind_daemon.cli import main\nmain()\n")
    options = {"command": [sys.executable, script] if as_script else COMMAND, **ASCII}
    host.run("init", host.store, "--machine", "desk")
    ann = host.add("ann")
    write(ann / "memory/周报.md", "- 写完了\n"), write(host.store / "memory/café.md", "- open\n")
    assert piping(host, b"", "sync", **options).returncode == 0
    assert (read(host.store / "memory/周报.md"), read(ann / "memory/café.md")) == ("- 写完了\n", "- open\n")
    assert "memory/周报.md" in piping(host, b"", "log", "memory/周报.md", **options).stdout.decode()


@pytest.mark.parametrize(
    "data", [SECRET.encode(), f"{SECRET}\r\n".encode("utf-8-sig"), f"\ufeff{SECRET}".encode("utf-8-sig")]
)
def test_forget_takes_utf8_from_a_pipe_in_any_code_page(host, memory, data):
    assert piping(host, data, "forget", PYTHONIOENCODING="cp1252").returncode == 0
    assert "7391" not in read(memory)


def test_output_is_utf8_in_any_code_page(host, memory):
    assert SECRET in piping(host, b"", "blame", "MEMORY.md", PYTHONIOENCODING="cp1252").stdout.decode()


@pytest.mark.parametrize("words", [["forget"], ["placeholder", "set", "KEY"]])
def test_bytes_that_are_no_utf8_are_refused(host, words):
    data = "café-7391".encode("latin-1")
    for done in (piping(host, data, *words), piping(host, b"", *words, os.fsdecode(data))):
        assert (done.returncode, b"not UTF-8" in done.stderr) == (2, True)


def test_a_placeholders_value_comes_without_the_mark(host):
    piping(host, "/srv/工作\r\n".encode("utf-8-sig"), "placeholder", "set", "PROJECTS")
    assert {"name": "PROJECTS", "value": "/srv/工作"} in host.json("placeholder", "list")


def test_question_marks_are_refused_only_from_windows_powershell(host, memory):
    def from_shell(name, data):
        shell = shutil.copy(shutil.which("sh"), host.user / name)
        return piping(host, data, "forget", command=[shell, "-c", '"$@"; exit', "sh", *COMMAND])

    done = from_shell("powershell.exe", f"{SECRET}\r\n".encode("ascii", "replace"))
    assert (done.returncode, b"PowerShell 7" in done.stderr) == (2, True)
    assert from_shell("pwsh.exe", b"why? because\r\n").returncode == 0
    assert "because" not in read(memory)


def test_a_plugins_question_may_begin_with_a_mark(host):
    question = json.dumps({"version": 1, "ask": "tools", "workspace": str(host.add("ann"))})
    assert b"remember" in piping(host, question.encode("utf-8-sig"), "hook").stdout


def test_the_mcp_server_drops_a_mark_and_refuses_what_is_no_utf8(host):
    ann, pipe = host.add("ann"), subprocess.PIPE
    with subprocess.Popen([*COMMAND, "mcp", "--agent", "ann"], stdin=pipe, stdout=pipe, env=host.env | ASCII) as server:

        def ask(method, params, codec="utf-8", mark=b""):
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            server.stdin.write(mark + json.dumps(request, ensure_ascii=False).encode(codec) + b"\n")
            server.stdin.write(b'{"jsonrpc": "2.0", "id": 2, "method": "ping"}\n' if mark else b"")
            server.stdin.flush()
            return json.loads(server.stdout.readline())

        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        assert ask("initialize", hello, mark=codecs.BOM_UTF8)["id"] == 1
        server.stdout.readline()  # the ping's answer, which would have come first had the mark spoilt the greeting
        for name in ("remember", "bridge_record"):
            refusal = ask("tools/call", {"name": name, "arguments": {"text": "likes café"}}, "latin-1")["result"]
            assert refusal["isError"] and "not UTF-8" in refusal["content"][0]["text"]
        ask("tools/call", {"name": "remember", "arguments": {"text": "喜欢 café"}})
    assert read(ann / "MEMORY.md") == "- 喜欢 café\n"
