"""Answering a doubt, or something that is held back."""

from onemind_daemon.errors import Refusal, UnknownId
from onemind_daemon.history.draft import Draft
from onemind_daemon.history.reversal import Why, carry_over
from onemind_daemon.history.saves import is_combination
from onemind_daemon.merge.diff.likeness import words
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Doubt, Kind, Record
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.store import layout
from onemind_daemon.store.review_items import DOUBT, Answer, ReviewItem, answers_to
from onemind_daemon.sync.engine import Engine


def find(engine: Engine, wanted: str) -> ReviewItem:
    return one_of(engine.reader().review_items(engine.clock.now()), wanted)


def one_of(items: list[ReviewItem], wanted: str) -> ReviewItem:
    if len(matching := [item for item in items if wanted and item.id.startswith(wanted)]) != 1:
        remedy = "See `onemind review`; it may be settled already, or its lines may have changed."
        raise UnknownId(wanted, f"{wanted} names no single open item.", remedy)
    return matching[0]


def settle(engine: Engine, item: ReviewItem, answer: Answer) -> None:
    if answer is Answer.ACCEPT and not item.is_held:
        raise Refusal(f"Nothing of {item.id} waits to be accepted.", f"Answer {' or '.join(answers_to(item))}.")
    if item.kind != DOUBT:
        engine.settle_held_back(item, accept=answer is Answer.ACCEPT)
        return
    document = engine.history.document(item.path)
    with engine.history.one_act():
        before = document.merged
        if answer is not Answer.LEAVE and answer in answers_to(item):
            _change(engine.document(item.path), item, answer)
        if document.merged != before and layout.is_team_file(item.path):
            engine.update_team_header(document, changed=True)
        document.append(Record(kind=Kind.VERDICT, conflict=item.id))
    engine.spread([item.path])


def _change(document: Document, item: ReviewItem, answer: Answer) -> None:
    doubt = next((doubt for doubt in document.doubts() if doubt.save.id == item.id), None)
    if not doubt:
        return
    if not isinstance(document, LineDocument):
        _restore(document, doubt.save, doubt.dropped[-1].record if answer is Answer.BRING_BACK else doubt.save)
        return
    if document.holds(None, document.merged):
        raise Refusal(
            f"{item.path} was deleted since. Nothing was changed.", f"Run `onemind restore {item.path}` first."
        )
    draft = Draft(document)
    (_bring_back if answer is Answer.BRING_BACK else _take_as_written)(draft, doubt.save, doubt.doubt)
    if draft.is_changed:
        document.append(draft.record())


def _restore(document: Document, save: Record, wanted: Record) -> None:
    """It must not replace what came after the doubt."""
    combinations = (r for r in document.history.records.values() if is_combination(r) and save.id in r.replaces)
    outcome = min(combinations, key=lambda record: record.order, default=save)
    try:
        result = carry_over(document, outcome.version, wanted.version, document.content(document.merged))
    except ContentMissing as missing:
        raise missing.refusal() from None
    if isinstance(result, Why):
        remedy = f"Leave it as it is, or go back to it with `onemind restore {document.path} --to {wanted.id}`."
        raise Refusal(f"{document.path} cannot take that answer: {result}. Nothing was changed.", remedy)
    document.overwrite(result)


def _bring_back(draft: Draft, save: Record, doubt: Doubt) -> None:
    dropped = [slot for slot in doubt.dropped if not draft.find(slot) and not draft.is_erased(slot)]
    draft.put(dropped, draft.document.versions.get(doubt.newest).slots)


def _take_as_written(draft: Draft, save: Record, doubt: Doubt) -> None:
    """As if the writer had had the newest version. What came after that is not touched."""
    weave, versions = draft.document.weave, draft.document.versions
    written, newest = versions.get(save.version).slots, versions.get(doubt.newest).slots
    had, in_newest, in_base = weave.places(written), weave.places(newest), set(versions.get(save.base).slots)
    frames = (slot for slot in newest if slot not in had and not words(weave.slots[slot].text))
    draft.remove([draft.find(slot) for slot in (*doubt.kept, *frames)])
    gone = [slot for slot in written if slot in in_base and slot not in in_newest]
    returning = [slot for slot in gone if not draft.find(slot, rewritten=True) and not draft.is_erased(slot)]
    moved = (slot for slot in set(newest) - in_base if slot in had and slot in weave.moves)
    unmoved_since = [slot for slot in moved if weave.resolve().shown(slot) == slot and draft.find(slot)]
    draft.put([*returning, *unmoved_since], written)
    for slot in weave.places([*returning, *unmoved_since]).intersection(written):
        draft.restyle(slot)
