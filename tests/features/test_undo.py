"""undo, and the log that names what it takes back."""

import os
import shutil
from datetime import UTC, datetime

import pytest

from tests.support.command import Pair, write, write_skill
from tests.support.mishaps import holding
from tests.support.world import files_in, read

BASE = "# Memory\n\n- lives in Lisbon\n- editor: vim\n\n## Pets\n- a cat called Miso\n- a dog called Rex\n"
KAYAK = "- owns a kayak\n"


@pytest.fixture
def pair(hosts):
    return Pair(hosts, {"MEMORY.md": BASE})


def save(pair, folder, text, path="MEMORY.md"):
    """Returns its id."""
    read(folder / path)
    (folder / path).unlink() if text is None else write(folder / path, text)
    pair.settle()
    return pair.desk.json("log", path)[0]["id"]


def now():
    return datetime.now(UTC).isoformat()


def shared(pair):
    pair.settle()
    folders = (pair.desk.store, pair.laptop.store, pair.ann, pair.bob)
    files = ((folder, name) for folder in folders for name in files_in(folder))
    return {(folder, name): read(folder / name) for folder, name in files if not name.startswith(("_", ".", "manif"))}


def skills_of(host):
    return {agent["name"]: sorted(agent["skills"]) for agent in host.json("agent", "list")}


@pytest.mark.parametrize("at_once", [False, True])
def test_a_save_is_taken_back_and_later_ones_stay(pair, at_once):
    wrong = save(
        pair, pair.ann, BASE.replace("Lisbon", "Atlantis").replace("- a cat called Miso\n", "") + "- a wizard\n"
    )
    later = read(pair.bob / "MEMORY.md") + KAYAK
    save(pair, pair.bob, later)
    for host in (pair.desk, pair.laptop)[: 1 + at_once]:
        shown = host.run("undo", wrong).stdout
    assert "remove  - a wizard" in shown and "add     - a cat called Miso" in shown
    assert pair.agreed("MEMORY.md") == BASE + KAYAK
    assert not pair.conflicts()
    undo, *rest = pair.laptop.json("log", "MEMORY.md")
    assert (undo["action"], [entry["id"] for entry in rest if entry["undone"]]) == ("undo", [wrong])
    assert "already" in pair.desk.run("undo", wrong).stdout
    pair.laptop.run("undo", undo["id"])
    assert pair.agreed("MEMORY.md") == later
    pair.desk.run("undo", wrong)
    assert pair.agreed("MEMORY.md") == BASE + KAYAK


def test_a_line_that_was_changed_since_is_left_and_named(pair):
    wrong = save(pair, pair.ann, BASE.replace("Lisbon", "Atlantis") + "- a wizard\n")
    save(pair, pair.bob, read(pair.bob / "MEMORY.md").replace("Atlantis", "Atlantis Street, Porto"))
    assert "changed since.\n    - lives in Atlantis\n" in pair.desk.run("undo", wrong, expect=1).stdout
    assert pair.agreed("MEMORY.md") == BASE.replace("Lisbon", "Atlantis Street, Porto")


def test_a_whole_file_goes_back_unless_it_was_changed_since(pair):
    first, second = (save(pair, pair.ann, f"echo {n}\n", "memory/run.sh") for n in (1, 2))
    third = save(pair, pair.bob, "echo 3\n", "memory/run.sh")
    assert "Cannot take back memory/run.sh: it was changed since" in pair.desk.run("undo", second, expect=1).stdout
    for id, text in ((third, "echo 2\n"), (second, "echo 1\n"), (first, None)):
        pair.desk.run("undo", id), pair.laptop.run("undo", id)
        assert pair.agreed("memory/run.sh") == text
        assert not pair.conflicts()


def test_one_of_two_appends_to_a_log_is_taken_back(pair):
    first, anns, bobs, later = (f'{{"event": "{word}"}}\n' for word in ("start", "nonsense", "lunch", "supper"))
    save(pair, pair.ann, first, path := "memory/events.jsonl")
    write(pair.ann / path, first + anns), write(pair.bob / path, first + bobs)
    save(pair, pair.bob, pair.agreed(path) + later, path)
    assert sorted(entry["agent"] for entry in pair.desk.json("log", path)) == ["ann", "ann", "bob", "bob"]
    pair.desk.run("undo", pair.desk.json("log", path, "--agent", "ann")[0]["id"])
    assert pair.agreed(path) == first + bobs + later


@pytest.mark.parametrize("path", ["memory/keys.md", "memory/keys.txt"])
def test_forgotten_text_does_not_come_back(pair, path):
    save(pair, pair.ann, "- one\n- the key is tulip-walrus\n", path)
    removal = save(pair, pair.ann, "- one\n", path)
    pair.desk.run("forget", "tulip-walrus")
    pair.settle()
    assert "forgotten" in pair.laptop.run("undo", removal, expect=1).stdout
    assert pair.agreed(path) == "- one\n"
    assert holding(pair.desk.user.parent, "walrus") == []
    assert "for good" in pair.desk.refused("undo", pair.desk.json("log", path)[0]["id"])


