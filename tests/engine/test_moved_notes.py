"""A note that an editor renames, mending its links, has moved."""

import pytest

from tests.support.world import files_in, read

COUNT = 12
OLD, NEW = "memory/trips/t3.md", "memory/travel/t3.md"


def note(number, folder="trips"):
    return (
        f"# Trip {number}\n\n- cost: {number}50\n- nights: {number + 2}\n- next: [[{folder}/t{(number + 1) % COUNT}]]\n"
    )


@pytest.fixture
def desk(world):
    desk = world.machine("desk", agents=[("ann", "mirror"), ("cy", "mirror")])
    desk.save(desk.store / "MEMORY.md", "- stays\n")
    desk.save(desk.store / "memory/trips/map.png", b"\0a map")
    for number in range(COUNT):
        desk.save(desk.store / f"memory/trips/t{number}.md", note(number))
    desk.sync()
    return desk


@pytest.fixture
def laptop(world, desk):
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    world.settle()
    world.time += 86_400
    return laptop


def move(device, root, old="trips", new="travel", meanwhile=lambda: None):
    (root / "memory" / old).rename(root / "memory" / new)
    meanwhile()
    for file in (root / "memory" / new).glob("*.md"):
        device.save(file, read(file).replace(f"[[{old}/", f"[[{new}/"))


def assert_moved(world, folder="travel", **edited):
    world.settle()
    notes = {f"t{number}": note(number, folder) for number in range(COUNT)} | edited
    wanted = {f"{folder}/{name}.md": text for name, text in notes.items()} | {f"{folder}/map.png": "\0a map"}
    for machine in world.machines:
        for root in (replica.parent / "memory" for replica in machine.replicas("MEMORY.md")):
            assert {path: read(root / path) for path in files_in(root)} == wanted
    assert not world.conflicts()


def records(machine, path):
    return list(machine.engine.history.document(path).history.records.values())


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("where", ["workspace", "store"])
def test_a_renamed_folder_stands_once_and_says_where_it_came_from(world, desk, laptop, where, running):
    move(desk, desk.workspaces["ann"] if where == "workspace" else desk.store, meanwhile=desk.step if running else list)
    for _ in range(4 * running):
        desk.step()
        world.time += 6
        assert not desk.conflicts()
    assert_moved(world)
    for name in [*(f"t{number}.md" for number in range(COUNT)), "map.png"]:
        old, new = f"memory/trips/{name}", f"memory/travel/{name}"
        assert records(laptop, new)[0].moved_from == old
        assert {record.moved_to for record in records(laptop, old) if record.kind == "remove"} == {new}


@pytest.mark.parametrize("edit", ["adds", "corrects", "changes the link's line"])
@pytest.mark.parametrize("editor", ["another agent", "another machine"])
def test_an_edit_made_meanwhile_follows(world, desk, laptop, editor, edit):
    old, new = {
        "adds": ("- nights", "- hotel: Adlon\n- nights"),
        "corrects": ("cost: 350", "cost: 375"),
        "changes the link's line": ("- next: [[trips/t4]]", "- the last trip"),
    }[edit]
    machine, agent = (desk, "cy") if editor == "another agent" else (laptop, "bob")
    machine.swap(machine.workspaces[agent] / OLD, old, new)
    move(desk, desk.workspaces["ann"])
    assert_moved(world, t3=note(3).replace(old, new).replace("trips/", "travel/"))


def test_edits_follow_one_after_another_and_through_a_second_move(world, desk, laptop):
    move(desk, desk.workspaces["ann"])
    desk.sync()
    move(desk, desk.workspaces["ann"], "travel", "journeys")
    desk.sync()
    for line in ("- hotel: Adlon\n", "- went by train\n"):
        laptop.append(laptop.workspaces["bob"] / OLD, line)
        laptop.sync()
        world.deliver(laptop, desk, only="journal")
        desk.sync()
    assert_moved(world, "journeys", t3=note(3, "journeys") + "- hotel: Adlon\n- went by train\n")


def test_a_buffer_that_is_saved_under_the_old_name_afterwards_follows(world, desk, laptop):
    move(desk, desk.workspaces["ann"])
    world.settle()
    laptop.save(laptop.workspaces["bob"] / OLD, note(3) + "- hotel: Adlon\n")
    assert_moved(world, t3=note(3, "travel") + "- hotel: Adlon\n")


@pytest.mark.parametrize("first", ["trips", "travel"])
@pytest.mark.parametrize("mover", ["phone", "machine"])
def test_the_sync_client_may_bring_either_half_first(world, desk, laptop, mover, first):
    source = world.phone() if mover == "phone" else laptop
    move(source, source.store)
    if source is laptop:
        laptop.sync()
    for half in sorted(["trips", "travel"], key=lambda half: half != first):
        if half == "trips":
            desk.append(desk.workspaces["ann"] / OLD, "- hotel: Adlon\n")
        for path in (path for path in world.differing(source, desk) if half in path):
            world.carry(source, desk, path)
        desk.sync()
        world.time += 120
    assert_moved(world, t3=note(3, "travel") + "- hotel: Adlon\n")
    assert "memory/trips/t5.md" in {record.moved_from for record in records(desk, "memory/travel/t5.md")}


@pytest.mark.parametrize("where", ["workspace", "store"])
def test_a_folder_can_get_its_old_name_back(world, desk, laptop, where):
    root = desk.workspaces["ann"] if where == "workspace" else desk.store
    for names in (("trips", "travel"), ("travel", "trips")):
        move(desk, root, *names)
        world.settle()
        world.time += 60
    assert_moved(world, "trips")


def test_a_new_note_may_take_the_old_name(world, desk, laptop):
    move(desk, desk.workspaces["ann"])
    world.settle()
    laptop.save(laptop.workspaces["bob"] / OLD, "# Trip 3\n\n- quite another trip\n")
    assert (world.agreed(OLD), world.agreed(NEW)) == ("# Trip 3\n\n- quite another trip\n", note(3, "travel"))


def test_a_note_that_is_only_much_like_a_deleted_one_loses_no_line(world, desk, laptop):
    (desk.workspaces["ann"] / OLD).unlink()
    desk.save(desk.workspaces["ann"] / NEW, another := note(3).replace("nights: 5", "nights: 9"))
    laptop.swap(laptop.workspaces["bob"] / OLD, "- cost: 350\n", "")
    assert (world.agreed(NEW), world.agreed(OLD)) == (another, note(3).replace("- cost: 350\n", ""))
    assert [conflict.kind for conflict in world.conflicts()] == ["delete"]


def test_new_notes_from_the_same_template_do_not_hide_a_mass_deletion(world, desk, laptop):
    ann = desk.workspaces["ann"]
    for number in range(COUNT):
        (ann / f"memory/trips/t{number}.md").unlink()
        desk.save(ann / f"memory/trips/next{number}.md", note(number + 100))
    world.settle()
    assert [(conflict.kind, len(conflict.paths)) for conflict in world.conflicts()] == [("reset", COUNT)]


@pytest.mark.parametrize("name", ["travel", "voyages"], ids=["looked at first", "looked at last"])
@pytest.mark.parametrize("attach", ["symlink", "hardlink"])
def test_a_folder_of_links_moves_too(world, desk, attach, name):
    folder = desk.add("dee", attach)
    world.time += 86_400
    move(desk, folder, new=name)
    assert_moved(world, name)
