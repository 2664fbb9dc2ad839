"""The books of a research run, through the command."""

import json
import re
from datetime import date
from pathlib import Path
from urllib.parse import unquote

import pytest
import skills_ref

from onemind_daemon.catalog.shelf import BUNDLED
from onemind_daemon.store import layout
from onemind_daemon.strata.runs import day_folder
from tests.support.command import Pair, write
from tests.support.mishaps import call, holding, set_in_manifest
from tests.support.strata_script import OUTPUTS, PLAN, WITH_IMPLEMENTER, verdict
from tests.support.world import files_in, read


def start(host, plan=PLAN, *options):
    run = Path(host.json("strata", "start", "Compare hives", *options)["path"])
    write(run / "Primary/plan.md", plan)
    return run


def work(host, run, word="PASS", *options):
    """Does what is due, and returns what that was."""
    due = host.json("strata", "next", run, *options)
    for dispatch in due["dispatches"]:
        write(Path(dispatch["output"]), OUTPUTS.get(dispatch["role"]) or verdict(word))
    return due


def outputs_of(due):
    return [dispatch["output"] for dispatch in due["dispatches"]]


def given(dispatch, tag):
    return re.findall(f"<{tag}>(.*)</{tag}>", dispatch["context"])


def crew(due):
    return due["phase"], [(dispatch["number"], dispatch["role"]) for dispatch in due["dispatches"]]


def test_the_skill_is_valid_offered_and_can_be_enabled(host):
    assert skills_ref.validate(BUNDLED / "strata") == []
    named = set(re.findall(r"references/[\w-]+\.md", read(BUNDLED / "strata/SKILL.md")))
    assert named == {f"references/{file.name}" for file in (BUNDLED / "strata/references").iterdir()}
    ann = host.add("ann")
    assert host.json("skills", "search", "audit something with subagents")[0]["name"] == "strata"
    host.run("skills", "enable", "strata", "--agent", "ann")
    assert all((ann / "skills/strata" / name).is_file() for name in ("SKILL.md", *named))


def test_a_run_goes_through_its_phases_without_any_store(hosts):
    host = hosts()
    started = host.json("strata", "start", "Compare hives")
    run = Path(started["path"])
    assert (started["phase"], run.parents[2]) == ("plan", host.user)
    assert sorted(folder.name for folder in run.iterdir()) == ["Primary", "Search-Scrape Runs", "Secondary"]
    write(run / "Primary/plan.md", b"\xef\xbb\xbf" + WITH_IMPLEMENTER.replace("\n", "\r\n").encode())
    first = work(host, run)
    assert crew(first) == ("research", [(1, "researcher"), (2, "analyst")])
    assert first["dispatches"][0]["output"] == str(run / "Secondary/agent_1_researcher_which-hive-yields-most.md")
    for dispatch in first["dispatches"]:
        assert dispatch["context"].startswith(read(BUNDLED / f"strata/references/{dispatch['role']}.md"))
    second = work(host, run)
    assert crew(second) == ("implement", [(3, "implementer")])
    assert all(dispatch["output"] in second["dispatches"][0]["context"] for dispatch in first["dispatches"])
    write(run / "Primary/final.md", "Too early.\n")
    assert "before the last verdict" in host.run("strata", "status", run, expect=1).stdout
    (run / "Primary/final.md").unlink()
    assert crew(work(host, run)) == ("verify", [(4, "verifier")])
    assert crew(work(host, run)) == ("synthesis", [])
    write(run / "Primary/final.md", "Tall ones.\n")
    assert [(each["phase"], each["verdicts"]) for each in host.json("strata", "list")] == [("done", ["PASS"])]
    assert host.json("strata", "status", "compare HIVES")["problems"] == []


def test_fix_goes_back_to_the_author_alone(host):
    run = start(host)
    original = work(host, run)["dispatches"][0]["output"]
    assert crew(work(host, run, "FIX")) == ("verify", [(3, "verifier")])
    fixing = work(host, run)
    assert crew(fixing) == ("fix", [(4, "researcher")])
    assert all(text in fixing["dispatches"][0]["context"] for text in (original, "&lt;wasps&gt; &amp; not bees"))
    (verifier,) = work(host, run, "FIX")["dispatches"]
    assert fixing["dispatches"][0]["output"] in verifier["context"] and original not in verifier["context"]
    assert "N being one of 4, 2" in work(host, run)["problems"][0]["message"]
    assert work(host, run)["phase"] == "synthesis"