def test_all_that_an_agent_did_is_one_act(pair):
    for name in ("pdf", "news"):
        write_skill(pair.desk.store, name)
    write(pair.ann / "memory/old.md", "# Old\n\n- a note\n")
    write(pair.ann / "memory/run.sh", "echo 1\n")
    pair.desk.run("team", "write", "health", "Slept well.", "--agent", "ann")
    pair.desk.run("skills", "enable", "pdf", "--agent", "ann")
    before, start = shared(pair), now()

    save(pair, pair.ann, BASE.replace("Lisbon", "Atlantis"))
    save(pair, pair.bob, read(pair.bob / "MEMORY.md") + KAYAK)
    save(pair, pair.ann, read(pair.ann / "MEMORY.md").replace("Atlantis", "Atlantis, by the sea"))
    (pair.ann / "memory/old.md").unlink()
    write(pair.ann / "memory/new.md", "# New\n\n- nonsense\n")
    write(pair.ann / "memory/run.sh", "echo 2\n")
    write(pair.ann / "team-context/health.md", read(pair.ann / "team-context/health.md") + "Can fly.\n")
    write(write_skill(pair.ann, "magic").with_name("cast.sh"), "echo abracadabra\n").chmod(0o755)
    shutil.rmtree(pair.ann / "skills/pdf")
    pair.settle()
    pair.laptop.run("skills", "enable", "magic", "--agent", "bob")
    pair.desk.run("skills", "enable", "news", "--agent", "ann")
    after = shared(pair)
    assert skills_of(pair.desk) == {"ann": ["magic", "news"]}
    summaries = [entry["summary"] for entry in pair.laptop.json("log", "--agent", "ann", "--since", start)]
    assert "disable pdf for ann" in " ".join(summaries) and "kayak" not in " ".join(summaries)

    assert (
        "Delete skills/magic/cast.sh" in pair.laptop.run("undo", "--agent", "ann", "--since", start, "--dry-run").stdout
    )
    assert shared(pair) == after
    undo = pair.laptop.json("undo", "--agent", "ann", "--since", start)
    assert undo["left"] == []

    def but_for_dates(texts):
        return {at: [x for x in text.splitlines() if "last_updated" not in x] for at, text in texts.items()}

    wanted = {at: text + KAYAK * (at[1] == "MEMORY.md") for at, text in before.items()}
    wanted[pair.ann, "skills/news/SKILL.md"] = before[pair.desk.store, "skills/news/SKILL.md"]
    assert but_for_dates(shared(pair)) == but_for_dates(wanted)
    assert skills_of(pair.desk) | skills_of(pair.laptop) == {"ann": ["news", "pdf"], "bob": []}
    assert pair.desk.problems() == pair.laptop.problems() == ""
    assert "no save by ann" in pair.desk.run("undo", "--agent", "ann", "--since", start).stdout

    assert pair.desk.json("log")[0]["action"] == "undo"
    pair.desk.run("undo", undo["id"])
    assert but_for_dates(shared(pair)) == but_for_dates(after)
    assert os.access(pair.bob / "skills/magic/cast.sh", os.X_OK)


def test_what_an_agent_brought_along_is_not_what_it_did_since(host):
    start, folder = now(), host.user / "old-hand"
    write(folder / "MEMORY.md", BASE), write(folder / "memory/2024-05-01.md", KAYAK), write_skill(folder, "pdf")
    host.run("agent", "add", "cy", "--workspace", folder)
    write(folder / "MEMORY.md", BASE + "- nonsense\n")
    host.run("undo", "--agent", "cy", "--since", start)
    assert (read(folder / "MEMORY.md"), read(folder / "memory/2024-05-01.md")) == (BASE, KAYAK)
    assert skills_of(host)["cy"] == ["pdf"]
    host.run("undo", "--agent", "cy", "--since", start, "--brought")
    assert skills_of(host)["cy"] == [] and not (host.store / "memory/2024-05-01.md").exists()


def test_a_skill_comes_and_goes_with_all_its_files(pair):
    write(write_skill(pair.ann, "magic").with_name("cast.sh"), "echo abracadabra\n")
    made = shared(pair)
    (creation,) = pair.desk.json("log", "skills/magic/SKILL.md")
    pair.laptop.run("skills", "remove", "magic")
    pair.settle()
    pair.desk.run("undo", pair.desk.json("log", "skills/magic/SKILL.md")[0]["id"])
    assert shared(pair) == made
    pair.desk.run("undo", creation["id"])
    assert [name for _, name in shared(pair) if "magic" in name] == []
    assert pair.desk.problems() == ""


def test_a_skill_that_others_have_worked_on_stays_whole(pair):
    write(write_skill(pair.ann, "magic").with_name("cast.sh"), "echo abracadabra\n")
    pair.settle()
    pair.laptop.run("skills", "enable", "magic", "--agent", "bob")
    save(pair, pair.bob, read(pair.bob / "skills/magic/SKILL.md") + "Mind the rabbit.\n", "skills/magic/SKILL.md")
    files = {name: read(pair.bob / name) for name in files_in(pair.bob)}
    assert "skills remove" in pair.desk.run("undo", "--agent", "ann", "--since", "1 hour ago", expect=1).stdout
    pair.settle()
    assert {name: read(pair.bob / name) for name in files_in(pair.bob)} == files


