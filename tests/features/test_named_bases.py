"""A plugin says what its model reads and is about to write, and the engine takes the save as it was meant."""

import json
import subprocess

import pytest

from tests.support.command import write
from tests.support.mishaps import holding
from tests.support.saves import doubts
from tests.support.world import read

MEMORY = "# Memory\n- Lives in Lisbon\n- Drinks green tea\n"
CAT, CHESS = "- Has a cat\n", "- Plays chess\n"


class Model:
    """Ann's, with a plugin around its file tools. No daemon runs, so a test says when saves are captured."""

    def __init__(self, host, session="s1", path="MEMORY.md"):
        self.host, self.session, self.file = host, session, host.user / "ann" / path

    def ask(self, what, **details):
        about = {"workspace": str(self.host.user / "ann"), "session": self.session, "call": "call_0"}
        return json.loads(self.host.run("hook", stdin=json.dumps({"version": 1, "ask": what} | about | details)).stdout)

    def read(self, shown=None):
        self.ask("read", paths=[str(self.file)], shown=shown or read(self.file))

    def announce(self, **change):
        self.changes = [{"path": str(self.file)} | change]
        return self.ask("guard", changes=self.changes)

    def write(self, text):
        if not (objection := self.announce(text=text)):
            write(self.file, text)
        return objection

    def edit(self, old, new):
        assert self.announce(edits=[{"old": old, "new": new}]) == ""
        write(self.file, read(self.file).replace(old, new))

    def fail(self):
        self.ask("failed", changes=self.changes)


@pytest.fixture
def attach():
    return "auto"


@pytest.fixture
def ann(host, attach):
    write(host.store / "MEMORY.md", MEMORY)
    host.add("ann", "--attach", attach), host.add("bob")
    return Model(host)


def bob_saves(host, text, path="MEMORY.md"):
    """An indexer opens Ann's copy, so that opening proves nothing."""
    write(host.user / "bob" / path, text)
    host.run("sync")
    read(host.user / "ann" / path)


def outcome(host, path="MEMORY.md"):
    host.run("sync")
    assert doubts(host, path) == []
    assert read(host.user / "ann" / path) == read(host.user / "bob" / path)
    return read(host.store / path)


LINKS = pytest.mark.parametrize("attach", ["auto", "symlink", "hardlink"])


def test_without_a_name_these_saves_cannot_be_told_apart(host, ann):
    bob_saves(host, MEMORY + CAT)
    write(ann.file, CHESS + MEMORY)
    host.run("sync")
    assert len(doubts(host)) == 1


@LINKS
def test_a_rewrite_of_what_was_read_stands(host, ann):
    bob_saves(host, MEMORY + CAT)
    ann.read()
    assert (ann.write(CHESS + MEMORY), outcome(host)) == ("", CHESS + MEMORY)


@LINKS
@pytest.mark.parametrize("text", [CHESS + MEMORY, MEMORY])
def test_a_rewrite_keeps_what_came_after_the_read(host, ann, text):
    ann.read()
    bob_saves(host, MEMORY + CAT)
    assert (ann.write(text), outcome(host)) == ("", text + CAT)


def test_the_name_survives_a_delivery_before_the_write(host, ann):
    ann.read()
    ann.announce(text=MEMORY)  # changes nothing, and names nothing
    ann.announce(text=CHESS + MEMORY)
    bob_saves(host, MEMORY + CAT)
    write(ann.file, "\ufeff" + (CHESS + MEMORY).replace("\n", "\r\n"))
    host.run("sync")
    assert (read(host.store / "MEMORY.md"), doubts(host)) == (CHESS + MEMORY + CAT, [])


def test_a_file_that_was_never_read_loses_nothing_and_the_retry_goes_through(host, ann):
    objection = ann.write("# Memory\n" + CHESS)
    assert "> - Lives in Lisbon\n> - Drinks green tea\n" in objection and "> # Memory" not in objection
    bob_saves(host, MEMORY + CAT)
    assert ann.write("# Memory\n- Drinks tea in Lisbon\n" + CHESS) == ""
    assert sorted(outcome(host).splitlines(True)) == ["# Memory\n", "- Drinks tea in Lisbon\n", CAT, CHESS]


def test_a_write_that_keeps_every_line_needs_no_read(host, ann):
    assert (ann.write(MEMORY + CHESS), outcome(host)) == ("", MEMORY + CHESS)


