"""Renaming an agent in the store. Each machine then follows: see sync/renaming.py."""

from functools import partial
from typing import Any

from onemind_daemon.adoption.machine import check_name
from onemind_daemon.adoption.past import was_adopted
from onemind_daemon.errors import Refusal
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout, names, signed_entries, team_header
from onemind_daemon.store.access import require_agent
from onemind_daemon.store.manifest import use_present_names
from onemind_daemon.sync.engine import Engine
from onemind_daemon.text.encoding import decode


def joins_another(engine: Engine, old: str, new: str) -> bool:
    """Whether `new` exists, so that the two would become one. Refuses what cannot be done."""
    engine.require_store()
    engine.require_manifest()
    manifest, here = engine.manifest, [agent.name for agent in engine.setup.agents]
    check_name(new, "an agent")
    require_agent(manifest, old)
    if old in manifest.renamed and old != names.DEFAULT:
        remedy = f"Use that name. This machine has: {', '.join(here) or 'none'}."
        raise Refusal(f"{old} is named {manifest.name_of(old)} now. Nothing was changed.", remedy)
    if (old := manifest.name_of(old)) == new:
        raise Refusal(f"That is its name already: {new}.", "Nothing was changed.")
    for other in {*manifest.agents, *manifest.renamed}.difference(manifest.names_of(old)):
        if other.casefold() == new.casefold() and manifest.name_of(other) != new:
            raise Refusal(f"{new} stands for the agent {manifest.name_of(other)}.", "Choose another name.")
    if old in here and new in here:
        remedy = f"Run `onemind agent remove {old}` first. The store keeps all that it contributed."
        raise Refusal(f"This machine has a workspace for each of {old} and {new}, and an agent has only one.", remedy)
    folder = layout.own_version(old, "")
    for name in (*layout.TOP_FILES, *(path.removeprefix(folder) for path in engine.history.files(folder[:-1]))):
        if manifest.ignores(folder + name) != manifest.ignores(to := layout.own_version(new, name)):
            raise Refusal(f"The manifest ignores just one of {folder}{name} and {to}.", "Change `ignore` first.")
    return new in manifest.agents


def rename_agent(engine: Engine, old: str, new: str) -> None:
    is_joining, before = joins_another(engine, old, new), engine.manifest
    old = before.name_of(old)
    has_persona = is_joining and was_adopted(engine.history, before, new)
    owned = [
        path
        for path in engine.history.files(layout.TEAM)
        if layout.is_team_file(path) and not before.ignores(path) and old in engine.owners_of(engine.document(path))
    ]
    folder = layout.own_version(old, "")
    kept = [file for file in engine.history.files(folder.rstrip("/")) if not before.ignores(file)]
    moved = [_move(engine, path, layout.own_version(new, path.removeprefix(folder)), has_persona) for path in kept]
    for document in map(engine.document, owned):
        owner, data = engine.owners_of(document)[0], document.content(document.merged) or b""
        document.overwrite(team_header.with_values(data, new if owner == old else owner, None))
    headed = _change_headings(engine, old, new)
    # Last, since it commits: a crash leaves all of the rename in history, or none of it.
    engine.edit_manifest(partial(_note, old, new, dict(zip(kept, moved, strict=True))))
    engine.spread([*kept, *moved, *owned, *headed])
    engine.sync()


def _note(old: str, new: str, moved: dict[str, str], content: dict[str, Any]) -> None:
    for share in content.get("shares", ()):
        share["from"] = moved.get(share["from"], share["from"])
    agents = content["agents"]
    if is_joining := new in agents:
        for entry in (agents[old], agents[new]):  # what the user has said of one is not said of the other
            entry.update({"access": None, "only_you": False} | entry)
    earlier = content.get("renamed", {}).items()
    content["renamed"] = {name: new if now == old else now for name, now in earlier if name != new} | {old: new}
    use_present_names(content)
    if is_joining:
        content["agents"][new] = {k: v for k, v in content["agents"][new].items() if v is not None and v is not False}


def _move(engine: Engine, path: str, to: str, has_persona: bool) -> str:
    """Where two agents become one, the persona of the one whose name stays is in use, and the other lies beside it."""
    source = engine.history.document(path)
    data = source.content(source.merged) or b""
    is_outvoted = engine.history.has(to) or (has_persona and to.rpartition("/")[2] in layout.TOP_FILES)
    if is_outvoted:
        stem, dot, suffix = to.rpartition(".") if "." in to.rpartition("/")[2] else (to, "", "")
        to = f"{stem}.{digest_of(data)[:6]}{dot}{suffix}"
    target = engine.history.document(to)
    with target.marking(moved_from=path):
        target.overwrite(data)
    with source.marking(moved_to=to):
        source.overwrite(None)
    return to


def _change_headings(engine: Engine, old: str, new: str) -> list[str]:
    """The entries below keep their signatures. To sign them anew would clash with an edit that is on its way."""
    before, after, changed = signed_entries.heading(old), signed_entries.heading(new), []
    for path in (path for path in layout.TOP_FILES if engine.history.has(path) and not engine.manifest.ignores(path)):
        document = engine.document(path)
        if before in (lines := MARKDOWN.split(decode(document.content(document.merged) or b"")[0])):
            document.overwrite(MARKDOWN.join([after if line == before else line for line in lines]).encode())
            changed.append(path)
    return changed
