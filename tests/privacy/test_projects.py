"""A project may be an employer's. It stays on its machine until it is shared, and reaches coding agents only."""

import json

import pytest

from onemind_daemon.adoption.access import Level
from onemind_daemon.cli.offering import make_offers
from onemind_daemon.local.reader import reader_for
from onemind_daemon.recall.tidying import tidy_index
from onemind_daemon.store.home import Home
from onemind_daemon.store.project_patterns import shares, with_pattern, without_pattern
from onemind_daemon.tools.reach import shift_of
from tests.privacy.scenes import TOKEN
from tests.privacy.test_up_asks import converse
from tests.support.command import write
from tests.support.mishaps import holding, set_in_manifest
from tests.support.projects import IN_STORE, INDEX, QUEUE, SHOP, SSH, claude_in, clone, run_in, with_notes
from tests.support.world import files_in, read

ASKED = "Why was Celery dropped for a table in Postgres?"


@pytest.fixture
def desk(host):
    """Claude Code has notes on the shop, and Codex has none."""
    host.claude, host.codex = (
        host.add("claude", "--framework", "claude-code"),
        host.add("codex", "--framework", "codex"),
    )
    host.shop = clone(host.user / "work/shop")
    host.notes = with_notes(claude_in(host.claude, host.shop))
    return host


def call(host, agent, tool, directory=None, channel="console", **arguments):
    question = {"version": 1, "ask": "call", "workspace": str(host.user / agent), "channel": channel, "tool": tool}
    question |= {"arguments": arguments, "directory": str(directory or host.shop)}
    done = host.run("hook", stdin=json.dumps(question), expect=None)
    return json.loads(json.loads(done.stdout)) if done.stdout else done.stderr


def hook(host, agent, event, directory):
    """Without a transcript, so that Codex's prompt is not recorded, and a search finds only notes."""
    fields = {"session_id": "s", "cwd": str(directory), "prompt": ASKED, "transcript_path": None}
    given = json.dumps({"hook_event_name": event} | fields)
    words = ("brief", "--agent", agent, "--hook") if event == "SessionStart" else ("hook", "--event-of", agent)
    return run_in(host, directory, *words, stdin=given).stdout


def test_nothing_reaches_the_store_until_it_is_shared_and_then_all_does(desk):
    desk.run("project", "share", "example.com/me/*")
    call(desk, "codex", "remember", text="Ships on Tuesdays", project=True, daily=True)
    call(desk, "codex", "remember", text="Ships on Fridays", replaces="Ships on Tuesdays", project=True)
    call(desk, "claude", "remember", text=f"Deploy with {TOKEN}", project=True)
    version = call(desk, "codex", "memory_write", path="project/tests.md", text="They need Docker.\n")["version"]
    assert "changed since" in call(desk, "codex", "memory_write", path="project/tests.md", text="Stale.\n")
    assert call(desk, "codex", "memory_read", path="project/tests.md")["version"] == version
    assert "Nothing was changed" in call(desk, "codex", "memory_write", path=f"{IN_STORE}/a.md", text="Ships.\n")
    assert "no note" in call(desk, "codex", "memory_write", path="project/../../../MEMORY.md", text="Ships.\n")
    briefing = hook(desk, "codex", "SessionStart", desk.shop)
    assert "Fridays" in briefing and "tests.md" in briefing and "Tuesdays" not in briefing
    desk.run("sync")
    assert [word for word in ("acme", "Celery", "Ships", "Docker") if holding(desk.store, word)] == []
    assert not (desk.store / "project-memory").exists() and len(files_in(desk.shop)) == 3
    assert SHOP in desk.run("project", "share", SSH).stdout
    assert "Fridays" in read(desk.notes / "MEMORY.md") and read(desk.notes / "tests.md") == "They need Docker.\n"
    assert holding(desk.store, TOKEN) == []


def test_codex_has_it_in_that_repository_alone(desk):
    desk.run("project", "share", "example.com/acme/*")
    blog = clone(desk.user / "work/blog", "git@example.com:acme/blog")
    for directory, has_it in ((blog, False), (desk.shop, True)):
        told = [hook(desk, "codex", event, directory) for event in ("SessionStart", "UserPromptSubmit")]
        told.append(str(call(desk, "codex", "memory_search", directory, query="Celery")))
        assert ["Celery" in each for each in told] == [has_it] * 3
    note = call(desk, "codex", "memory_read", path="project/queue.md")
    call(desk, "codex", "memory_write", path=note["path"], text=f"{QUEUE}In May.\n", version=note["version"])
    call(desk, "codex", "remember", text=f"Ships on Tuesdays\nDeploy with {TOKEN}", project=True)
    call(desk, "codex", "retract", text="In May")
    assert (read(desk.notes / "queue.md"), read(desk.notes / "MEMORY.md")) == (QUEUE, f"{INDEX}- Ships on Tuesdays\n")
    desk.run("review", desk.json("review")[0]["id"], "--answer", "accept")
    assert TOKEN in read(desk.notes / "MEMORY.md") and not (desk.store / "MEMORY.md").exists()


