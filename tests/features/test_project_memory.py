"""A project's memory follows its repository."""

import json
import shutil
from contextlib import closing

import pytest

from onemind_daemon.adapters.terminal.project_notes import slug_of
from onemind_daemon.adoption import agents
from onemind_daemon.local.project_list import kept_in_folders, projects_of
from onemind_daemon.local.projects import Survey
from onemind_daemon.store import layout
from onemind_daemon.store.database import Database
from onemind_daemon.store.repositories import pattern_of, project_of
from onemind_daemon.sync.file_sync import FileSync
from onemind_daemon.sync.session import dry_run
from tests.privacy.scenes import TOKEN
from tests.support.command import wait_until, write
from tests.support.mishaps import crash_after, holding
from tests.support.projects import (
    HTTPS,
    IN_STORE,
    INDEX,
    QUEUE,
    SHOP,
    claude_in,
    clone,
    gemini_in,
    set_remote,
    with_notes,
    worktree,
)
from tests.support.world import files_in, read

NOTES = ["MEMORY.md", "queue.md"]


def share(machine, *patterns):
    machine.engine.edit_manifest(lambda manifest: manifest.update(shared_projects=list(patterns)))


def coder(world, name, path, remote):
    """With `claude`, its clone as `shop`, and the memory folder of that as `notes`."""
    machine = world.machine(name)
    machine.claude = machine.add("claude", framework="claude-code")
    machine.work = world.root / name / "work"
    machine.shop = clone(machine.work / path, remote)
    machine.notes = claude_in(machine.claude, machine.shop)
    return machine


@pytest.fixture
def desk(world):
    with_notes((desk := coder(world, "desk", "shop", "git@example.com:acme/shop.git")).notes)
    share(desk, "example.com/acme/*")
    desk.sync()
    return desk


@pytest.fixture
def laptop(world, desk):
    return coder(world, "laptop", "code/the-shop", HTTPS)


def stamped(session, minute, body, description="why not Celery"):
    return (
        f"---\nname: queue\ndescription: {description}\nmetadata:\n  node_type: memory\n  type: project\n"
        f"  originSessionId: {session}\n  modified: 2026-03-01T10:{minute}:02.502Z\n---\n\n{body}"
    )


def kept_in(machine):
    return " ".join(problem.message for problem in kept_in_folders(machine.engine.reader()))


def test_every_clone_and_worktree_of_each_program_has_it(world, desk, laptop):
    gemini, tree = laptop.add("gemini", framework="gemini"), worktree(laptop.shop, laptop.work / "cart")
    claude_in(laptop.claude, tree)
    folders = [desk.notes, laptop.notes, claude_in(desk.claude, clone(desk.work / "again"))]
    folders += [gemini_in(gemini, laptop.shop, "the-shop"), gemini_in(gemini, tree, "cart")]
    other, before = claude_in(desk.claude, clone(desk.work / "blog", f"{HTTPS}-blog")), files_in(laptop.work)
    world.settle()
    for number, folder in enumerate(folders):
        desk.append(folder / "MEMORY.md", f"- fact number {number}\n")
    desk.save(folders[3] / "decisions/db.md", "Postgres 17.\n"), (folders[2] / "queue.md").unlink()
    desk.save(folders[3] / "skills/draft/SKILL.md", "A draft.\n"), desk.save(folders[1] / "dump.sql", "select 1;\n")
    world.settle()
    (index,) = {read(folder / "MEMORY.md") for folder in (*folders, desk.store / IN_STORE)}
    assert sorted(index.splitlines()[1:]) == [f"- fact number {number}" for number in range(5)]
    assert files_in(desk.notes) == files_in(folders[4]) == ["MEMORY.md", "decisions/db.md"]
    assert (files_in(other), files_in(laptop.work), world.conflicts(), laptop.problems()) == ([], before, [], [])


