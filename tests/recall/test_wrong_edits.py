"""A correction changes what it names, and nothing beside it."""

import json

import pytest

from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.signed_entries import signed
from onemind_daemon.tools.remember import Memory, sought
from tests.privacy.scenes import TOKEN
from tests.recall.scenes import GROUP, call, note
from tests.support.world import read

PROJECTS = "- Apollo\n  - due in May\n- Gemini\n  - due in June\n"
LONG = "The user has lived in Lisbon since the spring of 2019, with her"
ENTRY = signed("Lives in Lisbon\nHas a cat", "hermes")


@pytest.fixture
def change(world):
    """Takes MEMORY.md, and returns what becomes of it."""
    desk = world.machine("desk", agents=[("ann", "mirror")])
    desk.engine.edit_manifest(lambda manifest: manifest["agents"].update(ann={}))
    file = desk.workspaces["ann"] / "MEMORY.md"

    def change(before, text=None, replaces="", section=""):
        desk.save(file, before), desk.sync()
        memory = Memory(desk.engine, "ann")
        if replaces:
            memory.replace(sought(desk.engine.reader(), "ann", replaces, section), text)
        else:
            memory.add(text, False, section)
        return read(file)

    return change


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("- lives in Lisbon\nLikes jazz\n", "Lisbon", None, "Likes jazz\n"),
        ("- lives in Lisbon\n**Work**\n- edits in vim\n", "Lisbon", None, "**Work**\n- edits in vim\n"),
        ("- lives in Lisbon\n<!-- end -->\n", "Lisbon", "lives in Porto", "- lives in Porto\n<!-- end -->\n"),
        ("- the rent is 900 and is\n  paid monthly\n- x\n", "rent is 900", None, "- x\n"),
        (f"{LONG}\nsister.\nLikes jazz.\n", f"{LONG} sister.", "Lives in Porto.", "Lives in Porto.\nLikes jazz.\n"),
        ("- In Lisbon. Has a cat.\n", "Lisbon", "In Porto. Has a cat.", "- In Porto. Has a cat.\n"),
        ("- Dr. Reis is the dentist\n", "Reis", "Dr. Luz is the dentist", "- Dr. Luz is the dentist\n"),
        (PROJECTS, "Gemini", "Artemis", PROJECTS.replace("Gemini", "Artemis")),
        ("- A\n  - x\n- B\n- A\n  - y\n", "A", "C", "- C\n  - x\n- B\n- C\n  - y\n"),
        ("- Apollo\n- Gemini\n  - due\n", "Gemini", "Apollo", "- Apollo\n- Apollo\n  - due\n"),
        ("- [x] buy milk\n", "buy milk", "buy oat milk", "- [x] buy oat milk\n"),
        ("- [ ] buy milk\n", "buy milk", "- [x] buy milk", "- [x] buy milk\n"),
        ("> Motto: less\n", "less", "Motto: more", "> Motto: more\n"),
        ("1. wash\n2. dry\n", "2. dry", "2. fold", "1. wash\n2. fold\n"),
        ("- Pets\n  * a cat\n", "a cat", "* a dog\n* a fish", "- Pets\n  * a dog\n  * a fish\n"),
        (f"{ENTRY}\n- x\n", ENTRY, None, "- x\n"),
        (f"{ENTRY}\n- x\n", "Lives in Lisbon\nHas a cat", None, "- x\n"),
        ("---\r\ncity: Lisbon\r\n---\r\n- in Lisbon\r\n", "Lisbon", "out", "---\r\ncity: Lisbon\r\n---\r\n- out\r\n"),
    ],
)
def test_only_the_fact_changes(change, before, old, new, after):
    assert change(before, new, old) == after


@pytest.mark.parametrize(
    ("before", "old", "new", "cause"),
    [
        (PROJECTS, "Gemini", None, "lines below it"),
        ("- Deploy with\n  ```\n  make up\n  ```\n", "Deploy", None, "lines below it"),
        ("- Lives in Lisbon. Is allergic to nuts.\n", "Lives in Lisbon", "Lives in Porto", "says more"),
        ("- 住在上海。对花生过敏。\n", "住在上海", None, "says more"),
        ("- Ana\n  phone: 123\n  born: 4 May\n", "phone: 123", None, "says more"),
        (f"{ENTRY}\n", "Lives in Lisbon", "Lives in Porto", "says more"),
        (f"{LONG}\nsister and a cat.\n", "a cat", None, "says more"),
        ("## Host\n- a\n- is down\n## Host\n- b\n- is down\n", "is down", "is up", "2 lines"),
        ("- который час\n", "кот", None, "No line"),
        ("- the rent is 900,000\n", "rent is 900", None, "No line"),
        ("```\nexport CITY=Lisbon\n```\n", "Lisbon", None, "No line"),
    ],
)
def test_what_would_take_more_with_it_is_refused(change, before, old, new, cause):
    with pytest.raises(Refusal, match=cause):
        change(before, new, old)


