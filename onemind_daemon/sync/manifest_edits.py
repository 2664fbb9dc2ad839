"""The manifest in force, and changes to it that need no guessing."""

import contextlib
import json
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import short_id
from onemind_daemon.store import manifest, names
from onemind_daemon.store.grants import Grant, without
from onemind_daemon.store.layout import MANIFEST
from onemind_daemon.store.limits import Limits, limiting_parts
from onemind_daemon.store.manifest import Manifest, parse_manifest
from onemind_daemon.store.review_items import GRANTS, ItemKind, ReviewItem, ReviewLine
from onemind_daemon.sync import consent
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.policy.missed_switches import switched_off_meanwhile
from onemind_daemon.text.json_edits import updated
from onemind_daemon.text.lenient_json import Unparsable, parse_object


def in_force(context: Context) -> Manifest:
    """The merged manifest, less what it grants unasked. If it is not valid, the last one that was."""
    database = context.database
    context.problems.pop("manifest", None)
    if context.journal.count_records(MANIFEST) == database.fact("manifest as of", int, -1):
        return _last_good(context)
    document = context.journal.document(MANIFEST)
    _repeat_missed_switches(context, document)
    data = document.content(document.merged) or manifest.EMPTY
    try:
        parsed = parse_manifest(data)
    except Unparsable as error:
        message = f"Edits from several machines merged into a manifest that is not valid: {error}."
        context.report("manifest", MANIFEST, message, "Correct it. Until then the last good manifest is in force.")
        return _last_good(context)
    content, here = manifest.content_of(data), [agent.name for agent in context.agents]
    unasked = consent.unasked(document, context.limits, parsed, here) if context.limits else []
    for grant in unasked:
        grant.take_back(content)
    database.note("manifest", json.dumps(content))  # its readers take no comments
    if unasked and not (context.online and document.history.records and not document.history.incomplete):
        return _last_good(context)  # the rest of the history may show that somebody did ask
    if unasked:
        document.overwrite(updated(data.decode(), content).encode())
        context.timers.wake(MANIFEST, 0)
        _list_for_review(context, unasked)
    database.note("manifest as of", context.journal.count_records(MANIFEST))
    _note_limits(context, document, in_force := without(unasked, parsed))
    return in_force


def _repeat_missed_switches(context: Context, document: Document) -> None:
    for agent, skill in sorted(set(switched_off_meanwhile(context, document))):
        with contextlib.suppress(Unparsable):  # the caller reports that
            if skill in parse_manifest(document.content(document.merged) or manifest.EMPTY).entry(agent).skills:
                edit(context, switch_skills(agent, {skill: False}))
                context.timers.wake(MANIFEST, 0)


def _last_good(context: Context) -> Manifest:
    known = context.database.fact("manifest", str, "")
    return context.limits.manifest if context.limits and not known else parse_manifest(known.encode() or manifest.EMPTY)


def _note_limits(context: Context, document: Document, in_force: Manifest) -> None:
    if not document.history.records:
        return  # a machine that joins takes the store's manifest as it finds it
    old = context.limits or Limits(in_force)
    if not all(head in document.history.records for head in old.heads):
        old = replace(old, heads=document.history.heads, history_since=context.clock.now())
    # What a save in the store takes out applies only later, so its consent must last until then.
    heads = old.heads if document.undecided() else document.history.heads
    context.keep_limits(replace(old, manifest=limiting_parts(in_force), heads=heads))


def _list_for_review(context: Context, grants: list[Grant]) -> None:
    now, machine = context.clock.now(), context.journal.name
    held = {item.id: item for item in context.journal.held_back(GRANTS)}
    for grant in grants:
        id, lines = short_id(*grant.effect), [ReviewLine(str(grant), "", machine, now)]
        held[id] = ReviewItem(id, ItemKind.GRANT, MANIFEST, "", machine, now, lines, is_held=True, grant=grant)
        context.log("held", path=MANIFEST, grant=str(grant))
    context.journal.note_held_back(GRANTS, [])  # an earlier answer does not speak for this time
    context.journal.note_held_back(GRANTS, list(held.values()))


def edit(
    context: Context, change: Callable[[dict[str, Any]], object], agent: str = "", as_written: bool = False
) -> None:
    """Comments, and keys that this version does not know, stay as they are. Agents get their present names first."""
    document = context.journal.document(MANIFEST)
    text = (document.content(document.merged) or manifest.EMPTY).decode()
    content, is_valid = parse_object(text), False
    with contextlib.suppress(Unparsable):
        content, is_valid = (content, False) if as_written else (manifest.content_of(text.encode()), True)
    change(content)
    if is_valid:
        manifest.use_present_names(content)
    with document.marking(is_command=True):
        document.overwrite(updated(text, content).encode(), agent)


def switch_skills(agent: str, switches: dict[str, bool]) -> Callable[[dict[str, Any]], None]:
    def change(content: dict[str, Any]) -> None:
        entry = names.entry_in(content, agent)
        skills = dict.fromkeys(entry.get("skills") or [], True) | switches
        entry["skills"] = [name for name, enabled in skills.items() if enabled]

    return change


def keep_in_folder(agent: str, skill: str, folder: str) -> Callable[[dict[str, Any]], None]:
    def change(content: dict[str, Any]) -> None:
        entry = content.setdefault("agents", {}).setdefault(agent, {})
        if folder != skill:
            entry.setdefault("skill_folders", {})[skill] = folder
        else:
            entry.get("skill_folders", {}).pop(skill, None)

    return change


def note_installed(skills: list[str]) -> Callable[[dict[str, Any]], None]:
    """From then on they are checked for findings, whatever their own text says."""

    def change(content: dict[str, Any]) -> None:
        for skill in skills:
            content.setdefault("accepted_findings", {}).setdefault(skill, [])

    return change