def test_two_memories_that_began_apart_merge(world):
    desk, laptop = coder(world, "desk", "shop", HTTPS), coder(world, "laptop", "code/shop", HTTPS)
    share(desk, SHOP), desk.save(desk.notes / "MEMORY.md", INDEX)
    desk.save(desk.notes / "queue.md", stamped("aaa", 10, "Celery was dropped for a table in Postgres.\n"))
    laptop.save(laptop.notes / "queue.md", stamped("bbb", 20, "Workers poll every two seconds.\n"))
    laptop.save(laptop.notes / "MEMORY.md", f"{INDEX}- [Tests](tests.md): need Docker\n")
    world.settle()
    assert (
        read(desk.notes / "MEMORY.md")
        == read(laptop.notes / "MEMORY.md")
        == f"{INDEX}- [Tests](tests.md): need Docker\n"
    )
    body = read(desk.notes / "queue.md").partition("\n---\n\n")[2]
    assert "Postgres" in body and "two seconds" in body and world.conflicts() == []
    assert [read(each.notes / "queue.md") for each in (desk, laptop)] == [
        stamped("aaa", 10, body),
        stamped("bbb", 20, body),
    ]


def test_notes_of_one_name_with_other_headers_lose_nothing(world, desk, laptop):
    laptop.save(laptop.notes / "queue.md", stamped("bbb", 20, "Workers poll every two seconds.\n", "how workers poll"))
    world.settle()
    kept = read(desk.notes / "queue.md") + "".join(side.text for each in world.conflicts() for side in each.sides)
    assert all(words in kept for words in ("Postgres", "two seconds", "why not Celery", "how workers poll"))


def test_the_stamps_in_a_header_make_no_conflict_and_no_record(world, desk, laptop):
    desk.save(desk.notes / "queue.md", stamped("aaa", 10, "One.\n\nTwo.\n"))
    world.settle()
    assert "Two." in read(laptop.notes / "queue.md")
    desk.save(desk.notes / "queue.md", stamped("ccc", 30, "One, says the desk.\n\nTwo.\n"))
    laptop.save(laptop.notes / "queue.md", stamped("ddd", 40, "One.\n\nTwo, says the laptop.\n"))
    world.settle()
    body = "One, says the desk.\n\nTwo, says the laptop.\n"
    assert (read(laptop.notes / "queue.md"), world.conflicts()) == (stamped("ddd", 40, body), [])
    records = desk.engine.history.count_records(f"{IN_STORE}/queue.md")
    desk.save(desk.notes / "queue.md", stamped("eee", 50, body))
    desk.sync()
    assert desk.engine.history.count_records(f"{IN_STORE}/queue.md") == records
    assert holding(desk.store, "originSessionId") == []


@pytest.mark.parametrize("goes", ["clone", "folder", "both", "all projects"])
def test_clearing_out_a_clone_deletes_no_memory(world, desk, laptop, goes):
    world.settle()
    gone = {"clone": [laptop.shop], "folder": [laptop.notes], "both": [laptop.shop, laptop.notes.parent]}
    for folder in gone.get(goes, [laptop.claude / "projects"]):
        shutil.rmtree(folder)
    laptop.engine.catch_up([f"{IN_STORE}/queue.md"])
    world.settle()
    assert (files_in(desk.notes), world.conflicts(), laptop.problems()) == (NOTES, [], [])
    assert files_in(laptop.notes) == ([] if goes == "both" else NOTES)


def test_a_folder_that_was_made_anew_meanwhile_only_adds(desk):
    desk.notes.rename(desk.work / "old notes")
    desk.save(desk.notes / "MEMORY.md", "- Tests need Docker\n")
    desk.sync()
    assert sorted(read(desk.notes / "MEMORY.md").splitlines()) == ["- Tests need Docker", INDEX.strip()]
    assert read(desk.notes / "queue.md") == QUEUE


def test_an_emptied_folder_is_held_like_any_wipe(desk):
    for name in NOTES:
        (desk.notes / name).unlink()
    desk.sync()
    assert files_in(desk.store / IN_STORE) == NOTES and len(desk.conflicts()) == 1


def test_a_clone_that_moved_before_it_was_shared_gets_its_notes(world):
    desk = coder(world, "desk", "shop", HTTPS)
    with_notes(desk.notes), desk.sync()
    moved = claude_in(desk.claude, desk.shop.rename(desk.work / "moved"))
    share(desk, SHOP)
    assert read(moved / "queue.md") == QUEUE


