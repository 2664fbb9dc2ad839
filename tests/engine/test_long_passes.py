"""A long pass lets commands and small edits in between its batches, and is still one event to the guards."""

import contextlib
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from onemind_daemon.adoption import agents
from onemind_daemon.daemon import loop as daemon_loop
from onemind_daemon.daemon.status import read_status
from onemind_daemon.daemon.supervisor import Supervisor
from onemind_daemon.disk import system
from onemind_daemon.history import resolve
from onemind_daemon.store.progress import Progress
from onemind_daemon.sync import batch, loop, pace, timers
from onemind_daemon.sync.policy import floods
from onemind_daemon.sync.session import engine_for
from onemind_daemon.tools.remember import Memory
from tests.support.command import wait_until, write, write_skill
from tests.support.world import files_in, read

BATCH, FILES = 10, 32


@pytest.fixture
def desk(world, monkeypatch):
    monkeypatch.setattr(batch, "BATCH", BATCH)
    monkeypatch.setattr(loop, "_MOST_IN_PASSING", BATCH)
    monkeypatch.setattr(pace, "_SHORTEST_TURN_S", 0)
    desk = world.machine("desk", agents=[("ann", "mirror"), ("bob", "mirror")])
    desk.ann, desk.bob = desk.workspaces.values()
    desk.save(desk.ann / "MEMORY.md", "- first\n")
    desk.sync()
    return desk


def flood(desk, folder, text="- item {}\n"):
    for number in range(FILES):
        desk.save(folder / f"memory/scrape/page{number:02}.md", text.format(number))


def placed(folder):
    return len(files_in(folder / "memory/scrape"))


class Daemon:
    """Plays the daemon's part. `acts` are done at the pauses, one at each, and may return hints."""

    patience = 1

    def __init__(self, desk, *acts, stops_at=None):
        self.desk, self.acts, self.stops_at, self.pauses = desk, list(acts), stops_at, 0

    def keep_alive(self):
        pass

    def must_stop(self):
        return self.stops_at is not None and self.stops_at()

    def news(self):
        return set((self.acts and self.acts.pop(0)()) or ())

    def step(self):
        with self.desk.home.work_lock():
            self.desk.engine.attend(self)
            self.desk.step()


@pytest.fixture
def queue_up(desk):
    """Starts a command, and returns once that is waiting for the work lock."""

    def command(work):
        with engine_for(desk.home, clock=desk.clock) as engine:
            return work(engine)

    def start(work):
        start.answer = pool.submit(command, work)
        wait_until(desk.home.work_lock().is_wanted)

    with ThreadPoolExecutor(1) as pool:
        yield start


def remembering(desk):
    return lambda engine: (Memory(engine, "bob").add("owns a kayak", daily=False), placed(desk.bob))[1]


def test_a_tool_goes_between_two_batches_and_leaves_the_backlog_alone(desk, queue_up):
    flood(desk, desk.ann)
    Daemon(desk, lambda: queue_up(remembering(desk))).step()
    assert queue_up.answer.result() == 2 * BATCH
    assert placed(desk.bob) == FILES
    desk.append(desk.ann / "MEMORY.md", "- later\n")
    assert desk.world.agreed("MEMORY.md") == "- first\n- owns a kayak\n- later\n"
    assert not desk.conflicts()


def test_the_pass_does_not_take_a_tools_write_for_a_save_of_the_text_before(desk, queue_up):
    flood(desk, desk.ann)
    daemon = Daemon(desk, lambda: queue_up(remembering(desk)), lambda: desk.replicas("MEMORY.md"))
    daemon.step()
    assert not desk.engine.is_outdated(()), "nor does it need to be loaded again"
    assert desk.world.agreed("MEMORY.md") == "- first\n- owns a kayak\n"
    assert not desk.world.doubts("MEMORY.md")


def test_a_commands_long_pass_gives_way_too(desk, queue_up):
    def log(event, **details):
        if event == "write" and not hasattr(queue_up, "answer"):
            queue_up(remembering(desk))

    flood(desk, desk.ann)
    with engine_for(desk.home, log, desk.clock) as engine:
        engine.sync()
    assert queue_up.answer.result() == BATCH
    assert (placed(desk.bob), desk.world.agreed("MEMORY.md")) == (FILES, "- first\n- owns a kayak\n")


