"""Lists for `review` the skills that wait at the `CodeGate`, and lets in those that need wait no longer."""

import contextlib
from collections.abc import Iterable, Iterator

from onemind_daemon.merge.records import short_id
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.store import layout
from onemind_daemon.store.review_items import CODE, ItemKind, ReviewItem, ReviewLine
from onemind_daemon.store.secret_lines import with_masks
from onemind_daemon.store.skill_commands import Code, CodeKind
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Workspace
from onemind_daemon.sync.observe.held_back import changes_in
from onemind_daemon.sync.policy.code_gate import CodeGate, shared_path
from onemind_daemon.sync.timers import SkillsOf

_MOST_LINES = 60
"""Of one script. Commands are shown whole."""


def list_waiting_code(context: Context, spaces: Iterable[Workspace]) -> None:
    """After each step."""
    gates, touched = _gates(context, spaces), context.code.touched
    waiting: dict[str, list[CodeGate]] = {}
    for gate in gates:
        touched |= {user for skill in touched for user in gate.users_of(skill)}
        _reconsider(context, gate, touched)
        for skill in gate.book.waiting:
            waiting.setdefault(skill, []).append(gate)
    listed = {item.skill: item for item in context.journal.held_back(CODE)}
    if touched or listed.keys() != waiting.keys():
        kept = {skill: item for skill, item in listed.items() if skill not in touched}
        items = (kept.get(skill) or _item(context, waiting[skill], skill) for skill in sorted(waiting))
        context.journal.note_held_back(CODE, list(filter(None, items)))
    touched.clear()


def item_about(context: Context, spaces: Iterable[Workspace], skill: str) -> ReviewItem | None:
    """None if all of these agents may have the skill. It need not be enabled."""
    return _item(context, _gates(context, spaces), skill)


def _gates(context: Context, spaces: Iterable[Workspace]) -> list[CodeGate]:
    return [gate for space in spaces if (gate := CodeGate.of(context, space))]


def _reconsider(context: Context, gate: CodeGate, touched: set[str]) -> None:
    agent, enabled, before = gate.space.name, set(gate.space.enabled), gate.book.waiting
    waiting = (before & enabled) - touched
    for skill in sorted(touched & enabled):
        gate.take_stock(skill)
        if gate.waits(skill):
            waiting.add(skill)
    for skill in [skill for name, skill in context.code.held if name == agent and skill not in waiting]:
        if not (gate.waits(skill) or gate.has_dropped_commands(skill)):
            for path in context.code.held.pop((agent, skill)):
                context.timers.wake(path, 0)
    if (before - waiting) & enabled:
        context.timers.wake(SkillsOf(agent), 0)
    if waiting != before:
        gate.book.waiting = waiting
        gate.save()


def _item(context: Context, gates: list[CodeGate], skill: str) -> ReviewItem | None:
    with contextlib.suppress(ContentMissing):  # it is listed once all of it has arrived
        offers = [(gate, gate.offered(skill)) for gate in gates]
        if new := {id for gate, runs in offers for id in gate.lacking(skill, runs)}:
            code = {each.id: each for _, runs in offers for each in runs.code}
            documents = (context.journal.document(shared_path(skill, code[id].path)) for id in new)
            saves = (r for document in documents for r in document.history.records.values() if r.is_write)
            last = max(saves, key=lambda save: (not save.is_anonymous, save.time))
            writer = last.agent, last.machine, last.time
            texts = (text for id in code for text in _shown(context, gates, skill, code[id], id in new))
            lines, accepts = [ReviewLine(text, *writer) for text in texts], tuple(sorted(code))
            id, path = short_id(skill, *accepts, *sorted(new)), f"{layout.SKILLS}/{skill}"
            return ReviewItem(id, ItemKind.CODE, path, *writer, lines, is_held=True, accepts=accepts)
    return None


def _shown(context: Context, gates: list[CodeGate], skill: str, code: Code, is_new: bool) -> Iterator[str]:
    if code.kind is not CodeKind.SCRIPT:
        yield f"{code.path}:{code.line} {code.kind}{'' if is_new else ', as before'}:"
        yield from (f"  {line}" for line in with_masks(code.text).split("\n"))
    elif is_new:
        document = context.journal.document(path := shared_path(skill, code.path))
        # Only if each of them runs that version already is the difference all that is news.
        had = {gate.script_in_place(skill, code.path) for gate in gates}
        before = (had.pop() if len(had) == 1 else None) or b""
        changes = changes_in(before, document.content(document.merged) or b"")
        yield f"{code.path} {code.kind}{', and has changed' if before else ''}:"
        yield from (f"  {line}" for line in changes[:_MOST_LINES])
        if rest := len(changes[_MOST_LINES:]):
            yield f"  ... and {rest} more; the whole is {path} in the store"