def test_the_notes_follow_a_shared_clone_to_its_new_remote(desk):
    claude_in(desk.claude, tree := worktree(desk.shop, desk.work / "cart"))
    desk.sync()
    shutil.rmtree(tree)
    set_remote(desk.shop, "git@example.com:acme/store.git")
    desk.append(desk.notes / "MEMORY.md", "- Renamed in March\n")
    desk.step(full=False), desk.engine.spread([])
    renamed = desk.store / "project-memory/example.com+acme+store"
    assert (files_in(renamed), read(renamed / "MEMORY.md")) == (NOTES, f"{INDEX}- Renamed in March\n")
    assert read(desk.store / IN_STORE / "MEMORY.md") == INDEX


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("change", ["move", "remote"])
def test_a_deleted_note_comes_back_with_a_clone_only_if_it_was_edited_there(world, desk, laptop, change, is_edited):
    laptop.save(laptop.notes / "queue.md", stamped("aaa", 10, "Celery was dropped for a table in Postgres.\n"))
    world.settle()
    if change == "move":
        moved = laptop.shop.rename(laptop.work / "moved")
        laptop.notes = laptop.notes.parent.rename(laptop.claude / "projects" / slug_of(str(moved))) / "memory"
    else:
        set_remote(desk.shop, f"{HTTPS}-2")
    world.settle()
    (desk.notes / "queue.md").unlink(), world.settle()
    laptop.append(laptop.notes / "queue.md", "It polls.\n" * is_edited)
    claude_in(laptop.claude, moved) if change == "move" else set_remote(laptop.shop, f"{HTTPS}-2")
    world.settle()
    assert files_in(desk.notes) == files_in(laptop.notes) == NOTES[: 1 + is_edited] and world.conflicts() == []


@pytest.mark.parametrize("when", ["while it is not shared", "just before"])
def test_a_note_deleted_in_an_unshared_project_stays_deleted(world, desk, laptop, when):
    world.settle()
    share(desk)
    if when == "just before":
        (laptop.notes / "queue.md").unlink(), laptop.stop(), world.deliver(desk, laptop)
    world.settle()
    (laptop.notes / "queue.md").unlink(missing_ok=True), world.settle()
    assert files_in(desk.notes) == files_in(desk.store / IN_STORE) == NOTES
    share(desk, SHOP), world.settle()
    assert files_in(desk.notes) == files_in(laptop.notes) == ["MEMORY.md"] and world.conflicts() == []


@pytest.mark.parametrize("deleter", ["desk", "laptop"])
def test_a_deletion_in_an_unshared_project_takes_no_edit_from_elsewhere(world, desk, laptop, deleter):
    world.settle(), share(desk), world.settle()
    one, other = (desk, laptop) if deleter == "desk" else (laptop, desk)
    (one.notes / "queue.md").unlink(), other.append(other.notes / "queue.md", "It polls.\n")
    share(desk, SHOP), world.settle()
    assert read(desk.notes / "queue.md") == read(laptop.notes / "queue.md") == f"{QUEUE}It polls.\n"


@pytest.mark.parametrize("how", ["removed", "emptied", "begun anew", "restored from before the note"])
def test_a_folder_that_was_cleared_out_while_unshared_deletes_nothing(desk, how):
    share(desk), desk.sync()
    for name in NOTES:
        (desk.notes / name).unlink()
    if how == "removed":
        desk.notes.rmdir()
    elif how != "emptied":
        desk.save(desk.notes / "MEMORY.md", "- Tests need Docker\n" if how == "begun anew" else INDEX)
    share(desk, SHOP), desk.sync()
    assert read(desk.notes / "queue.md") == QUEUE and INDEX in read(desk.notes / "MEMORY.md")
    assert ("Docker" in read(desk.notes / "MEMORY.md"), desk.conflicts()) == (how == "begun anew", [])


def test_many_notes_deleted_while_unshared_are_held_like_any_wipe(desk):
    notes = [desk.notes / f"{number}.md" for number in range(12)]
    for note in notes:
        write(note, f"Note {note.stem}.\n")
    desk.sync(), share(desk), desk.sync()
    for note in notes:
        note.unlink()
    share(desk, SHOP), desk.sync()
    assert len(files_in(desk.store / IN_STORE)) == 14 and len(desk.conflicts()) == 1


def test_notes_that_were_withdrawn_as_the_sharing_ended_are_not_deleted(world, desk):
    def give(access, projects):
        def change(manifest):
            manifest["agents"]["claude"]["access"], manifest["shared_projects"] = access, projects

        desk.engine.edit_manifest(change), world.settle()

    gemini = gemini_in(desk.add("gemini", framework="gemini"), desk.shop, "shop")
    desk.save(gemini / "tests.md", "They need Docker.\n"), world.settle()
    give("skills-only", [])
    assert files_in(desk.notes) == NOTES
    give("full", [SHOP])
    assert files_in(desk.notes) == files_in(gemini) == [*NOTES, "tests.md"]