def test_after_two_rounds_of_escalation_the_user_is_told(host):
    run = start(host)
    for number in range(3):
        due = work(host, run)
        assert crew(due) == ("research", [(3 * number + 1, "researcher"), (3 * number + 2, "analyst")])
        assert due["dispatches"][1]["context"].count("<constraint>") == number
        work(host, run, "ESCALATE")
    assert crew(work(host, run)) == ("tell-user", [])
    write(run / "Primary/final.md", "It could not be settled.\n")
    assert host.json("strata", "status", run)["phase"] == "done"


@pytest.mark.parametrize(
    ("role", "text", "fault"),
    [
        ("researcher", OUTPUTS["researcher"].replace("[confirmed]", ""), "marked [confirmed]"),
        ("researcher", OUTPUTS["researcher"].replace("2026-01-02", "lately"), "with a date"),
        ("analyst", OUTPUTS["analyst"].replace("Wiring", "Advice"), "## Wiring"),
        ("verifier", verdict("PASS") + "But I have doubts.\n", "last line"),
        ("verifier", "## Checked\nx\n## Findings\nVERDICT: ESCALATE\n", "needs a finding"),
    ],
)
def test_a_malformed_output_is_reported_and_dispatched_again(host, role, text, fault):
    run = start(host)
    dispatches = work(host, run)["dispatches"] + work(host, run)["dispatches"]
    output = write(Path(next(dispatch["output"] for dispatch in dispatches if dispatch["role"] == role)), text)
    due = json.loads(host.run("strata", "next", run, "--json", expect=1).stdout)
    assert [(problem["path"], fault in problem["message"]) for problem in due["problems"]] == [(str(output), True)]
    assert [(dispatch["output"], fault in dispatch["context"]) for dispatch in due["dispatches"]] == [
        (str(output), True)
    ]
    output.unlink()
    assert host.json("strata", "status", run)["missing"] == [str(output)]


@pytest.mark.parametrize("plan", ["Find out everything.\n", "- researcher: more\n" * 13], ids=["none", "thirteen"])
def test_a_plan_needs_a_worker_and_not_too_many(hosts, plan):
    due = work(host := hosts(), start(host, plan))
    assert (due["phase"], "1 to 12 lines" in due["problems"][0]["message"]) == ("plan", True)


@pytest.mark.parametrize(
    "stages",
    [[["researcher"] * 2], [["analyst"]], [["implementer"]], [["analyst"], ["implementer"] * 2]],
    ids=["researchers", "an analyst", "an implementer", "several implementers"],
)
def test_a_plan_may_have_any_mix_of_workers(hosts, stages):
    run = start(host := hosts(), "".join(f"- {role}: hives\n" for stage in reversed(stages) for role in stage))
    earlier = []
    for roles in [*stages, ["verifier"]]:
        due = work(host, run)
        assert [(each["role"], given(each, "input")) for each in due["dispatches"]] == [(x, earlier) for x in roles]
        earlier = earlier + outputs_of(due)
    assert work(host, run)["phase"] == "synthesis"


@pytest.mark.parametrize("also_named", ["", "- agent 3: the sums are wrong\n"], ids=["alone", "with an implementer"])
def test_a_correction_reaches_everyone_who_built_on_the_refuted_file(hosts, also_named):
    run = start(host := hosts(), WITH_IMPLEMENTER + "- implementer: a chart\n")
    (refuted, analysis), made = outputs_of(work(host, run)), outputs_of(work(host, run))
    write(Path(*outputs_of(work(host, run))), verdict("FIX").replace("- agent 1", f"{also_named}- agent 1"))
    correcting, remaking = work(host, run), work(host, run)
    assert crew(correcting) == ("fix", [(6, "researcher")])
    assert crew(remaking) == ("fix", [(7, "implementer"), (8, "implementer")])
    for dispatch, earlier in zip(remaking["dispatches"], made, strict=True):
        files = [given(dispatch, tag) for tag in ("corrected_input", "input", "your_earlier_file")]
        assert files == [outputs_of(correcting), [analysis], [earlier]]
        assert refuted not in dispatch["context"] and "not bees" in dispatch["context"]
    (verifier,) = work(host, run)["dispatches"]
    assert given(verifier, "input") == [*outputs_of(correcting), analysis, *outputs_of(remaking)]

    write(Path(verifier["output"]), verdict("FIX").replace("agent 1", "agent 8"))
    (again,) = work(host, run)["dispatches"]
    assert (again["number"], given(again, "input")) == (10, [*outputs_of(correcting), analysis])