def test_an_unshared_projects_notes_are_found_by_their_agent_in_that_project_alone(desk):
    def found(agent, directory=None, **more):
        hits = call(desk, agent, "memory_search", directory, query="Celery Postgres Oracle", **more)
        return {hit["path"]: hit["text"] for hit in hits if "table" in hit["text"] and hit["line"]}

    assert found("claude") == {"project/queue.md": "Celery was dropped for a table in Postgres."}
    assert "Postgres" in hook(desk, "claude", "UserPromptSubmit", desk.shop)
    blog = clone(desk.user / "work/blog", "git@example.com:acme/blog")
    assert found("claude", blog) == found("claude", desk.user) == found("claude", channel="telegram") == {}
    desk.add("ann")
    assert found("ann") == found("codex") == {}
    call(desk, "codex", "memory_write", path="project/pay.md", text="Pay is a table in Oracle.\n")
    write(desk.notes / "queue.md", QUEUE.replace("Postgres", "Oracle"))
    assert found("codex") == {"project/pay.md": "Pay is a table in Oracle."}
    assert found("claude") == {"project/queue.md": "Celery was dropped for a table in Oracle."}
    assert holding(desk.store, "Celery") == holding(desk.store, "Oracle") == []
    desk.run("project", "share", SHOP)
    assert sorted(found("claude")) == [f"{IN_STORE}/pay.md", f"{IN_STORE}/queue.md"]


def test_an_unshared_note_that_was_deleted_leaves_the_index(desk):
    call(desk, "claude", "memory_search", query="Celery")
    assert holding(desk.home, "table in Postgres")
    (desk.notes / "queue.md").unlink()
    with reader_for(Home(desk.home)) as reader:
        tidy_index(reader)
    assert holding(desk.home, "table in Postgres") == []


def test_an_unshared_projects_conversation_is_told_only_where_the_answer_stays_here_too(desk):
    desk.run("project", "share", "example.com/me/*")
    run_in(desk, desk.shop, "bridge", "record", "The till now rounds to quarters", "--agent", "claude")

    def told(directory):
        asked = [("bridge_catchup", {}), ("memory_search", {"query": "till"}), ("continue_topic", {"topic": "till"})]
        asked += [("continue_topic", {}), ("continue_topic", {"list": True})]
        return ["quarters" in str(call(desk, "codex", tool, directory, **given)) for tool, given in asked]

    assert told(clone(desk.user / "blog", "git@example.com:me/blog")) == told(desk.user) == [False] * 5
    assert told(desk.shop) == [True] * 5
    run_in(desk, desk.shop, "bridge", "record", "And to dimes", "--agent", "claude")
    assert "dimes" in run_in(desk, desk.shop, "bridge", "catchup", "--agent", "codex").stdout


def test_the_page_counts_it_among_what_a_coding_agent_gets(desk):
    desk.add("ann"), desk.run("project", "share", SHOP)
    with reader_for(Home(desk.home)) as reader:
        lost = [shift_of(reader, agent, Level("skills-only"), ["**"]).lost for agent in ("codex", "ann")]
    assert [f"{IN_STORE}/queue.md" in each for each in lost] == [True, False]


def test_the_start_hook_fills_a_new_clones_folder_and_repeats_nothing(desk):
    desk.run("project", "share", SHOP)
    assert "Celery" not in hook(desk, "claude", "SessionStart", clone(desk.user / "again"))
    assert len(holding(desk.claude / "projects", "Postgres")) == 2


def test_it_reaches_no_other_agent(desk):
    write(desk.store / "MEMORY.md", "- Likes tea\n")
    folders = [desk.add("ann"), desk.add("bot", "--framework", "codex", "--access", "skills-only")]
    desk.run("agent", "access", "bot", "skills-only", "--sees", "**", "--sees", "project-memory/**")
    set_in_manifest(desk, owners={"*.md": "ann"}, shares=[{"from": f"{IN_STORE}/queue.md", "to": "{WORKSPACE}/q.md"}])
    desk.run("project", "share", SHOP)
    assert read(desk.store / IN_STORE / "queue.md") == QUEUE
    for agent, channel in (("ann", "console"), ("bot", "console"), ("codex", "telegram")):
        told = [call(desk, agent, "memory_search", channel=channel, query="Celery")]
        told += (
            call(desk, agent, "memory_read", channel=channel, path=f"{at}/queue.md") for at in ("project", IN_STORE)
        )
        call(desk, agent, "remember", channel=channel, text="Ships on Fridays", project=True)
        told += (
            hook(desk, agent, event, desk.shop) for event in ("SessionStart", "UserPromptSubmit") if agent != "codex"
        )
        assert "Celery" not in str(told), agent
    desk.run("sync", expect=None)
    assert [holding(folder, "Celery") for folder in folders] == [[], []] and holding(desk.user, "Fridays") == []