def test_notes_taken_out_for_another_projects_sake_are_not_deleted(desk):
    def give_folder_to(project):
        shutil.rmtree(desk.shop), clone(desk.shop, f"https://{project}"), desk.sync()
        survey = Survey(desk.engine.setup, desk.engine.manifest)
        survey.claim(project), survey.save(), desk.sync()

    share(desk), desk.sync()
    give_folder_to("corp.example/hr/payroll"), (desk.notes / "queue.md").unlink()
    give_folder_to(SHOP), share(desk, SHOP), desk.sync()
    assert read(desk.notes / "queue.md") == QUEUE


@pytest.mark.parametrize("is_a_note_missing", [False, True])
def test_a_backup_that_was_restored_while_unshared_is_held_like_any_other(desk, is_a_note_missing):
    backup = {desk.notes / f"{name}.md": f"All about the {name}.\n" for name in ("cart", "search", "tax")}
    for note, text in backup.items():
        desk.save(note, text), desk.sync(), desk.append(note, "Learnt since.\n"), desk.sync()
    desk.save(desk.notes / "tests.md", "They need Docker.\n"), desk.sync()
    share(desk), desk.sync()
    for note, text in backup.items():  # as rsync does, which leaves the unchanged ones alone
        desk.save(note, text, by_rename=True)
    if is_a_note_missing:
        (desk.notes / "tests.md").unlink()
    share(desk, SHOP), desk.sync()
    assert read(desk.store / IN_STORE / "tests.md") == "They need Docker.\n"
    assert all("Learnt since" in read(note) for note in backup) and len(desk.conflicts()) == 1


def test_a_read_only_agent_deletes_nothing_while_unshared(desk):
    def give(access):
        desk.engine.edit_manifest(lambda manifest: manifest["agents"]["claude"].update(access=access)), desk.sync()

    share(desk), give("read-only"), (desk.notes / "queue.md").unlink()
    give("full"), share(desk, SHOP), desk.sync()
    assert read(desk.notes / "queue.md") == QUEUE


def test_a_workspace_that_came_back_in_part_while_unshared_deletes_nothing(desk):
    share(desk), desk.sync()
    away = desk.claude.rename(desk.work / "away")
    desk.step(full=False)
    away.rename(desk.claude), (desk.notes / "queue.md").unlink()
    share(desk, SHOP), desk.sync()
    assert read(desk.notes / "queue.md") == QUEUE


def test_an_index_begun_anew_after_another_projects_turn_only_adds(desk):
    share(desk), desk.sync()
    for project in ("corp.example/hr/payroll", SHOP):
        shutil.rmtree(desk.notes), shutil.rmtree(desk.shop), clone(desk.shop, f"https://{project}"), desk.sync()
        desk.save(desk.notes / "MEMORY.md", f"- All about {project}\n"), desk.sync()
    share(desk, SHOP), desk.sync()
    assert sorted(read(desk.notes / "MEMORY.md").splitlines()) == [f"- All about {SHOP}", INDEX.strip()]


def test_nothing_is_remembered_of_an_unshared_folder_once_its_agent_has_gone(desk):
    share(desk), desk.sync(), desk.stop()
    agents.detach(desk.home, "claude", restore_originals=False), desk.sync(), desk.stop()
    with closing(Database.for_reading(desk.home.database)) as database:
        assert database.column("SELECT key FROM facts WHERE instr(key || value, ?)", "queue.md") == []


def test_a_deletion_outlasts_a_dry_run_a_crash_and_another_round_of_sharing(desk):
    other = claude_in(desk.claude, clone(desk.work / "again"))
    desk.sync(), share(desk), (desk.notes / "queue.md").unlink(), desk.stop()
    with dry_run(desk.home, clock=desk.clock) as engine:
        engine.edit_manifest(lambda manifest: manifest.update(shared_projects=[SHOP]))
    crash_after(desk, FileSync, "record", lambda file: file.path.endswith("queue.md"), lambda: share(desk, SHOP))
    share(desk)
    assert files_in(other) == NOTES
    share(desk, SHOP)
    assert files_in(other) == files_in(desk.notes) == ["MEMORY.md"]


