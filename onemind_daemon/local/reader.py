"""A quick look at the shared mind. It takes no lock and syncs nothing, so an agent never waits for it."""

import contextlib
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from onemind_daemon.adapters import ADAPTERS, audience_of
from onemind_daemon.adapters.personas import identity_section
from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.errors import NewerFormat, Problem, Refusal, Standstill
from onemind_daemon.local.setup import Setup
from onemind_daemon.merge.records import Version, digest_of
from onemind_daemon.store import conflict_names, layout, usage
from onemind_daemon.store.absence import absence_of
from onemind_daemon.store.allowed_code import Answers, CodeBook
from onemind_daemon.store.database import Database
from onemind_daemon.store.forget_notices import ForgetNotices
from onemind_daemon.store.grants import without
from onemind_daemon.store.home import Home, absolute
from onemind_daemon.store.limits import Limits
from onemind_daemon.store.manifest import Access, Manifest, parse_manifest
from onemind_daemon.store.progress import Progress, read_progress
from onemind_daemon.store.replicas import ReplicaState, ReplicaStates
from onemind_daemon.store.review_items import CODE, ReviewItem
from onemind_daemon.store.settings import Agent
from onemind_daemon.store.skill_folders import support_key
from onemind_daemon.store.summaries import Summaries
from onemind_daemon.store.waiting import Waiting
from onemind_daemon.text.encoding import NotText, require_text
from onemind_daemon.text.lenient_json import Unparsable

if TYPE_CHECKING:
    from onemind_daemon.merge.line_document import LineDocument


