"""How much recall finds, and what it costs, on the conversations of LoCoMo (Maharana et al., 2024).

python benchmarks/recall.py quality locomo.json.gz [--model] [CONVERSATION ...]
python benchmarks/recall.py speed locomo.json.gz
python benchmarks/recall.py prompts [locomo.json.gz]

`prompts` asks one person's notes instead, those in tests/data. The conversations are then only more to search through.
"""

import argparse
import gzip
import json
import os
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from rig import Machine, running, write

from onemind_daemon.bridge.chats import Chat
from onemind_daemon.recall.terms import terms_of_note, terms_of_question
from onemind_daemon.search.ranking import any_of
from onemind_daemon.store.home import Home
from onemind_daemon.store.search_index import RECALL, discard
from onemind_daemon.tools import requests
from onemind_daemon.tools.caller import Caller
from tests.support import labelled_prompts

BUDGETS = (2000, 4000)
UNANSWERABLE = 5
Notes = dict[str, list[str]]


def load(sample: dict) -> tuple[Notes, list[tuple[str, list[str]]]]:
    """Each session as a daily note with a turn to a line, and each question with the lines of its evidence."""
    talk, notes, turns = sample["conversation"], {}, {}
    for session in (key for key in talk if re.fullmatch(r"session_\d+", key)):
        day = datetime.strptime(talk[f"{session}_date_time"].split(" on ")[1], "%d %B, %Y").date()
        lines = notes.setdefault(f"memory/{day}.md", [f"# {day}", ""])
        for turn in talk[session]:
            photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            turns[turn["dia_id"]] = " ".join(f"- {turn['speaker']}: {turn['text']}{photo}".split())
            lines.append(turns[turn["dia_id"]])
    questions = []
    for asked in (each for each in sample["qa"] if each["category"] != UNANSWERABLE):
        ids = {f"D{a}:{b}" for a, b in re.findall(r"D:?(\d+):0*(\d+)", " ".join(asked["evidence"]))}
        if evidence := [turns[id] for id in sorted(ids) if id in turns]:
            questions.append((asked["question"], evidence))
    return notes, questions


def machine_with(notes: Notes, root: Path) -> Machine:
    machine = Machine(root)
    for path, lines in notes.items():
        write(machine.store / path, "\n".join(lines) + "\n")
    machine.join()
    machine.run("agent", "add", "codex", "--framework", "codex", "--workspace", root / "codex")
    return machine


def searcher(machine: Machine) -> Callable[[str], str]:
    """What the MCP server calls."""
    caller = Caller(Home(machine.root / "home"), Chat("codex"))
    return lambda query: requests.call(caller, "memory_search", {"query": query})


def quality(samples: list[dict], root: Path, with_model: bool) -> None:
    shares = []
    for number, sample in enumerate(samples):
        notes, questions = load(sample)
        machine = machine_with(notes, root / f"m{number}")
        if with_model:
            machine.run("skills", "model")
        for question, evidence in questions:
            answer, lines = searcher(machine)(question), [json.dumps(e, ensure_ascii=False)[1:-1] for e in evidence]
            shares.append([statistics.fmean(line in answer[:budget] for line in lines) for budget in BUDGETS])
    for budget, column in zip(BUDGETS, zip(*shares, strict=True), strict=True):
        print(f"evidence within {budget} characters: {statistics.fmean(column):.1%} over {len(shares)} questions")


def turns_of(samples: list[dict]) -> Iterator[str]:
    """Over and over."""
    return cycle(line for notes, _ in map(load, samples) for note in notes.values() for line in note[2:])


def daily_notes(lines: Iterator[str], days: int, until: date) -> Notes:
    return {f"memory/{until - timedelta(age)}.md": list(islice(lines, 69)) for age in range(days)}