def test_a_deleted_note_that_is_copied_into_a_later_clone_is_back(desk):
    (desk.notes / "queue.md").unlink(), desk.sync()
    later = claude_in(desk.claude, clone(desk.work / "again"))
    desk.sync(), desk.save(later / "queue.md", QUEUE), desk.sync()
    assert read(desk.notes / "queue.md") == QUEUE


def test_a_clone_that_gets_its_first_remote_brings_its_notes(desk):
    notes = claude_in(desk.claude, new := clone(desk.work / "new", remote=""))
    desk.save(notes / "MEMORY.md", "- Written in Zig\n"), desk.sync()
    assert holding(desk.store, "Zig") == []
    set_remote(new, "git@example.com:acme/new.git"), desk.sync()
    assert read(desk.store / "project-memory/example.com+acme+new/MEMORY.md") == "- Written in Zig\n"


def test_an_employers_notes_do_not_follow_to_a_shared_remote_unasked(desk):
    notes = claude_in(desk.claude, payroll := clone(desk.work / "payroll", "git@corp.example:hr/payroll"))
    desk.save(notes / "MEMORY.md", "- Salaries are in Oracle\n"), desk.sync()
    set_remote(payroll, "git@example.com:acme/fork"), desk.sync()
    desk.stop(), desk.home.database.unlink(), desk.sync()
    assert holding(desk.store, "Oracle") == [] and "corp.example/hr/payroll" in kept_in(desk)
    survey = Survey(desk.engine.setup, desk.engine.manifest)
    survey.claim("example.com/acme/fork"), survey.save(), desk.sync()
    assert holding(desk.store / "project-memory", "Oracle") and not kept_in(desk)


@pytest.mark.parametrize("remote", ["git@corp.example:hr/payroll", "git@example.com:acme/blog"])
def test_another_repository_in_a_clones_place_is_not_mixed_in(desk, remote):
    shutil.rmtree(desk.shop), clone(desk.shop, remote)
    desk.append(desk.notes / "MEMORY.md", "- Salaries are in Oracle\n")
    desk.engine.catch_up([f"{IN_STORE}/MEMORY.md"]), desk.sync()
    assert holding(desk.store, "Oracle") == [] and files_in(desk.store / "project-memory") == [
        f"example.com+acme+shop/{name}" for name in NOTES
    ]
    shutil.rmtree(desk.notes), desk.sync()
    desk.save(desk.notes / "MEMORY.md", "- Posts are in Hugo\n"), desk.sync()
    assert (
        bool(holding(desk.store, "Hugo")) == ("acme" in remote) and read(desk.store / IN_STORE / "MEMORY.md") == INDEX
    )


@pytest.mark.parametrize("remote", ["git@example.com:acme/diary", None])
def test_two_directories_with_one_slug_are_never_mixed(desk, remote):
    notes, diary = claude_in(desk.claude, clone(desk.work / "商店")), desk.work / "日记"
    desk.sync()
    clone(diary, remote) if remote else diary.mkdir()
    assert claude_in(desk.claude, diary) == notes and files_in(notes) == NOTES
    desk.events.clear(), desk.append(notes / "MEMORY.md", "- Dear diary\n"), desk.step(full=False)
    assert "does not travel" in kept_in(desk)
    write(diary / ".claude/settings.local.json", json.dumps({"autoMemoryDirectory": str(desk.work / "diary notes")}))
    desk.sync()
    assert holding(desk.store, "Dear diary") == [] and "Dear diary" in read(notes / "MEMORY.md")
    shutil.rmtree(notes), desk.sync()
    assert (read(notes / "MEMORY.md"), kept_in(desk)) == (INDEX, "")


def test_a_name_that_gemini_gives_to_another_directory_takes_no_notes_along(desk):
    gemini = desk.add("gemini", framework="gemini")
    notes = gemini_in(gemini, desk.shop, "shop")
    desk.sync()
    shutil.rmtree(gemini / "tmp"), (gemini / "projects.json").unlink(), desk.sync()
    gemini_in(gemini, clone(desk.work / "job/shop", "git@corp.example:web/shop"), "shop")
    desk.save(notes / "MEMORY.md", "- Salaries are in Oracle\n"), desk.sync()
    assert (files_in(notes), holding(desk.store, "Oracle"), files_in(desk.notes)) == (["MEMORY.md"], [], NOTES)


