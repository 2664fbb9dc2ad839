"""Which shared files an agent may read, and how another level of access would change that."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from onemind_daemon.adoption.access import Level, decide
from onemind_daemon.bridge.chats import adapter_of
from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import Reader
from onemind_daemon.store import layout
from onemind_daemon.store.bad_patterns import fault_of
from onemind_daemon.store.manifest import Access, AgentEntry, Manifest


@dataclass(frozen=True)
class Shift:
    """What a change of access gives or takes."""

    gained: list[str]
    lost: list[str]
    effects: list[str]
    """The rest, in sentences."""


def require_patterns(sees: Sequence[str]) -> None:
    for pattern in filter(fault_of, sees):
        cause = f"The pattern {pattern} {fault_of(pattern)}. Nothing was changed."
        raise Refusal(cause, "Write it as in a .gitignore: memory/product/**.")


def described(entry: AgentEntry) -> str:
    if not entry.access.gets_memory:
        parts = ["its enabled skills", *["all team context"] * entry.access.gets_team, *entry.sees]
        return f"is {entry.access.value}: it gets {', '.join(parts)}"
    for_others = f". In a chat that is not yours, it may read {', '.join(entry.sees)}" * bool(entry.sees)
    return f"has {entry.access.value} access" + ", and only you talk to it" * entry.only_you + for_others


def notes_open_to(reader: Reader, manifest: Manifest, agent: str) -> set[str]:
    """In the user's own chats, by its files or by its tools."""
    access, adapter, files = manifest.entry(agent).access, adapter_of(reader, agent), reader.files
    folders = [*layout.MIND_FOLDERS, *[layout.PROJECTS] * adapter.is_coding]
    notes = [path for folder in folders for path in files.files(folder)]
    notes = [path for path in notes if layout.is_markdown(path) or adapter.place_of(path)]  # tools give only Markdown
    given = [*(_version_for(reader, agent, name) for name in layout.TOP_FILES), *notes]
    seen = (path for path in (*layout.TOP_FILES, *notes) if manifest.lets_see(agent, path))
    paths = {*(path for path in given if access.gets(path) and not manifest.ignores(path)), *seen}
    return paths.intersection(files.files())


def _version_for(reader: Reader, agent: str, name: str) -> str:
    has_only_its_own = name in layout.CHARACTER_FILES and adapter_of(reader, agent).is_coding
    return layout.own_version(agent, name) if has_only_its_own else reader.version_for(agent, name)


def shift_of(reader: Reader, agent: str, level: Level | None, sees: Sequence[str] | None) -> Shift:
    """What is None stays as it is."""
    require_patterns(sees or ())
    decide(agent, level, sees, content := msgspec.json.decode(msgspec.json.encode(reader.manifest)))
    before, after = reader.manifest, msgspec.convert(content, Manifest)
    had, has = (notes_open_to(reader, manifest, agent) for manifest in (before, after))
    old, new = (_rights(manifest.entry(agent)) for manifest in (before, after))
    effects = [f"It {'will' if new[right] else 'will no longer'} {right}." for right in new if new[right] != old[right]]
    return Shift(sorted(has - had), sorted(had - has), effects)


def _rights(entry: AgentEntry) -> dict[str, bool]:
    return {
        "hear of your other conversations": entry.access.gets_memory,
        "borrow any skill from the catalog": entry.access.gets_memory,
        "share its memory, notes and skills, and have its conversations recorded": entry.access is Access.FULL,
        "write team context": entry.access.gives(layout.TEAM),
        "take every direct chat for yours, whatever its channels allow": entry.only_you,
    }
