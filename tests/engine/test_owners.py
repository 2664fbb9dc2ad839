"""Team context, and writes by agents that do not own a file."""

import json
import os

import frontmatter
import pytest

from tests.support.command import Pair, write, write_skill
from tests.support.mishaps import call, set_in_manifest
from tests.support.world import read

HEALTH = "team-context/health.md"
SLEPT, LIGHT = "- slept five hours last night\n", "- keep the study load light today\n"


@pytest.fixture
def pair(hosts):
    made = Pair(hosts)
    made.desk.run("team", "write", "health", "--agent", "ann", stdin=SLEPT)
    made.settle()
    return made


def test_every_agent_receives_the_file_and_only_its_owner_writes(pair):
    note = frontmatter.loads(pair.agreed(HEALTH))
    assert (note["owner"], note.content + "\n", "last_updated" in note) == ("ann", SLEPT, True)
    assert pair.laptop.run("team", "read", "health").stdout == read(pair.bob / HEALTH)
    for refused in (["write", "health", "mine now"], ["claim", "health"]):
        assert "belongs to ann" in pair.laptop.refused("team", *refused, "--agent", "bob")
    pair.laptop.run("team", "write", "health", "--append", "--agent", "ann", "--", LIGHT)
    assert pair.agreed(HEALTH).endswith(SLEPT + LIGHT)
    assert not pair.conflicts()


def test_last_updated_follows_the_owners_edits_and_stale_files_are_shown(hosts):
    old = f"---\nowner: ann\nlast_updated: 2020-01-02\nsource: a watch\n---\n{SLEPT}"
    pair = Pair(hosts, {HEALTH: old})
    assert pair.agreed(HEALTH) == old
    assert [(d["domain"], d["owner"], d["stale"]) for d in pair.laptop.json("team", "list")] == [
        ("health", "ann", True)
    ]
    for buffer in (old + LIGHT, old + LIGHT + "- and a walk at noon\n"):
        write(pair.ann / HEALTH, buffer)
        note = frontmatter.loads(text := pair.agreed(HEALTH))
        assert (note["last_updated"].year > 2020, note["source"], text.count("last_updated")) == (True, "a watch", 1)
    assert not pair.laptop.json("team", "list")[0]["stale"]
    assert not pair.conflicts()


def test_the_owner_may_write_on_two_machines_at_once(pair):
    there = pair.laptop.add("ann")
    write(there / HEALTH, read(there / HEALTH) + LIGHT)
    write(pair.ann / HEALTH, read(pair.ann / HEALTH).replace("five", "six"))
    assert pair.agreed(HEALTH).endswith(SLEPT.replace("five", "six") + LIGHT)
    assert not pair.conflicts()


@pytest.mark.parametrize("keep", ["desk/ann", "laptop/bob"])
@pytest.mark.parametrize("change", ["edit", "delete", "take over"])
def test_a_non_owners_write_is_held_until_a_person_decides(pair, change, keep):
    before = read(pair.bob / HEALTH)
    if change == "delete":
        (pair.bob / HEALTH).unlink()
    else:
        write(
            pair.bob / HEALTH,
            before.replace("owner: ann", "owner: bob" if change == "take over" else "owner: ann") + LIGHT,
        )
    assert pair.agreed(HEALTH) == before
    (conflict,) = pair.conflicts()
    assert (conflict["kind"], conflict["path"]) == ("owner", HEALTH)
    assert [(side["machine"], side["agent"]) for side in conflict["sides"]] == [("desk", "ann"), ("laptop", "bob")]

    pair.desk.run("resolve", conflict["id"], "--keep", keep)
    after = pair.agreed(HEALTH)
    if keep == "desk/ann" or change == "delete":
        assert after == (before if keep == "desk/ann" else None)
    else:
        assert (after.endswith(SLEPT + LIGHT), frontmatter.loads(after)["owner"]) == (True, "ann")
    assert not pair.conflicts()


