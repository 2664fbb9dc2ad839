"""Taking in the team context that a framework's users keep in a folder of their own."""

from pathlib import Path

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.disk import own_files
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.errors import Refusal
from onemind_daemon.merge.writes import Write
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home, absolute
from onemind_daemon.store.secret_lines import as_it_travels
from onemind_daemon.sync.session import engine_for
from onemind_daemon.text.encoding import SAVE_AS_UTF8, decode, flaw_in


def _done_marker(home: Home) -> Path:
    return home.root / "hermes-team-context.adopted"


def waiting_files(home: Home, store: Path, in_use: set[Path]) -> list[Path]:
    """Adopted once, so that a domain that is deleted later does not come back.

    In the workspaces that are `in_use` the files are an agent's copies. Its access and their owners decide on those.
    """
    folders = [] if _done_marker(home).exists() else filter(None, (each.team_folder() for each in ADAPTERS.values()))
    apart = (folder for folder in folders if not folder.is_relative_to(store) and folder.parent not in in_use)
    files = (file for folder in apart for file in folder.glob("*.md"))
    waiting = sorted(file for file in files if layout.is_shared(f"{layout.TEAM}/{file.name}"))
    for file in waiting:
        if isinstance(found := look(absolute(file)), Found) and (flaw := flaw_in(decode(found.data)[0])):
            raise Refusal(f"{file}, {flaw}. Nothing was changed.", SAVE_AS_UTF8)
    return waiting


def adopt_files(home: Home, files: list[Path]) -> None:
    """The files themselves stay where they are.

    One that has an owner in the store is left out. If that Hermes is attached, its copy is weighed as its own save.
    """
    with engine_for(home) as engine:
        engine.sync()
        for file in files:
            document = engine.history.document(f"{layout.TEAM}/{file.name}")
            found = look(absolute(file))
            is_owned = bool(document.merged.heads and engine.owners_of(document))
            is_left_out = is_owned or engine.manifest.ignores(document.path)
            if isinstance(found, Found) and not is_left_out and not document.holds(found.data, document.merged):
                document.capture(Write(as_it_travels(file.name, found.data)))
        engine.spread(f"{layout.TEAM}/{file.name}" for file in files)
    own_files.write(_done_marker(home), b"")
