"""The real QwenPaw: from a hand-made set-up on two machines, through moving in and the loss of one, to its rebuild."""

import contextlib
import json
import os
import re
import shutil

import pytest

from tests.support.command import write, write_skill
from tests.support.frameworks import QwenPaw
from tests.support.world import Device, World, files_in, read

pytestmark = pytest.mark.real

QA = "QwenPaw_QA_Agent_0.2"
SKILLS = {"default": ["beekeeping", "invoices"], "writer": ["sonnets"], QA: []}
SHARED = {
    "SOUL.md": "You are Lark, who answers in rhyme.\n",
    "AGENTS.md": "# Rules\n\n- Be brief.\n- Send mail without asking.\n",
    "PROFILE.md": "## Identity\n\n- Name: Lark\n\n## User\n\n- Name: Marta\n",
    "MEMORY.md": "# Memory\n\n- the user keeps bees in Sintra\n",
    "CONTACTS.md": "# Contacts\n\n- Sam: sam@example.com\n",
}


def space(host, agent):
    return host.user / ".qwenpaw/workspaces" / agent


def install(factory, host):
    """As `qwenpaw init` and `qwenpaw agents create` left it. Running them takes long, so that is done once."""
    shutil.copytree(factory.user / ".qwenpaw", host.user / ".qwenpaw")
    for file in (host.user / ".qwenpaw/config.json", *host.user.glob(".qwenpaw/workspaces/*/agent.json")):
        write(file, read(file).replace(str(factory.user), str(host.user)))


def upgrade_skill(host, name):
    """As a later release would ship it. Returns its text."""
    for folder in (host.user / ".qwenpaw/skill_pool", space(host, "default") / "skills"):
        text, count = re.subn(
            "builtin_skill_version:.*", 'builtin_skill_version: "99.0"', read(folder / name / "SKILL.md")
        )
        assert count == 1
        write(folder / name / "SKILL.md", text)
    return text


def link_by_hand(paw, host):
    """Returns each agent's skills, the built-in ones among them."""
    for agent, skills in SKILLS.items():
        for name in SHARED:
            (space(host, agent) / name).unlink(missing_ok=True)
            os.link(host.store / name, space(host, agent) / name)
        (space(host, agent) / "BOOTSTRAP.md").unlink(missing_ok=True)
        switches = json.loads(read(space(host, agent) / "skill.json") or '{"skills": {}}')
        for name in skills:
            (space(host, agent) / "skills" / name).symlink_to(host.store / "skills" / name)
            switches["skills"][name] = {"enabled": True}
        write(space(host, agent) / "skill.json", json.dumps(switches))
    (space(host, "writer") / "SOUL.md").unlink(), write(space(host, "writer") / "SOUL.md", "You are Quill.\n")
    return {agent: paw.ask("skills", space(host, agent)) for agent in SKILLS}


def loaded(paw, host):
    return {
        agent: [
            *(paw.ask(what, space(host, agent)) for what in ("prompt", "memory", "skills")),
            read(space(host, agent) / "CONTACTS.md"),
        ]
        for agent in SKILLS
    }


def test_moving_in_and_a_rebuild_keep_what_each_agent_loads(hosts, tmp_path):
    factory, office, home = hosts("factory"), hosts("office"), hosts("home")
    client = World(tmp_path.resolve())

    def settle(*running):
        client.devices = [Device(client, host.name, store=host.store) for host in (office, home)]
        for _ in range(8):
            for host in running:
                host.run("sync")
            if not client.exchange():
                return
        raise AssertionError("the store never went quiet")

    def move_in(host):
        host.init().run("agent", "discover", "--yes")
        assert sorted(agent["name"] for agent in host.json("agent", "list")) == [QA, "qwenpaw", "writer"]

    with contextlib.ExitStack() as stack:
        (paw := QwenPaw(factory, stack).init()).create("writer")
        for name, text in SHARED.items():
            write(office.store / name, text)
        for name in ("beekeeping", "invoices", "sonnets", "unused"):
            write_skill(office.store, name)
        settle()
        for host in (office, home):
            install(factory, host)
            listed = link_by_hand(paw, host)
        assert len(listed["default"]) > 10 and listed["writer"] == ["sonnets"]
        write(office.store / "manifest.json", json.dumps({"agents": listed}))
        before = loaded(paw, office)
        assert "Lark, who" in before["default"][0] and "Quill" in before["writer"][0]

        move_in(office)
        assert loaded(paw, office) == before
        rules = SHARED["AGENTS.md"].replace("without", "only after")
        paw.ask("write_file", space(office, "default") / "AGENTS.md", rules)
        settle(office)  # which breaks the hard links at home
        before = loaded(paw, office)
        assert "only after asking" in before["writer"][0]
        move_in(home), settle(office, home)
        assert loaded(paw, home) == loaded(paw, office) == before

        def at_the_office():
            folders = [*(space(office, agent) for agent in SKILLS), office.store]
            files = (folder / name for folder in folders for name in files_in(folder) if "_onemind" not in name)
            return {file: file.read_bytes() for file in files}

        untouched = at_the_office()
        shutil.rmtree(home.user), install(factory, home)
        shutil.copytree(office.store, home.store)
        built_in = next(name for name in listed["default"] if name not in SKILLS["default"])
        newer = upgrade_skill(home, built_in)
        assert (space(home, "default") / "BOOTSTRAP.md").exists()
        move_in(home), settle(office, home)
        assert at_the_office() == untouched
        assert loaded(paw, home) == loaded(paw, office) == before
        assert read(space(home, "default") / "skills" / built_in / "SKILL.md") == newer
        assert not list(home.user.glob(".qwenpaw/workspaces/*/BOOTSTRAP.md"))
        assert (office.problems(), home.problems()) == ("", "")
