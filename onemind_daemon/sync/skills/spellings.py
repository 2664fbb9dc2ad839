"""Two copies of a skill that differ only in blank lines, line ends or a byte-order mark are one skill.

Each keeps its bytes until the file really changes: a script from Windows must not break the one on Linux.
"""

from onemind_daemon.disk.reading import Found, look
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Version, digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.store.secret_lines import as_it_travels, has_secret
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Workspace
from onemind_daemon.text.spelling import is_text, read_alike


def version_like(document: Document, data: bytes, or_earlier: bool) -> Version | None:
    versions = (document.merged, *(document.recent_versions() if or_earlier else ()))
    forms = list(dict.fromkeys((data, as_it_travels(document.path, data))))
    for version in versions:
        if any(document.holds(form, version) for form in forms):
            return version
    for version in versions if is_text(data) else ():
        stored = document.past_content(version)
        if stored is not None and any(read_alike(stored, form) for form in forms):
            return version
    return None


def recognise(context: Context, space: Workspace, name: str, folder: str) -> None:
    """Before the first look at a folder that joins, which would take such a file for a rival of the store's."""
    for path in context.journal.files(f"{layout.SKILLS}/{name}"):
        location = space.folder / layout.in_skill(folder, path)
        if not isinstance(found := look(location), Found) or context.states.was_there(location):
            continue
        document, digest = context.journal.document(path), digest_of(found.data)
        version = version_like(document, found.data, or_earlier=True)
        if version and not document.holds(as_it_travels(path, found.data), version):
            state = ReplicaState(space.name, digest, respelt=digest, withholding=has_secret(found.data))
            state.executable = state.mode_settled = found.executable
            state.received(version, context.clock.now())
            context.states.put(location, path, None, state)
