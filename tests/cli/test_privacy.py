"""OneMind as a user who is not root: private state, no open port, and real refusals from the system."""

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from onemind_daemon.cli.examples import EXAMPLES
from tests.cli.test_doctor import faults
from tests.support.command import Host, wait_until, write
from tests.support.users import as_user, hand_over, python_for_anyone
from tests.support.world import read

NOBODY = 65534


@pytest.fixture
def user():
    with tempfile.TemporaryDirectory(prefix="onemind-") as name:
        (folder := Path(name).resolve()).chmod(0o755)
        host = Host(folder, "desk")
        host.become = []
        if os.getuid() == 0:
            python, host.become = python_for_anyone(sys.executable, folder), as_user(NOBODY)
            env = ["PYTHONPATH=", f"LD_LIBRARY_PATH={folder}/lib"]
            host.command = [*host.become, "/usr/bin/env", *env, python, "-m", "onemind_daemon"]
            os.chown(host.user, NOBODY, NOBODY)
        yield host
        host.stop()


def sockets_of(pid):
    links = []

    def has_database_open():
        """It opens the database anew after each command."""
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                links.append(os.readlink(descriptor))
        return any(link.endswith("state.db") for link in links)

    wait_until(has_database_open)
    return [link for link in links if link.startswith("socket:")]


def is_open_to_others(path):
    try:
        return bool(path.stat().st_mode & 0o077)
    except FileNotFoundError:  # beside a running daemon, a database's log comes and goes
        return False


def test_a_whole_day_as_an_ordinary_user(user):
    def shell(script):
        return subprocess.run([*user.become, "/bin/sh", "-ec", script], cwd=user.user, check=True)

    shell("umask 022; mkdir onemind")
    user.start("up", user.store, "--yes")
    ann, bob = user.add("ann", "--attach", "hardlink"), user.add("bob")
    shell("echo '- hello' > ann/MEMORY.md; mkdir ann/memory; printf 'a\\0b' > ann/memory/data.bin")
    wait_until(lambda: read(bob / "MEMORY.md") == "- hello\n" and (bob / "memory/data.bin").exists())
    user.run("bridge", "record", "hello", "--agent", "ann", "--channel", "console")
    assert not faults(user)
    assert os.stat(f"/proc/{user.daemon.pid}").st_uid == (ann / "MEMORY.md").stat().st_uid != 0
    assert sockets_of(user.daemon.pid) == []
    state = [user.home, *user.home.iterdir(), *user.home.glob("blobs/*")]
    assert len(state) > 10 and [path.name for path in state if is_open_to_others(path)] == []
    os.umask(umask := os.umask(0))
    assert {(folder / "MEMORY.md").stat().st_mode & 0o777 for folder in (bob, user.store)} == {0o666 & ~umask}
    assert user.stop() == 0

    user.store.chmod(0o555)
    assert "cannot be written: permission denied" in faults(user)["store"]
    user.store.chmod(0o755)
    assert not faults(user)
    user.run("eject", "--yes")
    assert read(ann / "MEMORY.md") == "- hello\n"


def test_a_home_that_holds_other_things_keeps_their_modes(hosts):
    host = hosts()
    host.home.mkdir(0o755)
    (theirs := host.home / "theirs.txt").touch(0o644)
    host.init().init()
    assert (host.home.stat().st_mode & 0o777, theirs.stat().st_mode & 0o777) == (0o755, 0o644)
    assert "privacy" in faults(host)


def state_of(folder):
    return {path: (path.lstat().st_mode, path.lstat().st_ctime_ns) for path in (folder, *folder.rglob("*"))}


@pytest.mark.skipif(os.name == "nt" or os.getuid() != 0, reason="only root can give a folder away")
class TestAnotherUsersHome:
    def test_every_command_refuses_before_it_writes(self, host):
        write(host.add("ann") / "MEMORY.md", "- owns a kayak\n")
        (host.home / "agents.json").chmod(0o644)
        hand_over(host.user, NOBODY)
        before = state_of(host.user)
        for example in (*(each.replace("anthropics/", "./") for each in EXAMPLES), "forget kayak --yes"):
            if not example.startswith(("completion", "demo")) and example not in ("forget", "skills model"):
                assert "belongs to nobody, not to you" in host.refused(*shlex.split(example)), example
        host.run("hook", "--before-edit-by", "ann")  # any other exit status would block Claude Code's edit
        host.run("sync", "--help")
        assert state_of(host.user) == before

    def test_nor_is_one_made_for_them(self, hosts):
        hand_over((host := hosts()).user, NOBODY)
        assert "belongs to nobody" in host.refused("up", host.store, "--yes")
        assert list(host.user.iterdir()) == []

    def test_a_containers_volume_may_have_any_owner(self, hosts, monkeypatch):
        (host := hosts()).home.mkdir()
        hand_over(host.home, NOBODY)
        monkeypatch.setattr(os.path, "ismount", lambda path: path == host.home)
        host.init().run("sync")


def test_an_ordinary_user_may_have_a_volume_that_root_made(user):
    user.home.mkdir()
    user.home.chmod(0o777)
    user.init().run("sync")


def test_a_workspace_that_cannot_be_entered_stops_no_other_agent(user):
    ann, bob, eve = user.init().add("ann"), user.add("bob"), user.add("eve")
    eve.chmod(0)
    subprocess.run([*user.become, "/bin/sh", "-c", "echo '- hello' > MEMORY.md"], cwd=ann, check=True)
    user.start()
    assert read(bob / "MEMORY.md") == "- hello\n" and "eve" in user.problems()
    eve.chmod(0o700)