def test_a_coding_agent_that_loses_the_memory_keeps_only_its_own_lines(desk):
    desk.run("project", "share", SHOP)
    call(desk, "codex", "remember", text="Ships on Fridays", project=True)
    call(desk, "codex", "memory_write", path="project/tests.md", text="They need Docker.\n")
    desk.run("agent", "access", "claude", "skills-only")
    assert (files_in(desk.notes), read(desk.notes / "MEMORY.md")) == (["MEMORY.md", "queue.md"], INDEX)
    desk.run("agent", "access", "claude", "read-only")
    write(desk.notes / "own.md", "Stays here.\n"), desk.run("sync")
    assert read(desk.notes / "tests.md") and "Fridays" in read(desk.notes / "MEMORY.md")
    assert holding(desk.store, "Stays here") == holding(desk.store, "own.md") == []


def test_after_undo_nothing_travels_and_the_files_stay(desk):
    again = claude_in(desk.claude, clone(desk.user / "again"))
    blog = claude_in(desk.claude, clone(desk.user / "blog", "git@example.com:acme/blog"))
    desk.run("project", "share", "example.com/acme/*")
    write(desk.notes / "queue.md", edited := QUEUE.replace("Postgres", "Oracle"))
    assert "No longer shared" in run_in(desk, desk.shop, "project", "share", ".", "--undo").stdout
    assert SHOP in desk.run("project", "share", "example.com/*").stdout.partition("kept in")[2]
    write(blog / "MEMORY.md", "- Posts are in Hugo\n"), desk.run("sync")
    assert (holding(desk.store, "Oracle"), read(again / "queue.md")) == ([], QUEUE) and holding(desk.store, "Hugo")
    listed = [
        (each["project"], each["shared"], each["notes"], len(each["clones"])) for each in desk.json("project", "list")
    ]
    assert listed == [("example.com/acme/blog", True, 1, 1), (SHOP, False, 2, 2)]
    desk.run("project", "share", SHOP)
    assert read(again / "queue.md") == edited


def test_a_pattern_that_matches_nothing_says_so(desk):
    assert "No project that is known" in desk.run("project", "share", "example.com/acne/*").stdout
    assert "nothing was changed" in desk.run("project", "share", SHOP, "--undo").stdout
    assert holding(desk.store, "acme") == [] and "no pattern" in desk.refused("project", "share", " ")
    assert SHOP in desk.run("project", "list").stdout and "no folder" in desk.refused("project", "claim", SHOP)


def test_a_pattern_with_an_exclamation_mark_wins_in_any_order():
    patterns = without_pattern(["h/acme/*", "h/acme/secret-a"], "*secret*")
    assert patterns == ["h/acme/*", "!*secret*"] and without_pattern(patterns, "h/*") == ["!*secret*"]
    for listed in (patterns := with_pattern(patterns, "h/acme/secret-b"), patterns[::-1]):
        assert [shares(listed, f"h/acme/{name}") for name in ("shop", "secret-a", "secret-b")] == [True, False, True]


def test_the_users_own_commands_cover_it(desk):
    unshared = with_notes(claude_in(desk.claude, clone(desk.user / "job", "git@corp.example:hr/payroll")))
    desk.run("project", "share", SHOP)
    assert desk.json("recall", "Postgres")[0]["path"] == desk.json("log", desk.notes / "queue.md")[0]["path"]
    desk.run("forget", "table in Postgres", "--yes")
    assert holding(desk.store, "Postgres") == holding(desk.notes, "Postgres") == holding(unshared, "Postgres") == []


def test_up_offers_the_projects_by_owner_and_yes_declines(hosts):
    host = hosts()
    write(host.user / ".claude/settings.json", "{}")
    with_notes(claude_in(host.user / ".claude", clone(host.user / "shop")))
    write(
        claude_in(host.user / ".claude", clone(host.user / "job", "git@corp.example:hr/pay")) / "MEMORY.md", "Oracle\n"
    )
    host.start("up", host.store, "--yes", "--foreground"), host.stop()
    assert "project share 'example.com/acme/*'" in host.output() and holding(host.store, "example") == []
    answers = [
        ("Keep whole messages?", "n\n"),
        ("Share example.com/acme/*?", "y\n"),
        ("Share corp.example/hr/*?", "\n"),
    ]
    converse(host, "up", "--foreground", answers=answers)
    assert holding(host.store, "Postgres") and holding(host.store, "corp") == holding(host.store, "Oracle") == []


def test_every_owner_whose_projects_have_notes_is_offered(desk, capsys, monkeypatch):
    monkeypatch.setenv("HOME", str(desk.user))
    for number in range(12):
        notes = claude_in(desk.claude, clone(desk.user / f"r{number}", f"git@example.com:owner{number}/r"))
        if number < 10:
            with_notes(notes)
    make_offers(Home(desk.home), may_ask=False)
    assert capsys.readouterr().out.count("onemind project share") == 11
