"""Two personas never become one. Adoption asks beforehand; this catches those that meet later."""

import contextlib

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.personas import describes_the_agent
from onemind_daemon.disk.door import Overtaken
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Kind, Version, digest_of
from onemind_daemon.merge.writes import Write
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.secret_lines import as_it_travels
from onemind_daemon.store.settings import Agent
from onemind_daemon.store.summarising import summarise
from onemind_daemon.sync.context import Context


def is_persona(document: Document, data: bytes) -> bool:
    """Whether `data` is a persona, and the shared file is one already."""
    shared = document.content(document.merged) if document.path in layout.PERSONA_FILES else None
    return bool(shared and shared.strip()) and describes_the_agent(document.path, data, shared or b"")


def stays_own(document: Document, write: Write, manifest: Manifest) -> bool:
    """For an agent's first save of a file: there is a shared persona already, or the user has picked another."""
    is_passed_over = not manifest.may_share_persona(write.agent) and document.holds(None, document.merged)
    return is_persona(document, write.data) or (is_passed_over and describes_the_agent(document.path, write.data))


def keep_as_own(context: Context, name: str, agent: str, data: bytes, in_use: bool = True) -> None:
    """Unless it is to be `in_use`, it is only kept beside the agent's own version."""
    path, data = layout.own_version(agent, name), as_it_travels(name, data)
    if not in_use or context.journal.has(path):
        path, in_use = f"{path.removesuffix('.md')}.{digest_of(data)[:6]}.md", False
    own = context.journal.document(path)
    own.overwrite(data, agent)
    summarise(context.journal, own, settled=False)
    context.timers.wake(path, 0)
    context.log("kept persona", agent=agent, path=path, in_use=in_use)


def end_first_run(context: Context, agent: Agent) -> None:
    """A new workspace has the model choose who it is. Once it has a shared persona, that would rewrite everyone's."""
    adapter = ADAPTERS[agent.framework]
    ritual, mark = agent.folder / adapter.first_run_file, agent.folder / adapter.first_run_mark
    if not adapter.first_run_file or not isinstance(found := look(ritual), Found):
        return
    replicas = (
        context.states.at(agent.folder / (adapter.place_of(name) or name)) for name in ("SOUL.md", "PROFILE.md")
    )
    if any(known and context.journal.has(known[0]) for known in replicas) and not mark.is_file():
        with contextlib.suppress(OSError, Overtaken):  # the next pass tries again
            if adapter.first_run_mark:
                context.door.put(mark, b"", context.rescue.keep)
            context.door.remove(ritual, found, context.rescue.keep)


def unblend(context: Context, document: Document) -> None:
    """Where two machines each brought a persona before either had heard of the other, the later one withdraws."""
    if document.path not in layout.PERSONA_FILES or not isinstance(document, LineDocument):
        return
    if document.older:
        return  # done before its checkpoint was made, and no record that begins the file anew fits one
    weave = document.weave
    creations = sorted((w for w in weave.writes if w.kind == Kind.EDIT and not w.base.heads), key=lambda w: w.order)
    for later in creations[1:]:
        if later.machine != context.journal.name or not document.history.concurrent(later, creations[0]):
            continue
        first, ours = (Version((record.id,), written=True) for record in (creations[0], later))
        theirs = {member for slot in document.versions.get(first).slots for member in weave.line(slot)}
        only_ours = [slot for slot in document.versions.get(ours).slots if slot not in theirs | weave.resolve().dead]
        data = document.content(ours) or b""
        if later.agent and only_ours and describes_the_agent(document.path, data, document.content(first) or b""):
            keep_as_own(context, document.path, later.agent, data, in_use=later.agent != creations[0].agent)
            document.withdraw(ours, first, later.agent)
