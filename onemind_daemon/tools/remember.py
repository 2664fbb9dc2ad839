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
    says_more,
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

    def __post_init__(self) -> None:
        if not gist(self.words):
            raise Refusal(f"There is no text to look for. {UNCHANGED}", "Give the fact as it stands, or a part of it.")


def sought(reader: Reader, agent: str, words: str, section: str, is_whole: bool = False, project: str = "") -> Sought:
    """Call it before taking the engine: the first search of a large store takes a while."""
    near: list[Hit] = []
    asker = Asker(agent, hears=lambda _: False, project=project)
    with contextlib.suppress(Refusal):  # it may have no word that a search takes
        near = search_by_words(reader, question_of(words[:LONGEST]), asker, _NEAR)
    notes = [path for path in dict.fromkeys(hit.path for hit in near) if not _is_fact_file(path)]
    return Sought(words, section, notes, is_whole)


class Memory:
    """As one agent may change it, or else the user. Each change is made to the newest version, so none is a doubt."""

    def __init__(self, engine: Engine, agent: str, chat: str = "") -> None:
        self._engine, self._agent, self._chat = engine, agent, chat

    def add(self, text: str, daily: bool, section: str = "") -> dict[str, object]:
        today = daily_note(self._engine.clock.now())
        memory, *beside = self._catch_up([today] * daily)
        path, text, section = today if daily else memory, _as_fact(text), _as_text(section)
        self._require_right_to(path)
        others = [] if daily or section.strip() else [fact for each in beside for fact in self._facts(each)]
        if first := find_run(_under(section, [*self._facts(path), *others]), text):
            return {"path": first.path, "note": f"Nothing was added, since it is there already: {first}."}
        self._write(path, with_fact(self._lines(path), text, section))
        return {"path": path}

    def replace(self, old: Sought, text: str | None) -> dict[str, object]:
        """Without a text, the fact is taken out."""
        fact, text = (found := self.find(old))[0], None if text is None else _as_fact(text)
        self._require_right_to(fact.path)
        if says_more(fact, old.words, text or ""):
            remedy = "Replace the whole of it, with a text that keeps what is still true"
            raise Refusal(f"That line says more, which would be lost. {UNCHANGED}", f"{remedy}: {fact.text}")
        if any(each.has_lines_below for each in found):
            if not text:  # they would come to stand under the bullet above
                remedy = "Retract those first, or rewrite the file with memory_write."
                raise Refusal(f"{fact} has lines below it. {UNCHANGED}", remedy)
        elif text and self._stands_beside(found, text):
            text = None
        lines = self._lines(fact.path)
        for each in reversed(found):
            lines[each.lines.start : each.lines.stop] = in_place_of(each, lines, text) if text else []
        self._write(fact.path, lines)
        return {"path": fact.path, "removed": fact.text}

    def find(self, old: Sought) -> list[Fact]:
        """One fact, and its repeats in the same list."""
        memory, notes = (
            _under(old.section, [fact for path in paths for fact in self._facts(path)])
            for paths in (self._catch_up(old.notes), old.notes)
        )
        if not (found := _matching(old, memory, notes)):
            near = "; ".join(map(str, most_like(old.words, [*memory, *notes])[:_MOST_CANDIDATES]))
            remedy = f"Give one of these as it stands: {near}." if near else "Search the memory for its wording."
            raise Refusal(f"No line says that. {UNCHANGED}", remedy)
        if (
            len({gist(fact.text) for fact in found}) == 1
        ):  # or the one under Home could not be told from Home > Garden's
            found = [fact for fact in found if fact.is_right_under(old.section)] or found
        if len({(fact.path, fact.parent, gist(fact.text)) for fact in found}) > 1:
            remedy = "Give the whole of one, name its heading or its file as the section, or use memory_write"
            candidates = "; ".join(map(str, found[:_MOST_CANDIDATES]))
            raise Refusal(f"{len(found)} lines say that. {UNCHANGED}", f"{remedy}: {candidates}.")
        return found

    def _stands_beside(self, found: list[Fact], text: str) -> bool:
        siblings = (fact for fact in self._facts(found[0].path) if fact.parent == found[0].parent)
        return gist(text) in (gist(fact.text) for fact in siblings if fact not in found)

    def _catch_up(self, notes: list[str]) -> list[str]:
        """Returns the agent's memory and its profile."""
        if not self._agent:
            self._engine.catch_up([*FACT_FILES, *notes])
            return list(FACT_FILES)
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
        owners = self._engine.owners_of(self._engine.document(path))
        if owners and self._agent and self._agent not in owners:
            raise Refusal(f"{path} belongs to {owners[0]}. {UNCHANGED}", f"Ask {owners[0]}.")

    def _write(self, path: str, lines: list[str]) -> None:
        document, data = self._engine.document(path), Style().encode(MARKDOWN.join(lines))
        if len(data) > layout.LARGEST_MARKDOWN:
            cause = f"{path} would be over {layout.LARGEST_MARKDOWN >> 20} MB, and no longer be synced."
            raise Refusal(f"{cause} {UNCHANGED}", "Save less, or move some of it into other notes.")
        with document.marking(chat=self._chat):
            document.overwrite(data, self._agent)
        if layout.is_team_file(path):
            self._engine.update_team_header(document, changed=True)
        self._engine.spread([path])


def _under(section: str, facts: list[Fact]) -> list[Fact]:
    return [fact for fact in facts if fact.is_under(section)] if section.strip() else facts


def _matching(old: Sought, memory: list[Fact], notes: list[Fact]) -> list[Fact]:
    """The memory and the profile come before other notes, and a whole line before one that has the words.

    Where those two rules disagree, it returns what each would.
    """
    words = gist(old.words)

    def whole(facts: list[Fact]) -> list[Fact]:
        return [fact for fact in facts if gist(fact.text) == words]

    def in_part(facts: list[Fact]) -> list[Fact]:
        return [] if old.is_whole else [fact for fact in facts if has_words(gist(fact.text), words)]

    return whole(memory) or [*in_part(memory), *whole(notes)] or in_part(notes)


def _is_fact_file(path: str) -> bool:
    return path in FACT_FILES or path.startswith("agents/")


def _as_text(given: str) -> str:
    return given_text(given.encode(errors="replace"))


def _as_fact(given: str) -> str:
    if fact := signed_entries.normalised(_as_text(given)):
        return fact
    raise Refusal(f"There is no text to remember. {UNCHANGED}", "Give the text.")