def test_sync_waits_for_the_daemons_pass_and_other_commands_do_not(desk, queue_up):
    flood(desk, desk.ann)
    Daemon(desk, lambda: queue_up(lambda engine: (engine.sync_unless_busy(), placed(desk.bob))[1])).step()
    assert queue_up.answer.result() == 2 * BATCH
    flood(desk, desk.ann, "- item {}\n- and more\n")
    edited = lambda: sum("more" in read(file) for file in (desk.bob / "memory/scrape").iterdir())  # noqa: E731
    seen = []
    Daemon(desk, lambda: queue_up(lambda engine: engine.sync()), lambda: seen.append(edited())).step()
    desk.stop()
    queue_up.answer.result()
    assert (seen, edited()) == ([2 * BATCH], FILES)


@pytest.mark.parametrize("has_daemon", [True, False])
def test_a_tool_does_not_place_what_another_machine_has_sent(desk, queue_up, has_daemon):
    laptop = desk.world.machine("laptop", agents=[("cat", "mirror")])
    desk.world.settle()
    flood(laptop, laptop.workspaces["cat"])
    laptop.sync()
    if has_daemon:
        for number in range(FILES):
            desk.save(desk.ann / f"memory/own/{number}.md", f"- own {number}\n")
        Daemon(desk, lambda: (desk.world.deliver(laptop, desk), queue_up(remembering(desk)))[1]).step()
        assert queue_up.answer.result() == 0
    else:
        desk.world.deliver(laptop, desk)
        with engine_for(desk.home, clock=desk.clock) as engine:
            assert remembering(desk)(engine) == 0
    assert "kayak" in desk.world.agreed("MEMORY.md")
    assert placed(desk.bob) == FILES


def test_a_small_edit_goes_between_two_batches_and_status_shows_the_progress(desk):
    flood(desk, desk.ann)
    note, seen = desk.ann / "memory/today.md", []
    edit = lambda: (desk.save(note, "- a note\n"), [note])[1]  # noqa: E731
    look = lambda: seen.append((read(desk.bob / "memory/today.md"), read_status(desk.home).progress))  # noqa: E731
    desk.engine.attend(Daemon(desk, edit, look))
    desk.events = {desk.ann / "memory"}
    desk.step(full=False)
    assert seen == [("- a note\n", Progress(2 * BATCH, FILES))]
    assert read_status(desk.home).progress is None


@pytest.mark.parametrize("by_command", [True, False])
def test_access_that_is_lowered_in_mid_pass_holds_for_the_rest_of_it(desk, queue_up, by_command):
    def lower(content):
        content.setdefault("agents", {})["bob"] = {"access": "skills-only"}

    def by_hand():
        lower(content := json.loads(read(manifest := desk.store / "manifest.json")))
        desk.save(manifest, json.dumps(content))
        return [manifest]

    flood(desk, desk.ann)
    Daemon(desk, (lambda: queue_up(lambda engine: engine.edit_manifest(lower))) if by_command else by_hand).step()
    assert placed(desk.bob) <= 2 * BATCH
    if by_command:
        desk.stop()
        queue_up.answer.result()
    desk.sync()
    assert (placed(desk.bob), placed(desk.store), desk.conflicts()) == (0, FILES, [])


def test_a_skill_of_many_files_is_placed_whole_after_a_stop(desk):
    write_skill(desk.ann, "big")
    for number in range(FILES):
        desk.save(desk.ann / f"skills/big/data/{number}.txt", f"{number}\n")
    Daemon(desk, stops_at=lambda: True).step()
    assert 0 < len(files_in(desk.store / "skills")) < FILES
    desk.stop()
    desk.sync()
    assert files_in(desk.store / "skills") == files_in(desk.ann / "skills")
    assert desk.engine.manifest.entry("ann").skills == ("big",)


def interrupted_before_the_last_batch(desk, is_done):
    """The daemon stops with two files left, and another process finishes much later."""
    daemon = Daemon(desk, stops_at=lambda: is_done() >= FILES - 2)
    for _ in range(2):
        daemon.step()
        desk.world.time += 1.5
        if daemon.must_stop():
            break
    assert is_done() == FILES - 2
    desk.stop()
    desk.world.time += 60
    desk.sync()