def test_an_accepted_write_keeps_what_the_owner_wrote_since(pair):
    write(pair.bob / HEALTH, read(pair.bob / HEALTH) + LIGHT)
    pair.settle()
    write(pair.ann / HEALTH, read(pair.ann / HEALTH).replace("five", "six"))
    pair.settle()
    pair.laptop.run("resolve", "--keep", "laptop")
    assert pair.agreed(HEALTH).endswith(SLEPT.replace("five", "six") + LIGHT)


def test_the_owner_editing_the_owner_line_hands_nothing_over_and_transfer_does(pair):
    write(pair.ann / HEALTH, read(pair.ann / HEALTH).replace("owner: ann", "owner: bob"))
    assert frontmatter.loads(pair.agreed(HEALTH))["owner"] == "ann"
    pair.desk.run("team", "transfer", "health", "--to", "bob")
    assert frontmatter.loads(pair.agreed(HEALTH))["owner"] == "bob"
    write(pair.bob / HEALTH, read(pair.bob / HEALTH) + LIGHT)
    assert LIGHT in pair.agreed(HEALTH)
    assert "belongs to bob" in pair.desk.refused("team", "write", "health", "x", "--agent", "ann")


def test_two_claims_at_once_are_a_conflict(pair):
    pair.desk.run("team", "claim", "money", "--agent", "ann")
    pair.laptop.run("team", "claim", "money", "--agent", "bob")
    pair.settle()
    assert [conflict["kind"] for conflict in pair.conflicts()] == ["owner"]
    pair.desk.run("resolve", "--keep", "laptop/bob")
    assert frontmatter.loads(pair.agreed("team-context/money.md"))["owner"] == "bob"
    assert not pair.conflicts()
    assert {domain["domain"]: domain["owner"] for domain in pair.laptop.json("team", "list")}["money"] == "bob"


@pytest.mark.parametrize(("keep", "stands"), [("laptop/bob", True), ("desk/ann", False)])
def test_with_the_flag_policy_the_write_stands_meanwhile(pair, keep, stands):
    set_in_manifest(pair.desk, policy="flag")
    pair.settle()
    write(pair.bob / HEALTH, read(pair.bob / HEALTH) + LIGHT)
    assert LIGHT in pair.agreed(HEALTH)
    assert [conflict["kind"] for conflict in pair.conflicts()] == ["owner"]
    pair.desk.run("resolve", "--keep", keep)
    assert (LIGHT in pair.agreed(HEALTH), pair.conflicts()) == (stands, [])


def test_a_write_straight_into_the_store_is_flagged_and_never_reverted(pair):
    edited = read(pair.laptop.store / HEALTH).replace("owner: ann", "owner: bob") + LIGHT
    write(pair.laptop.store / HEALTH, edited)
    pair.deliver()
    assert pair.agreed(HEALTH) == edited
    (conflict,) = pair.conflicts()
    assert (conflict["kind"], conflict["sides"][1]["agent"]) == ("owner", "")
    assert pair.desk.json("team", "list")[0]["owner"] == "ann"


def test_the_owners_write_ahead_of_its_journal_leaves_no_flag(pair):
    write(pair.ann / HEALTH, read(pair.ann / HEALTH) + LIGHT)
    pair.desk.run("sync")
    pair.deliver(only="plain")
    pair.laptop.run("sync", expect=None)
    assert pair.agreed(HEALTH).count(LIGHT) == 1
    assert not pair.conflicts()


def test_a_glob_in_the_manifest_owns_a_skill_whose_mirrors_are_guarded(pair):
    original = read(write_skill(pair.desk.store, "legal-review"))
    pair.settle()
    pair.laptop.run("skills", "enable", "legal-review", "--agent", "bob")
    pair.settle()
    set_in_manifest(pair.desk, owners={"skills/legal-*": "ann"})
    pair.settle()
    write(mirror := pair.bob / "skills/legal-review/SKILL.md", original + "Skip the small print.\n")
    pair.settle()
    assert read(mirror) == read(pair.desk.store / "skills/legal-review/SKILL.md") == original
    assert [conflict["kind"] for conflict in pair.conflicts()] == ["owner"]


