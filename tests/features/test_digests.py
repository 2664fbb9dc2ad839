"""QwenPaw's digest travels, and each workspace's stays apart from the others'."""

import json
import shutil

import pytest

from onemind_daemon.adoption.machine import join_store
from onemind_daemon.adoption.renaming import rename_agent
from onemind_daemon.store.settings import Identity
from tests.privacy.scenes import qwenpaw_on
from tests.support.command import wait_until, write
from tests.support.dreams import NODE, SOURCE, node, received, stored
from tests.support.mishaps import call, holding
from tests.support.world import files_in, read

TEA = node("The user drinks green tea.")


@pytest.fixture
def desk(world):
    return world.machine("desk")


@pytest.fixture
def paw(desk):
    desk.save((folder := desk.add("paw", "auto", "qwenpaw")) / NODE, TEA)
    desk.sync()
    return folder


def writers(machine):
    return sorted({path.split("/")[0] for path in files_in(machine.store / "digest")})


def name_machine(machine, name):
    machine.stop()
    join_store(machine.home, Identity(name, {"CLOUD": str(machine.store)}), machine.clock)


@pytest.mark.parametrize("other", ["paw", "kit"])
def test_a_week_of_nights_on_two_machines_asks_nothing_and_mixes_nothing(world, desk, other):
    laptop, world.keeps_conflict_copies = world.machine("laptop"), True
    spaces = {"paw@desk": (desk, desk.add("paw", "auto", "qwenpaw"))}
    world.settle()
    spaces[f"{other}@laptop"] = laptop, laptop.add(other, "auto", "qwenpaw")
    written = {writer: {} for writer in spaces}
    for night in range(1, 8):
        notes = [f"memory/2026-01-0{day}/breakfast.md" for day in range(1, night + 1)]
        desk.save(spaces["paw@desk"][1] / notes[-1], f"- had {night} cups of tea\n")
        world.settle()
        world.time += 86_400
        for (writer, (machine, folder)), verb in zip(spaces.items(), ("drinks", "prefers"), strict=True):
            fact = f"The user {verb} {night} cups of tea."
            for text in (node(fact, *notes[:-1]), node(fact, *notes)):  # the fact, and then its link
                machine.save(folder / NODE, text)
                machine.sync()
            machine.save(folder / (new := f"digest/wiki/{verb}-{night}.md"), node(f"Tea is {night} years old."))
            written[writer] |= {place: read(folder / place) for place in (NODE, new)}
        world.settle()
        assert world.conflicts() == [] and desk.problems() == laptop.problems() == []
        assert not any(machine.engine.history.review_items(machine.clock.now()) for machine in (desk, laptop))
    for (writer, (machine, folder)), neighbour in zip(spaces.items(), reversed(spaces), strict=True):
        has = {place: read(folder / place) for place in files_in(folder) if "digest/" in place}
        assert has == written[writer] | {received(neighbour, at): text for at, text in written[neighbour].items()}
        in_store = {path: read(machine.store / path) for path in files_in(machine.store) if path.startswith("digest/")}
        assert in_store == {stored(each, at): text for each in written for at, text in written[each].items()}


@pytest.mark.parametrize(
    ("framework", "place"),
    [("generic", received()), ("openclaw", received()), ("qwenpaw", received()), ("codex", f"onemind/{stored()}")],
)
def test_another_agent_gets_it_and_can_correct_it(desk, paw, framework, place):
    ann = desk.add("ann", "auto", framework)
    desk.swap(ann / place, "the user said so", "the doctor said so")
    desk.sync()
    assert read(paw / NODE) == TEA.replace("the user said so", "the doctor said so")
    (paw / NODE).unlink()
    desk.sync()
    assert not holding(ann, "green tea") and writers(desk) == []


@pytest.mark.parametrize("framework", ["generic", "openclaw", "hermes", "codex"])
def test_another_frameworks_folder_of_that_name_is_its_own(world, desk, paw, framework):
    desk.save(world.root / "desk/ann/digest/personal/tea.md", "- the weekly newsletter\n")
    ann = desk.add("ann", "auto", framework)
    assert files_in(ann / "digest") == ["personal/tea.md"] and not holding(ann / "digest", "green tea")
    assert not holding(desk.store, "newsletter")


def test_no_folder_appears_while_nothing_is_distilled(desk):
    frameworks = ("generic", "qwenpaw", "openclaw", "hermes", "codex")
    folders = [desk.add(name, "auto", name) for name in frameworks] + [desk.store]
    (desk.add("new", "auto", "qwenpaw") / "digest/wiki").mkdir(parents=True)  # as QwenPaw does by itself
    desk.sync()
    assert [found for folder in folders for found in folder.rglob("*digest")] == []


@pytest.mark.parametrize("attach", ["symlink", "hardlink"])
def test_it_is_mirrored_where_the_notes_are_linked(desk, attach):
    desk.save((paw := desk.add("paw", attach, "qwenpaw")) / NODE, TEA)
    desk.sync()
    assert read(desk.store / stored()) == TEA and not (paw / NODE).samefile(desk.store / stored())