def test_a_mass_deletion_is_one_conflict_across_a_stop(desk):
    flood(desk, desk.ann)
    desk.sync()
    shutil.rmtree(desk.ann / "memory/scrape")
    interrupted_before_the_last_batch(desk, lambda: placed(desk.ann))
    assert [len(conflict.paths) for conflict in desk.conflicts()] == [FILES]
    desk.world.time += 60
    (desk.ann / "memory/scrape/page00.md").unlink()
    desk.sync()
    assert placed(desk.bob) == FILES - 1, "a later deletion is one of its own"


def test_a_tool_goes_between_the_batches_of_a_mass_deletion_that_is_accepted(desk, queue_up, monkeypatch):
    monkeypatch.setattr(loop, "BATCH", BATCH)
    flood(desk, desk.ann)
    desk.sync()
    shutil.rmtree(desk.ann / "memory/scrape")
    desk.sync()
    with engine_for(desk.home, clock=desk.clock) as engine:
        engine.sync()
        queue_up(remembering(desk))
        resolve.resolve(engine, *engine.history.conflicts(), keep=[1])
    assert queue_up.answer.result() == FILES
    assert (placed(desk.bob), desk.conflicts(), "kayak" in desk.world.agreed("MEMORY.md")) == (0, [], True)


def test_a_restored_backup_is_one_conflict_across_a_stop(desk):
    for text in ("- item {}\n", "- item {}\n- and more\n"):
        flood(desk, desk.ann, text)
        desk.sync()
    flood(desk, desk.ann)
    mended = lambda: sum("more" in read(file) for file in (desk.ann / "memory/scrape").iterdir())  # noqa: E731
    interrupted_before_the_last_batch(desk, mended)
    assert ([len(conflict.paths) for conflict in desk.conflicts()], mended()) == ([FILES], FILES)


def test_a_moved_folder_is_no_mass_deletion_across_a_stop(desk):
    flood(desk, desk.ann)
    desk.sync()
    (desk.ann / "memory/scrape").rename(desk.ann / "memory/moved")
    Daemon(desk, stops_at=lambda: len(files_in(desk.bob / "memory/moved")) > BATCH).step()
    desk.stop()
    desk.sync()
    assert (len(files_in(desk.bob / "memory/moved")), placed(desk.bob), desk.conflicts()) == (FILES, 0, [])


def test_a_flood_past_the_limit_stays_where_it_is_and_is_named(desk, monkeypatch):
    monkeypatch.setattr(floods, "MOST_FILES", 30)
    flood(desk, desk.ann)
    desk.save(desk.ann / "memory/today.md", "- a note\n")
    desk.sync()
    assert (placed(desk.ann), files_in(desk.bob / "memory")) == (FILES, ["today.md"])
    assert [(problem.path, "32 new files" in problem.message) for problem in desk.problems()] == [
        ("memory/scrape", True)
    ]
    for file in sorted((desk.ann / "memory/scrape").iterdir())[20:]:
        file.unlink()
    desk.sync()
    assert (placed(desk.bob), desk.problems()) == (20, [])
    (desk.ann / "memory/scrape").rename(desk.ann / "memory/moved")
    desk.sync()
    assert len(files_in(desk.bob / "memory/moved")) == 20, "a move needs no more room"


STOPPED_AT_ITS_FIRST_WRITE = """
import signal
from onemind_daemon.cli import main
from onemind_daemon.daemon.loop import Daemon
def progress(daemon, event, real=Daemon._progress, **details):
    if event == "write":
        signal.raise_signal(signal.SIGTERM)
    real(daemon, event, **details)
Daemon._progress = progress
main()
"""
"""A signal from outside might come only after the pass."""


def test_the_daemon_obeys_sigterm_in_mid_pass_and_does_the_rest_at_its_next_start(host):
    ann, bob = host.add("ann"), host.add("bob")
    for number in range(600):
        write(ann / f"memory/scrape/{number}.md", f"- item {number}\n")
    subprocess.run([sys.executable, "-c", STOPPED_AT_ITS_FIRST_WRITE, "run"], env=host.env, check=True, timeout=120)
    assert 0 < placed(bob) < 600
    host.start()
    wait_until(lambda: placed(bob) == 600, 120)


