"""Creating, forking, removing and switching skills. Every change goes through the journal."""

import os
from collections.abc import Sequence

from onemind_daemon.catalog import shelf
from onemind_daemon.catalog.catalog import unknown
from onemind_daemon.catalog.files import File, Files, files_in
from onemind_daemon.catalog.reader import CannotRead, header_in
from onemind_daemon.catalog.spec import name_fault
from onemind_daemon.errors import Refusal
from onemind_daemon.store import conflict_names, layout, skill_header
from onemind_daemon.store.access import require_agent
from onemind_daemon.sync.engine import Engine


def folder_of(name: str) -> str:
    return f"{layout.SKILLS}/{name}"


def files_of(engine: Engine, name: str) -> Files:
    journal, prefix = engine.history, f"{folder_of(name)}/"
    documents = map(journal.document, journal.files(folder_of(name)))
    return {
        each.path.removeprefix(prefix): File(each.content(each.merged) or b"", each.executable) for each in documents
    }


def is_installed(files: Files) -> bool:
    try:
        return layout.RECEIPT in files or bool(header_in(layout.SKILL_FILE, files[layout.SKILL_FILE].data).source)
    except CannotRead:
        return True  # nothing shows that it is the user's own


def require_not_anothers(name: str, files: Files, agent: str) -> None:
    try:
        owner = header_in(layout.SKILL_FILE, files[layout.SKILL_FILE].data).marker("private_to")
    except CannotRead:
        return
    if owner not in ("", agent):
        remedy = f"To share it, delete the line `private_to` from its {layout.SKILL_FILE}."
        raise Refusal(f"{name} is private to {owner}, so {agent} cannot have it. Nothing was changed.", remedy)


def require_switchable(engine: Engine, agent: str) -> None:
    """Call it before any change that is to end in switching the agent's skills."""
    require_agent(engine.manifest, agent)
    engine.require_manifest()


def require_free(engine: Engine, name: str, remedy: str = "Choose another name.") -> None:
    engine.require_store()
    path = layout.skill_file(name)
    if (
        name == layout.RESOURCE
        or layout.skill_of(path) != name
        or not layout.is_name(name)
        or conflict_names.suspect(path)
    ):
        raise Refusal(f"{name!r} cannot be the name of a skill.", remedy)
    engine.document(path)  # refuses an ignored one
    stored = {layout.skill_of(each) or "" for each in engine.history.files(layout.SKILLS)}
    if name.casefold() in map(str.casefold, stored) or os.path.islink(engine.store / folder_of(name)):
        raise Refusal(f"The store already has a skill named {name}. Nothing was changed.", remedy)


def add(engine: Engine, name: str, files: Files) -> None:
    paths = {f"{folder_of(name)}/{inner}": file for inner, file in files.items()}
    shared = [path for path in paths if not engine.manifest.ignores(path)]
    for path in shared:
        document = engine.document(path)
        document.overwrite(paths[path].data)
        document.set_executable(paths[path].executable, "")
    engine.spread(shared)


def switch(engine: Engine, names: list[str], agents: Sequence[str], enabled: bool) -> None:
    """For all of the agents, or for none. A bundled skill joins the store when it is first enabled."""
    for agent in agents:
        require_switchable(engine, agent)
    stored = engine.history.skills()
    bundled = [file.parent.name for file in shelf.BUNDLED.glob(f"*/{layout.SKILL_FILE}")]
    listed = [name for agent in agents for name in engine.manifest.entry(agent).skills]
    known = {*stored, *(bundled if enabled else listed)}
    for name in names:
        if name not in known:
            raise unknown("skill", name, known)
    for name in dict.fromkeys(names):
        if enabled and name not in stored:
            engine.require_store()
            add(engine, name, files_in(shelf.BUNDLED / name))
    for agent in agents:
        engine.switch_skills(agent, dict.fromkeys(names, enabled))


def create(engine: Engine, name: str, description: str, tags: list[str], agent: str | None) -> None:
    if fault := name_fault(name):
        raise Refusal(f"{name!r} cannot be the name of a skill: {fault}.", "Choose a name such as weekly-report.")
    description = " ".join(description.split())
    if not 0 < len(description) <= 1024:
        raise Refusal("A description has 1 to 1024 characters.", "Say what the skill does, and when to use it.")
    require_free(engine, name)
    if agent:
        require_switchable(engine, agent)
    metadata = ["metadata:", f"  tags: {skill_header.spelt(', '.join(tags))}"] if tags else []
    header = [f"name: {skill_header.spelt(name)}", f"description: {skill_header.spelt(description)}", *metadata]
    text = "\n".join(["---", *header, "---", "", f"# {name}", "", "## When to use it", "", "## Steps", ""])
    add(engine, name, {layout.SKILL_FILE: File(text.encode(errors="replace"))})
    if agent:
        switch(engine, [name], [agent], enabled=True)


def fork(engine: Engine, name: str, agent: str, new_name: str) -> None:
    """The copy lives in the store, so it has a history and follows its agent to other machines."""
    require_switchable(engine, agent)
    if name not in (stored := engine.history.skills()):
        raise unknown("skill", name, stored)
    require_free(engine, new_name, "Choose another name with --as.")
    files = files_of(engine, name)
    files.pop(layout.RECEIPT, None)
    renamed = skill_header.with_name(files[layout.SKILL_FILE].data, new_name)
    data = renamed and skill_header.with_metadata(renamed, {"forked_from": name, "private_to": agent})
    if not data:
        raise Refusal(f"The frontmatter of {name} cannot be edited safely.", "Correct it; see `onemind skills lint`.")
    add(engine, new_name, files | {layout.SKILL_FILE: File(data)})
    if (accepted := engine.manifest.accepted_findings.get(name)) is not None:
        engine.edit_manifest(lambda content: content["accepted_findings"].update({new_name: list(accepted)}))
    engine.switch_skills(agent, {name: False, new_name: True})


def remove(engine: Engine, name: str) -> list[str]:
    """`name` may also be resource/ and a name in there. Returns the agents that had it enabled."""
    engine.require_store()
    engine.require_manifest()
    journal, folder = engine.history, folder_of(name)
    is_skill = name in journal.skills() or (shelf.is_reference(name) and journal.has(layout.skill_file(name)))
    is_loose = shelf.is_reference(name) and journal.has(folder)
    if not (is_skill or is_loose):
        raise unknown("skill", name, journal.skills())
    users = [agent for agent, entry in engine.manifest.agents.items() if name in entry.skills]
    for agent in users:
        engine.switch_skills(agent, {name: False})
    for agent in [agent for agent, entry in engine.manifest.agents.items() if name in entry.skill_folders]:
        engine.edit_manifest(lambda content: content["agents"][agent]["skill_folders"].pop(name))  # noqa: B023
    if name in engine.manifest.accepted_findings:  # another skill may take its name
        engine.edit_manifest(lambda content: content["accepted_findings"].pop(name, None))
    paths = journal.files(folder) or [folder]
    for path in paths:
        journal.document(path).overwrite(None)
    engine.spread(paths)
    return users
