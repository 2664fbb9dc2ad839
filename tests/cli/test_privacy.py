"""OneMind as a user who is not root: private state, no open port, and real refusals from the system."""

import contextlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

import onemind_daemon
from tests.cli.test_doctor import faults
from tests.support.command import Host, wait_until
from tests.support.world import read

NOBODY = 65534
AS_NOBODY = (
    f"import os, sys; os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY}); os.execvp(sys.argv[1], sys.argv[1:])"
)


def publish(source, target, *left_out):
    def link(file, copy):
        try:
            os.link(os.path.realpath(file), copy)
        except OSError:
            shutil.copy2(file, copy)

    shutil.copytree(source, target, ignore=shutil.ignore_patterns(*left_out), copy_function=link, symlinks=True)
    return target


def python_for_anyone(folder):
    """Root's Python may lie where no other user can read it. Returns a copy, and the environment that it needs."""
    standard = Path(sysconfig.get_path("stdlib"))
    publish(standard, folder / "lib" / standard.name, "test", "*-packages", "config-*", "idlelib")
    for library in standard.parent.glob("libpython*.so*"):
        shutil.copy2(library, folder / "lib")
    publish(Path(onemind_daemon.__file__).parent, folder / "code/onemind_daemon")
    publish(sysconfig.get_path("purelib"), folder / "packages", "mypy*", "numpy*", "onnxruntime*", "onemind_daemon")
    env = {"PYTHONHOME": folder, "PYTHONPATH": f"{folder}/code:{folder}/packages", "LD_LIBRARY_PATH": folder / "lib"}
    return shutil.copy2(os.path.realpath(sys.executable), folder / "python"), [f"{k}={v}" for k, v in env.items()]


@pytest.fixture
def user():
    with tempfile.TemporaryDirectory(prefix="onemind-") as name:
        (folder := Path(name).resolve()).chmod(0o755)
        host = Host(folder, "desk")
        host.become = []
        if os.getuid() == 0:
            python, env = python_for_anyone(folder)
            host.become = [sys.executable, "-c", AS_NOBODY]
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
    assert len(state) > 10 and [path.name for path in state if path.stat().st_mode & 0o077] == []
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
