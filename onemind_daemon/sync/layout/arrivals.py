"""Workspaces that are attached, moved or detached. The files of one that returns are old versions, not a newcomer's."""

from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.disk.reading import Found, look, signature_of
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.limits import given_with
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import SkillBook, book_key, forget_skill_settings
from onemind_daemon.sync.policy.personas import keep_as_own


class _Left(Struct, array_like=True):
    path: str
    state: ReplicaState
    inode: int


class Arrivals:
    def __init__(self, context: Context) -> None:
        self._context, self._database, self._states = context, context.database, context.states

    def note_departure(self, agent: Agent) -> None:
        left, prefix = {}, f"{agent.folder.as_posix()}/"
        for location, (path, signature) in self._states.signatures(agent.folder).items():
            relative = location.removeprefix(prefix)
            _, state = self._states.at(agent.folder / relative) or (path, None)
            if state and state.agent == agent.name and state.digest and not state.pending:
                left[relative] = _Left(path, state, inode=signature[0] if signature else 0)
        self._database.note(_key(agent), left)
        forget_skill_settings(self._database, agent)

    def has_moved(self, agent: Agent) -> bool:
        """Only if most of its files are here, as they were or as the very same files. Any folder may have a few."""
        left = self._left_with(agent)
        found = ((look(agent.folder / relative), was) for relative, was in left.items())
        same = sum(
            digest_of(now.data) == was.state.digest or signature_of(now.status)[0] == was.inode
            for now, was in found
            if isinstance(now, Found)
        )
        return same > sum(not was.state.linked or (agent.folder / at).is_file() for at, was in left.items()) / 2

    def keep_persona(self, agent: Agent, name: str, data: bytes, in_use: bool) -> None:
        keep_as_own(self._context, name, agent.name, data, in_use)
        self._database.commit(durable=True)

    def forget(self, agent: Agent) -> None:
        self._states.forget_below(agent.folder)
        self._database.note(book_key(agent), SkillBook(adopted=False))
        self._database.commit()

    def may_have_notes(self, agent: Agent) -> bool:
        """Whether its workspace was given shared notes before. Call it as the agent is attached."""
        if not (limits := self._context.limits):
            return False
        left = [was for at, was in self._left_with(agent).items() if (agent.folder / at).exists()]
        notes = (was.path for was in left if not layout.skill_of(was.path) and not was.state.view.startswith("private"))
        limits = replace(limits, given_notes=limits.given_notes | {given_with(agent.folder, path) for path in notes})
        self._context.keep_limits(limits)
        return limits.has_given(agent.folder, layout.TEAM)

    def note_originals_restored(self, agent: Agent) -> None:
        self._database.note(_key(agent), {})
        self._database.commit()
        if limits := self._context.limits:
            cleared = {given_with(agent.folder, area) for area in layout.MIND_FOLDERS}
            self._context.keep_limits(replace(limits, given_notes=limits.given_notes - cleared))

    def recognise_files(self, agent: Agent, moved_from: Agent | None) -> None:
        """After a move, each file goes on from the version that it had. Otherwise only the unedited ones do."""
        for relative, was in self._left_with(agent).items():
            found = look(agent.folder / relative)
            is_unedited = isinstance(found, Found) and digest_of(found.data) == was.state.digest
            if found and (moved_from or (is_unedited and not layout.skill_of(was.path))):
                self._states.put(agent.folder / relative, was.path, None, was.state)
        self._database.note(_key(agent), {})
        if moved_from:
            self._database.note(book_key(agent), self._database.fact(book_key(moved_from), SkillBook, SkillBook()))

    def refill(self, agent: Agent) -> None:
        """Files that the workspace lacks will be placed again, instead of being taken as deleted."""
        self._states.forget_missing(agent.folder)
        self._database.commit(durable=True)

    def _left_with(self, agent: Agent) -> dict[str, _Left]:
        return self._database.fact(_key(agent), dict[str, _Left], {})


def _key(agent: Agent) -> str:
    return f"what {agent.name} left with"