def prompts(samples: list[dict], root: Path) -> None:
    stores = [labelled_prompts.FIVE_LINES, labelled_prompts.NOTES]
    if samples:  # from before the person's own notes, so that the labels hold for "yesterday" too
        stores.append(daily_notes(turns_of(samples), 365, date(2025, 12, 1)) | labelled_prompts.NOTES)
    for number, notes in enumerate(stores):
        machine = machine_with({}, root / f"m{number}")
        labelled_prompts.put(notes, machine.store)
        for name in "ab":
            score = labelled_prompts.score(labelled_prompts.batch(name), notes, machine.root / "home", "codex")
            print(
                f"{sum(map(len, notes.values())):,} lines, batch {name}:\n"
                f"  {score.disturbed} of {score.unrelated} unrelated prompts get anything\n"
                f"  {score.helped} of {score.related} related ones get a wanted line\n"
                f"  {score.misled} get only an outdated one\n"
                f"  {score.wanted} of {score.handed} handed lines are wanted\n"
                f"  a search has a wanted line first for {score.first}, and among three for {score.in_three}"
            )


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def medians(*columns: Callable[[str], object], over: list[str]) -> list[float]:
    """In milliseconds, taken in turns."""
    rows = [[seconds(work, each) for work in columns] for each in over]
    return [1000 * statistics.median(column) for column in zip(*rows, strict=True)]


def bare_query(notes: Notes, file: Path) -> Callable[[str], object]:
    sql = sqlite3.connect(file)
    sql.execute("CREATE VIRTUAL TABLE lines USING fts5(terms, text UNINDEXED, tokenize = ascii)")
    rows = ((" ".join(terms_of_note(line)), line) for lines in notes.values() for line in lines)
    sql.executemany("INSERT INTO lines VALUES (?, ?)", rows)
    sql.commit()
    statement = "SELECT text FROM lines(?) ORDER BY bm25(lines) LIMIT 20"
    return lambda query: sql.execute(statement, (any_of(terms_of_question(query)),)).fetchall()


def speed(samples: list[dict], root: Path) -> None:
    lines = turns_of(samples)
    questions = [question for _, asked in map(load, samples) for question, _ in asked][::4]
    small = machine_with(daily_notes(lines, 36, date.today()), root / "small")
    machine = machine_with(notes := daily_notes(lines, 365, date.today()), root / "large")
    search = searcher(machine)

    def indexing(each: Machine) -> Callable[[str], object]:
        look_up = searcher(each)
        return lambda words: (discard(each.root / "home", RECALL), look_up(words))

    times = medians(indexing(small), indexing(machine), over=["first"] * 7)
    sizes = [(each.root / "home" / RECALL).stat().st_size / 2**20 for each in (small, machine)]
    for days, milliseconds, size in zip((36, 365), times, sizes, strict=True):
        print(f"indexing {69 * days:,} lines: {milliseconds / 1000:.2f} s, {size:.1f} MB")
    print(f"ten times the notes: {times[1] / times[0]:.1f} times as long, {sizes[1] / sizes[0]:.1f} times as big")

    write(rollout := root / "rollout.jsonl", '{"payload": {"originator": "codex-tui"}}\n')

    def hook(prompt: str) -> None:
        given = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "transcript_path": str(rollout)}
        event = json.dumps(given | {"prompt": prompt}).encode()
        subprocess.run(machine.command("hook", "--event-of", "codex"), input=event, capture_output=True, check=True)

    def brief(_: str) -> None:
        subprocess.run(machine.command("brief", "--agent", "codex"), capture_output=True, check=True)

    def report(daemon: str) -> None:
        ours, peer = medians(search, bare, over=questions)
        print(f"a search, daemon {daemon}: {ours:.1f} ms, {ours / peer:.1f} times a bare FTS5 query's {peer:.1f} ms")
        ours, peer = medians(hook, brief, over=questions[::10])
        print(f"the hook, daemon {daemon}: {ours:.0f} ms, {ours / peer:.2f} times `brief`'s {peer:.0f} ms")

    bare = bare_query(notes, root / "bare.db")
    report("stopped")
    with running(*machine.command("run")):
        report("running")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["quality", "speed", "prompts"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("conversations", type=int, nargs="*", help="from 0; all by default")
    parser.add_argument("--model", action="store_true", help="search by meaning too")
    given = parser.parse_args()
    if not given.data and given.what != "prompts":
        parser.error(f"{given.what} needs the file of conversations")
    samples = json.loads(gzip.decompress(given.data.read_bytes())) if given.data else []
    samples = [samples[number] for number in given.conversations] or samples
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        os.environ.setdefault("HF_HOME", os.path.expanduser("~/.cache/huggingface"))
        os.environ["HOME"] = str(root)  # adding a coding agent writes a script there
        if given.what == "quality":
            quality(samples, root, given.model)
        else:
            (speed if given.what == "speed" else prompts)(samples, root)


if __name__ == "__main__":
    main()