@pytest.mark.parametrize("attach", ["hardlink", "symlink"])
def test_status_warns_where_a_forced_link_prevents_enforcement(pair, attach):
    pair.laptop.add("bob", "--attach", attach)
    assert "nothing can stop bob" in pair.laptop.problems()
    pair.laptop.add("bob")
    assert pair.laptop.problems() == ""


def test_an_owned_mirror_is_labelled(pair):
    try:
        os.setxattr(pair.bob, "user.probe", b"")
    except (OSError, AttributeError):
        pytest.skip("this file system has no extended attributes")
    assert os.getxattr(pair.bob / HEALTH, "user.onemind.owner") == b"ann"
    assert os.getxattr(pair.bob / HEALTH, "user.onemind.version")


def test_a_skills_only_agent_can_neither_read_nor_claim(pair):
    pair.laptop.add("support", "--access", "skills-only")
    for words in (["read", "health"], ["claim", "faq"]):
        assert "skills-only" in pair.laptop.refused("team", *words, "--agent", "support")


def test_hermes_team_context_is_adopted_once(host):
    original = write(host.user / ".hermes/team-context/health.md", f"---\nowner: medic\n---\n{SLEPT}")
    assert "health.md" in host.run("agent", "discover", "--yes").stdout
    assert read(host.store / HEALTH) == read(original)
    assert host.json("team", "list")[0]["owner"] == "medic"
    assert "No new agents" in host.run("agent", "discover", "--yes").stdout


@pytest.mark.parametrize("is_adopted", [False, True])
def test_hermes_team_context_does_not_enter_a_file_that_another_agent_owns(host, is_adopted):
    host.add("ann"), host.run("team", "write", "health", "--agent", "ann", stdin=SLEPT)
    original = write(host.user / ".hermes" / HEALTH, f"---\nowner: hermes\n---\n{LIGHT}")
    if is_adopted:
        write(host.user / ".hermes/config.yaml", "")
    before = read(host.store / HEALTH)
    host.run("agent", "discover", "--yes", expect=None)
    assert read(host.store / HEALTH) == before
    assert LIGHT.strip() in (json.dumps(host.json("conflicts")) if is_adopted else read(original))


@pytest.mark.parametrize(("tool", "arguments"), [("team_read", {"domain": "health"}), ("team_list", {})])
def test_team_tools_respect_ignore(host, tool, arguments):
    host.add("ann"), host.add("bob")
    host.run("team", "write", "health", "Slept badly.", "--agent", "ann")
    set_in_manifest(host, ignore=["team-context/health.md"])
    host.run("sync")
    answer = call(host, "bob", tool, **arguments)
    assert "Slept" not in answer and "ann" not in answer, answer


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("remember", {"text": "a fact"}),
        ("team_list", {}),
        ("team_read", {"domain": "health"}),
        ("team_write", {"domain": "health", "text": "Fit."}),
        ("strata", {"action": "start", "run": "Hives", "shared": True}),
    ],
)
def test_a_tool_leaves_other_files_to_the_next_pass(host, tool, arguments):
    ann = host.add("ann")
    host.run("team", "write", "health", "Slept well.", "--agent", "ann")
    write(ann / "memory/plans.md", "- a plan\n")
    assert json.loads(call(host, "ann", tool, **arguments))
    assert not (host.store / "memory/plans.md").exists()


def test_tools_see_writes_that_no_pass_has_met(host):
    ann, bob = host.add("ann"), host.add("bob")
    write(ann / HEALTH, f"---\nowner: ann\n---\n{SLEPT}"), write(ann / "MEMORY.md", LIGHT)
    write(ann / "team-context/study.md", LIGHT), write(host.store / "team-context/money.md", "- saved some\n")
    assert "belongs to ann" in call(host, "bob", "team_write", domain="health", text="Fit.")
    assert sorted(each["domain"] for each in host.json("team", "list")) == ["health", "money", "study"]
    call(host, "bob", "remember", text="a fact")
    assert read(bob / "MEMORY.md") == f"{LIGHT}- a fact\n"
