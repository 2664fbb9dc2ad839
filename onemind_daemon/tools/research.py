"""STRATA's actions, for the command and the tool alike. They join a run's books to the store and the bridge."""

import contextlib
import os
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from onemind_daemon.bridge import topic
from onemind_daemon.bridge.chats import CONSOLE, STRATA, Chat, is_own
from onemind_daemon.catalog.shelf import BUNDLED
from onemind_daemon.disk.door import Door
from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import reader_for
from onemind_daemon.local.setup import Setup
from onemind_daemon.merge.document import Document
from onemind_daemon.store import layout
from onemind_daemon.store.access import require_reader, require_writer
from onemind_daemon.store.clock import iso_time, seconds_of
from onemind_daemon.store.home import portable
from onemind_daemon.store.limits import present_name
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.store.secret_lines import with_masks
from onemind_daemon.strata import runs
from onemind_daemon.strata.outputs import Role
from onemind_daemon.strata.progress import Phase, progress_of
from onemind_daemon.strata.reports import Books, Dispatch, Status
from onemind_daemon.strata.runs import Run, RunRecord
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.session import engine_for
from onemind_daemon.tools.caller import Caller


@dataclass(frozen=True)
class Due:
    status: Status
    dispatches: list[Dispatch]

    def shown(self) -> object:
        return msgspec.to_builtins(self.status) | {"dispatches": self.dispatches}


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
        return run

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

    def _status(self, run: Run) -> Status:
        return Books(run, self.caller.directory).status()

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
        if folder := self._path_in_store(run):
            path = f"{folder}/{runs.RECORD}"
            with engine_for(self.caller.home) as engine:
                engine.catch_up([path])
                require_writer(engine.manifest, run.record.coordinator)
                engine.document(path).overwrite(run.record.encoded(), self.caller.agent)
                engine.spread([path])
        else:
            Door().put(run.folder / runs.RECORD, run.record.encoded(), Rescue(self.caller.home).keep_recent)
        return self._announce(run, self._status(run))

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
        return self._status(self._find(wanted))

    def next(self, wanted: str) -> Due:
        run, agent = self._find(wanted), self.caller.agent
        if agent and self._path_in_store(run) and agent != present_name(self.caller.home, run.record.coordinator):
            remedy = f"With the user's consent, take it with `onemind strata hand-over RUN --to {agent}`."
            raise Refusal(f"This run belongs to {run.record.coordinator}.", remedy)
        run.make_folders()
        if progress_of(run).phase not in (Phase.SYNTHESIS, Phase.TELL_USER, Phase.DONE):
            run.set_draft_aside()
        books = Books(run, self.caller.directory)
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
                found.append(self._status(Run.at(folder)))
        return sorted(found, key=lambda status: seconds_of(status.started), reverse=True)

    def hand_over(self, wanted: str, to: str) -> Status:
        run = self._find(wanted)
        return self._save(Run(run.folder, replace(run.record, coordinator=to)))

    def report_of(self, wanted: str) -> tuple[str, str]:
        """A finished run's topic and report."""
        run = self._find(wanted)
        if (phase := self._status(run).phase) is not Phase.DONE:
            raise Refusal(f"The run is in phase {phase}, and only a finished one can be kept.", "Finish it first.")
        return run.record.topic, run.text(runs.FINAL)

    def keep(self, wanted: str) -> str:
        """Returns the report's path in the store."""
        return self.keep_report(*self.report_of(wanted))

    def keep_report(self, subject: str, text: str) -> str:
        report = f"{with_masks(text)}\n".encode(errors="replace")  # the run keeps the report as it was written
        with engine_for(self.caller.home) as engine:
            document = _place_for(engine, subject, report)
            if self.caller.agent:
                require_writer(engine.manifest, self.caller.agent)
            with document.marking(chat=self.caller.origin):
                document.overwrite(report, self.caller.agent)
            engine.spread([document.path])
        return document.path


def report_path(subject: str) -> str:
    return f"{layout.SKILLS}/{layout.RESOURCE}/{runs.folder_name(subject)}.md"


def _place_for(engine: Engine, subject: str, report: bytes) -> Document:
    """The first of `Topic.md`, `Topic v2.md` and so on that is free, or that holds this very report."""
    stem = report_path(subject).removesuffix(".md")
    path, number = f"{stem}.md", 1
    while True:
        engine.catch_up([path])
        document = engine.document(path)
        if document.content(document.merged) in (None, report):
            return document
        number += 1
        path = f"{stem} v{number}.md"
