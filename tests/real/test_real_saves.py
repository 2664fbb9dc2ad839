"""The real QwenPaw and Hermes rewrite shared files beside a running daemon. Only the model is scripted.

The saves lack Bob's newest line. A fresh one and a stale one have the same bytes, so only their names tell them apart.
"""

import contextlib
import itertools
import json

import pytest

from tests.support.command import Host, wait_until, write, write_skill
from tests.support.frameworks import Hermes, QwenPaw
from tests.support.saves import doubts
from tests.support.scripted_model import ScriptedModel
from tests.support.world import read

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("saves")]

START, CAT, CHESS = "# Notes\n- Lives in Lisbon\n- 喜欢绿茶\n", "- Has a cat\n", "- Plays chess\n"
_numbers = itertools.count()


class Scene:
    """A framework's agent and Bob, on one machine."""

    def __init__(self, host, model, workspace, chat, path_key, edit):
        self.host, self.model, self.workspace, self._chat = host, model, workspace, chat
        self._path_key, self._edit = path_key, edit

    def begin(self, path, start=START):
        self.path, self.start, self.file = path, start, self.workspace / path
        self.bob_saves(start)

    def bob_saves(self, text):
        """As a command, so that his own saves leave no doubt. Reading the agent's copy plays an indexer."""
        question = {"version": 1, "ask": "call", "channel": "console", "workspace": str(self.host.user / "bob")}

        def call(tool, **arguments):
            asked = json.dumps(question | {"tool": tool, "arguments": {"path": self.path} | arguments})
            return json.loads(json.loads(self.host.run("hook", stdin=asked).stdout))

        call("memory_write", text=text, version=call("memory_read")["version"])
        wait_until(lambda: read(self.file) == text)

    def after_bobs_save(self, step):
        return lambda _: self.bob_saves(self.start + CAT) or step

    def read(self):
        return "read_file", {self._path_key: str(self.file)}

    def write(self, text):
        return "write_file", {self._path_key: str(self.file), "content": text}

    def edit(self, old, new):
        tool, *keys = self._edit
        return tool, dict(zip((self._path_key, *keys), (str(self.file), old, new), strict=True))

    def turn(self, *steps):
        """In a new session. Returns the tools' answers."""
        self.model.on(cue := f"task {next(_numbers)}.", *steps, "Done.")
        self._chat(cue)
        return self.model.last(cue).results

    def outcome(self):
        bobs = self.host.user / "bob" / self.path
        wait_until(lambda: CHESS in read(bobs) and read(bobs) == read(self.file))
        assert (doubts(self.host, self.path), self.host.json("conflicts")) == ([], [])
        return read(bobs)


def qwenpaw(host, model, stack):
    paw = QwenPaw(host, stack).init()
    yield
    paw.start_app(model)
    edit = "edit_file", "old_text", "new_text"
    yield Scene(host, model, paw.workspace, lambda cue: paw.chat(cue, cue.strip(".").split()[1]), "file_path", edit)


def hermes(host, model, _):
    agent = Hermes(host, model)
    yield
    yield Scene(host, model, agent.home, agent.chat, "path", ("patch", "old_string", "new_string"))


@pytest.fixture(scope="module", params=[qwenpaw, hermes], ids=lambda framework: framework.__name__)
def scene(request, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        host = Host(tmp_path_factory.mktemp("saves").resolve(), "desk")
        setting_up = request.param(host, stack.enter_context(ScriptedModel().serving()), stack)
        next(setting_up)  # installed, and not yet adopted
        write(host.store / "SOUL.md", START), write_skill(host.store, "jam")
        stack.callback(host.stop)
        host.start("up", host.store, "--machine", host.name, "--yes")
        host.add("bob")
        yield next(setting_up)


@pytest.fixture
def notes(scene, monkeypatch):
    """A file that no prompt holds. Hermes has only its own part of MEMORY.md as a file."""
    monkeypatch.setenv("HOME", str(scene.host.user))
    scene.begin("MEMORY.md" if "qwenpaw" in str(scene.workspace) else f"team-context/notes/{next(_numbers)}.md")
    return scene


def test_a_read_and_a_rewrite_stand_exactly(notes):
    notes.bob_saves(START + CAT)
    notes.turn(notes.read(), notes.write(CHESS + START))
    assert notes.outcome() == CHESS + START


def test_another_agents_save_in_between_is_not_lost(notes):
    notes.turn(notes.read(), notes.after_bobs_save(notes.write(CHESS + START)))
    assert notes.outcome() == CHESS + START + CAT


def test_a_write_without_a_read_is_turned_down_and_the_retry_stands(notes):
    notes.bob_saves(START + CAT)
    refusal, _ = notes.turn(notes.write(CHESS), notes.write(CHESS + START))
    assert "Nothing was written" in refusal and "> - Has a cat" in refusal and "喜欢绿茶" in refusal
    assert notes.outcome() == CHESS + START


def test_an_edit_stands_on_the_newest_version(notes):
    notes.bob_saves(START + CAT)
    notes.turn(notes.edit(CAT, CHESS))
    assert notes.outcome() == START + CHESS


def test_a_file_in_the_prompt_counts_as_read(notes):
    another_file = notes.read()
    notes.begin("SOUL.md")
    notes.turn(another_file, notes.after_bobs_save(notes.write(CHESS + START.replace("- Lives in Lisbon\n", ""))))
    assert notes.outcome() == CHESS + START.replace("- Lives in Lisbon\n", "") + CAT


def test_the_memory_tools_merge_what_was_missed(notes):
    def rewrite(request):
        page = json.loads(request.results[0])
        notes.bob_saves(START + CAT)
        return "memory_write", {"path": notes.path, "text": CHESS + page["text"], "version": page["version"]}

    _, said = notes.turn(("memory_read", {"path": notes.path}), rewrite)
    assert (json.loads(said)["missed"]["added"], notes.outcome()) == ([CAT.strip()], CHESS + START + CAT)


@pytest.mark.parametrize("scene", [hermes], indirect=True, ids=["hermes"])
def test_a_skill_that_hermes_viewed_and_rewrote_keeps_another_agents_line(notes):
    for agent in ("hermes", "bob"):
        notes.host.run("skills", "enable", "jam", "--agent", agent)
    notes.begin("skills/jam/SKILL.md", start := f"---\nname: jam\ndescription: About jam\n---\n{START}")
    text = start.replace("- Lives in Lisbon\n", CHESS)
    rewrite = "skill_manage", {"action": "edit", "name": "jam", "content": text}
    notes.turn(("skill_view", {"name": "jam"}), notes.after_bobs_save(rewrite))
    assert notes.outcome() == text + CAT


def test_a_write_goes_through_when_onemind_is_broken(notes):
    notes.begin("team-context/notes/fresh.md")
    (settings,) = notes.host.user.glob(".*/plugins/onemind/onemind.json")
    before = read(settings)
    try:
        write(settings, json.dumps({"command": ["/nowhere/python"]}))
        notes.turn(notes.read(), notes.write(START + CHESS))
    finally:
        write(settings, before)
    assert notes.outcome() == START + CHESS