class Reader:
    def __init__(self, setup: Setup, database: Database) -> None:
        self.home, self.setup, self.store = setup.home, setup, setup.identity.store
        self._database, self.files = database, Summaries(database)

    @cached_property
    def manifest(self) -> Manifest:
        """A stricter plain file, or a channel that was opened, holds at once. To share more takes a pass."""
        manifest = None
        if isinstance(found := reading.look(self.store / layout.MANIFEST), Found):
            with contextlib.suppress(Unparsable, NewerFormat):
                manifest = parse_manifest(found.data)
        manifest = manifest or parse_manifest(self.manifest_in_force.encode())
        limits = self._limits or Limits(parse_manifest(self.manifest_in_force.encode()))
        manifest = without(limits.exceeded_by(manifest, [agent.name for agent in self.setup.agents]), manifest)
        closed = {
            agent.name: replace(manifest.entry(agent.name), stated_access=Access.SKILLS_ONLY)
            for agent in self.setup.agents
            if manifest.entry(agent.name).is_undecided and audience_of(agent.framework, agent.folder).surely_open
        }
        return replace(manifest, agents=manifest.agents | closed) if closed else manifest

    @cached_property
    def _limits(self) -> Limits | None:
        return Limits.load(self.home)

    def has_notes(self, name: str) -> bool:
        """Whether other agents' notes may be in its workspace, whatever its access has become."""
        return bool(self._limits and (agent := self.local(name)) and str(agent.folder) in self._limits.given_notes)

    def support_of(self, name: str) -> list[str]:
        return self._database.fact(support_key(name), list[str], [])

    def is_only_yours(self, name: str) -> bool:
        """Whether nobody but the user talks to it: by their word, or by its framework's settings."""
        entry, agent = self.manifest.entry(name), self.local(name)
        return entry.access is not Access.SKILLS_ONLY and (entry.only_you or not (agent and open_channel_of(agent)))

    @property
    def manifest_in_force(self) -> str:
        """As plain JSON."""
        return self._database.fact("manifest", str, "{}")

    @property
    def machine_id(self) -> str:
        return self._database.fact("card", str, "")

    @property
    def store_is_away(self) -> bool:
        return self._database.fact("store away", bool, False)

    @property
    def pause(self) -> str:
        """Why nothing may be written to the store, if another machine has a newer format."""
        return self._database.fact("paused", str, "")

    @property
    def progress(self) -> Progress | None:
        return read_progress(self._database, self.home)

    def problems(self) -> list[Problem]:
        """As of the last pass."""
        return [*self.standstills(), *self._database.fact("problems", list[Problem], [])]

    def standstills(self) -> list[Standstill]:
        """Those of the problems."""
        return self._database.fact("standstills", list[Standstill], [])

    def review_items(self, now: float) -> list[ReviewItem]:
        """Oldest first."""
        machine = self.setup.identity.machine
        waiting = (save.as_item(id, machine) for id, save in Waiting(self.home).saves().items())
        return sorted([*self.files.review_items(now), *waiting], key=lambda item: (item.time, item.id))

    def waiting_code(self) -> list[ReviewItem]:
        """Also what a person has left waiting, which `review` no longer lists."""
        return self.files.held_back(CODE)

    def allowed_code(self, agent: str, skill: str) -> set[str]:
        """The ids of those of the skill's commands and scripts that this coding agent may have."""
        book = CodeBook.load(self._database, local.folder) if (local := self.local(agent)) else None
        return (book or CodeBook()).allowed_in(skill, Answers.load(self.home))

    @property
    def forget_notices(self) -> ForgetNotices:
        return ForgetNotices(self._database)

    def ignored_in_history(self) -> list[str]:
        """The files that were shared before they were ignored, and have not been erased."""
        return sorted(filter(self.manifest.ignores, self.files.once_ignored()))

    def sizes(self) -> usage.Usage:
        return usage.usage_of(self._database, self.store)

    def warnings_of_size(self) -> list[Problem]:
        return usage.warnings_of(self._database, self.home)

    def is_away(self, agent: Agent) -> bool:
        return absence_of(self._database, agent) is not None

    def count_files_of(self, agent: Agent) -> int:
        return ReplicaStates(self._database).count_below(agent.folder)

    def files_of(self, agent: Agent) -> set[str]:
        """The shared files that its workspace has."""
        return set(ReplicaStates(self._database).present_below(agent.folder))

    def text(self, path: str) -> str:
        """Empty if it is missing, ignored, unreadable or no text. History speaks for a note that is out of reach."""
        location = self.store / path
        if not layout.is_spellable(path) or self.manifest.ignores(path) or reading.leaves(self.store, location):
            return ""
        is_evicted = layout.is_markdown(path) and self._is_evicted(location)
        found = reading.ONLINE_ONLY if is_evicted else reading.look(location)
        with contextlib.suppress(NotText):
            if reading.is_out_of_reach(found) and layout.is_markdown(path):
                document = self.document(path)
                return require_text(document.content(document.merged) or b"")
            return require_text(found.data) if isinstance(found, Found) else ""
        return ""

    def _is_evicted(self, location: Path) -> bool:
        """Online only, and as the engine last read it. A download would tell nothing, and undo the eviction."""
        with contextlib.suppress(OSError, KeyError):
            if reading.is_online_only(location):
                _, before = ReplicaStates(self._database).signatures(location)[location.as_posix()]
                return bool(before and before[:3] == reading.signature_of(location.lstat())[:3])
        return False

    def document(self, path: str) -> "LineDocument":
        """A note's history, to be read only."""
        from onemind_daemon.store.blobs import BlobStore
        from onemind_daemon.store.journal import note_in  # it brings all of merging with it

        return note_in(self._database, path, BlobStore(self.home.blobs, self.store))

    @property
    def journal_position(self) -> tuple[int, int]:
        """The database, and how many records it has taken in."""
        return self._database.inode, self.files.last_row

    def journalled_since(self, position: tuple[int, int]) -> list[str]:
        """The files that have got a record since. All of them, if the database is another one."""
        inode, count = self.journal_position
        after = position[1] if position[0] == inode and position[1] <= count else 0
        return self.files.journalled_after(after)

    def text_for(self, agent: str, path: str) -> str:
        """A coding agent is not told who the chat agents are. Those lines are blank, so the rest keep their numbers."""
        text, local = self.text(path), self.local(agent)
        if path != "PROFILE.md" or not (local and ADAPTERS[local.framework].is_coding):
            return text
        section = identity_section(lines := text.split("\n"))
        lines[section] = [""] * len(lines[section])
        return "\n".join(lines)

    def markdown_in(self, folder: str) -> list[str]:
        paths = (path for path, _ in reading.walk(self.store, folder, layout.is_content, lambda *_: None))
        shared = (path for path in paths if layout.is_markdown(path) and layout.is_shared(path))
        return sorted(path for path in shared if not conflict_names.suspect(path) and not self.manifest.ignores(path))

    def version_for(self, agent: str, name: str) -> str:
        own = layout.own_version(agent, name)
        return own if (self.store / own).is_file() or reading.is_online_only(self.store / own) else name

    def owners(self, path: str) -> list[str]:
        from onemind_daemon.store.journal import claimed_by  # it brings all of merging with it

        claimed = dict.fromkeys(map(self.manifest.name_of, claimed_by(self._database, path)))
        return list(claimed or filter(None, [self.manifest.owner_of(path)]))

    def local(self, name: str) -> Agent | None:
        here = {agent.name: agent for agent in self.setup.agents}
        return here.get(name) or next((here[each] for each in self.manifest.names_of(name) if each in here), None)

    def agent_in(self, workspace: str) -> Agent:
        if agent := next((agent for agent in self.setup.agents if agent.folder == absolute(workspace)), None):
            return agent
        raise Refusal("This agent is not attached to OneMind.", "The user can attach it with `onemind up`.")

    def replicas_of(self, path: str) -> list[Path]:
        return sorted(ReplicaStates(self._database).of(path))

    def is_excerpt(self, location: Path) -> bool:
        return bool((known := ReplicaStates(self._database).at(location)) and known[1].is_excerpt)

    def replica_at(self, location: Path) -> str | None:
        """The shared file that was last synced there."""
        return known[0] if (known := ReplicaStates(self._database).at(location)) else None

    def version_at(self, location: Path, data: bytes | None) -> Version | None:
        """The version that a replica with these bytes holds. None if they are a save that is yet to be captured."""
        state = known[1] if (known := ReplicaStates(self._database).at(location)) else ReplicaState()
        digest = "" if data is None else digest_of(data)
        if state.pending and state.pending.digest == digest:
            return state.pending.version
        return state.version if state.digest == digest and not state.refused else None

    def path_at(self, location: Path) -> str | None:
        """The shared file that a place on this machine stands for."""
        location = Path(os.path.realpath(location))
        paths = [location.relative_to(self.store).as_posix()] if self.store in location.parents else []
        if (known := self.replica_at(location) or "").startswith((f"{layout.SKILLS}/", f"{layout.DIGEST}/")):
            paths.append(known)  # its folder may have another name
        for agent in (agent for agent in self.setup.agents if agent.folder in location.parents):
            paths.append(ADAPTERS[agent.framework].path_at(location.relative_to(agent.folder).as_posix()) or "")
        return next((path for path in paths if layout.is_shared(path) and not self.manifest.ignores(path)), None)


def open_channel_of(agent: Agent) -> str:
    """One through which others than the user can reach it, if there is any."""
    return next(iter(audience_of(agent.framework, agent.folder).open), "")


@contextlib.contextmanager
def reader_for(home: Home) -> Iterator[Reader]:
    setup = Setup(home)
    with contextlib.closing(Database.for_reading(home.database)) as database:
        yield Reader(setup, database)


def is_away(home: Home, agent: Agent) -> bool:
    with reader_for(home) as reader:
        return reader.is_away(agent)
