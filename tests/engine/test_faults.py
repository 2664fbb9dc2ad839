"""The real daemon under faults. Nothing is lost, and it recovers alone."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from onemind_daemon.sync.file_sync import FileSync
from tests.simulation.bad_days import Crash
from tests.simulation.kills import survive
from tests.support.command import COMMAND, wait_until, write, write_skill
from tests.support.world import files_in, read

START = "# Memory\n\n- lives in Lisbon\n"


def append(path, line):
    with open(path, "a") as file:
        file.write(line)


def arrives(line, *folders):
    wait_until(lambda: all((read(folder / "MEMORY.md") or "").count(line) == 1 for folder in folders), 90)


@pytest.fixture
def agents(host):
    write(host.store / "MEMORY.md", START)
    return host.add("ann"), host.add("bob")


def test_sigkill_at_random_moments(host):
    """`python -m tests.simulation.kills 200` is the long version."""
    assert survive(host, kills=8) > 0


class Namespace:
    """Mounts and limits of its own, which need no privileges. Its files show under /proc."""

    def __init__(self, stack):
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", "echo ready; read _"]
        if not shutil.which("unshare"):
            pytest.skip("unshare is not installed")
        self._holder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        if not self._holder.stdout.readline():
            pytest.skip("user namespaces are not allowed")
        self.prefix = ["nsenter", "--preserve-credentials", "--user", "--mount", "--target", str(self._holder.pid)]

    def run(self, *command):
        subprocess.run([*self.prefix, *command], check=True)

    def seen(self, path):
        return Path(f"/proc/{self._holder.pid}/root{path}")


@pytest.fixture
def namespace():
    with contextlib.ExitStack() as stack:
        yield Namespace(stack)


@contextlib.contextmanager
def daemon_in(namespace, host):
    host.command = [*namespace.prefix, *COMMAND]
    with subprocess.Popen([*host.command, "run"], env=host.env, stdout=subprocess.PIPE) as daemon:
        try:
            assert daemon.stdout.readline()
            yield
            assert daemon.poll() is None
        finally:
            daemon.terminate()


@pytest.mark.parametrize("full", ["cloud", "onemind", "bob", "."])
def test_a_full_disk(hosts, namespace, full):
    host = hosts(command=[*namespace.prefix, *COMMAND])
    (volume := host.user / full).mkdir(exist_ok=True)
    namespace.run("mount", "-t", "tmpfs", "-o", "size=8m", "none", volume)
    store = namespace.seen(host.store)
    write(store / "MEMORY.md", START)
    ann, bob = (namespace.seen(host.init().add(name)) for name in ("ann", "bob"))
    with daemon_in(namespace, host):
        with contextlib.suppress(OSError):
            write(filler := namespace.seen(volume) / ".filler", bytes(2**23))
        append(ann / "MEMORY.md", "- written while it was full\n")  # it fits into the file's last block
        wait_until(lambda: host.run("status", expect=None).returncode)
        assert all(START in read(folder / "MEMORY.md") for folder in (store, ann, bob))
        filler.unlink()
        arrives("while it was full", store, ann, bob)
        wait_until(lambda: not host.problems(), 90)


def test_a_read_only_store(host, agents, namespace):
    namespace.run("mount", "--bind", "-o", "ro", host.store, host.store)
    with daemon_in(namespace, host):
        append(agents[0] / "MEMORY.md", "- written meanwhile\n")
        arrives("meanwhile", *agents)
        wait_until(lambda: "read-only" in host.problems())
        namespace.run("mount", "-o", "remount,bind,rw", host.store)
        arrives("meanwhile", host.store)
        wait_until(lambda: not host.problems(), 90)


@pytest.mark.parametrize(("limit", "value"), [("max_inotify_watches", 3), ("max_inotify_instances", 0)])
def test_inotify_is_exhausted(host, agents, namespace, limit, value):
    namespace.run("sh", "-c", f"echo {value} > /proc/sys/user/{limit}")
    with daemon_in(namespace, host):
        for number, folder in enumerate((*agents, host.store)):
            append(folder / "MEMORY.md", f"- line {number} of this test\n")
            arrives(f"line {number}", *agents, host.store)
        assert "polled" in host.problems()


def test_inotify_overflows(host, agents):
    ann, bob = agents
    (ann / "memory").mkdir()
    host.start()
    host.daemon.send_signal(signal.SIGSTOP)
    try:
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())):
            (ann / f"memory/.{number % 2}").touch()
        write(ann / "memory/later/note.md", "- its events were dropped\n")
    finally:
        host.daemon.send_signal(signal.SIGCONT)
    wait_until(lambda: read(bob / "memory/later/note.md"))
    write(ann / "memory/later/other.md", "- and its folder is watched\n")
    wait_until(lambda: read(bob / "memory/later/other.md"))


@pytest.mark.parametrize("fault", ["deleted", "garbage", "holes"])
def test_the_database_is_damaged_under_it(host, agents, fault):
    host.start()
    for part in host.home.glob("state.db*"):
        if fault == "deleted":
            part.unlink()
        elif not part.name.endswith("-shm"):
            with open(part, "r+b") as file:
                file.seek(0 if fault == "garbage" else 8192)
                file.write(b"garbage!" * (max(part.stat().st_size - file.tell(), 0) // 8))
    append(agents[0] / "MEMORY.md", "- written meanwhile\n")
    arrives("meanwhile", *agents, host.store)
    host.stop()
    append(agents[1] / "MEMORY.md", "- and after a restart\n")
    host.start()
    arrives("restart", *agents, host.store)
    assert (read(host.store / "MEMORY.md").count("Lisbon"), host.problems()) == (1, "")


@pytest.mark.parametrize("fault", ["missing", "truncated", "torn"])
def test_its_journal_is_damaged_under_it(hosts, host, agents, fault):
    host.start()
    for segment in (segments := list(host.store.rglob("*.jsonl"))):
        data = segment.read_bytes()
        segment.unlink() if fault == "missing" else write(
            segment, data[:40] if fault == "truncated" else bytes(len(data))
        )
    wait_until(lambda: set(host.store.rglob("*.jsonl")) - set(segments))
    host.stop()
    other = hosts("other")
    shutil.copytree(host.store / "_onemind", other.store / "_onemind")
    assert read(other.init().add("cy") / "MEMORY.md") == START


@pytest.mark.parametrize("days", [-400, 400])
def test_the_clock_jumps(host, agents, days):
    offset = write(host.user / "offset", "0")
    jumping = f"import time, runpy; real = time.time; time.time = lambda: real() + float(open({str(offset)!r}).read())"
    host.command = [COMMAND[0], "-c", f"{jumping}; runpy.run_module('onemind_daemon', run_name='__main__')"]
    host.start()
    for number, jump in enumerate((days, 0, days)):
        write(host.user / "next", str(jump * 86_400)).replace(offset)
        for folder in (agents[number % 2], host.store):
            append(folder / "MEMORY.md", line := f"- line {number} from {folder.name}\n")
            arrives(line, *agents, host.store)
    assert (START in read(host.store / "MEMORY.md"), host.problems()) == (True, "")


@pytest.mark.parametrize(("one", "other"), [("Notes.md", "notes.md"), ("caf\u00e9.md", "cafe\u0301.md")])
def test_names_that_clash_are_reported_and_both_kept(host, agents, one, other):
    ann, bob = agents
    write(ann / "memory" / one, "- the first\n"), write(bob / "memory" / other, "- the second\n")
    host.run("sync", expect=1)
    assert "case or Unicode form" in host.problems()
    for folder in (ann, bob, host.store):
        assert [read(folder / "memory" / name) for name in (one, other)] == ["- the first\n", "- the second\n"]
    (bob / "memory" / other).rename(bob / "memory/renamed.md")
    host.run("sync", expect=None), host.run("sync")


def test_a_rename_that_changes_only_case_is_no_clash(host, agents):
    ann, bob = agents
    write(ann / "memory/Notes.md", "- a note\n")
    host.run("sync")
    (ann / "memory/Notes.md").rename(ann / "memory/notes.md")
    host.run("sync")
    assert files_in(bob / "memory") == ["notes.md"]


@pytest.mark.parametrize("name", ["10:30.md", "what?.md", "CON.md", "aux/a.md", "ends in a dot."])
def test_names_that_windows_forbids_are_reported_and_still_shared(host, agents, name):
    write(agents[0] / "memory" / name, "- a note\n")
    host.run("sync", expect=1)
    assert ("Windows forbids" in host.problems(), read(agents[1] / "memory" / name)) == (True, "- a note\n")


def test_what_is_no_plain_file_or_beyond_the_limits_is_reported_and_holds_nothing_up(host, agents):
    secret = write(host.user / "outside/secret.md", "- not to be shared\n")
    write(host.store / "memory/huge.md", b"a\n" * (5 * 2**20 + 1))
    write(host.store / "memory" / ("deep/" * 40) / "note.md", "- too deep\n")
    write(host.store / "memory/\x1b[2Jnote.md", "- steers the terminal\n")
    write(host.store / "memory/fine.md", "- \x1b]0;title\x07 fine\n")
    os.mkfifo(host.store / "memory/pipe.md")
    (host.store / "memory/link.md").symlink_to(secret)
    (host.store / "memory/folder").symlink_to(secret.parent)
    shown = host.run("sync", expect=1).stdout + host.run("blame", "memory/fine.md").stdout
    assert files_in(agents[0] / "memory") == ["fine.md"]
    assert all(name in shown for name in ("huge.md", "deep/note.md", "2Jnote.md", "pipe.md", "link.md", "folder"))
    assert "\x1b" not in shown


def test_a_crash_in_the_middle_of_placing_skills(world, monkeypatch):
    a, names = world.machine("a"), [f"skill-{number}" for number in range(70)]
    for name in names:
        write_skill(a.store, name)
    ann, apply = a.add("ann"), FileSync.apply_to_mirrors
    a.save(a.store / "manifest.json", json.dumps({"agents": {"ann": {"skills": names}}}))

    def crash_later(visit, **options):
        if visit.path == "skills/skill-20/SKILL.md":
            raise Crash
        apply(visit, **options)

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(FileSync, "apply_to_mirrors", crash_later)
        a.sync()
    a.stop()
    a.sync()
    assert files_in(ann / "skills") == files_in(a.store / "skills")


@pytest.mark.parametrize("moment", [(FileSync, "tidy"), (os, "replace")], ids=["before tidying", "while publishing"])
def test_a_crash_leaves_no_litter(world, monkeypatch, moment):
    a = world.machine("a")
    a.save(a.store / "memory/note.md", START)
    a.append(a.add("ann") / "memory/note.md", "- one more line\n")

    def crash(subject, *_):
        if not isinstance(subject, FileSync) or subject.swapped:
            raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(*moment, crash)
        a.sync()
    a.stop()
    assert list(world.root.rglob(".~onemind-*"))
    assert world.agreed("memory/note.md") == START + "- one more line\n"
    assert not list(world.root.rglob(".~onemind-*"))


def test_a_rival_rewrite_in_a_home_that_was_copied_elsewhere_is_flagged(world):
    a = world.machine("a", agents=[("ann", "mirror")])
    a.save(a.store / "MEMORY.md", "- lives in Lisbon\n- her manager is Tom Becker\n")
    a.sync()
    clone = world.machine("clone", agents=[("ann", "mirror")])
    a.stop(), clone.stop()
    for file in clone.home.database.parent.glob(f"{clone.home.database.name}*"):
        file.unlink()
    shutil.copyfile(a.home.database, clone.home.database)
    for machine, name in ((a, "Ines Rocha"), (clone, "Zed Smith")):
        machine.swap(machine.workspaces["ann"] / "MEMORY.md", "Tom Becker", name)
    world.settle()
    assert "Tom Becker" not in read(a.store / "MEMORY.md")
    assert [conflict.kind for conflict in world.conflicts()] == ["edit"]