def test_claims_may_be_labelled_in_chinese(hosts):
    run = start(host := hosts(), "- researcher: 哪种蜂箱产量最高？\n")
    text = "## Claims\n- 【已确认】高的。\n-【推断】因为通风。\n## Sources\n1、养蜂手册，发表于2026年1月2日\n"
    output = write(Path(*outputs_of(work(host, run))), text.replace("【推断】", "【大概】"))
    assert "each claim" in host.json("strata", "status", run)["problems"][0]["message"]
    write(output, text)
    assert host.json("strata", "status", run)["phase"] == "verify"


def test_citations_that_do_not_exist_are_reported_and_put_to_the_verifier(host):
    write(host.user / "my log/a.txt", "one\ntwo\n")
    run = start(host)
    cited = "`my log/a.txt:2`, `my log/a.txt:1-3`, (gone.py:7) and `Primary/plan.md:0`\n"
    write(Path(work(host, run)["dispatches"][1]["output"]), OUTPUTS["analyst"] + cited)
    due = work(host, run)
    assert due["problems"][0]["message"].endswith(": my log/a.txt:1-3, gone.py:7, Primary/plan.md:0.")
    assert due["dispatches"][0]["context"].count("<citation_not_found>") == 3


@pytest.mark.parametrize(
    "topic",
    ["../../x", "CON", "nul.txt", 'a:b*c?"<>|', "...", "周报" * 200, "node_modules", "x (conflicted copy)", "\x1b[2J"],
)
def test_any_topic_gives_a_safe_folder_and_never_overwrites(host, topic):
    runs = [Path(host.json("strata", "start", text)["path"]) for text in (topic, topic, topic.swapcase())]
    assert len({run.name.casefold() for run in runs}) == 3
    for run in runs:
        assert run.parents[2] == host.user and len(run.name.encode()) < 80
        assert re.fullmatch(r"\w[\w ]*\w|\w", run.name) and run.name.upper() != "CON" and layout.is_content(run.name)


def test_days_are_named_in_english():
    names = [day_folder(date(2026, 3, day)).name for day in (1, 2, 3, 11, 12, 13, 22, 31)]
    assert [name.removeprefix("March ") for name in names] == [
        "1st",
        "2nd",
        "3rd",
        "11th",
        "12th",
        "13th",
        "22nd",
        "31st",
    ]
    assert day_folder(date(2026, 3, 1)).parent.name == "March 2026"


def test_a_shared_run_is_finished_on_another_machine_and_kept(hosts):
    pair = Pair(hosts)
    assert "coordinator" in pair.desk.refused("strata", "start", "x", "--shared")
    run = start(pair.desk, PLAN, "--shared", "--agent", "ann")
    first, _ = pair.desk.json("strata", "next", run, "--agent", "ann")["dispatches"]
    write(Path(first["output"]), OUTPUTS["researcher"])
    pair.settle()

    path = re.search(r"STRATA run (.*) is in phase research", pair.laptop.json("continue", "--agent", "bob")["topic"])[
        1
    ]
    assert len(pair.laptop.json("bridge", "catchup", "--agent", "bob")["events"]) == 2
    assert "belongs to ann" in pair.laptop.refused("strata", "next", path, "--agent", "bob")
    question = {"version": 1, "ask": "guard", "workspace": str(pair.bob), "paths": [f"{pair.laptop.store}/{path}/x.md"]}
    assert "belongs to ann" in pair.laptop.run("hook", stdin=json.dumps(question)).stdout
    assert "Finish it first" in pair.laptop.refused("strata", "keep", path)
    pair.laptop.run("strata", "hand-over", path, "--to", "bob")
    assert crew(work(pair.laptop, path, "PASS", "--agent", "bob")) == ("research", [(2, "analyst")])
    work(pair.laptop, path, "PASS", "--agent", "bob")
    write(pair.laptop.store / path / "Primary/final.md", "# Hives\nTall hives yield most honey.\n")
    pair.laptop.run("strata", "keep", path)
    pair.settle()
    assert [(each["phase"], each["coordinator"]) for each in pair.desk.json("strata", "list")] == [("done", "bob")]
    found = pair.desk.json("skills", "search", "honey")[0]
    assert (found["category"], "Tall hives" in read(Path(found["path"]))) == ("reference", True)
    assert not pair.conflicts()


def finish(host, run, *options):
    for _ in range(2):
        work(host, run, "PASS", *options)
    write(run / "Primary/final.md", "A confidential report.\n")


