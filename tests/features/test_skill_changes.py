"""Contributing back, forking, removing and back-filling."""

import shutil

import pytest
import skills_ref

from onemind_daemon.catalog import backfill
from onemind_daemon.catalog.classify import Proposal
from onemind_daemon.disk.swap import Swap
from tests.support.command import Pair, write, write_skill
from tests.support.unbundled import no_bundled_skills  # noqa: F401
from tests.support.world import idle, read

MARK = 'metadata:\n  distilled: "true"\n'


def kinds(host, *options):
    return {each["name"]: each["category"] for each in host.json("skills", "list", *options)}


def test_a_skill_that_an_agent_creates_is_distilled_on_every_machine(hosts):
    pair = Pair(hosts)
    file = write_skill(pair.ann, "triage")
    pair.settle()
    assert kinds(pair.laptop) == {"triage": "distilled"}
    assert skills_ref.validate(pair.laptop.store / "skills/triage") == []
    pair.laptop.run("skills", "enable", "triage", "--agent", "bob")
    write(pair.bob / "skills/triage/SKILL.md", read(file) + "Ask first.\n")
    expected = f"---\nname: triage\ndescription: About triage\n{MARK}---\nDo it well.\nAsk first.\n"
    assert pair.agreed("skills/triage/SKILL.md") == expected
    shutil.rmtree(file.parent)
    pair.settle()
    assert kinds(pair.desk, "--category", "enabled", "--agent", "ann") == {}
    assert (read(pair.bob / "skills/triage/SKILL.md"), pair.conflicts()) == (expected, [])


def test_skills_that_an_agent_did_not_create_keep_their_kind(host):
    write_skill(host.user / "ann", "old"), write_skill(host.user / "shy", "older"), write_skill(host.store, "stored")
    ann = host.add("ann")
    host.add("shy", "--access", "read-only"), host.add("shy", "--access", "full")
    paw, hermes = host.add("paw", "--framework", "qwenpaw"), host.add("hermes", "--framework", "hermes")
    write(hermes / "skills/.bundled_manifest", "seeded:0123\n"), write_skill(hermes, "seeded")
    write(paw / "skills/shipped/SKILL.md", '---\nname: shipped\nmetadata:\n  builtin_skill_version: "1.1"\n---\n')
    write(ann / "skills/fetched/SKILL.md", "---\nname: fetched\ninstalled_from: github:o/r\n---\n")
    write_skill(ann, "stored")
    host.run("sync")
    assert kinds(host) == dict.fromkeys(["old", "older", "shipped", "seeded", "stored"], "root") | {
        "fetched": "installed"
    }


def test_marking_waits_for_a_whole_header(world):
    desk = world.machine("desk")
    file = desk.add("ann") / "skills/x/SKILL.md"
    desk.save(file, "---\nname: x\n")
    desk.sync()
    assert read(file) == "---\nname: x\n"
    desk.stop()
    desk.append(file, "description: d\n---\nBody\n")
    assert world.agreed("skills/x/SKILL.md") == f"---\nname: x\ndescription: d\n{MARK}---\nBody\n"


def test_a_write_that_lands_while_the_mark_is_placed_survives(world, monkeypatch):
    desk = world.machine("desk")
    file = desk.add("ann") / "skills/x/SKILL.md"
    desk.save(file, "---\nname: x\n---\nOne\n")
    replace, late = Swap.replace, ["Two\n"]

    def overtaken(swap):
        if swap.target == file and late:
            desk.append(file, late.pop())
        replace(swap)

    monkeypatch.setattr(Swap, "replace", overtaken)
    assert world.agreed("skills/x/SKILL.md") == f"---\nname: x\n{MARK}---\nOne\nTwo\n"
    assert world.conflicts() == []


