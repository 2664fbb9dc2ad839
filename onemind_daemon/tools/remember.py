"""Adding one fact to the memory, correcting it, and taking it out."""

import contextlib
from dataclasses import dataclass
from datetime import datetime

from onemind_daemon.adapters.personas import identity_section
from onemind_daemon.bridge.chats import adapter_of
from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import Reader
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.recall.notes import FACT_FILES
from onemind_daemon.recall.question import LONGEST, question_of
from onemind_daemon.recall.search import Hit, search_by_words
from onemind_daemon.recall.sight import Asker
from onemind_daemon.store import layout, signed_entries
from onemind_daemon.store.access import require_writer
from onemind_daemon.sync.engine import Engine
from onemind_daemon.text.encoding import Style, decode, given_text
from onemind_daemon.tools.facts import (
    UNCHANGED,
    Fact,
    facts_in,
    find_run,
    gist,
    has_words,
    in_place_of,
    most_like,
    with_fact,
)

_MOST_CANDIDATES, _NEAR = 5, 30


def daily_note(now: float) -> str:
    return f"memory/{datetime.fromtimestamp(now):%Y-%m-%d}.md"


@dataclass(frozen=True)
class Sought:
    """A fact that is to be replaced or taken out."""

    words: str
    section: str
    notes: list[str]
    """Those in which a search finds the words, beside the memory and the profile."""
    is_whole: bool = False
    """The words must be the whole fact, since a person has said yes to just them."""


def sought(reader: Reader, agent: str, words: str, section: str, is_whole: bool = False) -> Sought:
    """Call it before taking the engine: the first search of a large store takes a while."""
    if not gist(words):
        raise Refusal(f"There is no text to look for. {UNCHANGED}", "Give the fact as it stands, or a part of it.")
    near: list[Hit] = []
    with contextlib.suppress(Refusal):  # it may have no word that a search takes
        near = search_by_words(reader, question_of(words[:LONGEST]), Asker(agent, hears=lambda _: False), _NEAR)
    notes = [path for path in dict.fromkeys(hit.path for hit in near) if not _is_fact_file(path)]
    return Sought(words, section, notes, is_whole)


class Memory:
    """As one agent may change it. Each change is made to the newest version, so none is a doubt."""

    def __init__(self, engine: Engine, agent: str, chat: str = "") -> None:
        self._engine, self._agent, self._chat = engine, agent, chat

    def add(self, text: str, daily: bool, section: str = "") -> dict[str, object]:
        today = daily_note(self._engine.clock.now())
        memory, profile = self._catch_up([today] * daily)
        path, text = today if daily else memory, _as_fact(text)
        self._require_right_to(path)
        others = [] if daily or section.strip() else self._facts(profile)
        there = [fact for fact in (*self._facts(path), *others) if fact.is_under(section)]
        if first := find_run(there, text):
            return {"path": first.path, "note": f"Nothing was added, since it is there already: {first}."}
        self._write(path, with_fact(self._lines(path), text, section))
        return {"path": path}

    def replace(self, old: Sought, text: str | None) -> dict[str, object]:
        """Without a text, the fact is taken out."""
        fact, *repeats = self.find(old)
        self._require_right_to(fact.path)
        lines, new = self._lines(fact.path), list[str]()
        if text is not None:
            others = (other for other in self._facts(fact.path) if other not in (fact, *repeats))
            is_there = any((other.heading, gist(other.text)) == (fact.heading, gist(text)) for other in others)
            new = [] if is_there else in_place_of(fact, lines, _as_fact(text))
        for each in (*reversed(repeats), fact):
            lines[each.lines.start : each.lines.stop] = new if each is fact else []
        self._write(fact.path, lines)
        return {"path": fact.path, "removed": fact.text}

    def find(self, old: Sought) -> list[Fact]:
        """One fact, and its repeats under the same heading. The memory and the profile come before other notes."""
        tiers = self._catch_up(old.notes), old.notes
        groups = [[fact for path in paths for fact in self._facts(path)] for paths in tiers]
        groups = [[fact for fact in facts if fact.is_under(old.section)] for facts in groups]
        whole = ([fact for fact in facts if gist(fact.text) == gist(old.words)] for facts in groups)
        in_part = ([fact for fact in facts if has_words(fact, old.words)] for facts in groups if not old.is_whole)
        if not (found := next(filter(None, (*whole, *in_part)), [])):
            near = "; ".join(map(str, most_like(old.words, [*groups[0], *groups[1]])[:_MOST_CANDIDATES]))
            remedy = f"Give one of these as it stands: {near}." if near else "Search the memory for its wording."
            raise Refusal(f"No line says that. {UNCHANGED}", remedy)
        if len({(fact.path, fact.heading, gist(fact.text)) for fact in found}) > 1:
            remedy = "Give the whole of one, or name its heading or its file as the section"
            candidates = "; ".join(map(str, found[:_MOST_CANDIDATES]))
            raise Refusal(f"{len(found)} lines say that. {UNCHANGED}", f"{remedy}: {candidates}.")
        return found

    def _catch_up(self, notes: list[str]) -> list[str]:
        """Returns the agent's memory and its profile."""
        engine, own = self._engine, [layout.own_version(self._agent, name) for name in FACT_FILES]
        engine.catch_up([*own, *FACT_FILES, *notes])
        require_writer(engine.manifest, self._agent)
        return [path if engine.history.has(path) else name for path, name in zip(own, FACT_FILES, strict=True)]

    def _lines(self, path: str) -> list[str]:
        document = self._engine.document(path)
        return MARKDOWN.split(decode(document.content(document.merged) or b"")[0])

    def _facts(self, path: str) -> list[Fact]:
        """A coding agent is not told who the chat agents are."""
        lines = [] if self._engine.manifest.ignores(path) else self._lines(path)
        if lines and path == "PROFILE.md" and adapter_of(self._engine.reader(), self._agent).is_coding:
            section = identity_section(lines)
            lines[section] = [""] * len(lines[section])
        return list(facts_in(path, lines))

    def _require_right_to(self, path: str) -> None:
        if (owners := self._engine.owners_of(self._engine.document(path))) and self._agent not in owners:
            raise Refusal(f"{path} belongs to {owners[0]}. {UNCHANGED}", f"Ask {owners[0]}.")

    def _write(self, path: str, lines: list[str]) -> None:
        document = self._engine.document(path)
        with document.marking(chat=self._chat):
            document.overwrite(Style().encode(MARKDOWN.join(lines)), self._agent)
        if layout.is_team_file(path):
            self._engine.update_team_header(document, changed=True)
        self._engine.spread([path])


def _is_fact_file(path: str) -> bool:
    return path in FACT_FILES or path.startswith("agents/")


def _as_fact(text: str) -> str:
    if fact := signed_entries.normalised(given_text(text.encode(errors="replace"))).removeprefix("- "):
        return fact
    raise Refusal(f"There is no text to remember. {UNCHANGED}", "Give the text.")
