"""A pattern that cannot work is named, keeps in what it was meant to, and stops nothing else."""

import json
import os
import random

import pytest

from onemind_daemon.store.bad_patterns import cautious, fault_of
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.patterns import matches
from tests.support.command import write, write_skill
from tests.support.world import files_in, read

MEANT = {
    "memory/[2026-01]*": ["memory/2026-01-05.md", "memory/[2026-01] diary.md"],
    "memory/2026-01-[05-10].md": ["memory/2026-01-07.md", "memory/2026-01-10.md"],
    "memory/[private/**": ["memory/private/a.md", "memory/[private/a.md"],
    "memory/day[[:digit:]].md": ["memory/day1.md"],
    "memory/private\\": ["memory/private/a.md"],
    "memory\\private\\**": ["memory/private/a.md"],
    "memory\notes": ["memory/notes/a.md"],
    "memory/a/**\nmemory/b/**": ["memory/a/a.md", "memory/b/a.md"],
    "memory/{diary, health}.md": ["memory/diary.md", "memory/health.md"],
    " memory/private": ["memory/private/a.md"],
    "./memory//private/": ["memory/private/a.md"],
    "~/Dropbox/OneMind/memory/private": ["memory/private/a.md"],
    "{WORKSPACE}/memory/private/**": ["memory/private/a.md"],
    "C:\\Users\\ann\\OneMind\\memory\\private": ["memory/private/a.md"],
    "memory/" + "*a" * 30 + "*b": [f"memory/{'a' * 30}b"],
    "!": [],
}
GOOD = ["memory/2026-0[1-6]*", "**/*.log", "/memory/", "a\\[1\\].md", "\\#a", "a\\ ", "[]a]", "{a}", "/home/x", "# [a"]


@pytest.fixture
def desk(world):
    return world.machine("desk", agents=[("ann", "mirror"), ("bob", "mirror")])


@pytest.mark.parametrize("pattern", MEANT)
def test_in_ignore_it_keeps_in_what_it_may_mean_and_no_more(desk, pattern):
    ann, bob = desk.workspaces.values()
    desk.save(desk.store / "manifest.json", json.dumps({"ignore": [pattern]}))
    for path in (*MEANT[pattern], "memory/soup.md", "MEMORY.md"):
        desk.save(ann / path, f"- about {path}\n")
    desk.sync()
    assert files_in(bob) == ["MEMORY.md", "memory/soup.md"]
    assert files_in(desk.store / "memory") == ["soup.md"]
    (problem,) = desk.problems()
    assert json.dumps(pattern) in problem.message
    desk.save(desk.store / "manifest.json", read(desk.store / "manifest.json").replace(json.dumps(pattern), '"x"'))
    desk.sync()
    assert desk.problems() == []


@pytest.mark.parametrize("pattern", GOOD)
def test_a_good_one_is_taken_as_it_is(pattern):
    assert (fault_of(pattern), cautious((pattern,), opens=True)) == ("", (pattern,))


@pytest.mark.parametrize(
    "manifest", ['{"ignore": ["memory\\private"]}', '{"ignore": "memory/private"}', '{"ignores": ["memory/private"']
)
def test_what_a_broken_manifest_ignores_stays_private_meanwhile(desk, manifest):
    ann, bob = desk.workspaces.values()
    desk.sync()
    desk.save(desk.store / "manifest.json", manifest)
    for path in ("memory/private/a.md", "memory/soup.md"):
        desk.save(ann / path, f"- about {path}\n")
        desk.step(full=False), desk.sync(), desk.stop()
    desk.sync()
    assert files_in(bob) == ["memory/soup.md"] and "line 1" in str(desk.problems())


def test_one_that_would_give_files_away_gives_none():
    manifest = Manifest(ignore=("memory/*", "!memory/[2026-01]*", "!skills/mail/{token,a}.json"))
    assert manifest.ignores("memory/2026-01-05.md") and manifest.ignores("skills/mail/token.json")


def test_each_key_of_the_manifest_names_its_own(hosts):
    sees = ["memory/faq/**", "!memory/faq/[2026-01]*", "memory/[z-a]*"]
    agents = {"support": {"access": "skills-only", "sees": sees}}
    rules = {"agents": agents, "owners": {"memory/[9-1]*": "ann"}, "trusted_sources": ["github:[z-a]*", "https://a/*"]}
    host = hosts()
    write(host.store / "manifest.json", json.dumps(rules))
    for path in ("faq/hours.md", "faq/2026-01-05.md", "diary.md", "5.md"):
        write(host.store / "memory" / path, f"- about {path}\n")
    support = host.init().add("support")
    assert files_in(support) == ["memory/faq/hours.md"]
    assert all(bad in host.problems() for bad in ("[2026-01]", "memory/[z-a]", "[9-1]", "github:[z-a]"))
    assert "https" not in host.problems()
    assert "6-0, which runs backwards" in host.refused("agent", "access", "support", "--sees", "memory/[2026-01]*")


def test_in_a_skills_gitignore(host):
    ann = host.add("ann")
    write_skill(ann, "mail")
    write(ann / "skills/mail/.gitignore", "inbox-[2026-01]*\n")
    write(ann / "skills/mail/inbox-2026-01-05.txt", "Dear Ann\n")
    host.run("sync")
    assert files_in(host.store / "skills/mail") == [".gitignore", "SKILL.md"]
    assert "inbox-[2026-01]*" in host.run("status").stdout


@pytest.mark.filterwarnings("error")
def test_any_text_can_be_applied_as_a_pattern():
    pieces = [*"[[]]--!!^\\\\//**?{},.:~# \n\0az09周", "**", "[:alpha:]", "memory", "&&", "\x85", "\u3000"]
    for seed in range(int(os.environ.get("FUZZ_ROUNDS", "1500"))):
        chance = random.Random(seed)
        pattern = "".join(chance.choices(pieces, k=chance.choice([1, 2, 3, 5, 8, 40])))
        for opens in (False, True):
            good = cautious((pattern, "!x"), opens)
            assert not any(map(fault_of, good)), pattern
            matches(good, "memory/a/b.md"), matches(good[:-1], "memory/a/b.md")
            Manifest(ignore=good).ignores("skills/a/token.json")
