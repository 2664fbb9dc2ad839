"""Skill folders as wholes: which ones a workspace has, and the name under which one joins the store."""

import os
from itertools import chain, count
from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.journal import Journal
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.replica import ReplicaState


def skills_in(workspace: Path) -> list[str]:
    try:
        names = os.listdir(workspace / layout.SKILLS)
    except OSError:
        return []
    return sorted(name for name in names if layout.is_content(name) and layout.is_spellable(name))


def is_skill(workspace: Path, name: str) -> bool:
    return os.path.isfile(f"{workspace}/{layout.skill_file(name)}")


def is_category(workspace: Path, name: str) -> bool:
    folder = workspace / layout.SKILLS / name
    return os.path.isdir(folder) and not is_skill(workspace, name) and any(folder.glob(f"*/{layout.SKILL_FILE}"))


def read_skill(workspace: Path, name: str) -> dict[str, bytes] | None:
    """Each file by its path inside the skill; None if some of it cannot be read."""
    folder = Path(os.path.realpath(workspace / layout.SKILLS / name))
    failures: list[str] = []
    files = {}
    for relative, _ in reading.walk(folder.parent, folder.name, layout.is_content, lambda at, _: failures.append(at)):
        found = reading.look(folder.parent / relative)
        if isinstance(found, Found):
            files[relative.partition("/")[2]] = found.data
    return None if failures or layout.SKILL_FILE not in files else files


def recognise_leftovers(context: Context, agent: Agent, name: str) -> None:
    """A file that an earlier placing left behind, and that was deleted since, must not pass for a new one."""
    for path, _ in reading.walk(agent.folder, f"{layout.SKILLS}/{name}", layout.is_content, lambda *_: None):
        if layout.is_shared(path) and isinstance(found := reading.look(agent.folder / path), Found):
            document = context.journal.document(path)
            version = next((old for old in document.recent_versions() if document.holds(found.data, old)), None)
            if version and document.holds(None, document.merged):
                state = ReplicaState(agent.name, digest_of(found.data), version, executable=found.executable)
                context.states.put(agent.folder / path, path, None, state)


def name_in_store(journal: Journal, workspace: Path, name: str, agent: str, files: dict[str, bytes]) -> str:
    """Its own name, unless the store has other content under that. A variant that is already there is reused."""

    def same_as(other: str) -> bool:
        documents = ((journal.document(f"{layout.SKILLS}/{other}/{inner}"), data) for inner, data in files.items())
        return all(document.holds(data, document.merged) for document, data in documents)

    def behind(other: str) -> bool:
        """An older state of the same skill is no reason to keep both."""
        documents = ((journal.document(f"{layout.SKILLS}/{other}/{inner}"), data) for inner, data in files.items())
        return all(any(d.holds(data, version) for version in d.recent_versions()) for d, data in documents)

    if not journal.has(layout.skill_file(name)) or same_as(name) or behind(name):
        return name
    variants = (other for other in journal.skills() if other.startswith(f"{name}-") and same_as(other))
    fresh = (f"{name}-{agent}" + (f"-{number}" if number > 1 else "") for number in count(1))
    unused = (other for other in fresh if not journal.has(layout.skill_file(other)))
    return next(other for other in chain(variants, unused) if not os.path.lexists(workspace / layout.SKILLS / other))
