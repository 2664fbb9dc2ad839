"""What happens when access, ignore, the store or an agent's attachment changes under existing files."""

import json
import shutil
import sys

import pytest

from tests.support.command import Pair, write, write_skill
from tests.support.world import files_in, read

MEMORY = "# Memory\n\n- the project ships in March\n- the user drinks green tea\n- the office is in Lisbon\n"
OWN = "- a thought that only this agent had\n"


def set_in_manifest(host, **keys):
    write(file := host.store / "manifest.json", json.dumps(json.loads(read(file)) | keys))
    host.run("sync", expect=None)


def set_access(host, level):
    set_in_manifest(host, agents={"ann": {"skills": [], "access": level}})


def holding(folder, text):
    return [name for name in files_in(folder) if text.encode() in (folder / name).read_bytes()]


@pytest.fixture
def host(host):
    write(host.store / "MEMORY.md", MEMORY)
    return host


def test_raising_access_shares_the_agents_own_edits_instead_of_overwriting_them(host):
    ann = host.add("ann", "--access", "read-only")
    write(ann / "MEMORY.md", MEMORY + OWN), write(ann / "memory/own.md", OWN)
    host.run("sync")
    set_access(host, "full")
    assert [read(folder / path) for path in ("MEMORY.md", "memory/own.md") for folder in (ann, host.store)] == [
        *[MEMORY + OWN] * 2,
        *[OWN] * 2,
    ]


def test_lowering_access_takes_the_persona_and_leaves_private_edits(host):
    write(host.store / "SOUL.md", "Be kind.\n")
    ann = host.add("ann", "--access", "read-only")
    write(ann / "MEMORY.md", MEMORY + OWN)
    set_access(host, "skills-only")
    assert (files_in(ann), holding(host.store, OWN.strip())) == (["MEMORY.md"], [])
    assert read(ann / "MEMORY.md").endswith(OWN) and "Lisbon" not in read(ann / "MEMORY.md")


@pytest.mark.parametrize("access", ["read-only", "skills-only"])
def test_a_persona_is_not_blended_by_a_change_of_access(host, access):
    write(host.store / "SOUL.md", "I am a sarcastic assistant.\n")
    soul = write(host.user / "ann/SOUL.md", "I am the polite support desk.\n")
    host.add("ann", "--access", access)
    assert read(soul) == "I am the polite support desk.\n"
    if access == "skills-only":
        set_access(host, "full")
    assert (read(soul), read(host.store / "SOUL.md")) == (
        "I am the polite support desk.\n",
        "I am a sarcastic assistant.\n",
    )


def test_personas_brought_by_two_machines_at_once_stay_two(hosts):
    pair = Pair(hosts)
    write(pair.ann / "SOUL.md", "# Soul\n\nI am a poet.\n"), write(pair.bob / "SOUL.md", "# Soul\n\nI am a clerk.\n")
    pair.settle()
    assert (read(pair.ann / "SOUL.md"), read(pair.bob / "SOUL.md")) == (
        "# Soul\n\nI am a poet.\n",
        "# Soul\n\nI am a clerk.\n",
    )


@pytest.mark.parametrize(
    "manifest",
    ['{"ignore": ["memory/**"] "agents": {}}', '{"ignores": []}', '{"agents": {"ann": {"acess": "skills-only"}}}'],
)
def test_no_agent_is_attached_while_the_manifest_is_broken_or_misspelt(host, manifest):
    write(host.store / "manifest.json", manifest)
    write(host.user / "ann/memory/private.md", OWN)
    assert "manifest.json, line 1" in host.refused("agent", "add", "ann", "--workspace", "ann")
    assert (files_in(host.user / "ann"), holding(host.store, OWN.strip())) == (["memory/private.md"], [])


def test_a_skills_only_agent_loses_its_hand_made_link_to_the_memory(host):
    (host.user / "ann").mkdir()
    (host.user / "ann/MEMORY.md").symlink_to(host.store / "MEMORY.md")
    assert (files_in(host.add("ann", "--access", "skills-only")), read(host.store / "MEMORY.md")) == ([], MEMORY)


