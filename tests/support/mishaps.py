"""Things that happen to a machine, and ways to look at what it has published."""

import json
import re
import time
from unittest import mock

import pytest

from onemind_daemon.bridge.channels import bridge_for
from onemind_daemon.local.reader import reader_for
from onemind_daemon.store.home import Home
from onemind_daemon.store.segments import unpacked
from tests.support.command import write
from tests.support.world import files_in, read


def lose_database(host, name="state.db"):
    for file in host.home.glob(f"{name}*"):
        file.unlink()


class Crash(BaseException):
    pass


def crash_after(machine, owner, name, is_fatal, act):
    """Kills the machine in `act`, once a call of that method has returned whose arguments are fatal."""
    real = getattr(owner, name)

    def call(*args, **options):
        result = real(*args, **options)
        if is_fatal(*args):
            raise Crash
        return result

    with mock.patch.object(owner, name, call), pytest.raises(Crash):
        act()
    machine.stop()


def holding(folder, text):
    """If a running program renames or removes a file meanwhile, it looks at all of them again."""
    try:
        return [name for name in files_in(folder) if text.encode() in unpacked(name, (folder / name).read_bytes())]
    except FileNotFoundError:
        return holding(folder, text)


def days_later(monkeypatch, days):
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + days * 86_400)


def call(host, agent, tool, channel="console", **arguments):
    question = {"version": 1, "ask": "call", "workspace": str(host.user / agent), "channel": channel}
    done = host.run("hook", stdin=json.dumps(question | {"tool": tool, "arguments": arguments}), expect=None)
    return done.stdout + done.stderr


def without_key(manifest):
    """The manifest's text, without the line that names its version."""
    return re.sub(r' *"_based_on": .*\n', "", manifest)


def events_of(host):
    with reader_for(Home(host.home)) as reader, bridge_for(reader) as bridge:
        return list(bridge.stream.after(0))


def set_in_manifest(host, **keys):
    write(host.store / "manifest.json", json.dumps(json.loads(read(host.store / "manifest.json")) | keys))