def test_a_folder_that_the_user_has_chosen_takes_over(desk):
    chosen = desk.work / "notes on the shop"
    write(desk.shop / ".claude/settings.local.json", json.dumps({"autoMemoryDirectory": f"{chosen}/"}))
    desk.sync()
    desk.events.clear(), desk.append(chosen / "MEMORY.md", "- Moved\n"), desk.step(full=False)
    assert read(desk.store / IN_STORE / "MEMORY.md") == f"{INDEX}- Moved\n"
    assert desk.engine.project_folders()[1] == [chosen]


@pytest.mark.parametrize(
    ("settings", "place"),
    [
        ("work/shop/.claude/settings.local.json", "work/shop/notes"),
        ("work/shop/.claude/settings.local.json", "work"),
        ("work/shop/.claude/settings.local.json", "ann/memory"),
        ("work/shop/.claude/settings.json", "documents"),
        ("claude/settings.json", "documents"),
    ],
)
def test_a_folder_that_is_not_that_projects_alone_is_left_alone(world, desk, settings, place):
    desk.add("ann", access="skills-only")
    (top := world.root / "desk").joinpath(place).mkdir(exist_ok=True)
    write(top / place / "taxes.md", "Owes 4000.\n")
    write(top / settings, json.dumps({"autoMemoryDirectory": str(top / place)}))
    desk.sync()
    assert (holding(desk.store, "Owes"), holding(top / place, "Postgres")) == ([], []) and kept_in(desk)


def test_a_memory_folder_that_is_a_link_is_left_alone(desk):
    notes = claude_in(desk.claude, again := clone(desk.work / "again"))
    write(again / "docs/plan.md", "Owes 4000.\n"), notes.symlink_to(again / "docs")
    desk.sync()
    assert (holding(desk.store, "Owes"), files_in(again / "docs")) == ([], ["plan.md"]) and "link" in kept_in(desk)


@pytest.mark.parametrize("is_known_before", [False, True])
def test_a_link_between_two_of_claude_codes_folders_makes_them_one(desk, is_known_before):
    job = clone(desk.work / "job", "git@corp.example:hr/payroll")
    notes = claude_in(desk.claude, job)
    if is_known_before:
        desk.sync()
    shutil.rmtree(notes.parent), notes.parent.symlink_to(desk.notes.parent), claude_in(desk.claude, job)
    desk.append(notes / "MEMORY.md", "- Salaries are in Oracle\n"), desk.sync()
    assert holding(desk.store, "Oracle") == [] and "corp.example/hr/payroll" in kept_in(desk)


def test_a_moved_clone_whose_old_folder_is_a_link_to_the_new_has_one_mirror(desk):
    moved = desk.shop.rename(desk.work / "moved")
    new = desk.notes.parent.rename(desk.claude / "projects" / slug_of(str(moved)))
    desk.notes.parent.symlink_to(new), claude_in(desk.claude, moved), desk.sync()
    desk.append(new / "memory/MEMORY.md", "- Moved\n"), desk.sync()
    assert [each.folders for each in projects_of(desk.engine.reader())] == [[str(new / "memory")]]
    assert (read(desk.store / IN_STORE / "MEMORY.md"), desk.problems()) == (f"{INDEX}- Moved\n", [])


def test_the_book_of_projects_states_its_version(desk):
    assert json.loads(read(desk.home.projects))["version"] == 1


def test_dotfiles_in_the_home_folder_take_in_no_other_work(desk, monkeypatch):
    monkeypatch.setenv("HOME", str(clone(desk.work, "git@example.com:acme/dotfiles")))
    (job := desk.work / "job").mkdir()
    desk.save(gemini_in(desk.add("gemini", framework="gemini"), job, "job") / "MEMORY.md", "- Salaries are in Oracle\n")
    desk.sync()
    assert holding(desk.store, "Oracle") == []


def test_a_secret_stays_with_its_writer_and_gemini_follows_no_path(desk):
    other = gemini_in(desk.add("gemini", framework="gemini"), desk.shop, "shop")
    desk.append(desk.notes / "MEMORY.md", "- see @../../../taxes.txt\n")
    desk.save(desk.notes / "queue.md", text := stamped("aaa", 10, f"Runs on Fly.\nDeploy with {TOKEN}\n"))
    desk.sync()
    assert read(other / "MEMORY.md") == f"{INDEX}- see \\@../../../taxes.txt\n" and "Fly" in read(other / "queue.md")
    assert (holding(desk.store, TOKEN), read(desk.notes / "queue.md")) == ([], text)
    assert [item.kind for item in desk.engine.reader().review_items(0)] == ["secret"]


