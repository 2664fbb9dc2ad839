"""The kernel's own limits on watches and on space, each set in a namespace of the test's own."""

import contextlib
import subprocess
import sys

import pytest

from tests.features.test_standstills import start_quick
from tests.support.command import wait_until, write
from tests.support.world import read

pytestmark = pytest.mark.real


def own_namespace():
    """The words to put before a command whose limits and mounts are to be its own."""
    words = ["unshare", "--user", "--map-root-user"]
    if sys.platform != "linux" or subprocess.run([*words, "true"], check=False).returncode:
        pytest.skip("user namespaces are not available")
    return words


LIMITED = (
    "open('/proc/sys/user/max_inotify_watches', 'w').write('40'); "
    "from onemind_daemon.daemon import watcher; watcher.RETRY_S = 5; from onemind_daemon.cli import main; main()"
)


def test_when_watches_run_out_after_the_start_those_folders_are_polled(host):
    ann, usual = host.add("ann"), host.command
    write(ann / "memory/first.md", "- first\n")
    host.run("sync")
    host.command = [*own_namespace(), sys.executable, "-c", LIMITED]
    host.start()
    host.command = usual
    assert not host.problems()
    folders = [ann / f"memory/topic{number}" for number in range(50)]
    for folder in folders:
        folder.mkdir()
    wait_until(lambda: "so it is polled" in host.problems())
    note = write(folders[-1] / "note.md", "- unwatched\n")
    wait_until(lambda: read(host.store / "memory/topic49/note.md") == "- unwatched\n")
    note.rename(ann / "memory/note.md")
    for folder in folders:
        folder.rmdir()
    wait_until(lambda: not host.problems())


def test_a_store_that_is_really_full_or_read_only(hosts, tmp_path):
    (volume := tmp_path / "volume").mkdir()
    with contextlib.ExitStack() as stack:
        script = 'mount -t tmpfs -o size=256k tmpfs "$0" && echo mounted && cat'
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = stack.enter_context(
            subprocess.Popen([*own_namespace(), "--mount", "sh", "-c", script, volume], **pipes)
        )
        assert holder.stdout.readline() == b"mounted\n"
        inside = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        host = hosts(store=volume / "store")
        host.command = [*inside, *host.command]
        stack.callback(host.stop)
        ann, told = host.init().add("ann"), start_quick(host, inside)
        subprocess.run([*inside, "dd", "if=/dev/zero", f"of={volume}/film"], capture_output=True, check=False)
        write(ann / "MEMORY.md", "- owns a kayak\n")
        assert "no space left" in wait_until(told)[0]["message"]
        subprocess.run([*inside, "rm", volume / "film"], check=True)
        write(ann / "MEMORY.md", "- owns a kayak\n- and a paddle\n")
        wait_until(lambda: told()[-1]["ended"])
        host.stop()
        subprocess.run([*inside, "mount", "-o", "remount,ro,bind", volume], check=True)
        assert (len(told()), "read-only" in host.problems()) == (2, True)