NOTES = ["\n## Next time\n- researcher: ask about wasps\n", "  (it was short)\n", "- analyst: was slow\n" * 12]


@pytest.mark.parametrize("note", NOTES, ids=["like a worker", "under a worker", "like too many"])
def test_a_note_in_the_plan_does_not_reopen_the_run(hosts, note):
    finish(host := hosts(), run := start(host))
    write(run / "Primary/plan.md", PLAN + note)  # before anything has seen that the run is done
    for _ in range(2):
        due = host.json("strata", "next", run)
        assert (crew(due), len(due["outputs"]), due["problems"]) == (("done", []), 3, [])
    assert "confidential" in read(run / "Primary/final.md")


def flagged(host, run):
    status = host.json("strata", "status", run)
    return status["phase"], [Path(problem["path"]).name[:8] for problem in status["problems"]]


def test_a_change_to_a_finished_file_is_flagged_and_leaves_the_run_done(host):
    host.add("ann")
    finish(host, run := start(host, PLAN, "--agent", "ann"))
    research, analysis, check = map(Path, host.json("strata", "status", run)["outputs"])
    write(analysis, read(analysis).replace("\n", "\r\n\r\n"))
    assert flagged(host, run) == ("done", [])
    write(research, read(research).replace("Tall", "Flat")), write(check, verdict("FIX")), analysis.unlink()
    write(run / "Primary/final.md", "Flat ones.\n")
    assert crew(host.json("strata", "next", run)) == ("done", [])
    assert flagged(host, run) == ("done", ["agent_1_", "agent_2_", "agent_3_", "final.md"])
    assert "changed after it was finished" in host.run("strata", "keep", run).stdout

    call(host, "ann", "strata", action="accept", run=str(run))
    assert flagged(host, run) == ("done", ["agent_1_", "agent_2_", "agent_3_"])
    host.run("strata", "accept", run)
    assert (flagged(host, run), host.json("strata", "status", run)["verdicts"]) == (("done", []), ["PASS"])


def test_a_renamed_coordinator_keeps_its_run_and_can_have_a_new_report_written(host):
    host.add("ann")
    run = start(host, PLAN, "--shared", "--agent", "ann")
    host.run("agent", "rename", "ann", "anna")
    finish(host, run, "--agent", "anna")
    assert host.json("strata", "next", run, "--agent", "anna")["coordinator"] == "anna"
    (run / "Primary/final.md").unlink()
    assert flagged(host, run) == ("done", ["final.md"]) and "without its report" in host.refused("strata", "keep", run)
    assert "Phase: synthesis" in host.run("strata", "accept", run, "--agent", "anna").stdout


def test_a_file_may_be_written_again_until_a_verdict_rests_on_it(hosts):
    run = start(host := hosts())
    research = Path(outputs_of(work(host, run))[0])
    host.run("strata", "next", run)
    write(research, OUTPUTS["researcher"].replace("Tall", "Flat"))
    (verifier,) = host.json("strata", "next", run)["dispatches"]
    assert given(verifier, "input_changed_after_it_was_finished") == [str(research)]
    for word, problems in (("Round", []), ("Square", ["agent_1_"])):
        research.unlink()
        write(Path(*outputs_of(work(host, run))), OUTPUTS["researcher"].replace("Tall", word))
        work(host, run)
        assert flagged(host, run) == ("synthesis", problems)


def test_a_change_from_another_machine_is_flagged_and_seals_never_conflict(hosts):
    pair = Pair(hosts)
    finish(pair.desk, run := start(pair.desk, PLAN, "--shared", "--agent", "ann"))
    pair.settle()
    there = pair.laptop.store / run.relative_to(pair.desk.store)
    assert flagged(pair.desk, run) == flagged(pair.laptop, there) == ("done", [])
    pair.settle()
    write(there / "Primary/final.md", "Bob knows better.\n")
    pair.settle()
    assert flagged(pair.desk, run) == flagged(pair.laptop, there) == ("done", ["final.md"])
    assert not pair.conflicts()


@pytest.mark.parametrize("shared", [True, False])
def test_no_agent_can_hand_a_run_to_itself(host, shared):
    host.add("ann"), host.add("bob")
    run = str(start(host, PLAN, "--agent", "ann", *["--shared"] * shared))
    for arguments in ({}, {"to": "bob"}):
        assert "Ask the user" in call(host, "bob", "strata", action="hand-over", run=run, **arguments)
    assert "belongs to ann" in host.refused("strata", "hand-over", run, "--to", "bob", "--agent", "bob")
    assert "Others may be" in call(host, "ann", "strata", "discord", action="hand-over", run=run, to="bob")
    assert host.json("strata", "status", run)["coordinator"] == "ann"
    call(host, "ann", "strata", action="hand-over", run=run, to="bob")
    assert host.json("strata", "status", run)["coordinator"] == "bob"


TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"


def test_keep_takes_all_of_primary_with_working_links(host):
    finish(host, run := start(host))
    research = Path(host.json("strata", "next", run)["outputs"][0])
    write(run / "Search-Scrape Runs/a page (1).md", "Saved.\n"), write(host.user / "log.txt", "Mine.\n")
    write(
        run / "Primary/more/appendix.md",
        "Wintering. [Back](../final.md), [page][1]\n\n[1]: <{}>\n".format(run / "Search-Scrape Runs/a page (1).md"),
    )
    write(run / "Primary/chart.png", b"\x89PNG\0\xff"), write(run / "Primary/empty.md", "")
    write(run / "Primary/SKILL.md", "---\nname: made\ndescription: What the run made\n---\nDo it.\n")
    untouched = (
        f'[more](more/appendix.md#top "A title") <img src="chart.png"> [web](https://a.test/x) `[x]({research})`'
    )
    links = [f"../Secondary/{research.name}", research, research.as_uri(), f"Secondary/{research.name}"]
    write(run / "Primary/final.md", "".join(f"[it]({link})\n" for link in [*links, "../../../../log.txt"]) + untouched)

    host.run("strata", "keep", run), host.run("strata", "keep", run)
    (kept,) = (host.store / "skills/resource").iterdir()
    primary = ("SKILL.md", "chart.png", "empty.md", "final.md", "more/appendix.md", "plan.md")
    linked = ["Search-Scrape Runs/a page (1).md", f"Secondary/{research.name}"]
    assert sorted(files_in(kept)) == [*(f"Primary/{name}" for name in primary), *linked]
    report = read(kept / "Primary/final.md")
    targets = [(kept / "Primary" / unquote(link)).resolve() for link in re.findall(r"\[it\]\((.*)\)", report)]
    assert targets == [kept / linked[1]] * 4 + [host.user / "log.txt"] and untouched in report
    assert "<../../Search-Scrape%20Runs/a%20page%20%281%29.md>" in read(kept / "Primary/more/appendix.md")
    assert (kept / "Primary/chart.png").read_bytes() == b"\x89PNG\0\xff"
    assert host.json("skills", "show", "Compare hives")["path"] == str(kept / "Primary/final.md")

    write(run / "Primary/more/appendix.md", "Changed.\n")
    assert "Compare hives v2/Primary/final.md" in host.run("strata", "keep", run).stdout
    assert "Wintering" in read(kept / "Primary/more/appendix.md")


def test_keep_masks_tokens_and_takes_no_machines_own_files(host):
    set_in_manifest(host, ignore=["diary.md"])
    finish(host, run := start(host))
    write(run / "Primary/final.md", f"Use {TOKEN}, and [this](../Secondary/token.json).\n")
    write(run / "Primary/run.sh", f"curl -u {TOKEN}\n").chmod(0o700)
    write(run / "Primary/appendix.md", "Wintering under snow.\n"), write(run / "Primary/gbk.md", "蜂".encode("gbk"))
    for name in (".env", "id_rsa", "venv/pyvenv.cfg", "venv/lib/a.py", "diary.md", "../Secondary/token.json"):
        write(run / "Primary" / name, "PRIVATE\n")
    (run / "Primary/link.md").symlink_to(write(host.user / "taxes.md", "PRIVATE\n"))
    said = host.run("strata", "keep", run).stdout
    assert all(name in said for name in ("id_rsa", "diary.md", "token.json", "link.md", "gbk.md"))
    assert holding(host.store, "PRIVATE") == holding(host.store, TOKEN) == [] and TOKEN in read(run / "Primary/run.sh")
    script = host.store / "skills/resource/Compare hives/Primary/run.sh"
    assert (read(script), script.stat().st_mode & 0o777) == ("curl -u [masked]\n", 0o700)
    assert host.json("skills", "search", "wintering")[0]["name"] == "appendix.md"


def test_keep_respects_ignore(host):
    host.add("ann")
    set_in_manifest(host, ignore=["skills/resource/"])
    finish(host, run := start(host))
    call(host, "ann", "strata", action="keep", run=str(run))
    host.run("sync")
    assert holding(host.store, "confidential") == []


