"""The QwenPaw adapter, on files shaped as QwenPaw writes them. test_real_qwenpaw.py runs the program itself."""

import json

import frontmatter
import pytest

from onemind_daemon.adapters.base import LastGiven
from onemind_daemon.adapters.qwenpaw.daily_note import DailyNote
from onemind_daemon.disk import system
from onemind_daemon.sync.manifest_edits import switch_skills
from tests.support.command import write_skill
from tests.support.world import read

NOTE = "memory/2026-01-02.md"


def indexed(text, *topics):
    """The note after QwenPaw's background job has rebuilt its index."""
    post = frontmatter.loads(text)
    block = "\n".join(["<!-- notes:auto -->", *(f"- [[{topic}]]" for topic in topics), "<!-- /notes:auto -->"])
    before, _, rest = post.content.partition("<!-- notes:auto -->")
    body = before + block + rest.partition("<!-- /notes:auto -->")[2] if rest else f"{before}\n\n{block}"
    keys = {"name": "2026-01-02"} | post.metadata | {"description": f"{len(topics)} note(s) today."}
    return frontmatter.dumps(frontmatter.Post(body, **keys))


@pytest.fixture
def a(world):
    machine = world.machine("a")
    for name in ("pdf", "news"):
        write_skill(machine.store, name)
    return machine


@pytest.fixture
def paw(a):
    folder = a.add("paw", "auto", "qwenpaw")
    a.engine.sync()
    a.engine.edit_manifest(switch_skills("paw", {"pdf": True, "news": True}))
    return folder


def switches(paw):
    return {name: entry["enabled"] for name, entry in json.loads(read(paw / "skill.json"))["skills"].items()}


def change_skill_json(paw, change):
    content = json.loads(read(paw / "skill.json"))
    change(content["skills"])
    (paw / "skill.json").write_text(json.dumps(content))


def listed(machine):
    return sorted(json.loads(read(machine.store / "manifest.json"))["agents"]["paw"]["skills"])


def test_each_agent_keeps_its_own_generated_block(world, a, paw):
    other = a.add("other", "auto", "qwenpaw")
    a.save(paw / NOTE, indexed("", "tides"))
    a.sync()
    assert not (a.store / NOTE).exists()

    a.save(other / NOTE, indexed("- met the plumber at noon\n", "pipes", "bills"))
    a.sync()
    a.append(paw / NOTE, "- high tide at six\n")
    a.sync()
    assert read(a.store / NOTE) == "- met the plumber at noon\n- high tide at six\n"
    for folder, own, foreign in ((paw, "tides", "pipes"), (other, "pipes", "tides")):
        text = read(folder / NOTE)
        assert all(part in text for part in ("plumber", "high tide", own, "note(s) today"))
        assert foreign not in text


@pytest.mark.parametrize(
    "shared",
    ["# Day\n\n- text\n", "---\ntags: [b, a]\ndescription: my day\nauthor: 'me'\n---\n- text\n\n", "\n- text\n"],
)
def test_rebuilding_the_index_is_no_edit(shared):
    view, last = DailyNote("2026-01-02"), LastGiven(shared.encode())
    local = indexed(shared, "tides").encode()
    assert view.to_shared(local, last) == shared.encode()
    assert view.to_shared(view.to_local(shared.encode(), local, last), last) == shared.encode()


def test_skills_are_real_folders_and_only_enabled_changes(a, paw):
    runtime = {"config": {"API_KEY": "hunter2-hunter2"}, "channels": ["console"], "preload": True}
    change_skill_json(paw, lambda skills: skills["pdf"].update(runtime))
    a.engine.edit_manifest(switch_skills("paw", {"pdf": False}))
    assert json.loads(read(paw / "skill.json"))["skills"] == {
        "pdf": runtime | {"enabled": False},
        "news": {"enabled": True},
    }
    assert (paw / "skills/pdf/SKILL.md").is_file()
    assert not (paw / "skills/pdf").is_symlink()
    assert not any(b"hunter2" in path.read_bytes() for path in a.store.rglob("*") if path.is_file())


def test_a_toggle_in_the_console_flows_back(a, paw):
    for pdf, news, expected in ((False, True, ["news"]), (False, False, []), (True, False, ["pdf"])):
        change_skill_json(paw, lambda skills: skills.update(pdf={"enabled": pdf}, news={"enabled": news}))  # noqa: B023
        a.sync()
        assert (listed(a), switches(paw)) == (expected, {"pdf": pdf, "news": news})


@pytest.mark.parametrize("reset", ["started afresh", "broken", "deleted", "entry dropped", "SKILL.md was away"])
def test_qwenpaws_own_resets_do_not_flow_back(a, paw, reset):
    if reset == "started afresh":
        (paw / "skill.json").write_text('{"skills": {"pdf": {"enabled": false}, "news": {"enabled": false}}}')
    elif reset == "broken":
        (paw / "skill.json").write_text('{"skills": {')
    elif reset == "deleted":
        (paw / "skill.json").unlink()
    elif reset == "entry dropped":
        change_skill_json(paw, lambda skills: skills.pop("pdf"))
    else:
        before = (file := paw / "skills/pdf/SKILL.md").stat().st_ctime_ns
        while file.stat().st_ctime_ns == before:
            file.rename(paw / "away").rename(file)
        change_skill_json(paw, lambda skills: skills["pdf"].update(enabled=False))
    a.sync()
    assert (listed(a), switches(paw)) == (["news", "pdf"], {"pdf": True, "news": True})


def entry(paw, name):
    return json.loads(read(paw / "skill.json"))["skills"][name]


def test_malformed_entries_cost_the_others_nothing(a, paw):
    settings = {"enabled": True, "channels": ["console"], "config": {"KEY": "k"}}
    change_skill_json(paw, lambda skills: skills.update(pdf=settings, news=None, legacy=True))
    a.sync()
    assert [entry(paw, name) for name in ("pdf", "news", "legacy")] == [settings, {"enabled": True}, True]


def test_a_reset_switches_nothing_on_and_costs_no_setting(a, paw):
    change_skill_json(paw, lambda skills: skills["pdf"].update(channels=["console"], config={"KEY": "k"}))
    a.engine.edit_manifest(switch_skills("paw", {"news": False}))
    write_skill(paw, "fresh")
    everything = {name: {"enabled": True, "channels": ["all"]} for name in ("pdf", "news", "fresh")}
    (paw / "skill.json").write_text(json.dumps({"skills": everything}))
    a.sync()
    assert (listed(a), switches(paw)) == (["pdf"], {"pdf": True, "news": False, "fresh": False})
    assert entry(paw, "pdf") == {"enabled": True, "channels": ["console"], "config": {"KEY": "k"}}


@pytest.mark.parametrize("settings", [{}, {"channels": ["console"]}])
def test_a_skill_that_was_just_edited_can_be_switched_off(a, paw, settings):
    change_skill_json(paw, lambda skills: skills["pdf"].update(settings))
    a.sync()
    a.append(paw / "skills/pdf/SKILL.md", "Round up.\n")
    change_skill_json(paw, lambda skills: skills["pdf"].update(enabled=False))
    a.sync()
    assert (listed(a), entry(paw, "pdf")) == (["news"], {"enabled": False} | settings)


def test_skill_json_waits_for_qwenpaws_lock(world, a, paw):
    a.save(a.store / "manifest.json", '{"version": 1, "agents": {"paw": {"skills": ["pdf"]}}}')
    with system.locked(paw / ".skill.json.lock"):
        a.step()
        assert switches(paw)["news"]
    world.time += 1
    a.engine.step(())
    assert not switches(paw)["news"]
