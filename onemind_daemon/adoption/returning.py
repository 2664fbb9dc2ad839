"""A workspace that has moved, or is attached again. Its files are old versions, and not a newcomer's."""

from msgspec import Struct

from onemind_daemon.disk.reading import Found, look, signature_of
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import SkillBook, book_key
from onemind_daemon.sync.replica import ReplicaState


class _Left(Struct, array_like=True):
    path: str
    state: ReplicaState
    inode: int


def _key(agent: Agent) -> str:
    return f"what {agent.name} left with"


def note_departure(context: Context, agent: Agent) -> None:
    left, prefix = {}, f"{agent.folder.as_posix()}/"
    for location, (path, signature) in context.states.signatures(agent.folder).items():
        relative = location.removeprefix(prefix)
        _, state = context.states.at(agent.folder / relative) or (path, None)
        if state and state.agent == agent.name and state.digest and not state.pending:
            left[relative] = _Left(path, state, inode=signature[0] if signature else 0)
    context.database.note(_key(agent), left)


def has_moved(context: Context, agent: Agent) -> bool:
    """Only if most of its files are here, as they were or as the very same files. Any folder may have a few."""
    left = context.database.fact(_key(agent), dict[str, _Left], {})
    found = ((look(agent.folder / relative), was) for relative, was in left.items())
    same = sum(
        digest_of(now.data) == was.state.digest or signature_of(now.status)[0] == was.inode
        for now, was in found
        if isinstance(now, Found)
    )
    expected = sum(not was.state.linked or (agent.folder / at).is_file() for at, was in left.items())
    return same > expected / 2


def recognise_files(context: Context, agent: Agent, moved_from: Agent | None) -> None:
    """After a move, each file goes on from the version that it had. Otherwise only the unedited ones do."""
    database = context.database
    for relative, was in database.fact(_key(agent), dict[str, _Left], {}).items():
        found = look(agent.folder / relative)
        is_unedited = isinstance(found, Found) and digest_of(found.data) == was.state.digest
        if found and (moved_from or (is_unedited and not layout.skill_of(was.path))):
            context.states.put(agent.folder / relative, was.path, None, was.state)
    database.note(_key(agent), {})
    if moved_from:
        book = database.fact(book_key(moved_from), SkillBook, SkillBook())
        database.note(book_key(agent), book)
