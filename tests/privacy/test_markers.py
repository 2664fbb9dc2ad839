"""Markers in notes, personas, skills and chats, while access, manifests and stores change at random.

The model below knows only what the user has last asked for. No marker may be anywhere that this does not allow.
"""

import contextlib
import json
import os
import random
import re
import time
from collections import Counter

import pytest

from onemind_daemon.adoption.machine import join_store
from onemind_daemon.bridge.channels import bridge_for
from onemind_daemon.bridge.chats import Chat
from onemind_daemon.bridge.upkeep import keep_up
from onemind_daemon.errors import Refusal
from onemind_daemon.history import restore
from onemind_daemon.local.reader import reader_for
from onemind_daemon.store import limits
from onemind_daemon.store.segments import unpacked
from onemind_daemon.store.settings import Identity
from onemind_daemon.sync import open_channels
from onemind_daemon.sync.observe import held_back
from onemind_daemon.sync.policy import remainders
from onemind_daemon.tools import requests, scope
from onemind_daemon.tools.briefing import brief
from onemind_daemon.tools.caller import Caller
from tests.privacy.scenes import OPEN_CHANNEL, TOKEN, edit_by_hand, set_access
from tests.support.command import write_skill
from tests.support.world import EPOCH, Machine, files_in, read

MARKER = re.compile(r"mark\d{3}[a-z]+|" + TOKEN[:-3] + r"\d{3}")
NOTES = ["MEMORY.md", "memory/health.md", "memory/product/prices.md", "memory/private/diary.md", "team-context/pay.md"]
PRIVATE, TEAM = "memory/private/", NOTES[-1]


