"""A renamed note keeps its history, and can be undone across the move."""

import pytest

from tests.support.command import Pair, write
from tests.support.world import read

OLD, NEW = "memory/trips/rome.md", "memory/travel/rome.md"
FIRST = "# Rome\n\n- cost: 450 euros\n- three nights by the Tiber\n- next: [[trips/oslo]]\n"
SECOND = FIRST.replace("- next", "- saw the Pantheon\n- next")
MOVED = SECOND.replace("[[trips/", "[[travel/")
LATER = "- bring an umbrella\n"


def move(pair):
    (pair.ann / "memory/trips").rename(pair.ann / "memory/travel")
    write(pair.ann / NEW, MOVED)


@pytest.fixture
def pair(hosts):
    made = Pair(hosts)
    for folder, text in ((made.ann, FIRST), (made.bob, SECOND)):
        write(folder / OLD, text)
        made.settle()
    return made


@pytest.fixture(params=["at once", "the copy first", "the removal first"])
def moved(pair, request):
    """The ids of the log, newest first: Bob's later edit, the move, his earlier edit, and Ann's first save."""
    if request.param == "at once":
        move(pair)
    else:
        steps = [lambda: write(pair.ann / NEW, MOVED), (pair.ann / OLD).unlink]
        for step in steps if request.param == "the copy first" else reversed(steps):
            step()
            pair.desk.run("sync")
    pair.settle()
    write(pair.bob / NEW, MOVED + LATER)
    pair.settle()
    return [entry["id"] for entry in pair.laptop.json("log", NEW)]


def test_history_reaches_back_across_the_move(pair, moved):
    log = pair.desk.json("log", "memory")
    assert [(entry["action"], entry["path"]) for entry in log] == [
        ("edit", NEW),
        ("move", NEW),
        ("edit", OLD),
        ("edit", OLD),
    ]
    assert [entry["id"] for entry in log] == moved
    assert [pair.desk.run("show", NEW, "--at", id).stdout for id in moved] == [MOVED + LATER, MOVED, SECOND, FIRST]

    def changes(*options):
        return [line for line in pair.desk.run("diff", NEW, *options).stdout.splitlines()[3:] if line[0] != " "]

    assert changes("--to", moved[1]) == ["-- next: [[trips/oslo]]", "+- next: [[travel/oslo]]"]
    assert changes("--to", moved[2]) == ["+- saw the Pantheon"]
    assert [line["id"] for line in pair.desk.json("blame", NEW)] == [moved[3]] * 4 + [moved[2], moved[1], moved[0]]
    write(pair.ann / OLD, "# Something else\n")
    assert [entry["id"] for entry in pair.desk.json("log", NEW)] == moved
    pair.desk.run("restore", NEW, "--to", moved[3])
    assert (pair.agreed(NEW), pair.agreed(OLD)) == (FIRST, "# Something else\n")


def test_the_move_is_taken_back_with_what_was_written_since(pair, moved):
    undo = pair.desk.json("undo", moved[1])["id"]
    assert (pair.agreed(OLD), pair.agreed(NEW)) == (SECOND + LATER, None)
    assert [entry["id"] for entry in pair.laptop.json("log", OLD)] == [undo, *moved]
    pair.laptop.run("undo", undo)
    assert (pair.agreed(OLD), pair.agreed(NEW)) == (None, MOVED + LATER)
    assert not pair.conflicts()


def test_a_save_from_before_the_move_is_taken_back_under_the_new_name(pair, moved):
    pair.desk.run("undo", moved[2])
    assert (pair.agreed(OLD), pair.agreed(NEW)) == (None, MOVED.replace("- saw the Pantheon\n", "") + LATER)
    assert [entry["id"] for entry in pair.desk.json("log", NEW) if entry["undone"]] == [moved[2]]


def test_an_edit_that_followed_the_note_is_one_entry(pair):
    move(pair)
    write(pair.bob / OLD, read(pair.bob / OLD) + LATER)
    assert pair.agreed(NEW) == MOVED + LATER
    (entry,) = (entry for entry in pair.desk.json("log", NEW) if "umbrella" in entry["summary"])
    pair.desk.run("undo", entry["id"])
    assert (pair.agreed(OLD), pair.agreed(NEW)) == (None, MOVED)
