"""Puts the copy of a research run into skills/resource/, where the catalog finds it."""

from itertools import count

from onemind_daemon.errors import Problem
from onemind_daemon.local.reader import reader_for
from onemind_daemon.store import layout
from onemind_daemon.store.access import require_writer
from onemind_daemon.store.home import Home
from onemind_daemon.strata import keeping
from onemind_daemon.strata.keeping import Copy, KeptFile
from onemind_daemon.strata.runs import FINAL, Run, folder_name
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.session import engine_for
from onemind_daemon.text.encoding import NotText, require_text
from onemind_daemon.tools.caller import Caller


def _folder_for(subject: str) -> str:
    return f"{layout.SKILLS}/{layout.RESOURCE}/{folder_name(subject)}"


def report_path(subject: str) -> str:
    return f"{_folder_for(subject)}/{FINAL}"


def copy_for_catalog(home: Home, run: Run, path_in_store: str | None) -> Copy:
    """What the manifest ignores in a shared run must not travel under another name."""
    folder = _folder_for(run.record.topic)
    with reader_for(home) as reader:
        manifest, places = reader.manifest, list(filter(None, (folder, path_in_store)))
        return keeping.copy_of(
            run, reader.store / folder, lambda file: any(manifest.ignores(f"{place}/{file}") for place in places)
        )


def as_text(copy: Copy) -> tuple[dict[str, str], list[Problem]]:
    """The files that `review` can show, and the copy's problems with one more for each that it cannot."""
    texts, problems = {}, list(copy.problems)
    for file, kept in copy.files.items():
        try:
            texts[file] = require_text(kept.data)
        except NotText:
            message = "It is left out: it is no text, so the user could not be shown it."
            problems.append(Problem(file, message, "They can keep all of the run with `onemind strata keep`."))
    return texts, problems


def add(caller: Caller, subject: str, files: dict[str, KeptFile]) -> str:
    """Returns the report's path in the store."""
    with engine_for(caller.home) as engine:
        folder = _place_for(engine, _folder_for(subject), files)
        if caller.agent:
            require_writer(engine.manifest, caller.agent)
        documents = [(engine.document(f"{folder}/{file}"), kept) for file, kept in files.items()]
        for document, kept in documents:
            with document.marking(chat=caller.origin):
                document.overwrite(kept.data, caller.agent)
            document.close_to(kept.closed)
            document.set_executable(kept.executable, caller.agent)
        engine.spread([document.path for document, _ in documents])
    return f"{folder}/{FINAL}"


def _place_for(engine: Engine, first: str, files: dict[str, KeptFile]) -> str:
    """The first of `Topic`, `Topic v2` and so on in which none of these files would replace another."""

    def has_room(folder: str) -> bool:
        paths = {f"{folder}/{file}": kept.data for file, kept in files.items()}
        engine.catch_up(paths)
        documents = {engine.document(path): data for path, data in paths.items()}
        return all(each.holds(None, each.merged) or each.holds(data, each.merged) for each, data in documents.items())

    return next(filter(has_room, (f"{first} v{number}" if number > 1 else first for number in count(1))))