def test_only_the_lines_that_were_shown_count_as_read(host, ann):
    ann.read(shown="# Memory\n- Lives in Lisbon\n[the rest is cut]")
    assert "> - Drinks green tea" in ann.write("# Memory\n")
    other = Model(host, "s2")
    other.read(shown="# Memory\n- Lives in Lisbon\n"), other.read(shown="- Drinks green tea\n")
    assert (other.write("# Memory\n" + CHESS), outcome(host)) == ("", "# Memory\n" + CHESS)


def test_a_line_that_goes_between_the_read_and_the_plugins_word_of_it_is_not_brought_back(host, ann):
    bob_saves(host, "# Memory\n- Lives in Lisbon\n")
    ann.read(shown=MEMORY)
    assert "> - Drinks green tea" in ann.write(MEMORY + CHESS).partition("bring back")[2]


def test_a_long_file_is_not_lost_by_the_lines_that_an_objection_had_no_room_for(host, ann):
    bob_saves(host, "".join(f"- Fact {n} {'x' * 90}\n" for n in range(500)))
    first, second = ann.write(CHESS), ann.write(CHESS)
    assert "read the file first" in first and "Fact 0 " in first and "Fact 0 " not in second and "Fact 300 " in second


def test_its_own_write_is_what_a_model_last_read(host, ann):
    ann.read(), ann.write(MEMORY + CHESS), host.run("sync")
    assert ann.write("# Memory\n- Lives in Lisbon\n" + CHESS) == ""
    host.run("sync"), bob_saves(host, "# Memory\n" + CHESS + CAT)
    missed, _, gone = ann.write("# Memory\n- Lives in Lisbon\n").partition("bring back")
    assert ("> - Has a cat" in missed, "> - Lives in Lisbon" in gone, "chess" in missed) == (True, True, False)
    assert (ann.write("# Memory\n" + CAT), outcome(host)) == ("", "# Memory\n" + CAT)


def test_a_line_that_was_learnt_elsewhere_is_not_doubled(host, ann):
    ann.read()
    bob_saves(host, MEMORY + CAT)
    assert (ann.write(CAT + MEMORY + CHESS), outcome(host)) == ("", CAT + MEMORY + CHESS)


@pytest.mark.parametrize("captured", [None, 0, 1])
def test_saves_that_follow_one_another_pass_their_base_on(host, ann, captured):
    bob_saves(host, MEMORY + CAT)
    ann.read()
    texts = [CHESS + MEMORY, CHESS + MEMORY + "- Runs\n", "# Memory\n- Swims\n- Lives in Lisbon\n"]
    ann.write(texts[0])
    for number, text in enumerate(texts[1:]):
        assert ann.announce(text=text) == ""
        if number == captured:
            host.run("sync")
        write(ann.file, text)
    assert outcome(host) == texts[-1]


def test_a_save_that_the_daemon_has_not_captured_is_not_overwritten_unseen(host, ann):
    other = Model(host, "s2")
    ann.read(), other.read(), other.write(MEMORY + CAT)
    assert "> - Has a cat" in ann.write(MEMORY + CHESS)


@LINKS
def test_an_edit_stands_on_the_newest_version(host, ann):
    bob_saves(host, MEMORY + CAT)
    ann.edit(CAT, CHESS)
    assert outcome(host) == MEMORY + CHESS
    assert "> - Lives in Lisbon" in ann.write(CHESS)


@pytest.mark.parametrize("tool_finds_delivery", [True, False])
def test_an_edit_is_known_on_either_side_of_a_delivery(host, ann, tool_finds_delivery):
    bob_saves(host, MEMORY + CAT)
    ann.announce(edits=[{"old": CAT, "new": CHESS}])
    bob_saves(host, "- Runs\n" + MEMORY + CAT)
    write(ann.file, ("- Runs\n" if tool_finds_delivery else "") + MEMORY + CHESS)
    assert outcome(host) == "- Runs\n" + MEMORY + CHESS


def test_a_patch_is_an_edit(host, ann):
    bob_saves(host, MEMORY + CAT)
    patch = f"*** Begin Patch\n*** Update File: MEMORY.md\n@@\n - Drinks green tea\n-{CAT}+{CHESS}*** End Patch"
    assert ann.ask("guard", patch=patch, directory=str(ann.file.parent)) == ""
    write(ann.file, MEMORY + CHESS)
    assert outcome(host) == MEMORY + CHESS
    patch = f"*** Begin Patch\n*** Add File: MEMORY.md\n+{CHESS}*** End Patch"
    assert "> - Lives in Lisbon" in ann.ask("guard", patch=patch, directory=str(ann.file.parent))


