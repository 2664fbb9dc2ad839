"""The manifest in force, and changes to it that need no guessing."""

import json
from collections.abc import Callable
from typing import Any

from onemind_daemon.store import manifest
from onemind_daemon.store.layout import MANIFEST
from onemind_daemon.store.manifest import Manifest, parse_manifest
from onemind_daemon.sync.context import Context
from onemind_daemon.text.json_edits import updated
from onemind_daemon.text.lenient_json import Unparsable, parse_object


def in_force(context: Context) -> Manifest:
    """The merged manifest or, if that is not valid, the last one that was."""
    database = context.database
    context.problems.pop("manifest", None)
    records = context.journal.count_records(MANIFEST)
    if records == database.fact("manifest as of", int, -1):
        return _last_good(context)
    document = context.journal.document(MANIFEST)
    data = document.content(document.merged) or manifest.EMPTY
    try:
        parsed = parse_manifest(data)
    except Unparsable as error:
        message = f"Edits from several machines merged into a manifest that is not valid: {error}."
        context.report("manifest", MANIFEST, message, "Correct it. Until then the last good manifest is in force.")
        return _last_good(context)
    database.note("manifest", json.dumps(parse_object(data.decode())))  # its readers take no comments
    database.note("manifest as of", records)
    return parsed


def _last_good(context: Context) -> Manifest:
    return parse_manifest(context.database.fact("manifest", str, manifest.EMPTY.decode()).encode())


def edit(context: Context, change: Callable[[dict[str, Any]], object], agent: str = "") -> None:
    """Comments, and keys that this version does not know, stay as they are."""
    document = context.journal.document(MANIFEST)
    text = (document.content(document.merged) or manifest.EMPTY).decode()
    change(content := parse_object(text))
    document.overwrite(updated(text, content).encode(), agent)


def switch_skills(agent: str, switches: dict[str, bool]) -> Callable[[dict[str, Any]], None]:
    def change(content: dict[str, Any]) -> None:
        entry = content.setdefault("agents", {}).setdefault(agent, {})
        skills = dict.fromkeys(entry.get("skills") or [], True) | switches
        entry["skills"] = [name for name, enabled in skills.items() if enabled]

    return change
