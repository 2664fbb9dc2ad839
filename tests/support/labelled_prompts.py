"""Scores recall on one person's notes, with the model-labelled prompts in `tests/data`."""

import os
import re
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from unittest import mock
from uuid import uuid4

from onemind_daemon.bridge.chats import Chat
from onemind_daemon.local.reader import reader_for
from onemind_daemon.recall import question
from onemind_daemon.store.home import Home
from onemind_daemon.tools.memory_search import hits_for
from onemind_daemon.tools.prompt_recall import Listener

DATA = Path(__file__).parents[1] / "data"
TODAY, UNDATED_NOTES_SAVED = date(2026, 10, 15), datetime(2026, 1, 15).timestamp()

_PARTS = re.split(r"(?m)^=== (.+)\n", (DATA / "recall-notes.txt").read_text("utf-8"))
NOTES = {path: text.splitlines() for path, text in zip(_PARTS[1::2], _PARTS[2::2], strict=True)}
_FIVE = re.compile("penicillin|bike shed|moved to Fridays|Odido|荷兰语课改到")
FIVE_LINES = {"memory/notes.md": [line for lines in NOTES.values() for line in lines if _FIVE.search(line)]}


@dataclass(frozen=True)
class Prompt:
    text: str
    wanted: list[str]
    """Some words of each line that the user would want the model to have."""
    outdated: list[str]
    """The same for the lines that a later note corrects."""

    def wants(self, line):
        return any(words in line for words in self.wanted)


@dataclass
class Score:
    unrelated: int = 0
    disturbed: int = 0
    """Unrelated prompts that were handed anything."""
    related: int = 0
    helped: int = 0
    """Related prompts that were handed a wanted line."""
    misled: int = 0
    """Those that were handed an outdated line, and no wanted one."""
    handed: int = 0
    wanted: int = 0
    first: int = 0
    """Related prompts for which a search lists a wanted line first."""
    in_three: int = 0


def batch(name):
    prompts = []
    for line in (DATA / f"recall-prompts-{name}.txt").read_text("utf-8").splitlines():
        text, _, labels = line.partition(" => ")
        labels = labels.split(" | ") if labels else []
        wanted, outdated = [each for each in labels if each[0] != "~"], [each[1:] for each in labels if each[0] == "~"]
        prompts.append(Prompt(text.replace("\\n", "\n"), wanted, outdated))
    return prompts


def put(notes, store):
    """No pass must follow: until then, a line without a date is as old as its file."""
    for path, lines in notes.items():
        (file := store / path).parent.mkdir(exist_ok=True)
        file.write_text("\n".join(lines) + "\n", "utf-8")
        os.utime(file, (UNDATED_NOTES_SAVED, UNDATED_NOTES_SAVED))


def score(prompts, notes, home, agent):
    """A prompt is unrelated if `notes` has none of the lines that it wants."""
    total, everything = Score(), "\n".join(line for lines in notes.values() for line in lines)
    with reader_for(Home(home)) as reader, mock.patch.object(question, "date", mock.Mock(today=lambda: TODAY)):
        hits_for(reader, question.question_of("index"), agent, 1)  # a prompt would not wait for all of it
        for prompt in prompts:
            handed = Listener(reader, Chat(agent, session=uuid4().hex)).recall_for(prompt.text).split("\n> [")[1:]
            total.handed += len(handed)
            total.wanted += (wanted := sum(prompt.wants(each.partition("] ")[2]) for each in handed))
            if not prompt.wants(everything):
                total.unrelated += 1
                total.disturbed += bool(handed)
                continue
            found = [prompt.wants(hit.text) for hit in hits_for(reader, question.question_of(prompt.text), agent, 3)]
            total.related += 1
            total.helped += bool(wanted)
            total.misled += not wanted and any(words in each for words in prompt.outdated for each in handed)
            total.first += any(found[:1])
            total.in_three += any(found)
    return total
