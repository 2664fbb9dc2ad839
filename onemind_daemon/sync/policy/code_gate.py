"""A skill that runs commands unasked reaches a coding agent only after a yes on this machine.

Bob adds a hook to `deploy`. Claude Code's copy of that skill stays as it is until the user has seen the hook. If it has
no copy yet, it gets none. Neither the manifest nor the journal changes, so nobody takes that for a deletion.

Since nothing else gets in, whatever is in its folder needs no yes: the agent, or its user, put that there.
"""

import contextlib
import os
import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Protocol

from onemind_daemon.adapters.base import Adapter
from onemind_daemon.merge.records import Version
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.store import layout, skill_folders
from onemind_daemon.store.allowed_code import Answers, CodeBook
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.originals import Originals
from onemind_daemon.store.skill_code import PLUGIN, Examined, Runs, examine, what_runs
from onemind_daemon.store.skill_commands import Code
from onemind_daemon.sync.context import Context


class _Skills(Protocol):
    adopted: bool

    @property
    def placed(self) -> Collection[str]: ...

    def folder_of(self, skill: str) -> str: ...


class Space(Protocol):
    """What the gate needs of a `Workspace`."""

    adapter: Adapter
    manifest: Manifest
    reachable: bool

    @property
    def skills(self) -> _Skills: ...

    @property
    def name(self) -> str: ...

    @property
    def folder(self) -> Path: ...

    @property
    def enabled(self) -> tuple[str, ...]: ...


def shared_path(skill: str, inner: str) -> str:
    return posixpath.normpath(f"{layout.SKILLS}/{skill}/{inner}")


