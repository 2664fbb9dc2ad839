"""Reading, searching and editing the notes."""

from itertools import filterfalse

from onemind_daemon.errors import Refusal
from onemind_daemon.history.writers import writes_of
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import short_id
from onemind_daemon.recall.question import question_of
from onemind_daemon.store import layout
from onemind_daemon.sync.engine import Engine
from onemind_daemon.tools import own_edits
from onemind_daemon.tools.memory_files import name_of_newest, text_of
from onemind_daemon.tools.memory_search import hits_for
from onemind_daemon.web.site import Done, Given, Page, Site, View, address, page_number

_FILES, _LINES, _HITS = 25, 1000, 20
_NO_NOTES = (layout.MANIFEST, layout.SKILLS)


def screen(site: Site, given: Given) -> View:
    with site.looking() as engine:
        notes = _notes(engine)
        files = Page.of(notes, page_number(given, "files"), _FILES)
        view: View = {"files": files, "agents": [*engine.manifest.agents], "store_id": short_id(engine.store)}
        if not (path := given["path"] or next(iter(notes), "")):
            return view | {"path": ""}
        document = own_edits.note_at(engine, path)
        assert isinstance(document, LineDocument)
        merged = document.loaded.get(document.merged)
        writes = writes_of(engine.history, document, merged.slots) if given["writers"] else [None] * len(merged.lines)
        lines = Page.of(list(enumerate(zip(merged.lines, writes, strict=True), 1)), page_number(given), _LINES)
        text, exists = MARKDOWN.join([line for _, (line, _) in lines.items]), engine.history.has(path)
        return view | {
            "path": path,
            "lines": lines,
            "text": text,
            "exists": exists,
            "present_path": engine.home_of(document).path,
            "owners": engine.owners_of(document),
        }


def _notes(engine: Engine) -> list[str]:
    """The memory and the profile first, then notes by name, and the daily ones with the newest first."""
    paths = [path for area in layout.FOLDERS if area not in _NO_NOTES for path in engine.history.files(area)]
    dated, named = list[str](), list[str]()
    for path in filter(layout.is_markdown, paths):
        (dated if path.startswith(f"{layout.MEMORY}/20") else named).append(path)
    notes = [*filter(engine.history.has, layout.TOP_FILES), *sorted(named), *sorted(dated, reverse=True)]
    return list(filterfalse(engine.manifest.ignores, notes))


def search(site: Site, given: Given) -> View:
    number, hits, refusal = min(page_number(given), 50), [], None
    with site.reader() as reader:
        try:
            question = question_of(given["q"], given["since"], given["until"])
            hits = hits_for(reader, question, given["agent"], number * _HITS + 1, only_look=True)
        except Refusal as error:
            refusal = error
        agents = [*reader.manifest.agents]
    return {"hits": Page.of(hits, number, _HITS), "refusal": refusal, "agents": agents, "lines_a_page": _LINES}


def editor(site: Site, given: Given) -> View:
    with site.looking() as engine:
        document = own_edits.note_at(engine, given["path"])
        return {
            "path": document.path,
            "text": text_of(document, document.merged),
            "version": name_of_newest(document),
            "store_id": short_id(engine.store),
        }


def save(site: Site, given: Given) -> Done:
    with site.looking() as engine:
        path, said = own_edits.save(engine, given["path"], given["text"], given["version"])
    return Done(said, address("memory", path=path))
