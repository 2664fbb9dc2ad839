"""When the manifest renames an agent, each machine gives its own settings, memory and hooks the new name."""

import contextlib
from functools import partial
from typing import Any

from msgspec.structs import replace

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.patches import Launcher
from onemind_daemon.errors import Refusal
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Version
from onemind_daemon.store import names
from onemind_daemon.store.layout import MANIFEST
from onemind_daemon.store.manifest import EMPTY, Manifest, content_of
from onemind_daemon.store.originals import Originals
from onemind_daemon.store.review_items import new_skills_of
from onemind_daemon.store.settings import Agent, Agents, SettingsFile
from onemind_daemon.sync import manifest_edits
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import SkillBook, book_key, forget_skill_settings
from onemind_daemon.text.lenient_json import Unparsable, parse_object

_SUBJECT = "renamed agents"


def follow(context: Context, manifest: Manifest) -> bool:
    """Returns whether this machine's agents, or the manifest, may have changed."""
    context.problems.pop(_SUBJECT, None)
    has_followed = False
    for at, old in enumerate(context.agents):
        if old.name == names.DEFAULT and _lacks_framework(context, old):
            manifest_edits.edit(context, partial(_keep_as_an_agent, old), as_written=True)
            has_followed = True
            continue
        if (name := manifest.name_of(old.name)) == old.name:
            continue
        if any(agent.name == name for agent in context.agents):
            message = f"{old.name} and {name} have become one agent, and this machine has a workspace for each."
            context.report(_SUBJECT, old.folder, message, f"Run `onemind agent remove {old.name}`.")
            continue
        try:
            _rename_here(context, old, new := replace(old, name=name))
        except Refusal as refusal:
            context.report(_SUBJECT, old.folder, f"{old.name} is now {name}. {refusal.cause}", refusal.remedy)
        else:
            context.agents[at], has_followed = new, True
            _repeat_unseen_changes(context, old.name, name)
    return has_followed


def _lacks_framework(context: Context, agent: Agent) -> bool:
    document = context.journal.document(MANIFEST)
    if not _content(document, document.merged):
        return False
    entry = parse_object((document.content(document.merged) or EMPTY).decode()).get("agents", {}).get(agent.name)
    return isinstance(entry, dict) and "framework" not in entry


def _keep_as_an_agent(agent: Agent, content: dict[str, Any]) -> None:
    """Format 1 noted no framework for a plain folder, so one named `default` would pass for QwenPaw's."""
    content.setdefault("agents", {}).setdefault(agent.name, {})["framework"] = agent.framework


def _rename_here(context: Context, old: Agent, new: Agent) -> None:
    """Each step can be repeated after a crash, until agents.json has the new name."""
    database, settings = context.database, SettingsFile(context.home.agents, Agents)
    known = settings.load() or Agents()
    if not context.door.is_idle:
        settings.save(known)  # refuses now, before any change, if the file is broken
    database.note(book_key(new), database.fact(book_key(old), SkillBook, SkillBook()))
    forget_skill_settings(database, old)
    context.journal.note_held_back(new_skills_of(old.name), [])
    context.states.hand_over(old.name, new.name)
    database.commit(durable=True)
    if context.door.is_idle:
        return
    Originals(context.home.originals).hand_over(old.name, new.name)
    adapter, launcher = ADAPTERS[old.framework], Launcher(context.home.root)
    pairs = zip(adapter.patches(old, launcher), adapter.patches(new, launcher), strict=True)
    # One that a machine with the same settings has renamed has no traces, and needs nothing.
    for before, patch in [(before, patch) for before, patch in pairs if patch != before and before.has_traces()]:
        # `doctor` tells of an entry that is missing or out of date.
        with contextlib.suppress(Refusal, OSError):
            before.remove(context.door, context.rescue, may_delete=patch.path != before.path)
            patch.install(context.door, context.rescue)
    settings.save(replace(known, agents=tuple(new if each.name == old.name else each for each in known.agents)))


def _repeat_unseen_changes(context: Context, old: str, new: str) -> None:
    """This machine switched a skill off while another renamed the agent. The new entry was copied without that."""
    document = context.journal.document(MANIFEST)
    saves = sorted((r for r in document.history.records.values() if r.is_write), key=lambda save: save.order)
    mentions = (s for s in saves if any("renamed" in line for run in s.runs for line in run.lines))
    renames = [save for save in mentions if old in _content(document, save.version).get("renamed", ())]
    for save in (save for save in saves if renames and save.machine == context.journal.name and not save.is_anonymous):
        if document.history.concurrent(save, renames[0]):
            before, after = (_content(document, v).get("agents", {}).get(old, {}) for v in (save.base, save.version))
            if before != after:
                manifest_edits.edit(context, partial(_repeat, new, before, after), save.agent)


def _content(document: Document, version: Version) -> dict[str, Any]:
    try:
        return content_of(document.content(version) or EMPTY)
    except Unparsable:
        return {}


def _repeat(agent: str, before: dict[str, Any], after: dict[str, Any], content: dict[str, Any]) -> None:
    """What was added has merged by itself, as far as the agent may have it."""
    entry = names.entry_in(content, agent)
    for key, value in before.items():
        if isinstance(value, list) and entry.get(key):
            entry[key] = [item for item in entry[key] if item not in value or item in (after.get(key) or ())]
        elif key not in after:
            entry.pop(key, None)
