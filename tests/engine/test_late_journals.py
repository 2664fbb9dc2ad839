"""What is done in the store itself, or through a symlink, while the sync client is still bringing other things."""

import pytest

from onemind_daemon.history import resolve
from tests.support.world import read

NOTE, SCRIPT = "memory/plans.md", "memory/backup.sh"
TEXT = "# Plans\n\n- visit the lighthouse in spring\n- repaint the garden fence\n"


@pytest.fixture
def pair(world):
    a = world.machine("a")
    a.save(a.store / NOTE, TEXT)
    a.save(a.store / SCRIPT, "echo one\n")
    ann = a.add("ann")
    b = world.machine("b")
    b.add("bob")
    world.settle()
    return a, ann, b


def delete_a_file_that_is_ahead_of_its_journal(world, pair, path):
    """Ann deletes it and makes it anew. The other machine takes that for an edit which has beaten the deletion."""
    a, ann, b = pair
    anew = read(ann / path) + "# begun anew\n"
    (ann / path).unlink()
    a.sync()
    journal_of_deletion = [name for name in world.differing(a, b) if name.startswith("_onemind")]
    a.save(ann / path, anew)
    a.sync()
    for names in ([path], journal_of_deletion):
        for name in names:
            world.carry(a, b, name)
        b.sync()
    (b.store / path).unlink()
    b.step()
    b.stop()
    assert [conflict.kind for conflict in b.conflicts()] == ["delete"]


@pytest.mark.parametrize("path", [NOTE, SCRIPT])
def test_a_deletion_that_passed_for_an_echo_applies_once_the_journal_has_come(world, pair, path):
    delete_a_file_that_is_ahead_of_its_journal(world, pair, path)
    assert world.agreed(path) is None
    assert not world.conflicts()


@pytest.mark.parametrize("path", [NOTE, SCRIPT])
def test_it_does_not_apply_if_a_person_has_chosen_to_keep_the_file(world, pair, path):
    delete_a_file_that_is_ahead_of_its_journal(world, pair, path)
    (conflict,) = (b := pair[2]).conflicts()
    resolve.resolve(b.engine, conflict, [[side.machine for side in conflict.sides].index("b")])
    assert "begun anew" in world.agreed(path)


def cross(world, pair, path, ours, theirs):
    """Ann saves `theirs`. The other machine hears of it, and goes on to `ours` without ever having held it."""
    a, ann, b = pair
    a.save(ann / path, theirs)
    a.sync()
    world.deliver(a, b, only="journal")
    b.step()
    b.save(b.workspaces["bob"] / path, read(b.workspaces["bob"] / path) + ours)
    b.sync()
    world.time += 30


@pytest.mark.parametrize("path", [NOTE, SCRIPT])
@pytest.mark.parametrize("keeps_times", [True, False])
def test_an_old_text_with_a_new_time_is_a_save_if_the_sync_client_keeps_times(world, pair, path, keeps_times):
    a, ann, b = pair
    world.time += 2 * 86_400
    if keeps_times:
        a.save(ann / "memory/other.md", "- comes with its own time\n")
        a.sync()
        world.deliver(a, b)
        b.sync()
    cross(world, pair, path, "# Bob's afterthought\n", theirs := read(ann / path) + "# Ann's addition\n")
    b.save(b.store / path, theirs, by_rename=True)
    b.sync()
    assert ("afterthought" not in read(b.store / path) or bool(b.engine.document(path).doubts())) == keeps_times
