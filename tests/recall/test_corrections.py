"""Filing, correcting and retracting a fact."""

import json

import pytest

from tests.privacy.scenes import TOKEN
from tests.recall.scenes import GROUP, call, daily, note
from tests.support.command import Pair, write
from tests.support.world import read

MEMORY = (
    "# Memory\n\n## Home\n\n- lives in Lisbon\n- has a cat\n\n### Garden\n\n* grows figs\n\n## Work\n\n- edits in vim\n"
)


@pytest.fixture
def desk(desk):
    write(desk.user / "ann/MEMORY.md", MEMORY)
    return desk


def after(desk, *words, path="MEMORY.md"):
    desk.run(*words, "--agent", "bob")
    return read(desk.user / "ann" / path)


@pytest.mark.parametrize(
    ("words", "old", "new"),
    [
        (["remember", "lives in Porto", "--replaces", "Lives in Lisbon."], "Lisbon", "Porto"),
        (["remember", "grows limes", "--replaces", "figs"], "figs", "limes"),
        (["remember", "has a cat", "--replaces", "Lisbon"], "- lives in Lisbon\n", ""),
        (["remember", "has a balcony", "--section", "home"], "cat\n", "cat\n- has a balcony\n"),
        (["remember", "is small", "--section", "Home > Kitchen"], "figs\n", "figs\n\n### Kitchen\n\n- is small\n"),
        (["remember", "runs", "--section", "## Sport"], "vim\n", "vim\n\n## Sport\n\n- runs\n"),
        (["remember", "Has a **cat**."], "", ""),
        (["remember", "has a cat", "--section", "Work"], "vim\n", "vim\n- has a cat\n"),
        (["retract", "- edits in vim"], "- edits in vim\n", ""),
    ],
)
def test_one_line_changes_and_the_rest_stays(desk, words, old, new):
    assert after(desk, *words) == MEMORY.replace(old, new)
    assert desk.json("review") == []


def test_text_that_matches_no_line_or_several_is_refused_with_the_candidates(desk):
    assert "lives in Lisbon" in desk.refused("retract", "lives in Berlin", "--agent", "bob")
    said = desk.refused("remember", "x", "--replaces", "in", "--agent", "bob")
    assert "2 lines" in said and "Lisbon" in said and "vim" in said
    assert "No line" in desk.refused("retract", "at", "--agent", "bob")
    assert read(desk.store / "MEMORY.md") == MEMORY
    assert "vim" not in after(desk, "retract", "in", "--section", "Work")


def test_a_fact_is_corrected_in_whichever_note_it_stands(desk):
    path = daily(desk, 40, "- the rent is 900,", "  paid monthly", "- other").relative_to(desk.store)
    assert (
        after(desk, "remember", "the rent is 950", "--replaces", "rent is 900", path=path)
        == "- the rent is 950\n- other\n"
    )


def test_the_last_line_can_be_retracted(desk):
    note(desk, "PROFILE.md", "- is left-handed")
    assert after(desk, "retract", "is left-handed", path="PROFILE.md") == ""


def test_a_correction_merges_with_a_save_elsewhere_and_can_be_undone(hosts):
    pair = Pair(hosts, {"MEMORY.md": MEMORY})
    pair.desk.run("remember", "lives in Porto", "--replaces", "Lisbon", "--agent", "ann")
    pair.laptop.run("retract", "has a cat", "--agent", "bob")
    assert pair.agreed("MEMORY.md") == MEMORY.replace("Lisbon", "Porto").replace("- has a cat\n", "")
    assert pair.conflicts() == pair.desk.json("review") == []
    pair.desk.run("undo", "--agent", "bob", "--since", "yesterday", "--yes")
    assert pair.agreed("MEMORY.md") == MEMORY.replace("Lisbon", "Porto")


def test_owners_and_access_hold(desk):
    desk.run("team", "write", "billing", "--agent", "ann", stdin="- invoices go out on the 1st")
    assert "belongs to ann" in desk.refused("retract", "invoices go out", "--agent", "bob")
    desk.run("remember", "invoices go out on the 2nd", "--replaces", "invoices go out", "--agent", "ann")
    assert "2nd" in desk.run("team", "read", "billing").stdout
    for level in ("read-only", "skills-only", "team-only"):
        desk.run("agent", "access", "bob", level)
        said = desk.refused("retract", "in", "--agent", "bob")
        assert f"{level} access" in said and "Lisbon" not in said


def test_a_stranger_learns_nothing_and_the_user_sees_the_whole_line(desk):
    desk.run("sync")
    answers = [call(desk, "bob", "retract", GROUP, text=text) for text in ("Lisbon", "Berlin")]
    assert answers[0] == answers[1] and read(desk.store / "MEMORY.md") == MEMORY
    (item,) = [item for item in desk.json("review") if "lives in Lisbon" in json.dumps(item)]
    desk.run("review", item["id"], "--answer", "accept")
    assert "Lisbon" not in read(desk.store / "MEMORY.md")


def test_a_correction_with_a_token_waits_and_then_takes_its_place(desk):
    assert "waits" in desk.run("remember", f"deploys with {TOKEN}", "--replaces", "vim", "--agent", "bob").stdout
    assert "vim" in read(desk.user / "ann/MEMORY.md")
    desk.run("review", desk.json("review")[0]["id"], "--answer", "accept")
    assert read(desk.store / "MEMORY.md") == MEMORY.replace("edits in vim", f"deploys with {TOKEN}")