def test_broken_records_and_settings_stop_nothing(desk):
    gemini = desk.add("gemini", framework="gemini")
    write(gemini / "projects.json", json.dumps({"projects": {str(desk.shop): "../../elsewhere", "relative": "shop"}}))
    write(desk.claude / ".claude.json", '{"projects": {"/a\\u0000b": {}, "": {}}}'), write(desk.home.projects, "{")
    write(desk.claude / "projects/\udcff/a.jsonl", b"\xff\n[1]\n"), write(desk.notes.parent / "b.jsonl", '{"cwd": 1}\n')
    write(desk.shop / ".claude/settings.local.json", '{"autoMemoryDirectory": ["~"]}')
    desk.append(desk.notes / "MEMORY.md", "- Still here\n"), desk.sync()
    assert (read(desk.store / IN_STORE / "MEMORY.md"), desk.problems()) == (f"{INDEX}- Still here\n", [])
    assert not holding(gemini, "Celery") and not (desk.work.parent / "elsewhere").exists()


def test_the_daemon_notices_a_new_clone_and_its_saves(host):
    claude = host.add("claude", "--framework", "claude-code")
    first = with_notes(claude_in(claude, clone(host.user / "shop")))
    host.run("project", "share", SHOP), host.start()
    second = claude_in(claude, clone(host.user / "again"))
    wait_until(lambda: read(second / "queue.md") == QUEUE, 20)
    write(second / "tests.md", "They need Docker.\n")
    wait_until(lambda: read(first / "tests.md"), 20)


def test_a_slug_is_worked_out_as_claude_code_does():
    assert slug_of("/h/cafe\u0301 😀") == "-h-caf----"
    assert slug_of("/h/" + "a" * 120 + "/商店😀" + "b" * 100).endswith(f"a-----{'b' * 72}-fzuh2l")


@pytest.mark.parametrize(
    "project", [SHOP, "git.sr.ht/~ann/c++", "example.com/店/a.tmp", "con.example/a/b.", "h/../%41"]
)
def test_each_project_has_a_folder_of_its_own(project):
    path = f"{layout.project_folder(project)}/MEMORY.md"
    assert layout.project_in(path) == project and path.count("/") == 2
    assert layout.is_shared(path) and not layout.windows_forbids(path)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("ssh://git@ssh.github.com:443/acme/shop.git", "https://github.com/acme/shop"),
        ("gh:acme/shop", "https://github.com/acme/shop"),
        ("acme:shop", "https://github.com/acme/shop"),
        ("git@github-work:acme/shop.git", "https://github.com/acme/shop"),
        ("git@ssh.dev.azure.com:v3/acme/web/shop", "https://ann@dev.azure.com/acme/web/_git/shop"),
        ("ssh://git@git.example.com:7999/web/shop.git", "https://git.example.com/scm/web/shop.git"),
    ],
)
def test_a_hosts_other_address_names_the_same_project(tmp_path, one, other):
    write(
        tmp_path / "user/.ssh/config", "Host nas\n  HostName nas.example\nHost gh github-work\n  HostName github.com\n"
    )
    write(
        tmp_path / "user/.gitconfig",
        '[url "git@github.com:acme/"]\n\tinsteadOf = acme:\n'
        '[url "https://mirror.example/"]\n\tinsteadOf = https://github.com/\n',
    )
    assert project_of(one) == project_of(other) and "mirror" not in project_of(other)


@pytest.mark.parametrize(
    "remote",
    [
        "gcrypt::https://ann:s3cret@example.com/acme/shop",
        "persistent-https://s3cret@example.com/acme/shop",
        "https://ann:s3#cret@example.com/acme/shop",
        "https://ann:s3/cr?et@example.com:8443/acme/shop.git",
        "https://ann@corp.example:s3cret@example.com/acme/shop?token=s3cret",
        "ann:s3cret@example.com:acme/shop",
    ],
)
def test_no_password_gets_into_a_projects_name(remote):
    assert project_of(remote) == pattern_of(remote) == SHOP


def test_no_password_gets_into_a_pattern_or_the_name_of_a_bare_host():
    assert pattern_of("ann:s3cret@example.com/acme/*") == "example.com/acme/*"
    assert "s3cret" not in project_of("https://ann:s3cret@example.com")
    assert project_of("https://example.com:8443/@ann/shop") == "example.com/@ann/shop"