@pytest.mark.parametrize(
    ("before", "text", "section", "after"),
    [
        ("- Ana\n  - hates nuts\n", "hates nuts", "", "- Ana\n  - hates nuts\n- hates nuts\n"),
        ("- x\n", "- has a cat\n- has a dog", "", "- x\n- has a cat\n- has a dog\n"),
        ("- x\n", "* has a cat", "", "- x\n- has a cat\n"),
        ("## C\n- x\n", "y", "C#", "## C\n- x\n\n## C#\n\n- y\n"),
        ("## C#\n- x\n## C\n", "y", "C#", "## C#\n- x\n- y\n## C\n"),
        ("- x\n", "y", "Lisbon -> Porto", "- x\n\n## Lisbon -> Porto\n\n- y\n"),
        ("## Tools\n- x\n## Work\n### Tools\n", "y", "Tools", "## Tools\n- x\n- y\n## Work\n### Tools\n"),
    ],
)
def test_a_new_fact_goes_where_it_was_meant_to(change, before, text, section, after):
    assert change(before, text, section=section) == after


def test_a_section_names_its_own_line_before_that_of_a_section_inside_it(change):
    before = "## Home\n- is small\n### Garden\n- is small\n"
    assert change(before, None, "is small", "Home") == "## Home\n### Garden\n- is small\n"


@pytest.mark.parametrize(("text", "section"), [("y", "a\0b"), ("y" * 100, "")])
def test_nothing_is_saved_that_would_stop_the_file_from_syncing(change, monkeypatch, text, section):
    monkeypatch.setattr(layout, "LARGEST_MARKDOWN", 100)
    with pytest.raises(Refusal):
        change("- x\n", text, section=section)


def test_a_whole_line_of_an_old_note_does_not_outrank_the_memory(desk):
    note(desk, "MEMORY.md", "- The user lives in Lisbon"), note(desk, "memory/2020-01-01.md", "- lives in Lisbon")
    said = desk.refused("retract", "lives in Lisbon", "--agent", "bob")
    assert "MEMORY.md" in said and "2020-01-01" in said
    desk.run("retract", "lives in Lisbon", "--section", "MEMORY.md", "--agent", "bob")
    assert read(desk.store / "MEMORY.md") == ""


@pytest.mark.parametrize(("chat", "text"), [(GROUP, "edits in Zed"), (None, f"deploys with {TOKEN}")])
def test_a_yes_changes_only_the_line_that_was_shown(desk, chat, text):
    note(desk, "memory/tools.md", "- edits in vim")
    call(desk, "bob", "remember", chat, text=text, replaces="vim")
    (item,) = desk.json("review")
    assert "edits in vim" in json.dumps(item)
    note(desk, "MEMORY.md", "- edits in vim")
    desk.run("review", item["id"], "--answer", "accept")
    assert (read(desk.store / "MEMORY.md"), read(desk.store / "memory/tools.md")) == ("- edits in vim\n", f"- {text}\n")


def test_a_correction_with_a_token_is_refused_at_once_if_no_line_matches(desk):
    assert "No line" in desk.refused("remember", f"uses {TOKEN}", "--replaces", "vim", "--agent", "bob")


def test_a_stranger_cannot_count_whether_two_words_stand_in_one_line(desk):
    note(desk, "MEMORY.md", "- Ana is pregnant")
    call(desk, "bob", "retract", GROUP, text="Ana"), call(desk, "bob", "retract", GROUP, text="pregnant")
    assert len(desk.json("review")) == 2


def test_upkeep_takes_no_bullet_away_from_its_code(desk):
    note(desk, "MEMORY.md", "- Editor: vim", "  ```", "  set number", "  ```")
    note(desk, "PROFILE.md", "- Editor: Zed")
    assert desk.json("review") == []