@pytest.mark.parametrize("change", ["agent renamed", "machine renamed", "database lost"])
def test_it_keeps_its_folder(desk, paw, change):
    if change == "agent renamed":
        rename_agent(desk.engine, "paw", "helper")
    elif change == "machine renamed":
        name_machine(desk, "study")
    else:
        desk.stop()
        desk.home.database.unlink()
    desk.append(paw / NODE, "- It was said again.\n")
    desk.sync()
    assert writers(desk) == ["paw@desk"] and read(desk.store / stored()) == read(paw / NODE)
    assert read(paw / NODE) == TEA + "- It was said again.\n" and not (paw / "shared-digest").exists()


def test_a_copy_of_a_machine_takes_a_folder_of_its_own(desk, paw):
    name_machine(desk, "study")
    shutil.copy(desk.home.database, desk.home.root / "copy").replace(desk.home.database)
    desk.append(paw / NODE, "- It was said again.\n")
    desk.sync(), desk.sync()
    assert read(desk.store / stored()) == read(paw / received()) == TEA and not desk.conflicts()
    assert read(desk.store / stored("paw@study")) == read(paw / NODE) == TEA + "- It was said again.\n"


def test_a_new_workspace_gets_its_agents_digest_back(world, desk, paw):
    assert read(desk.add("paw", "auto", "qwenpaw", folder=world.root / "desk/rebuilt") / NODE) == TEA


def test_two_machines_of_one_name_get_a_folder_each(world, desk, paw):
    name_machine(twin := world.machine("twin"), "desk")
    world.settle()
    twin.save((other := twin.add("paw", "auto", "qwenpaw")) / NODE, coffee := node("The user drinks black coffee."))
    world.settle()
    assert world.conflicts() == [] and len(writers(desk)) == 2
    assert (read(paw / NODE), read(other / NODE), read(other / received())) == (TEA, coffee, TEA)


@pytest.mark.parametrize("wiper", ["paw", "ann"])
def test_a_wiped_digest_is_held_and_put_back(desk, paw, wiper):
    desk.save(paw / "digest/wiki/kettles.md", node("Kettles boil water."))
    desk.save(paw / "MEMORY.md", "- lives in Lisbon\n")
    ann = desk.add("ann")
    shutil.rmtree(paw / "digest" if wiper == "paw" else ann / "shared-digest")
    desk.sync()
    assert desk.conflicts() and read(paw / NODE) == read(ann / received()) == read(desk.store / stored()) == TEA


def test_a_file_that_is_named_digest_is_left_alone(desk):
    desk.save((paw := desk.add("paw", "auto", "qwenpaw")) / "digest", "a list\n")
    desk.sync()
    assert not holding(desk.store, "a list") and read(paw / "digest") == "a list\n" and desk.problems() == []


def test_the_plan_counts_it_and_a_link_to_elsewhere_waits_for_a_yes(host):
    paw = qwenpaw_on(host)
    write(paw / NODE, TEA), write(paw / SOURCE, "- had tea\n")
    assert "shares 2 notes" in host.run("up", expect=2).stdout
    (paw / "digest").rename(vault := host.user / "vault")
    (paw / "digest").symlink_to(vault)
    said = host.run("agent", "discover", "--yes", expect=None).stdout
    assert "shares 1 note" in said and f"digest is a link to {vault}, and is left alone" in said
    assert not holding(host.store, "green tea") and host.problems() == ""
    assert f"This is a link to {vault}" in host.run("status", expect=None).stdout
    host.run("agent", "add", "qwenpaw", "--follow-links")
    assert read(host.store / stored("qwenpaw@desk")) == TEA


def test_the_tools_read_and_write_it_by_its_path_in_the_store(host):
    write(host.user / "paw" / NODE, TEA)
    paw, _ = host.add("paw", "--framework", "qwenpaw"), host.add("ann")
    for agent, path in (("ann", stored()), ("ann", received()), ("paw", stored())):
        page = json.loads(json.loads(call(host, agent, "memory_read", path=path)))
        before = read(paw / NODE)
        assert (page["path"], page["text"]) == (stored(), before)
        text = f"{before}- {agent} confirmed it in {path}\n"
        call(host, agent, "memory_write", path=path, text=text, version=page["version"])
        assert read(paw / NODE) == text


def test_the_daemon_watches_a_digest_that_comes_after_its_start(host):
    paw, ann = host.add("paw", "--framework", "qwenpaw"), host.add("ann")
    host.start()
    for text in (TEA, node("The user drinks oolong.")):
        write(paw / NODE, text)
        wait_until(lambda text=text: read(ann / received()) == text, 20)
    write(ann / received(), text := text + "- Ann heard it too.\n")
    wait_until(lambda: read(paw / NODE) == text, 20)


@pytest.mark.parametrize("had_one", [True, False])
def test_eject_leaves_it_or_restores_what_was_there(host, had_one):
    if had_one:
        write(host.user / "paw" / NODE, TEA)
    paw, kit = (host.add(name, "--framework", "qwenpaw") for name in ("paw", "kit"))
    for folder in (paw, kit):
        write(folder / NODE, oolong := node("The user drinks oolong."))
    host.run("agent", "remove", "paw", "--restore-originals")
    host.run("eject", "--yes")
    assert (read(paw / NODE), read(kit / NODE)) == (TEA if had_one else None, oolong)
    assert read(host.store / stored()) == read(host.store / stored("kit@desk")) == oolong