@pytest.mark.parametrize("own", ["", "metadata:\n  tags: a, b\n"])
def test_an_agent_that_never_saw_the_mark_writes_its_skill_again(world, own):
    desk = world.machine("desk")
    file = desk.add("ann") / "skills/x/SKILL.md"
    desk.save(file, "---\nname: x\ndescription: d\n---\nOne\n")
    desk.sync()
    desk.save(file, f"---\nname: x\ndescription: d\n{own}---\nOne\nTwo\n")
    text = world.agreed("skills/x/SKILL.md")
    assert (skills_ref.validate(file.parent), world.conflicts()) == ([], []), text
    assert text.endswith("One\nTwo\n")
    assert skills_ref.read_properties(file.parent).metadata == {"distilled": "true"} | (
        {"tags": "a, b"} if own else {}
    ), text


def test_the_daemon_marks_a_new_skill(world):
    desk = world.machine("desk")
    file = write_skill(desk.add("ann"), "triage")
    desk.step()
    idle(world, 40)
    assert MARK in read(file) and MARK in read(desk.store / "skills/triage/SKILL.md")


def test_new_makes_a_valid_skill(host):
    ann = host.add("ann")
    description = 'Use when: "late" #1 --- 周报'
    host.run("skills", "new", "weekly", "--description", description, "--tag", "a", "--tag", "b", "--agent", "ann")
    assert skills_ref.validate(ann / "skills/weekly") == []
    assert skills_ref.read_properties(ann / "skills/weekly").description == description
    assert [(s["category"], s["tags"]) for s in host.json("skills", "list")] == [("root", ["a", "b"])]
    assert "already has" in host.refused("skills", "new", "weekly")
    for name in ("../up", "Upper", "resource", "a--b", ""):
        assert "cannot be the name" in host.refused("skills", "new", name)


def test_new_changes_nothing_if_it_cannot_enable_the_skill(host):
    host.add("ann")
    write(host.store / "manifest.json", "{broken")
    assert "Nothing was changed" in host.refused("skills", "new", "weekly", "--agent", "ann")
    assert kinds(host) == {}


def test_new_refuses_an_ignored_name(host):
    write(host.store / "manifest.json", '{"ignore": ["skills/draft-*"]}')
    assert "ignores skills/draft-one/SKILL.md" in host.refused("skills", "new", "draft-one")


def test_a_fork_follows_nobody(host):
    original = write_skill(host.store, "pdf")
    write(original.parent / "run.sh", "echo\n").chmod(0o755)
    ann, _ = host.add("ann"), host.add("bob")
    host.run("skills", "enable", "pdf", "--agent", "ann")
    host.run("skills", "fork", "pdf", "--agent", "ann")
    assert [folder.name for folder in (ann / "skills").iterdir()] == ["pdf-ann"]
    fork = ann / "skills/pdf-ann"
    assert skills_ref.validate(fork) == []
    assert (fork / "run.sh").stat().st_mode & 0o100
    write(fork / "SKILL.md", read(fork / "SKILL.md") + "Mine.\n"), write(original, read(original) + "Theirs.\n")
    host.run("sync")
    assert read(fork / "SKILL.md").endswith("well.\nMine.\n")
    assert read(original).endswith("well.\nTheirs.\n")
    assert (list(kinds(host, "--agent", "bob")), len(kinds(host, "--agent", "ann"))) == (["pdf"], 2)
    assert "--as" in host.refused("skills", "fork", "pdf", "--agent", "ann")


def test_a_removed_skill_leaves_every_agent_and_can_be_restored(hosts):
    files = {f"skills/big/part-{n}.md": f"Part {n}\n" for n in range(15)} | {"skills/big/SKILL.md": "Big\n"}
    pair = Pair(hosts, files | {"skills/resource/clip.md": "Clip\n"}, attach="mirror")
    for agent in ("ann", "bob"):
        pair.desk.run("skills", "enable", "big", "--agent", agent)
    pair.settle()
    assert "onemind restore skills/big" in pair.desk.run("skills", "remove", "big").stdout
    pair.desk.run("skills", "remove", "resource/clip.md")
    assert pair.agreed("skills/big/part-3.md") is None
    assert (kinds(pair.laptop), pair.conflicts(), pair.laptop.problems()) == ({}, [], "")
    pair.laptop.run("restore", "skills/big")
    pair.settle()
    assert {path: read(pair.desk.store / path) for path in files} == files
    for name in ("..", "resource", "resource/../big", "bigg"):
        assert "no skill" in pair.desk.refused("skills", "remove", name)