def test_a_restore_of_several_files_is_undone_as_one(pair):
    start = now()
    save(pair, pair.ann, BASE + KAYAK), save(pair, pair.bob, "- a note\n", "memory/new.md")
    before = shared(pair)
    pair.desk.run("restore", ".", "--to", start)
    pair.desk.run("undo", pair.desk.json("log")[0]["id"])
    assert shared(pair) == before


def test_a_line_that_two_agents_added_stays(pair):
    write(pair.ann / "MEMORY.md", BASE + KAYAK), write(pair.bob / "MEMORY.md", BASE + KAYAK)
    pair.desk.run("sync"), pair.laptop.run("sync")
    pair.deliver(only="journal")
    assert pair.agreed("MEMORY.md") == BASE + KAYAK
    assert "someone else" in pair.desk.run("undo", "--agent", "ann", "--since", "an hour ago", expect=1).stdout
    assert pair.agreed("MEMORY.md") == BASE + KAYAK


@pytest.mark.parametrize("keep", ["desk", "laptop"])
def test_rival_rewrites_are_left_to_resolve_whose_verdict_can_be_undone(pair, keep):
    head = BASE.partition("- a cat")[0]
    write(pair.ann / "MEMORY.md", head + "- two pets: Miso (cat) and Rex (dog)\n")
    write(pair.bob / "MEMORY.md", head + "- keeps Rex, a dog, and Miso, a cat\n")
    meanwhile = pair.agreed("MEMORY.md")
    for entry in pair.desk.json("log", "MEMORY.md")[:2]:
        assert "onemind resolve" in pair.desk.run("undo", entry["id"], expect=1).stdout
    assert pair.agreed("MEMORY.md") == meanwhile
    pair.desk.run("resolve", "--keep", keep)
    pair.desk.run("undo", pair.desk.json("log", "MEMORY.md")[0]["id"])
    assert pair.agreed("MEMORY.md") == meanwhile


def test_it_asks_at_a_terminal(pair):
    wrong = save(pair, pair.ann, text := BASE + "- a \x1b[2Jwizard\n")
    shown = pair.desk.at_a_terminal("undo", wrong, keys="n\n")
    assert "- a \\x1b[2Jwizard" in shown and read(pair.ann / "MEMORY.md") == text
    assert "Done" in pair.desk.at_a_terminal("undo", wrong, keys="y\n")
    assert read(pair.ann / "MEMORY.md") == BASE
    assert "Go ahead" not in pair.desk.at_a_terminal("undo", pair.desk.json("log")[0]["id"], "--yes", keys="")
    assert read(pair.ann / "MEMORY.md") == text


def test_wrong_calls_change_nothing(pair):
    for words in ([], ["--agent", "ann"], ["--since", "yesterday"], ["abcd", "--agent", "ann"]):
        assert "either an id" in pair.desk.refused("undo", *words)
    assert "no single save" in pair.desk.refused("undo", "zzzz")
    for command in ("undo", "log"):
        assert "no agent named anne" in pair.desk.refused(command, "--agent", "anne", "--since", "yesterday")
        assert "not a time" in pair.desk.refused(command, "--agent", "ann", "--since", "lately")


@pytest.mark.parametrize(
    ("path", "text"),
    [("MEMORY.md", BASE.replace("Lisbon", "Porto")), ("memory/run.sh", "echo 2\n"), ("memory/run.sh", None)],
)
def test_a_save_that_outran_its_journal_is_one_entry(pair, path, text):
    save(pair, pair.ann, "echo 1\n", "memory/run.sh")
    before, old = pair.desk.json("log"), read(pair.ann / path)
    (pair.ann / path).unlink() if text is None else write(pair.ann / path, text)
    pair.desk.run("sync")
    pair.deliver(only="plain")
    pair.laptop.run("sync")
    pair.settle()
    entry, *rest = pair.laptop.json("log")
    assert (entry["agent"], rest) == ("ann", before)
    pair.laptop.run("undo", entry["id"])
    assert pair.agreed(path) == old


def test_a_phones_save_that_two_machines_found_is_one_entry(pair):
    before = pair.desk.json("log")
    write(pair.desk.store / "MEMORY.md", BASE.replace("Lisbon", "Porto") + KAYAK)
    pair.deliver()
    pair.settle()
    entry, *rest = pair.laptop.json("log")
    assert (entry["summary"], rest) == ("added 1, rewrote 1: - owns a kayak", before)
    pair.laptop.run("undo", entry["id"])
    assert pair.agreed("MEMORY.md") == BASE


def test_a_header_update_is_part_of_its_save(pair):
    pair.desk.run("team", "claim", "health", "--agent", "ann")
    before = pair.desk.json("log")
    header = read(pair.ann / "team-context/health.md").replace("last_updated: 2", "last_updated: 1")
    save(pair, pair.ann, header + "Slept well.\n", "team-context/health.md")
    assert "last_updated: 2" in read(pair.ann / "team-context/health.md")
    assert pair.desk.json("log")[1:] == before
