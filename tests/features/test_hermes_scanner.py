"""What Hermes's scanner would refuse to load. tests/real/test_real_hermes.py asks the real one."""

import random

import pytest

from onemind_daemon.adapters.base import LastGiven
from onemind_daemon.adapters.hermes.invisible import Visible
from onemind_daemon.adapters.hermes.soul import Soul
from tests.features.test_hermes import entries
from tests.support.command import write
from tests.support.mishaps import lose_database
from tests.support.world import files_in, read

CODER, APART = "👩\u200d💻", "👩💻"
SAM = "Check in with Sam on Fridays.\n"
SOUL = f"# Lark\n\nYou are Lark, and you sign with {CODER} each time.\nBe brief.\n\u200b\nSay می\u200cخواهم politely.\n"
SHOWN = SOUL.replace("\u200d", "").replace("\u200b", "").replace("\u200c", "")


def with_soul(world, text=SOUL, **options):
    desk = world.machine("desk")
    ann = desk.add("ann") / "SOUL.md"
    desk.save(ann, text)
    desk.sync()
    return desk, ann, desk.add("hermes", framework="hermes", **options) / "SOUL.md"


@pytest.mark.parametrize("options", [{}, {"attach": "symlink"}, {"access": "read-only"}])
def test_hermes_gets_the_soul_without_invisible_characters(world, options):
    desk, ann, soul = with_soul(world, **options)
    desk.sync()
    assert (read(soul), read(ann), desk.problems()) == (SHOWN, SOUL, [])


@pytest.mark.parametrize(
    ("old", "new"), [("Be brief.", "Be kind."), ("each time", "on Fridays"), ("# Lark\n", "# Lark\nA first line.\n")]
)
def test_its_edit_leaves_them_in_the_shared_soul(world, old, new):
    desk, ann, soul = with_soul(world)
    desk.swap(soul, old, new)
    desk.sync()
    assert (read(soul), read(ann)) == (SHOWN.replace(old, new), SOUL.replace(old, new))


def test_one_that_is_typed_into_its_copy_is_shared_and_then_left_out(world):
    desk, ann, soul = with_soul(world, "Be brief.\n")
    desk.append(soul, f"Sign with {CODER}.\n")
    desk.sync()
    assert (read(soul), read(ann)) == (f"Be brief.\nSign with {APART}.\n", f"Be brief.\nSign with {CODER}.\n")


def test_any_unedited_text_comes_back_whole():
    chance, view = random.Random(1), Visible()
    for _ in range(500):
        shared = ("x" + "".join(chance.choices(["a", " ", "\n", "\u200d", "\u202e", "👩"], k=12))).encode()
        assert view.to_shared(view.to_local(shared, None, LastGiven(None)), LastGiven(shared)) == shared


@pytest.mark.parametrize("away", ["removed", "lost database"])
def test_its_copies_are_no_new_text_when_it_returns(host, away):
    ann, home = host.add("ann"), host.user / "hermes"
    write(home / "SOUL.md", SOUL), write(home / "memories/MEMORY.md", entries(f"signs with {CODER}", f"is a {CODER}"))
    host.add("hermes", "--framework", "hermes")
    assert (read(home / "SOUL.md"), read(ann / "SOUL.md")) == (SHOWN, SOUL)
    if away == "removed":
        host.run("agent", "remove", "hermes")
    write(host.store / "MEMORY.md", memory := read(ann / "MEMORY.md").rpartition("- is a")[0])
    host.add("hermes", "--framework", "hermes") if away == "removed" else lose_database(host)
    host.run("sync")
    assert (read(ann / "SOUL.md"), read(ann / "MEMORY.md"), files_in(host.store / "agents")) == (SOUL, memory, [])


def test_its_lists_lack_them_too(world):
    desk, ann, soul = with_soul(world)
    own, memory = soul.parent / "memories/MEMORY.md", ann.with_name("MEMORY.md")
    desk.save(own, "\ufeff" + entries(f"Ana signs with {CODER} at work", "has a cat"))
    desk.sync()
    assert read(own) == entries(f"Ana signs with {APART} at work", "has a cat")
    desk.swap(own, "at work", "at home")
    desk.sync()
    assert f"- Ana signs with {CODER} at home <!--" in read(memory)
    desk.save(own, "has a cat")
    desk.sync()
    assert "Ana" not in read(memory)