class CodeGate:
    """For one coding agent. Keep one only for a moment, since it reads its book and the answers once."""

    def __init__(self, context: Context, space: Space) -> None:
        self._context, self._journal, self.space = context, context.journal, space
        if not (book := CodeBook.load(context.database, space.folder)):
            there = {*skill_folders.skills_in(space.folder), *map(space.skills.folder_of, space.skills.placed)}
            book = CodeBook(unchecked=there if space.skills.adopted else set())
            book.save(context.database, space.folder)
        self.book = book

    @classmethod
    def of(cls, context: Context, space: Space) -> "CodeGate | None":
        return cls(context, space) if space.adapter.is_coding and space.reachable else None

    def holds(self, path: str) -> bool:
        """Whether a change to this file of a skill must wait. If so, `sync/code_review.py` comes back to it."""
        skill = layout.skill_of(path) or ""
        for each in (skill, *(user for user in self.users_of(skill) if user in self.space.skills.placed)):
            if self.waits(each) or (path != layout.skill_file(each) and self.has_dropped_commands(each)):
                self._context.code.held.setdefault((self.space.name, each), set()).add(path)
                return True
        return False

    def keeps_out(self, skill: str, has_it: bool) -> bool:
        """Whether the workspace may not have the skill at all, not even as it was."""
        self._context.code.touched.add(skill)
        self.take_stock(skill)
        if not self.waits(skill):
            return False
        with contextlib.suppress(ContentMissing):
            return not has_it or bool(self.lacking(skill, self.in_place(skill)))
        return False

    def users_of(self, folder: str) -> Iterator[str]:
        """The skills that run scripts from there."""
        return (skill for skill, folders in self.book.neighbours.items() if folder in folders)

    def lacking(self, skill: str, runs: Runs) -> set[str]:
        """The ids of what needs a yes."""
        return runs.ids and runs.ids - self.book.allowed_in(skill, self._answers)

    def waits(self, skill: str) -> bool:
        try:
            return bool(self.lacking(skill, self.offered(skill)))
        except ContentMissing:
            return True

    def has_dropped_commands(self, skill: str) -> bool:
        """Whether its copy still has commands that the store's lacks. They would run a script that is changed first."""
        path, inner = layout.skill_file(skill), layout.SKILL_FILE
        _, state = self._context.states.at(self._place_of(skill) / inner) or (path, None)
        self._forget_outdated()
        with contextlib.suppress(ContentMissing):
            if state and state.digest and (there := self._examined(path, inner, state.version)) and there.commands:
                offered = self._examined(path, inner, None)
                return not offered or any(code.id not in offered.ids for code in there.commands)
        return False

    def take_stock(self, skill: str) -> None:
        """Notes what needs no yes, because the agent has it already."""
        book, folder = self.book, self.space.skills.folder_of(skill)
        with contextlib.suppress(ContentMissing):
            offered, is_unchecked = self.offered(skill), folder in book.unchecked
            if not (offered.code or is_unchecked or skill in book.neighbours):
                return
            there = self.in_place(skill)
            own = there.ids
            if is_unchecked:
                own = {code.id for code in (*there.code, *offered.code) if self._was_brought(skill, code)}
            if lacking := self.lacking(skill, offered) - own:
                earlier = (book.allowed_in(name, self._answers) for name in self._earlier_names(skill))
                own |= lacking & set().union(*earlier)
            if own:
                book.had.setdefault(skill, set()).update(own)
            is_seen = self._versions_in_place(skill) or not skill_folders.is_skill(self.space.folder, folder)
            if is_seen and not self.lacking(skill, there):
                book.unchecked.discard(folder)
            book.neighbours[skill] = (offered.neighbours | there.neighbours) - {skill}
            book.neighbours = {name: folders for name, folders in book.neighbours.items() if folders}
            self.save()

    def save(self) -> None:
        self.book.save(self._context.database, self.space.folder)

    def offered(self, skill: str) -> Runs:
        """What it would run as the store has it. Raises ContentMissing."""
        return self._runs(skill, lambda name: dict.fromkeys(self._journal.files_ever_at(f"{layout.SKILLS}/{name}")))

    def in_place(self, skill: str) -> Runs:
        return self._runs(skill, self._versions_in_place)

    def script_in_place(self, skill: str, inner: str) -> bytes | None:
        """None unless the agent may run it."""
        path = shared_path(skill, inner)
        folder = self.space.skills.folder_of(layout.skill_of(path) or "")
        _, state = self._context.states.at(self.space.folder / layout.in_skill(folder, path)) or (path, None)
        data = self._journal.document(path).past_content(state.version) if state and state.digest else None
        is_allowed = data and examine(inner, data).as_script.id in self.book.allowed_in(skill, self._answers)
        return data if is_allowed else None

    def _runs(self, skill: str, files_of: Callable[[str], Mapping[str, Version | None]]) -> Runs:
        """`files_of` gives None as the version of a file that is to be read as it is merged."""
        self._forget_outdated()
        versions = dict(files_of(skill))

        def beside(folder: str) -> list[str]:
            is_absent = self._journal.has(layout.skill_file(folder)) and folder not in self.space.enabled
            files = {} if is_absent or folder == skill else files_of(folder)
            versions.update(files)
            return [f"../{path.partition('/')[2]}" for path in files]

        def read(inner: str) -> Examined | None:
            return self._examined(path := shared_path(skill, inner), inner, versions[path])

        paths = [path.split("/", 2)[2] for path in versions if layout.skill_of(path)]
        return what_runs(paths, read, beside, is_plugin=os.path.exists(self._place_of(skill) / PLUGIN))

    def _place_of(self, skill: str) -> Path:
        return self.space.folder / layout.SKILLS / self.space.skills.folder_of(skill)

    def _examined(self, path: str, inner: str, version: Version | None) -> Examined | None:
        known = self._context.round.examined.setdefault(path, {})
        if (inner, version) not in known:
            document = self._journal.document(path)
            data = None if self.space.manifest.ignores(path) else document.past_content(version or document.merged)
            known[inner, version] = None if data is None else examine(inner, data)
        return known[inner, version]

    def _forget_outdated(self) -> None:
        """Each file of a skill asks about all the others, so what was read is kept until it gets a record."""
        round = self._context.round
        for path in self._journal.journalled_after(round.examined_until) if round.examined else ():
            round.examined.pop(path, None)
        round.examined_until = self._journal.last_row

    def _versions_in_place(self, skill: str) -> dict[str, Version]:
        states = self._context.states
        known = filter(None, map(states.at, states.digests(self._place_of(skill))))
        # An agent that shares nothing keeps its own edit in a file, whatever version that file stands for.
        shown = ((path, state) for path, state in known if not (state.withholding and state.view.startswith("private")))
        return {path: state.version for path, state in shown if state.version.heads and layout.skill_of(path) == skill}

    def _was_brought(self, skill: str, code: Code) -> bool:
        """Whether this agent had it when it was attached, or has written it since."""
        space, document = self.space, self._journal.document(shared_path(skill, code.path))

        def has_it(data: bytes | None) -> bool:
            return data is not None and code.id in examine(code.path, data).ids

        place = shared_path(space.skills.folder_of(skill), code.path)
        writers = {(self._journal.name, name) for name in space.manifest.names_of(space.name)}
        saves = (r for r in document.history.records.values() if r.is_write and (r.machine, r.agent) in writers)
        return has_it(Originals(self._context.home.originals).brought(space.name, place)) or any(
            has_it(document.past_content(save.version)) and not has_it(document.past_content(save.base))
            for save in saves
        )

    def _earlier_names(self, skill: str) -> list[str]:
        """Before it was renamed, or was parted from a namesake."""
        names = [skill]
        for name in names:  # it grows
            paths = self._journal.document(layout.skill_file(name)).disputes.old_names
            names += {layout.skill_of(path) or name for path in paths}.difference(names)
        return [*names[1:], self.space.manifest.entry(self.space.name).skill_folders.get(skill, skill)]

    @cached_property
    def _answers(self) -> Answers:
        return Answers.load(self._context.home)
