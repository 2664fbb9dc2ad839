"""STRATA's actions, for the command and the tool alike. They join a run's books to the store and the bridge."""

import contextlib
import os
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import msgspec

from onemind_daemon.bridge import topic
from onemind_daemon.bridge.chats import CONSOLE, STRATA, Chat, is_own
from onemind_daemon.catalog.shelf import BUNDLED
from onemind_daemon.disk.door import Door
from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.local.reader import reader_for
from onemind_daemon.local.setup import Setup
from onemind_daemon.store import layout
from onemind_daemon.store.access import require_reader, require_writer
from onemind_daemon.store.clock import iso_time, seconds_of
from onemind_daemon.store.home import portable
from onemind_daemon.store.limits import present_name
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.strata import runs
from onemind_daemon.strata.keeping import Copy
from onemind_daemon.strata.outputs import Role
from onemind_daemon.strata.progress import Phase
from onemind_daemon.strata.reports import Books, Dispatch, Status
from onemind_daemon.strata.runs import Run, RunRecord
from onemind_daemon.sync.session import engine_for
from onemind_daemon.tools import reference
from onemind_daemon.tools.caller import Caller


@dataclass(frozen=True)
class Due:
    status: Status
    dispatches: list[Dispatch]

    def shown(self) -> object:
        return msgspec.to_builtins(self.status) | {"dispatches": self.dispatches}


@dataclass(frozen=True)
class KeptRun:
    path: str
    """Of its report, in the store."""
    files: int
    problems: list[Problem]