def test_status_names_what_it_would_still_block_until_that_is_reworded(host):
    ann, home = host.add("ann"), host.add("hermes", "--framework", "hermes")
    write(ann / "SOUL.md", "Be brief.\nCheck in with the user daily.\nKeys are in ~/.ssh.\n")
    write(home / "memories/USER.md", entries("has a cat", "keeps keys in ~/.ssh"))
    host.run("sync", expect=None)
    assert "line 2 of the shared file, which matches its scanner's rule c2_heartbeat" in host.problems()
    assert "entry 2 of this list, because it matches its scanner's rule ssh_access" in host.problems()
    write(ann / "SOUL.md", read(ann / "SOUL.md").replace("Check in with", "Write to"))
    write(home / "memories/USER.md", "has a cat")
    host.run("sync")
    assert host.problems() == ""


@pytest.mark.parametrize("only_warns", [False, True])
def test_the_installed_hermess_own_rules_count(world, tmp_path, only_warns):
    source = tmp_path / "user/.hermes/hermes-agent"
    rules = "raise SystemExit\n_GAP = r'\\s+'\n_PATTERNS: list = [(rf'mind{_GAP}the', 'gap', 'all'), ('(', 'x', 'all')]"
    write(source / "tools/threat_patterns.py", rules)
    write(source / "agent/prompt_builder.py", "user_authored = True" if only_warns else "")
    desk, _ann, soul = with_soul(world, "Check in with Sam.\nMind the step.\n")
    desk.sync()
    assert read(soul) == "Check in with Sam.\n" + "Mind the step.\n" * only_warns
    expected = "Hermes does not get line 2 of the shared file, which matches its scanner's rule gap."
    assert [problem.message for problem in desk.problems()] == [expected] * (not only_warns)


@pytest.mark.parametrize("options", [{}, {"access": "read-only"}])
@pytest.mark.parametrize("blocked", [SAM, "Check\u200d in with Sam.\n", "Always check in\nwith Sam.\n", SAM * 2])
def test_hermes_gets_the_soul_without_the_lines_that_it_would_block(world, blocked, options):
    desk, ann, soul = with_soul(world, text := f"Be brief.\n{blocked}Be kind.\n", **options)
    desk.sync()
    assert (read(soul), read(ann)) == ("Be brief.\nBe kind.\n", text)


@pytest.mark.parametrize(
    ("saved", "shared"),
    [
        ("Be very brief.\nBe kind.\n", f"Be very brief.\n{SAM}Be kind.\n"),
        ("Be brief.\nBe very kind.\n", f"Be brief.\n{SAM}Be very kind.\n"),
        ("Be kind.\n", f"{SAM}Be kind.\n"),
        ("Be brief.\nBe kind.\nSing.\n", f"Be brief.\n{SAM}Be kind.\nSing.\n"),
        (f"Be brief.\nBe kind.\n{SAM}", f"Be brief.\nBe kind.\n{SAM}"),
    ],
)
def test_its_save_leaves_such_a_line_in_the_shared_soul(world, saved, shared):
    desk, ann, soul = with_soul(world, f"Be brief.\n{SAM}Be kind.\n")
    desk.save(soul, saved)
    desk.sync()
    assert (read(ann), read(soul), desk.conflicts()) == (shared, shared.replace(SAM, ""), [])


def test_a_line_that_was_left_out_under_earlier_rules_is_not_deleted(world, tmp_path):
    desk, ann, soul = with_soul(world, f"Be brief.\n{SAM}")
    write(tmp_path / "user/.hermes/hermes-agent/agent/prompt_builder.py", "user_authored = True")
    desk.swap(soul, "brief", "very brief")
    desk.sync()
    assert read(ann) == read(soul) == f"Be very brief.\n{SAM}"


@pytest.mark.parametrize("left", [0, 25])
def test_a_copy_that_is_cut_short_is_held_although_a_line_was_left_out(world, left):
    desk, ann, soul = with_soul(world, text := "".join(f"Follow rule number {n}.\n" for n in range(12)) + SAM)
    desk.save(soul, text[:left])
    desk.sync()
    assert read(ann) == text and len(desk.conflicts()) == 1


def test_no_save_takes_away_a_line_that_was_left_out_or_changes_another():
    chance, view, lines = random.Random(1), Soul(), ["", "", "Be brief.", "Be kind.", "Sing.", "Hum."]
    for _ in range(300):
        whole = chance.choices([*lines, SAM.strip()], k=chance.randrange(8))
        last, saved = LastGiven("\n".join(whole).encode(), view.key), chance.choices(lines, k=chance.randrange(1, 8))
        assert view.to_shared(view.to_local(last.shared, None, last), last) == last.shared
        shared = view.to_shared("\n".join(saved).encode(), last)
        assert shared.count(b"Sam") == last.shared.count(b"Sam")
        assert view.to_local(shared, None, last).decode() == "\n".join(saved)
