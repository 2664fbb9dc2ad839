"""Keeping one of an item's facts, or all of them.

The answer is a verdict in each file, which names the lines that stay as well as those that go. So where two machines
answer at once, no line goes that either has kept.
"""

from onemind_daemon.errors import Refusal
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Dismissal, Kind, Record
from onemind_daemon.store import layout
from onemind_daemon.store.review_items import Answer, ReviewItem, ReviewLine, keeping
from onemind_daemon.sync.engine import Engine


def settle(engine: Engine, item: ReviewItem, answer: str) -> None:
    documents = {path: _document(engine, path) for path in sorted({line.path for line in item.lines})}
    verdicts, named = {path: Record(kind=Kind.VERDICT, conflict=item.id) for path in documents}, []
    for number, line in enumerate(item.lines, 1):
        document, verdict = documents[line.path], verdicts[line.path]
        slots = _slots_of(document, line)
        named.append((line.path, slots[0]))
        if answer in (Answer.LEAVE, keeping(number)):
            verdict.kept += tuple(sorted(document.weave.places(slots)))
        else:
            verdict.deleted = verdict.deleted | dict.fromkeys(slots, "")
    paths = sorted(documents, key=lambda path: not verdicts[path].deleted)  # the log shows the first record
    if answer == Answer.LEAVE:
        verdicts[paths[0]].dismissal = Dismissal(tuple(named))
    with engine.history.one_act():
        for path in paths:
            documents[path].append(verdicts[path])
            if verdicts[path].deleted and layout.is_team_file(path):
                engine.update_team_header(documents[path], changed=True)
    engine.spread(paths)


def _document(engine: Engine, path: str) -> LineDocument:
    document = engine.document(path)
    assert isinstance(document, LineDocument)
    return document


def _slots_of(document: LineDocument, line: ReviewLine) -> list[str]:
    """Each by its first slot, which all machines know. A line between two blank ones takes the second with it."""
    merged, index = document.versions.get(document.merged), line.line - 1
    if list(merged.lines[index : index + 1]) != [line.text]:
        raise Refusal(f"{line.path} has just changed. Nothing was taken out.", "Run `onemind review` again.")
    beside = merged.lines[max(index - 1, 0) : index], merged.lines[index + 1 : index + 2]
    count = 1 if any(text.strip() for side in beside for text in side) else 2
    return list(map(document.weave.resolve().home, merged.slots[index : index + count]))