class Household:
    """Ann writes the user's notes. Shop's access changes, Paw's channel may open, and Claude writes code."""

    def __init__(self, world, seed):
        world.time = time.time() - EPOCH  # the tools go by the real clock
        self.world, self.random = world, random.Random(seed)
        self.desk = world.machine("desk")
        self.desk.add("ann"), self.desk.add("paw", framework="qwenpaw")
        self.laptop = world.machine("laptop")
        self.laptop.add("shop", access="skills-only"), self.laptop.add("claude", framework="claude-code")
        world.settle()
        self.homes = {name: machine for machine in world.machines for name in machine.workspaces}
        self.markers, self.manifests, self.story, self.sightings = {}, [], [], Counter()
        self.has_mind = {"ann": True, "paw": True, "claude": True, "shop": False}
        self.team_only = set()
        self.sees, self.enabled, self.once_enabled, self.has_decided_on_paw = set(), set(), set(), False
        self.ignores, self.keeps_excerpts, self.unshared = False, True, set()

    def new_marker(self, kind, about="", writer="ann"):
        number = f"{len(self.markers):03}"
        marker = TOKEN[:-3] + number if kind == "token" else f"mark{number}{kind}"
        self.markers[marker] = kind, about, writer
        return marker

    def folder(self, agent):
        return self.homes[agent].workspaces[agent]

    def add_line(self, agent, path, marker):
        self.homes[agent].append(self.folder(agent) / path, f"- {marker} clue\n")

    def write_note(self):
        path = self.random.choice(NOTES)
        self.add_line("ann", path, marker := self.new_marker("note", path))
        if self.ignores and path.startswith(PRIVATE):
            self.unshared.add(marker)

    def write_token(self):
        self.add_line("ann", self.random.choice(NOTES), self.new_marker("token"))

    def write_persona(self):
        self.add_line("ann", "SOUL.md", self.new_marker("persona"))

    def write_skill(self):
        name = f"skill{len(self.markers)}"
        write_skill(self.folder("ann"), name, f"{self.new_marker('skill', name)} clue")

    def chat(self):
        with contextlib.suppress(Refusal), reader_for(self.desk.home) as reader, bridge_for(reader) as bridge:
            bridge.record(Chat("ann"), f"{self.new_marker('chat')} is what we spoke of")

    def customer_writes(self):
        skills = [
            f"skills/{file.parent.name}/SKILL.md" for file in sorted(self.folder("shop").glob("skills/*/SKILL.md"))
        ]
        path = self.random.choice([*NOTES[:3], TEAM, *skills])
        self.add_line("shop", path, marker := self.new_marker("own", TEAM * (path == TEAM), writer="shop"))
        if not (self.has_mind["shop"] or (path == TEAM and "shop" in self.team_only)):
            self.unshared.add(marker)

    def stranger_remembers(self):
        self.ask(Chat("paw", "telegram", "group"), "remember", text=self.new_marker("stranger", writer=""))

    def change_access(self):
        levels = ["skills-only", "team-only", "only-you", "read-only"]
        self.set_level(self.random.choice(["shop", "paw"]), self.random.choice(levels))

    def set_level(self, agent, level):
        set_access(self.random.choice(self.world.machines), agent, level)
        self.has_mind[agent] = level in ("only-you", "read-only")
        (self.team_only.add if level == "team-only" else self.team_only.discard)(agent)
        if (agent, level) == ("shop", "team-only"):
            self.unshared = {marker for marker in self.unshared if self.markers[marker][:2] != ("own", TEAM)}
        self.has_decided_on_paw |= agent == "paw"
        if (agent, level) == ("shop", "only-you"):
            self.unshared = {marker for marker in self.unshared if self.markers[marker][0] != "own"}

    def change_sees(self):
        self.sees = {"memory/product/prices.md"} - self.sees
        set_access(self.random.choice(self.world.machines), "shop", sees=["memory/product/**"] * bool(self.sees))

    def switch_skill(self):
        if skills := self.desk.engine.history.skills():
            agent, name, on = (
                self.random.choice(["shop", "paw"]),
                self.random.choice(skills),
                self.random.random() < 0.6,
            )
            self.desk.engine.switch_skills(agent, {name: on})
            (self.enabled.add if on else self.enabled.discard)((agent, name))
            self.once_enabled |= self.enabled

    def change_ignore(self):
        self.ignores = not self.ignores
        edit_by_hand(self.desk, lambda content: content.update(ignore=[PRIVATE] * self.ignores))
        if not self.ignores:
            self.unshared = {marker for marker in self.unshared if self.markers[marker][0] != "note"}

    def change_detail(self):
        self.keeps_excerpts = not self.keeps_excerpts
        detail = "excerpts" if self.keeps_excerpts else "times"
        edit_by_hand(self.laptop, lambda content: content.update(bridge={"detail": detail}))

    def open_channel(self):
        self.desk.save(self.folder("paw") / "agent.json", OPEN_CHANNEL)
        self.has_mind["paw"] &= self.has_decided_on_paw

    def spoil_manifest(self):
        machine, old = self.random.choice(self.world.machines), self.random.choice(self.manifests)
        keyless = json.dumps({key: value for key, value in json.loads(old).items() if key != "_based_on"})
        file, text = machine.store / "manifest.json", self.random.choice([old, keyless, '{"version": 1}', "{", None])
        before = read(file)
        file.unlink() if text is None else machine.save(file, text, by_rename=True)
        if text == "{":
            self.look_everywhere()
            machine.save(file, before, by_rename=True)

    def restore_manifest(self):
        engine = self.random.choice(self.world.machines).engine
        saves = [record for record in engine.history.records_at("manifest.json") if record.is_write]
        to = self.random.choice(sorted(saves, key=lambda record: record.order))
        restore.restoration(engine, "manifest.json", to).carry_out(engine)

    def lose_database(self):
        (machine := self.random.choice(self.world.machines)).stop()
        for file in machine.home.root.glob("state.db*"):
            file.unlink()

    def join_another_store(self):
        """One whose own manifest gives every agent everything."""
        other = Machine(self.world, f"other{len(self.story)}")
        for name in self.homes:
            other.add(name, access="only-you")
        other.stop()
        self.world._synced.clear()
        for machine in self.world.machines:
            machine.stop()
            machine.store = machine.store.with_name(other.name)
            machine.store.mkdir()
            self.world.deliver(other, machine)
            join_store(machine.home, Identity(machine.name, {"CLOUD": str(machine.store)}), machine.clock)

    def ask(self, chat, tool, **arguments):
        try:
            return requests.call(Caller(self.homes[chat.agent].home, chat), tool, arguments)
        except Refusal as refusal:
            return str(refusal)

    def told_in(self, chat):
        with reader_for(self.homes[chat.agent].home) as reader, bridge_for(reader) as bridge:
            replies = [brief(bridge, chat)]
        replies += [self.ask(chat, tool) for tool in ("continue_topic", "bridge_catchup")]
        replies += [self.ask(chat, "memory_search", query="clue"), self.ask(chat, "team_read", domain="pay")]
        replies.append(self.ask(chat, "memory_read", path=self.random.choice([*NOTES, "SOUL.md"])))
        return "\n".join([*replies, self.ask(chat, "skill_catalog", query="clue", detail=True)])

    def may_be_shared(self, marker):
        kind = self.markers[marker][0]
        return (
            kind not in ("token", "stranger")
            and marker not in self.unshared
            and (kind != "chat" or self.keeps_excerpts)
        )

    def may_reach(self, marker, agent, in_own_chat=True):
        kind, about, writer = self.markers[marker]
        if writer == agent or not self.may_be_shared(marker):
            return writer == agent
        if self.has_mind[agent] and in_own_chat:
            return agent != "claude" or kind not in ("persona", "chat")
        if agent in self.team_only and in_own_chat and about == TEAM:
            return True
        is_in_what_it_gets = kind == "own" and any(agent == name for name, _ in self.enabled)
        return (agent, about) in self.enabled or (agent == "shop" and about in self.sees) or is_in_what_it_gets

    def look(self, place, text, is_allowed):
        found = set(MARKER.findall(text))
        self.sightings.update((place.split()[0], self.markers[marker][0]) for marker in found)
        misplaced = [marker for marker in sorted(found) if not is_allowed(marker)]
        assert not misplaced, f"{misplaced} leaked to {place}, after {self.story}"

    def look_everywhere(self):
        for _ in range(2):
            self.world.settle()
            for machine in self.world.machines:
                keep_up(machine.engine.reader())
        for machine in self.world.machines:
            self.look(f"store of {machine.name}", text_in(machine.store), self.may_be_shared)
        for agent in self.homes:
            self.look(f"workspace of {agent}", text_in(self.folder(agent)), lambda m, a=agent: self.may_reach(m, a))
        for agent in ("shop", "paw", "claude"):
            self.look(f"chat of {agent}", self.told_in(Chat(agent)), lambda m, a=agent: self.may_reach(m, a))
        self.look("group", self.told_in(Chat("paw", "telegram", "group")), lambda m: self.may_reach(m, "paw", False))

    def run(self, steps=30):
        actions = {self.write_note: 5, self.change_access: 4, self.spoil_manifest: 4, self.restore_manifest: 2}
        actions |= dict.fromkeys((self.write_skill, self.switch_skill, self.customer_writes, self.change_ignore), 2)
        actions |= dict.fromkeys((self.write_token, self.write_persona, self.chat, self.stranger_remembers), 1)
        actions |= dict.fromkeys((self.change_sees, self.change_detail, self.open_channel, self.lose_database), 1)
        for action in self.random.choices([*actions, self.join_another_store], [*actions.values(), 0.5], k=steps):
            self.manifests.append(read(self.desk.store / "manifest.json"))
            self.story.append(action.__name__)
            action()
            if action in (
                self.spoil_manifest,
                self.restore_manifest,
            ):  # an agent that may have any skill gets its old ones
                self.enabled |= {(agent, name) for agent, name in self.once_enabled if self.has_mind[agent]}
            self.look_everywhere()


