"""The engine's front: all that the daemon, a command or a tool can do with it.

To change a shared file, call `sync` or `catch_up`, change its `document`, and `spread` it.
"""

import glob
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from onemind_daemon.disk import cloud, reading
from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.local.reader import Reader
from onemind_daemon.local.setup import Setup
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Record, Version
from onemind_daemon.merge.writes import Write
from onemind_daemon.store import allowed_code, layout
from onemind_daemon.store.forgetting import Traces, all_traces
from onemind_daemon.store.history import History
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.online_only import manifest_out_of_reach
from onemind_daemon.store.phrases import Phrases
from onemind_daemon.store.review_items import ItemKind, ReviewItem
from onemind_daemon.sync import code_review, manifest_edits, open_channels
from onemind_daemon.sync.layout.arrivals import Arrivals
from onemind_daemon.sync.layout.placement import UNREAD
from onemind_daemon.sync.loop import Loop
from onemind_daemon.sync.pace import Attendant
from onemind_daemon.sync.policy import admission, budget, following, unsharing


class Engine:
    def __init__(self, loop: Loop) -> None:
        self._loop, self._context = loop, loop.context
        self.setup, self.home, self.store = loop.setup, loop.setup.home, loop.placement.store
        self.clock = loop.context.clock
        self.history: History = loop.context.journal
        self.members = loop.context.members
        self.forgotten = loop.context.journal.forgotten
        self.arrivals = Arrivals(loop.context)

    @property
    def manifest(self) -> Manifest:
        manifest = self._loop.placement.manifest
        return self._manifest_at_opening if manifest is UNREAD else manifest

    @cached_property
    def _manifest_at_opening(self) -> Manifest:
        return self.reader().manifest

    @property
    def is_online(self) -> bool:
        return self._context.online

    @property
    def has_other_machines(self) -> bool:
        return bool(self._context.others)

    def reader(self) -> Reader:
        return Reader(self.setup, self._context.database)

    def sync(self) -> None:
        """One full pass that skips the write delays, and sees everything through."""
        self._loop.is_brief = False
        self._loop.pace.wait_for_others()
        self._loop.hurry(None)

    def adopt(self, agent: str) -> None:
        """The first pass with this agent."""

        def mark_as_brought(record: Record) -> None:
            record.is_brought = record.agent == agent

        with self._context.journal.marking(mark_as_brought):
            self.sync()

    def sync_unless_busy(self) -> None:
        """For a command that should not sit through another process's long pass, and can do without its files."""
        if self._loop.pace.is_led_elsewhere():
            self._look_at(list(filter(self.history.has, layout.TOP_FILES)))
        else:
            self.sync()

    def catch_up(self, paths: Collection[str]) -> None:
        """In place of `sync`, when only the manifest and these files need be current. Mostly it scans no folder."""
        self._loop.is_brief = True
        self._look_at(paths)

    def follow_visits(self) -> None:
        """Fills the memory folders of the clones that hooks have just told of."""
        self.catch_up(())
        self.spread((), hints=[self.home.visits])

    def _look_at(self, paths: Collection[str]) -> None:
        missing = [
            self.store / path for path in paths if self.history.has(path) and not cloud.exists(self.store / path)
        ]
        # A sync client may have renamed it to a conflict copy. If not, the guards weigh its loss with all others.
        copies = [copy for file in missing for copy in file.parent.glob(f"{glob.escape(file.stem)}*")]
        if missing and not self._loop.pace.is_led_elsewhere():
            self._loop.agenda.make_full_pass()
        else:
            self._loop.agenda.skip_full_pass()
        self.spread(paths, hints=[self.store / layout.MANIFEST, self.store / layout.MACHINES, *copies])

    def document(self, path: str) -> Document:
        if (project := layout.project_in(path)) and not self.manifest.shares_project(project):
            raise Refusal(f"{project} is not shared. Nothing was changed.", "See `onemind project share`.")
        if self.manifest.ignores(path):
            raise Refusal(f"The manifest ignores {path}. Nothing was changed.", "Change `ignore` in manifest.json.")
        return self.history.document(path)

    def spread(self, paths: Iterable[str], hints: Iterable[Path] = ()) -> None:
        """Brings the replicas of these files into step, and looks at the hinted places."""
        for path in paths:
            self._context.timers.wake(path, 0)
        self._loop.hurry(hints)

    def in_batches(self, paths: Sequence[str]) -> Iterator[str]:
        """For changing very many documents. Others have a turn in between, so keep none past its own step."""
        return self._loop.in_batches(paths)

    def edit_manifest(self, change: Callable[[dict[str, Any]], object]) -> None:
        self.require_manifest()
        self._loop.edit_manifest(change)
        self._loop.hurry(())

    def switch_skills(self, agent: str, switches: dict[str, bool]) -> None:
        self.edit_manifest(manifest_edits.switch_skills(agent, switches))

    def close_to_strangers(self, agent: str, channel: str) -> None:
        self.edit_manifest(partial(open_channels.close, agent, channel))

    def owners_of(self, document: Document) -> list[str]:
        return admission.owners_of(document, self.manifest)

    def home_of(self, document: Document) -> Document:
        """The document itself, unless its file has moved to another name."""
        is_gone = document.holds(None, document.merged)
        return (following.home_of(self._context, document) if is_gone else None) or document

    def admit(self, path: str, write: Write, base: Version) -> bool:
        """Records a save that a tool was handed, under the same guards as one found in a file. False if it is held."""
        guards = admission.Admission(self._context, self.document(path), self.manifest)
        admitted = guards.admit(replace(self._loop.placement.plain(path), agent=write.agent), write, base)
        guards.keep_team_header()
        return admitted is not None

    def settle_held_back(self, item: ReviewItem, accept: bool) -> None:
        """What is not accepted stays where it is, and is no longer listed."""
        context = self._context
        if accept and item.grant:
            self.edit_manifest(item.grant.give)
        elif accept and item.kind == ItemKind.CODE:
            allowed_code.allow(self.home, item.skill, item.accepts)
            self.sync_unless_busy()
        elif accept:
            self.require_store()
            context.accepted.update((item.id, *item.accepts))
            self.spread([] if item.accepts else [item.path])
            self.sync()
            context.accepted.clear()
        context.journal.stop_listing(item.subject, item.id)
        context.database.commit()

    def code_to_accept(self, skill: str, agents: Collection[str]) -> ReviewItem | None:
        """What needs a yes before those of these agents that are coding agents here may have the skill."""
        spaces = (space for name, space in self._loop.placement.workspaces.items() if name in agents)
        return code_review.item_about(self._context, spaces, skill)

    def take_notes_from(self, agent: str) -> None:
        """Of the shared memory and persona it keeps only what it wrote. It is to be detached next."""
        if space := self._loop.placement.workspaces.get(agent):
            space.is_detaching = True
            self._context.states.doubt_all()
            self.sync()

    def update_team_header(self, document: Document, changed: bool) -> None:
        admission.update_team_header(self._context, document, self.manifest, changed)

    def traces_of(self, phrases: Phrases) -> Iterator[tuple[str, Traces]]:
        """Where history holds them, by path."""
        return all_traces(self._context.journal, self._context.database, phrases)

    def erase_ignored(self, path: str) -> None:
        """From the store and from history. `spread` it afterwards."""
        unsharing.erase(self._context, self.history.document(path), self.store)

    def files_with_versions_away(self) -> set[str]:
        """Those of which some machine keeps an old version outside the store."""
        return budget.files_with(self._context.database, self._context.journal.blobs.keepers().keys())

    def require_store(self) -> None:
        for problem in () if self.is_online else self._context.problems["store"]:
            raise Refusal(problem.message, problem.remedy)

    def require_manifest(self) -> None:
        for problem in self._context.problems.get(layout.MANIFEST, ()):
            raise Refusal(problem.message, "Correct it, then try again. Nothing was changed.")
        plain = self.store / layout.MANIFEST
        if not self._context.states.was_there(plain) and reading.is_out_of_reach(found := reading.look(plain)):
            raise manifest_out_of_reach(found)

    def problems(self) -> list[Problem]:
        return self._loop.problems()

    def obstacles_to(self, path: str) -> list[Problem]:
        """Why a change that was just spread has not reached the store. Empty if it has."""
        problems, plain = self._context.problems, str(self.store / path)
        of_plain = [problem for problem in problems.get(path, ()) if problem.path in (path, plain)]
        return [*problems.get("store", ()), *problems.get("publish", ()), *of_plain]

    def report(self, subject: str, problems: list[Problem]) -> None:
        """For those who work beside the engine, such as the bridge."""
        self._context.problems[subject] = problems
        self._loop.commit()

    def join(self) -> None:
        """Enters the store, whatever state it is in. Files that it lacks are placed there, not taken as deleted."""
        self.members.enter_store(self._context.agent_names)
        self._context.states.forget_missing(self.store)
        self.sync()
        has_manifest = self.history.has(layout.MANIFEST) or reading.is_out_of_reach(
            reading.look(self.store / layout.MANIFEST)
        )
        if not has_manifest and layout.MANIFEST not in self._context.problems:
            self.edit_manifest(lambda content: None)

    def close(self) -> None:
        self._loop.pace.end()
        self._context.open_files.close()
        self._context.database.close()

    # The rest is for the daemon.

    def attend(self, attendant: Attendant) -> None:
        self._loop.pace.attendant = attendant

    def step(self, hints: Iterable[Path] | None) -> None:
        """Looks at the hinted places and at what is due; at everything if `hints` is None."""
        self._loop.step(hints)

    def due_in(self) -> float | None:
        """The seconds until the next step is due, if one is."""
        return 0 if self._context.database.was_replaced() else self._context.timers.next_in()

    def finish(self) -> None:
        self._loop.finish()

    def share_locations(self) -> list[Path]:
        return list(self._loop.placement.shares)

    def originals_of_skills(self) -> list[Path]:
        return [place for space in self._loop.placement.workspaces.values() for place in space.original_places()]

    def project_folders(self) -> tuple[list[Path], list[Path]]:
        """Those that hold the coding agents' memory folders, and the memory folders that lie elsewhere."""
        return self._loop.placement.projects.bases, self._loop.placement.projects.moved_folders

    def is_outdated(self, hints: Iterable[Path] | None) -> bool:
        """Whether the settings or the database were changed from outside, so that a new engine is needed."""
        database = self._context.database
        if self._loop.is_outdated or database.was_replaced() or self.forgotten.changed_elsewhere():
            return True
        # Beside a command's long pass the database changes all the time, and each step catches up with it.
        if database.changed_elsewhere() and not self._loop.pace.is_led_elsewhere():
            return True
        if hints is not None and {self.home.identity, self.home.agents}.isdisjoint(hints):
            return False
        return vars(Setup(self.home)) != vars(self.setup)

    def renewed(self, open_engine: Callable[[], "Engine"]) -> "Engine":
        """The new one gets the histories that are in memory, and goes on watching the files that this one displaced."""
        self._loop.pace.end()
        self._context.database.close()
        successor = open_engine()
        self._context.journal.hand_over(successor._context.journal)
        self._context.open_files.hand_over(successor._context.open_files)
        self._context.open_files.close()
        for path in successor._context.open_files.lingering():
            successor._context.timers.wake(path, 0)
        return successor