def test_beside_a_commands_long_pass_the_daemon_carries_small_edits_and_nothing_else(desk):
    def daemons_step():
        with desk.home.work_lock():
            desk.engine.attend(Daemon(desk))
            desk.step(full=False)
            return read(desk.bob / "MEMORY.md"), placed(desk.bob)

    def log(event, **details):
        if event == "write" and not steps:
            desk.append(desk.ann / "MEMORY.md", "- meanwhile\n")
            steps.append(thread.submit(daemons_step))
            wait_until(desk.home.work_lock().is_wanted)

    flood(desk, desk.ann)
    desk.stop()
    steps = []
    with ThreadPoolExecutor(1) as thread:
        with engine_for(desk.home, log, desk.clock) as engine:
            engine.sync()
        thread.submit(desk.stop).result()
    assert steps[0].result() == ("- first\n- meanwhile\n", BATCH)
    assert (placed(desk.bob), desk.world.agreed("MEMORY.md")) == (FILES, "- first\n- meanwhile\n")


def test_beside_a_commands_long_pass_the_daemon_gives_nothing_to_an_agent_that_was_removed(desk):
    """It was waiting for the work lock already, so the hint of the new settings is yet to reach it."""
    engine = desk.engine
    engine.attend(Daemon(desk))
    agents.detach(desk.home, "bob", restore_originals=False)
    desk.append(desk.ann / "MEMORY.md", "- private\n")
    with system.locked(desk.home.pass_lock), contextlib.suppress(pace.Outdated):
        engine.step(desk.events)
    assert (read(desk.bob / "MEMORY.md"), engine.is_outdated(())) == ("- first\n", True)


def test_the_pass_comes_to_the_records_that_a_tool_took_in_and_left(desk, queue_up):
    laptop = desk.world.machine("laptop", agents=[("cat", "mirror")])
    desk.world.settle()
    laptop.save(laptop.workspaces["cat"] / "memory/trip.md", "- to Faro\n")
    laptop.sync()
    flood(desk, desk.ann)
    Daemon(desk, lambda: (desk.world.deliver(laptop, desk, only="journal"), queue_up(remembering(desk)))[1]).step()
    queue_up.answer.result()
    desk.step(full=False)
    assert read(desk.bob / "memory/trip.md") == "- to Faro\n"


def test_a_command_does_not_wait_for_a_frameworks_lock_that_the_paused_pass_holds(desk, queue_up):
    def switch_on(engine):
        began = desk.world.time
        engine.switch_skills("quin", {"small": True})
        return engine.problems(), desk.world.time - began < timers.LOCK_HELD.hurried

    quin = desk.add("quin", framework="qwenpaw")
    for name in ("big", "small"):
        write_skill(desk.ann, name)
    for number in range(FILES):
        desk.save(desk.ann / f"skills/big/data/{number}.txt", f"{number}\n")
    desk.sync()
    content = json.loads(read(manifest := desk.store / "manifest.json"))
    content["agents"]["quin"]["skills"] = ["big"]
    desk.save(manifest, json.dumps(content))
    daemon = Daemon(desk, lambda: queue_up(switch_on))
    daemon.step()
    assert queue_up.answer.result() == ([], True)
    daemon.step()
    assert files_in(quin / "skills") == files_in(desk.store / "skills")


def test_the_watchdog_gets_its_signal_after_each_batch_of_a_flood(desk, monkeypatch):
    """This engine does not write to the daemon's log, which would feed the watchdog too."""
    signals, daemon = [], daemon_loop.Daemon(desk.home, on_ready=lambda: None)
    daemon._supervisor.interval = 0  # each is due
    monkeypatch.setattr(Supervisor, "_send", lambda _, message: signals.append((message, placed(desk.bob))))
    monkeypatch.setattr(daemon, "news", set)
    desk.engine.attend(daemon)
    flood(desk, desk.ann)
    desk.step()
    assert signals == [("WATCHDOG=1", done) for done in range(BATCH, FILES, BATCH)]
    signals.clear()
    shutil.rmtree(desk.ann / "memory/scrape")
    desk.step()
    assert len(signals) >= FILES // BATCH