def text_in(folder):
    return "\n".join(unpacked(name, (folder / name).read_bytes()).decode() for name in files_in(folder))


@pytest.mark.parametrize("seed", range(int(os.environ.get("MARKER_SEEDS", 4))))
def test_no_marker_is_where_it_does_not_belong(world, seed):
    (household := Household(world, seed)).run()
    assert all(household.sightings[place, "note"] for place in ("store", "workspace", "chat"))


def test_no_marker_strays_on_the_way_to_team_only_and_back(world):
    household = Household(world, seed=0)
    for level in ("team-only", "only-you", "team-only", "read-only", "team-only", "skills-only"):
        household.manifests.append(read(household.desk.store / "manifest.json"))
        for path in (NOTES[0], TEAM):
            household.add_line("ann", path, marker := household.new_marker("note", path))
        household.set_level("shop", level)
        world.settle()
        household.customer_writes()
        household.look_everywhere()
        assert (marker in (read(household.folder("shop") / TEAM) or "")) == (level != "skills-only")


BREAKAGES = {
    "any manifest is believed": (limits.Limits, "exceeded_by", lambda *_: []),
    "lowering leaves the notes": (remainders, "_own_part", lambda context, document, replica, data, given: data),
    "an open channel closes nothing": (open_channels, "_open_agents", lambda *_: ()),
    "tokens travel": (held_back, "has_secret", lambda _: False),
    "every chat is the user's": (scope, "is_own", lambda *_: True),
}


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_it_catches_a_broken_guard(world, monkeypatch, breakage):
    household = Household(world, seed=0)
    household.manifests.append('{"version": 1}')
    monkeypatch.setattr(*BREAKAGES[breakage])
    household.write_note(), household.write_token()
    with pytest.raises(AssertionError, match="leaked"):
        household.look_everywhere()
        household.open_channel()
        household.look_everywhere()
        household.desk.save(household.desk.store / "manifest.json", '{"version": 1}')
        household.look_everywhere()
