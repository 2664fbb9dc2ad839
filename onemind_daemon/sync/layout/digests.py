"""A workspace's own digest: which folder of the store it is, and when it stays in its workspace or must leave it."""

from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.base import Adapter
from onemind_daemon.adapters.distiller import Distiller
from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.errors import Problem
from onemind_daemon.store import layout
from onemind_daemon.store.machines import tag_of
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.originals import Originals
from onemind_daemon.store.replicas import Parked, ReplicaState
from onemind_daemon.store.rescue import RESCUED
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Workspace
from onemind_daemon.sync.policy.remainders import have_others_written_notes

_MACHINE = "this machine's name in the folders of digests"
_KEPT_IN = "digests that are kept in"


def adapter_for(context: Context, manifest: Manifest, agent: Agent) -> Adapter:
    """A digest keeps its folder when its agent or its machine is renamed, so that the store does not get it twice."""
    if not isinstance(adapter := ADAPTERS[agent.framework], Distiller):
        return adapter
    machine = _machine_name(context)
    folders = [layout.digest_folder(name, machine) for name in manifest.names_of(agent.name)]
    return adapter.with_digest_in(next(filter(context.journal.files_ever_at, folders), folders[0]))


def _machine_name(context: Context) -> str:
    """Of two machines with one name, the later adds a tag. A copy of a machine has a new id, and so chooses anew."""
    journal, (chosen_by, name) = context.journal, context.database.fact(_MACHINE, tuple[str, str], ("", ""))
    name = name if chosen_by == journal.id else journal.name
    namesakes = [each for each in context.machines if layout.folded(each.card.name) == layout.folded(name)]
    if journal.id in [each.id for each in sorted(namesakes, key=lambda each: (each.card.joined, each.id))][1:]:
        name = f"{name}-{tag_of(context.home)[:4]}"
    context.database.note(_MACHINE, (journal.id, name))
    return name


def note_unshared_sources(context: Context, spaces: Collection[Workspace], hints: Collection[Path] | None) -> None:
    """As soon as such a note is seen: by the time that the digest repeats it, it may be gone. No hints means all."""
    for space in (each for each in spaces if each.reachable and isinstance(each.adapter, Distiller)):
        if not (context.limits and (sources := space.sources)):
            continue
        if hints is not None and not _may_bring_sources(space, sources.adapter, hints):
            continue
        is_let_go = space.manifest.asks_for(f"{space.adapter.path_at(sources.adapter.own_digest)}/")
        space.distilled = frozenset() if is_let_go else sources.unshared_notes
        known = context.limits.distilled | {str(space.folder): space.distilled}
        context.keep_limits(replace(context.limits, distilled={at: notes for at, notes in known.items() if notes}))


def _may_bring_sources(space: Workspace, adapter: Distiller, hints: Collection[Path]) -> bool:
    """Most saves are of shared notes, and must not cost a walk through all the others."""
    prefix = f"{space.folder.as_posix()}/"
    inside = (name.removeprefix(prefix) for name in map(Path.as_posix, hints) if name.startswith(prefix))
    return any(
        adapter.is_in_own_digest(f"{at}/")
        or (at.startswith(f"{layout.MEMORY}/") and (space.manifest.ignores(at) or not layout.is_markdown(at)))
        for at in inside
    )


def follow_access(context: Context, spaces: Collection[Workspace]) -> None:
    """Before a full pass. An agent writes its digest from the notes of all, so the digest leaves with those."""
    for space in (each for each in spaces if each.reachable):
        if not isinstance(space.adapter, Distiller):
            continue
        if not space.gets(layout.DIGEST):
            _set_aside(context, space, space.adapter.own_digest)
        elif not context.door.is_idle:
            _bring_back(context, space.folder / space.adapter.own_digest)


def _set_aside(context: Context, space: Workspace, place: str) -> None:
    """Whole files, into the rescue folder, since history may not have them."""
    was_given_notes = context.limits and context.limits.has_given(space.folder, layout.MEMORY)
    if not (was_given_notes and have_others_written_notes(context, space.manifest.names_of(space.name))):
        return
    originals = Originals(context.home.originals)
    for relative, _ in reading.walk(space.folder, place, layout.is_content, lambda *_: None):
        location, path = space.folder / relative, space.adapter.path_at(relative) or ""
        found = reading.look(location)
        if not isinstance(found, Found) or found.data == originals.brought(space.name, relative):
            continue
        if not space.is_detaching and space.manifest.lets_see(space.name, path):
            continue
        try:
            _park(context, path, location, found)
        except OSError as error:
            message = f"It may repeat others' notes, and could not be taken out: {reading.reason_of(error)}."
            context.tell(Problem(str(location), message, "Move it out of the workspace."))
        else:
            context.log("remove", path=path, location=str(location), agent=space.name)
            message = f"It may repeat others' notes, so it was taken out until {space.name} gets the memory again."
            context.tell(Problem(str(space.folder / place), message, RESCUED))


def _park(context: Context, path: str, location: Path, found: Found) -> None:
    """The database lets go of the file first, or after a crash its absence would be a deletion."""
    if context.door.is_idle:
        return
    _, state = context.states.at(location) or (path, ReplicaState(closed=found.closed))
    context.states.park(location, Parked(path, state, str(context.rescue.keep(location, found.data).copy)))
    context.states.forget(location)
    context.database.commit(durable=True)
    context.door.edit(location, found, None, context.rescue.keep)


def _bring_back(context: Context, folder: Path) -> None:
    """Where the job has made a file of that name since, the earlier one stays in the rescue folder."""
    for location, parked in context.states.parked_copies(folder).items():
        if isinstance(copy := reading.look(Path(parked.copy)), Found) and reading.look(location) is None:
            try:
                context.door.edit(location, None, copy.data, context.rescue.keep, 0o666 & ~parked.state.closed)
            except OSError:
                continue  # the next full pass tries again
            context.states.put(location, parked.path, None, parked.state)
        context.states.unpark(location)


def report_those_kept_in(context: Context, spaces: Collection[Workspace]) -> None:
    """The user has not asked for that, so they are told until they choose."""
    context.problems.pop(_KEPT_IN, None)
    for space in (each for each in spaces if each.reachable and each.access.gives(layout.DIGEST)):
        if not (sources := space.sources):
            continue
        place = sources.adapter.own_digest
        files = (relative for relative, _ in reading.walk(space.folder, place, layout.is_content, lambda *_: None))
        paths = (space.adapter.path_at(relative) or "" for relative in files if relative != place)
        if any(sources.may_reveal(path) and not space.manifest.ignores(path) for path in paths):
            folder = space.adapter.path_at(place)
            message = (
                f"{space.name} may have distilled notes that are not shared, so its digest stays in its workspace too."
            )
            remedy = f'Add "{folder}/" to `ignore` in manifest.json to leave it so, or "!{folder}/" to share it.'
            context.report(_KEPT_IN, space.folder / place, message, remedy)