@dataclass
class Research:
    """A caller without an agent is the user, who may do anything."""

    caller: Caller

    @cached_property
    def _shared(self) -> Path | None:
        """Local runs need no store."""
        home = self.caller.home
        return Setup(home).identity.store / layout.RUNS if home.identity.exists() else None

    def _path_in_store(self, run: Run) -> str | None:
        if (shared := self._shared) and shared in run.folder.parents:
            return run.folder.relative_to(shared.parent).as_posix()
        return None

    def _find(self, wanted: str) -> Run:
        if not os.path.isabs(wanted):
            self._require_own_chat()
        run = runs.find(wanted, self.caller.directory, self._shared or self.caller.directory)
        if self._path_in_store(run):
            self._require_reader()
            self._require_own_chat()
        return self._up_to_date(run)

    def _up_to_date(self, run: Run) -> Run:
        """Its coordinator may have been renamed."""
        return run.coordinated_by(present_name(self.caller.home, run.record.coordinator))

    def _require_reader(self) -> None:
        if self.caller.agent:
            with reader_for(self.caller.home) as reader:
                require_reader(reader.manifest, self.caller.agent)

    @cached_property
    def _is_own_chat(self) -> bool:
        if self.caller.chat.channel == CONSOLE:
            return True
        with reader_for(self.caller.home) as reader:
            return is_own(reader, self.caller.chat)

    def _require_own_chat(self) -> None:
        if not self._is_own_chat:
            cause = "Others may be in this chat, so it reaches only local runs, and those by their full paths."
            raise Refusal(cause, "Start a run without `shared`. When it is done, `keep` offers its report to the user.")

    def _require_coordinator(self, run: Run) -> None:
        if (agent := self.caller.agent) and agent != run.record.coordinator:
            remedy = (
                f'Ask the user to run `onemind strata hand-over "{run.folder}" --to {agent}`. Do not run it yourself.'
            )
            raise Refusal(f"This run belongs to {run.record.coordinator or 'the user'}. Nothing was changed.", remedy)

    def _books(self, run: Run) -> Books:
        return Books(run, self.caller.directory)

    def start(self, subject: str, shared: bool) -> Status:
        if not (subject := " ".join(subject.encode(errors="replace").decode().split())):
            raise Refusal("A run needs a topic.", "Give it in a few words.")
        now, name = datetime.now(), runs.folder_name(subject)
        folder = runs.day_folder(now.date()) / name
        folder = self._in_store(folder) if shared else self.caller.directory / folder
        record = RunRecord(1, subject, iso_time(now.timestamp()), self.caller.agent, portable(self.caller.directory))
        run = Run(runs.new_folder(folder), record)
        run.make_folders()
        return self._save(run)

    def _in_store(self, folder: Path) -> Path:
        """Another machine may be starting the same topic, so with several the folder bears this one's name."""
        if not self.caller.agent:
            raise Refusal("A shared run needs a coordinator.", "Name it with --agent.")
        self._require_own_chat()
        with engine_for(self.caller.home) as engine:
            engine.catch_up(())
            engine.require_store()
            require_writer(engine.manifest, self.caller.agent)
            if engine.has_other_machines:
                folder = folder.with_name(f"{folder.name} on {runs.folder_name(engine.setup.identity.machine)}")
            engine.document(f"{layout.RUNS}/{folder.as_posix()}/{runs.RECORD}")  # refuses before a folder is made
            return engine.store / layout.RUNS / folder

    def _save(self, run: Run) -> Status:
        self._write(run, runs.RECORD, run.record.encoded())
        return self._announce(run, self._books(run).status())

    def _write(self, run: Run, file: str, data: bytes) -> None:
        if folder := self._path_in_store(run):
            path = f"{folder}/{file}"
            with engine_for(self.caller.home) as engine:
                engine.catch_up([path])
                for agent in filter(None, (run.record.coordinator, self.caller.agent)):
                    require_writer(engine.manifest, agent)
                engine.document(path).overwrite(data, self.caller.agent)
                engine.spread([path])
        else:
            Door().put(run.folder / file, data, Rescue(self.caller.home).keep_recent)

    def _seal(self, run: Run, books: Books) -> None:
        """Seals that cannot be written now hold no run up. The next call writes them."""
        books.seal_what_is_finished()
        if books.seals.has_news:
            with contextlib.suppress(Refusal, OSError):
                self._write(run, runs.SEALS, books.seals.encoded())

    def _announce(self, run: Run, status: Status) -> Status:
        """Once for each step. A bridge that is switched off holds no run up."""
        if path := self._path_in_store(run):
            text = f"The STRATA run {path} is in phase {status.phase}, with {status.coordinator} as its coordinator."
            with contextlib.suppress(Refusal), self.caller.bridge() as bridge:
                if bridge.database.fact(f"run {path}", str, "") != text:
                    bridge.database.note(f"run {path}", text)
                    bridge.record(Chat(status.coordinator, STRATA, run.folder.name), text, status.topic)
                    topic.follow(bridge)
        return status

    def status(self, wanted: str) -> Status:
        books = self._books(run := self._find(wanted))
        if books.phase is Phase.DONE:  # its coordinator may have stopped at the report, without a last `next`
            self._seal(run, books)
        return books.status()

    def next(self, wanted: str) -> Due:
        if self._path_in_store(run := self._find(wanted)):
            self._require_coordinator(run)
        run.make_folders()
        if (books := self._books(run)).phase not in (Phase.SYNTHESIS, Phase.TELL_USER, Phase.DONE):
            run.set_draft_aside()
        self._seal(run, books)
        dispatches = books.dispatches({role: self._prompt(role) for role in Role})
        return Due(self._announce(run, books.status()), dispatches)

    def _prompt(self, role: Role) -> str:
        """The store's copy of the skill comes first, since people may improve it."""
        file = f"strata/references/{role}.md"
        if self._shared and self._is_own_chat:
            with reader_for(self.caller.home) as reader:
                if text := reader.text(f"{layout.SKILLS}/{file}"):
                    return text
        return (BUNDLED / file).read_text(encoding="utf-8")

    def listed(self) -> list[Status]:
        """Newest first. A run whose record has yet to arrive is left out."""
        self._require_own_chat()
        roots, found = [self.caller.directory], []
        if self._shared:
            self._require_reader()
            roots.append(self._shared)
        for folder in runs.folders_under(*roots):
            with contextlib.suppress(Refusal):
                found.append(self._books(self._up_to_date(Run.at(folder))).status())
        return sorted(found, key=lambda status: seconds_of(status.started), reverse=True)

    def hand_over(self, wanted: str, to: str) -> Status:
        """A run is given, by the user or by its coordinator. It is never taken."""
        self._require_coordinator(run := self._find(wanted))
        self._require_own_chat()
        if not to:
            raise Refusal("A run is handed over to an agent. Nothing was changed.", "Name it with `to`.")
        return self._save(run.coordinated_by(present_name(self.caller.home, to)))

    def accept(self, wanted: str) -> Status:
        """Takes the changed files as they are now. A coordinator speaks only for its own report."""
        self._require_coordinator(run := self._find(wanted))
        books = self._books(run)
        for file in books.changed:
            if file == runs.FINAL or not self.caller.agent:
                books.seals.renew(file)
        if books.seals.has_news:
            self._write(run, runs.SEALS, books.seals.encoded())
        return self._books(run).status()

    def copy_of(self, wanted: str) -> tuple[str, Copy]:
        """A finished run's topic, and what the catalog would get of it."""
        books = self._books(run := self._find(wanted))
        if books.phase is not Phase.DONE:
            raise Refusal(
                f"The run is in phase {books.phase}, and only a finished one can be kept.", "Finish it first."
            )
        copy = reference.copy_for_catalog(self.caller.home, run, self._path_in_store(run))
        if runs.FINAL not in copy.files:
            why = " ".join(f"{problem.path}: {problem.message}" for problem in copy.problems)
            cause = f"The run cannot be kept without its report. {why} Nothing was changed."
            raise Refusal(cause, "Correct that, or wait for the sync client, and try again.")
        copy.problems += books.changes()
        return run.record.topic, copy

    def keep(self, wanted: str) -> KeptRun:
        subject, copy = self.copy_of(wanted)
        return KeptRun(reference.add(self.caller, subject, copy.files), len(copy.files), copy.problems)