HEAD = "---\nname: x\ndescription: Deploy with Kubernetes  \n"
TAGS = '  tags: "kubernetes, devops"\n'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{HEAD}---\nBody\n", f"{HEAD}metadata:\n{TAGS}---\nBody\n"),
        (f"{HEAD}---\nNo last line end", f"{HEAD}metadata:\n{TAGS}---\nNo last line end\n"),
        (f"{HEAD}# note\r\n---\nMixed\r\n", f"{HEAD}# note\nmetadata:\n{TAGS}---\nMixed\n"),
        (f"\ufeff{HEAD}---\n".replace("\n", "\r\n"), f"\ufeff{HEAD}metadata:\n{TAGS}---\n".replace("\n", "\r\n")),
        (f"{HEAD}metadata:\n    a: b\nlicense: x\n---\n", f"{HEAD}metadata:\n    a: b\n  {TAGS}license: x\n---\n"),
    ],
)
def test_classify_previews_then_changes_only_its_own_lines(host, before, after):
    file, expected = write(host.store / "skills/x/SKILL.md", before), write(host.user / "expected", after).read_bytes()
    untouched = file.read_bytes()
    assert "kubernetes, devops" in host.run("skills", "classify").stdout
    assert file.read_bytes() == untouched
    host.run("skills", "classify", "--apply")
    host.run("sync")
    assert file.read_bytes() == expected
    assert host.json("skills", "classify") == []


def test_classify_and_fork_leave_a_skill_alone_that_is_not_text(host):
    file = write(host.store / "skills/x/SKILL.md", data := f"{HEAD}---\ncafé\n".encode("cp1252"))
    host.add("ann")
    host.run("skills", "classify", "--apply", expect=None)
    host.refused("skills", "fork", "x", "--agent", "ann")
    assert (file.read_bytes(), [folder.name for folder in file.parent.parent.iterdir()]) == (data, ["x"])


def test_classify_makes_only_swaps_that_can_be_recovered(world, monkeypatch):
    desk = world.machine("desk")
    desk.save(file := desk.store / "skills/x/SKILL.md", f"{HEAD}---\nNo last line end")
    desk.sync()
    replace, unrecorded = Swap.replace, []

    def watched(swap):
        """Only a swap that the database knows of is inspected after a crash."""
        if swap.target == file and not desk.engine._context.states.at(file)[1].pending:
            unrecorded.append(swap)
        replace(swap)

    monkeypatch.setattr(Swap, "replace", watched)
    proposal = Proposal("x", "skills/x/SKILL.md", "root", ["a"], {"tags": "a, b"})
    assert (backfill.apply(desk.engine, [proposal]), unrecorded) == ([proposal.path], [])
    assert 'tags: "a, b"' in read(file)


def test_classify_never_invents_a_source_or_a_tag(host):
    write(host.store / "manifest.json", '{"tag_vocabulary": {"bees": ["hive"], "outdoors": ["garden"]}}')
    headers = {
        "named": "description: Terraform\nmetadata:\n  source: https://github.com/o/r",
        "mentions": "description: Terraform, see https://github.com/o/r",
        "steps": "description: SOP for the hive in the garden",
        "card": "description: A git cheat sheet",
        "weekly": "description: 生成周报",
        "blank": "description: Hmm",
    }
    for name, lines in headers.items():
        write(host.store / f"skills/{name}/SKILL.md", f"---\nname: {name}\n{lines}\n---\n")
    assert "Left to you: blank" in host.run("skills", "classify", "--apply", expect=1).stdout
    assert {s["name"]: (s["category"], s["installed_from"], s["tags"]) for s in host.json("skills", "list")} == {
        "named": ("installed", "github:o/r", ["cloud", "devops"]),
        "mentions": ("root", None, ["cloud", "devops"]),
        "steps": ("distilled", None, ["bees", "outdoors"]),
        "card": ("reference", None, ["git", "software"]),
        "weekly": ("root", None, ["reports", "writing"]),
        "blank": ("root", None, []),
    }
    assert not any(skills_ref.validate(host.store / "skills" / name) for name in headers)
