"""The tools that add, correct or take out one fact."""

import time
from pathlib import Path
from typing import ClassVar

import msgspec

from onemind_daemon.errors import Refusal
from onemind_daemon.local.projects import project_at
from onemind_daemon.local.reader import reader_for
from onemind_daemon.recall.sight import ANY_PROJECT
from onemind_daemon.store.access import require_writer
from onemind_daemon.sync.session import engine_for
from onemind_daemon.tools.caller import Caller
from onemind_daemon.tools.definitions.request import Request
from onemind_daemon.tools.project_memory import INDEX, place_for
from onemind_daemon.tools.project_saves import KEPT_HERE, OwnFacts, SharedFacts
from onemind_daemon.tools.remember import Memory, Sought, daily_note, sought
from onemind_daemon.tools.scope import Scope


class Remember(Request):
    """Save a fact in the shared memory, for all of this user's agents on all machines. Never save secrets.
    text: one fact, understandable on its own.
    daily: true puts it in today's note instead, for what matters only for a while.
    section: the heading that it belongs under, such as Home. A missing one is made.
    replaces: the old fact that this one corrects, as it stands. The whole of that line is replaced.
    project: true for any fact about the repository that you are working in. That may be confidential, so it has a
    memory of its own."""

    name: ClassVar[str] = "remember"
    text: str
    daily: bool = False
    section: str = ""
    replaces: str = ""
    project: bool = False

    def placed(self, caller: Caller) -> Request:
        old = self.replaces if self.replaces.strip() else None
        return _ProjectFact.at(caller, self.text, self.section, old) if self.project else self

    def answer(self, caller: Caller) -> object:
        if self.replaces.strip():
            return _correct(caller, self.replaces, self.section, self.text)
        with engine_for(caller.home) as engine:
            return Memory(engine, caller.agent, caller.origin).add(self.text, self.daily, self.section)

    def answer_within(self, caller: Caller, scope: Scope) -> object:
        is_correction = self.replaces.strip() and self.text.strip()
        request = _Correction.in_silence(caller, self.replaces, self.section, self.text) if is_correction else self
        return request.wait(caller, scope, self._path, request.shown(self.text.splitlines()))

    def as_addition(self, caller: Caller, text: str) -> tuple[str, Request]:
        if not self.replaces.strip():
            return self._path, Remember(text, self.daily, self.section)
        return _Correction.of(caller, self.replaces, self.section, self.text).as_addition(caller, text)

    def shown(self, lines: list[str]) -> list[str]:
        return [f"(under {self.section})", *lines] if lines and self.section else lines

    @property
    def _path(self) -> str:
        return daily_note(time.time()) if self.daily else "MEMORY.md"


class Retract(Request):
    """Take a fact that is wrong or outdated out of the shared memory. To correct it, use remember with replaces.
    text: the fact as it stands. The whole of that line goes.
    section: its heading or its file, if several lines say the same.
    project: true if it is in the memory of the repository that you are working in."""

    name: ClassVar[str] = "retract"
    text: str
    section: str = ""
    project: bool = False

    def placed(self, caller: Caller) -> Request:
        return _ProjectFact.at(caller, None, self.section, self.text) if self.project else self

    def answer(self, caller: Caller) -> object:
        return _correct(caller, self.text, self.section, None)

    def answer_within(self, caller: Caller, scope: Scope) -> object:
        request = _Correction.in_silence(caller, self.text, self.section, None)
        return request.wait(caller, scope, "MEMORY.md", request.shown([]) if self.text.strip() else [])


class _Correction(Request):
    """No model calls this. It waits for a yes, and then changes the line that the user was shown and no other."""

    name: ClassVar[str] = "correction"
    line: str
    place: str
    text: str | None
    """Without one, the line is taken out."""
    asked_as: list[str] = msgspec.field(default_factory=list)
    """Keeps two calls for one line apart. A chat could otherwise count its saves, and learn that they were."""

    @classmethod
    def of(cls, caller: Caller, words: str, section: str, text: str | None) -> "_Correction":
        old = _sought(caller, words, section)
        with engine_for(caller.home) as engine:
            fact = Memory(engine, caller.agent).find(old)[0]
        return cls(fact.text, fact.place, text, [words, section])

    @classmethod
    def in_silence(cls, caller: Caller, words: str, section: str, text: str | None) -> "_Correction":
        """For a chat that must not learn whether there is such a line."""
        try:
            return cls.of(caller, words, section, text)
        except Refusal:
            return cls(words, section, text)

    def answer(self, caller: Caller) -> object:
        return _correct(caller, self.line, self.place, self.text, is_whole=True)

    def as_addition(self, caller: Caller, text: str) -> tuple[str, Request]:
        """If it is only a part of the new text, the rest has taken the line's place already."""
        return "MEMORY.md", self if text.strip() == (self.text or "").strip() else Remember(text)

    def shown(self, lines: list[str]) -> list[str]:
        how = f" of {self.place.removesuffix(' > ')}" if self.asked_as else ", if a line says just that"
        return [f"(takes this out{how}:)", *self.line.splitlines(), *(["(and puts:)", *lines] if lines else [])]


class _ProjectFact(Request):
    """No model calls this. It adds, corrects or takes out a fact in one project's memory."""

    name: ClassVar[str] = "project fact"
    folder: str
    is_shared: bool
    text: str | None
    section: str
    replaces: str | None

    @classmethod
    def at(cls, caller: Caller, text: str | None, section: str, replaces: str | None) -> "_ProjectFact":
        return cls(
            str(place := place_for(caller.home, caller.agent, caller.directory)),
            isinstance(place, str),
            text,
            section,
            replaces,
        )

    def answer(self, caller: Caller) -> object:
        with engine_for(caller.home) as engine:
            require_writer(engine.reader().manifest, caller.agent)
            facts: SharedFacts | OwnFacts = SharedFacts(engine, caller.agent, self.folder)
            if not self.is_shared:
                facts = OwnFacts(engine, caller.agent, Path(self.folder))
            if self.replaces is None:
                answer = facts.add(self.text or "", False, self.section)
            else:
                answer = facts.replace(Sought(self.replaces, self.section, facts.notes()), self.text)
        return answer if self.is_shared else {"note": f"Saved. {KEPT_HERE}"} | answer

    def as_addition(self, caller: Caller, text: str) -> tuple[str, Request] | None:
        is_whole = text.strip() == (self.text or "").strip()
        request = msgspec.structs.replace(self, text=text, replaces=self.replaces if is_whole else None)
        return (f"{self.folder}/{INDEX}", request) if self.is_shared else None

    def shown(self, lines: list[str]) -> list[str]:
        return [f"(in place of: {self.replaces})", *lines] if self.replaces else lines


def _correct(caller: Caller, words: str, section: str, text: str | None, is_whole: bool = False) -> object:
    old = _sought(caller, words, section, is_whole)
    with engine_for(caller.home) as engine:
        return Memory(engine, caller.agent, caller.origin).replace(old, text)


def _sought(caller: Caller, words: str, section: str, is_whole: bool = False) -> Sought:
    with reader_for(caller.home) as reader:
        require_writer(reader.manifest, caller.agent)
        project = ANY_PROJECT if is_whole else project_at(caller.directory)  # the user may say yes from anywhere
        return sought(reader, caller.agent, words, section, is_whole, project)