def test_a_report_that_a_group_keeps_waits_and_is_saved_as_it_was_shown(host):
    host.add("ann")
    finish(host, run := start(host))
    write(run / "Primary/appendix.md", f"Wintering, with {TOKEN}.\n"), write(run / "Primary/chart.png", b"\0unseen")
    answer = call(host, "ann", "strata", "discord", action="keep", run=str(run))
    assert "onemind review" in answer and "chart.png" in answer
    assert holding(host.store, "confidential") == []
    write(run / "Primary/final.md", "Swapped afterwards.\n"), write(run / "Primary/late.md", "Added afterwards.\n")
    (item,) = host.json("review")
    host.run("review", item["id"], "--answer", "accept")
    assert "confidential" in read(host.store / item["path"]) and "discord" in host.run("log", item["path"]).stdout
    kept = (host.store / item["path"]).parents[1]
    saved = [line for file in files_in(kept) for line in (f"==> {file} <==", *read(kept / file).splitlines())]
    assert sorted(saved) == sorted(line["text"] for line in item["lines"]) and "Wintering, with [masked]." in saved


def test_a_shared_run_respects_ignore(host):
    host.add("ann")
    set_in_manifest(host, ignore=["*Divorce*"])
    call(host, "ann", "strata", action="start", run="Divorce lawyers", shared=True)
    assert holding(host.store, "Divorce lawyers") == []


def test_a_group_chat_is_not_told_the_users_research_topics(host):
    host.add("ann")
    call(host, "ann", "strata", action="start", run="Divorce lawyers", shared=True)
    assert "Divorce" not in call(host, "ann", "continue_topic", channel="discord")
    assert "Divorce" not in call(host, "ann", "strata", channel="discord", action="list")


def test_a_skills_only_agent_cannot_use_strata(host):
    host.add("support", "--access", "skills-only")
    host.run("strata", "start", "Divorce lawyers")
    assert "Divorce" not in call(host, "support", "strata", action="list")


def test_a_report_from_before_the_verdict_does_not_finish_a_run(hosts):
    run = start(host := hosts())
    work(host, run)
    write(run / "Primary/final.md", "A draft, from before the findings.\n")
    for _ in range(8):
        if not (due := work(host, run, "FIX" if _ == 0 else "PASS"))["dispatches"]:
            break
    assert (due["verdicts"], due["phase"]) == (["FIX", "PASS"], "synthesis")


def test_two_machines_that_start_one_topic_keep_two_runs(hosts):
    pair = Pair(hosts)
    start(pair.desk, PLAN, "--shared", "--agent", "ann")
    start(pair.laptop, "- researcher: Wasps?\n- analyst: the nest\n", "--shared", "--agent", "bob")
    pair.settle()
    assert sorted(run["coordinator"] for run in pair.desk.json("strata", "list")) == ["ann", "bob"]


@pytest.mark.parametrize("text", ["a ratio of ~3.5:1", "see `~bob/notes.md:3`", f"`{'é' * 200}.md:3`"], ids=range(3))
def test_odd_citations_do_not_stop_the_books(hosts, text):
    run = start(host := hosts())
    write(Path(work(host, run)["dispatches"][1]["output"]), f"{OUTPUTS['analyst']}{text}\n")
    assert [each["phase"] for each in host.json("strata", "list")] == ["verify"]


def test_a_title_that_begins_like_a_section_is_not_malformed(hosts):
    run = start(host := hosts())
    write(Path(work(host, run)["dispatches"][0]["output"]), "# Sources of honey\n" + OUTPUTS["researcher"])
    assert host.json("strata", "status", run)["phase"] == "verify"


def test_a_comment_in_a_code_block_does_not_cut_the_findings(hosts):
    run = start(host := hosts())
    work(host, run)
    findings = "- agent 1: it misquotes\n```sh\n# the real command\nls\n```\n- agent 2: the file does not exist\n"
    write(Path(work(host, run)["dispatches"][0]["output"]), f"## Checked\nAll.\n## Findings\n{findings}VERDICT: FIX\n")
    assert [each["role"] for each in host.json("strata", "next", run)["dispatches"]] == ["researcher", "analyst"]


def test_a_run_is_found_by_its_long_topic(hosts):
    host, topic = hosts(), "Compare " + "heat pumps for an old stone house, " * 9
    host.run("strata", "start", topic)
    host.run("strata", "status", topic)