def test_a_hand_made_link_to_a_skill_elsewhere_joins_the_store(host):
    skill = write_skill(host.user / "elsewhere", "pdf")
    (host.user / "ann/skills").mkdir(parents=True)
    (host.user / "ann/skills/pdf").symlink_to(skill.parent)
    host.add("ann")
    assert read(host.store / "skills/pdf/SKILL.md") == read(skill)


def test_a_skill_in_which_files_may_be_ignored_is_not_linked(host):
    write_skill(host.store, "mail")
    ann = host.add("ann")
    host.run("skills", "enable", "mail", "--agent", "ann")
    set_in_manifest(host, ignore=["skills/*/token.json"])
    write(ann / "skills/mail/token.json", "a-secret-token")
    host.run("sync")
    assert (holding(host.store, "a-secret-token"), files_in(ann / "skills/mail")) == ([], ["SKILL.md", "token.json"])


@pytest.mark.parametrize("line", ["api_key = correct-horse-battery", "copy = /srv/maps"])
def test_withheld_lines_stay_local_and_outlast_the_end_of_rendering(host, line):
    write(host.store / "config/env.txt", "home = {WORKSPACE}/maps\n")
    ann = host.add("ann")
    share = {"from": "config/env.txt", "to": "{WORKSPACE}/env.txt"}
    set_in_manifest(host, shares=[share | {"render": True}])
    write(ann / "env.txt", f"{read(ann / 'env.txt')}{line}\n")
    host.run("sync", expect=1)
    set_in_manifest(host, shares=[share])
    assert (line in read(ann / "env.txt"), holding(host.store, line)) == (True, [])


def test_an_agent_that_is_attached_again_brings_back_no_old_lines(host):
    ann = host.add("ann")
    host.run("agent", "remove", "ann")
    write(host.store / "MEMORY.md", corrected := MEMORY.replace("March", "April"))
    write(ann / "MEMORY.md", MEMORY + OWN)
    assert read(host.add("ann") / "MEMORY.md") == corrected + OWN


@pytest.mark.parametrize("attach", ["auto", "symlink"])
def test_links_follow_a_store_that_has_moved(host, attach):
    write_skill(host.store, "pdf")
    ann = host.add("ann", "--attach", attach)
    host.run("skills", "enable", "pdf", "--agent", "ann")
    host.run("init", host.store.rename(host.user / "moved"))
    assert (read(ann / "MEMORY.md"), (ann / "skills/pdf/SKILL.md").exists(), host.problems()) == (MEMORY, True, "")


def test_history_is_not_poured_into_somebody_elses_store(hosts, host):
    host.run("sync")
    team = hosts("team").init()
    host.run("init", team.store)
    assert (holding(team.store, "green tea"), read(host.store / "MEMORY.md"), host.problems()) == ([], MEMORY, "")


def test_a_file_and_a_folder_can_change_places(host):
    ann, bob = host.add("ann"), host.add("bob")
    for path in ("memory/projects", "memory/projects/apollo.md", "memory/projects"):
        shutil.rmtree(place) if (place := ann / "memory/projects").is_dir() else place.unlink(missing_ok=True)
        write(ann / path, f"- {path}\n")
        host.run("sync", expect=None)
        host.run("sync")
        assert (files_in(bob / "memory"), read(bob / path)) == ([path.removeprefix("memory/")], f"- {path}\n")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a file is open for writing")
def test_a_file_that_is_held_open_for_writing_is_not_replaced(host):
    ann, bob = host.add("ann"), host.add("bob")
    with open(ann / "MEMORY.md", "a") as held:
        write(bob / "MEMORY.md", "- written by another agent\n" + MEMORY)
        assert "holds this file open" in host.run("sync", expect=1).stdout
        held.write(OWN)
    host.run("sync")
    assert read(ann / "MEMORY.md") == read(bob / "MEMORY.md") == f"- written by another agent\n{MEMORY}{OWN}"