def test_a_write_that_never_happened_names_no_other_save(host, ann):
    bob_saves(host, MEMORY + CAT)
    ann.read(), ann.announce(text=CHESS + MEMORY), ann.announce(edits=[{"old": CAT, "new": ""}])
    write(ann.file, MEMORY + "- Runs\n")  # from an editor that has had the file open for long
    host.run("sync")
    assert CAT in read(host.store / "MEMORY.md")


def test_a_failed_write_is_withdrawn_and_the_read_before_it_still_counts(host, ann):
    bob_saves(host, MEMORY + CAT)
    ann.read(), ann.announce(text=CHESS + MEMORY), ann.fail()
    write(ann.file, CHESS + MEMORY)  # someone else's
    host.run("sync")
    assert CAT in read(host.store / "MEMORY.md")
    assert ann.write(MEMORY) == ""


def test_a_name_serves_once(host, ann):
    ann.read(), ann.write(MEMORY + CHESS), host.run("sync", "--dry-run"), host.run("sync")
    bob_saves(host, MEMORY + CHESS + CAT)
    write(ann.file, MEMORY + CHESS)
    host.run("sync")
    assert read(host.store / "MEMORY.md") == MEMORY + CHESS


def test_a_new_note_is_joined_with_one_that_arrives_first(host, ann):
    ann = Model(host, path="memory/plans.md")
    ann.announce(text="# Plans\n" + CHESS)
    bob_saves(host, "# Plans\n" + CAT, "memory/plans.md")
    write(ann.file, "# Plans\n" + CHESS)
    assert sorted(outcome(host, "memory/plans.md").splitlines(True)) == ["# Plans\n", CAT, CHESS]


def test_a_script_that_was_replaced_after_the_read_is_a_conflict(host, ann):
    bob_saves(host, "echo one\n", "memory/run.sh")
    (ann := Model(host, path="memory/run.sh")).read()
    bob_saves(host, "echo two\n", "memory/run.sh")
    ann.write("echo three\n"), host.run("sync", expect=None)
    assert len(host.json("conflicts")) == 1


def test_a_rewrite_from_before_a_forget_does_not_bring_the_secret_back(host, ann):
    secret = "- The safe opens with 7351942\n"
    bob_saves(host, MEMORY + secret)
    ann.read(), host.run("forget", "7351942")
    ann.write(CHESS + MEMORY + secret)
    assert "7351942" not in outcome(host) and holding(host.store, "7351942") == []


def test_naming_stores_no_text_and_leaves_the_database_alone(host, ann):
    before = (host.home / "state.db").read_bytes()
    ann.read(), ann.write(MEMORY + CHESS), ann.edit(CHESS, CAT)
    assert [holding(host.home / "writers", text) for text in ("Lisbon", "chess", "a cat")] == [[], [], []]
    assert (host.home / "state.db").read_bytes() == before


def test_an_objection_shows_only_the_agents_own_shared_files(host, ann):
    write(host.user / "ann/private.md", "- mine\n")
    for path in (host.store / "MEMORY.md", host.user / "bob/MEMORY.md", host.user / "ann/private.md"):
        assert ann.ask("guard", changes=[{"path": str(path), "text": CHESS}]) == ""


def test_claude_codes_hook_names_its_edit_and_never_blocks_one(host):
    write(host.store / "MEMORY.md", MEMORY)
    host.add("ann", "--framework", "claude-code"), host.add("bob")
    file = host.user / "ann/onemind/MEMORY.md"
    (group,) = json.loads(read(host.user / "ann/settings.json"))["hooks"]["PreToolUse"]

    def hook(event):
        command = group["hooks"][0]["command"]
        done = subprocess.run(command, shell=True, env=host.env, input=event.encode(), capture_output=True)
        assert (done.returncode, done.stdout) == (0, b"")
        return done.stderr

    bob_saves(host, MEMORY + CAT), read(file)
    assert not hook(json.dumps({"tool_input": {"file_path": str(file), "old_string": CAT, "new_string": CHESS}}))
    write(file, MEMORY + CHESS), host.run("sync")
    assert (read(host.store / "MEMORY.md"), doubts(host)) == (MEMORY + CHESS, [])
    hook("not JSON")
    write(host.home / "agents.json", "broken")
    hook(json.dumps({"tool_input": {"file_path": str(file), "content": ""}}))
