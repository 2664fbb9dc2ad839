"""manifest.json: what each agent may see and has enabled, what is ignored, and what else is shared."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from onemind_daemon.errors import NewerFormat, Problem
from onemind_daemon.store import machine_files, names, project_patterns
from onemind_daemon.store.bad_patterns import cautious, fault_in_brackets, fault_of
from onemind_daemon.store.bridge_rules import BridgeRules
from onemind_daemon.store.layout import (
    DIGEST,
    MANIFEST,
    MIND_FOLDERS,
    TOP_FILES,
    is_name,
    is_shared,
    project_in,
    skill_file,
    skill_of,
)
from onemind_daemon.store.levels import Access as Access
from onemind_daemon.store.patterns import matches
from onemind_daemon.store.settings import convert
from onemind_daemon.text.encoding import decode, require_text
from onemind_daemon.text.lenient_json import Unparsable, line_of, parse_object

VERSION = 1
EMPTY = b'{"version": 1, "agents": {}, "ignore": [], "shares": []}'
_STRING = r""""[^"\n]*"|'[^'\n]*'"""
_IGNORE = re.compile(rf"""(?i)\bignor\w*["']?\s*:\s*((?:{_STRING})|\[(?:{_STRING}|[^]{{}}:])*+)""")


class Policy(StrEnum):
    """What becomes of a write by an agent that does not own the file."""

    HOLD = "hold"
    FLAG = "flag"


class AgentEntry(Struct, frozen=True, rename={"listed_skills": "skills", "stated_access": "access"}):
    listed_skills: tuple[str, ...] | None = None
    """None until the agent is adopted, if a person made the entry only to set its access."""
    stated_access: Access | None = None
    """None while nobody has decided. The framework's settings then say whether it may stay `full`."""
    only_you: bool = False
    """The user has said that nobody else talks to it, whatever its settings allow."""
    open_channel: str = ""
    """The channel for which OneMind itself made it skills-only. It stands until the user decides."""
    sees: tuple[str, ...] = ()
    """Patterns for the notes that it may read although it gets no memory."""
    framework: str = "generic"
    """Where it was first adopted, so that a new machine can say how to create it."""
    skill_folders: dict[str, str] = {}
    """By a skill's name in the store, the other name that its folder has in this agent's workspace."""

    def __post_init__(self) -> None:
        for folder in self.skill_folders.values():
            if skill_of(path := skill_file(folder)) != folder or not is_shared(path):
                raise ValueError(f"{folder!r} cannot be the folder of a skill")

    @property
    def skills(self) -> tuple[str, ...]:
        return self.listed_skills or ()

    @property
    def access(self) -> Access:
        return self.stated_access or Access.FULL

    @property
    def is_undecided(self) -> bool:
        return self.stated_access is None and not self.only_you

    @property
    def is_closed_unasked(self) -> bool:
        """OneMind made it skills-only, and the user has yet to decide."""
        return bool(self.open_channel) and self.access is Access.SKILLS_ONLY


class Share(Struct, frozen=True, rename={"source": "from"}):
    source: str
    to: str
    render: bool = False
    agents: tuple[str, ...] | None = None
    """Those who get it, if not all."""
    carried_for: tuple[str, ...] = ()
    """Those who had it from a hand-made set-up. Nobody has said that they are to keep it if they get no memory."""


class Manifest(Struct, frozen=True, dict=True):
    version: int = VERSION
    agents: dict[str, AgentEntry] = {}
    ignore: tuple[str, ...] = ()
    shares: tuple[Share, ...] = ()
    persona: str | None = None
    """The agent whose persona may become the shared one; empty for none. Without it, the first that has one."""
    owners: dict[str, str] = {}
    policy: Policy = Policy.HOLD
    bridge: BridgeRules = BridgeRules()
    shared_projects: tuple[str, ...] = ()
    """Patterns such as `example.com/acme/*`. One with `!` keeps projects in."""
    recall_on_prompt: bool = True
    """Whether agents are handed the passages that bear on what the user has just said."""
    trusted_sources: tuple[str, ...] = ()
    """Patterns for `installed_from`, such as `github:anthropics/*`."""
    accepted_findings: dict[str, tuple[str, ...]] = {}
    """For each installed skill that is a hub's or has had findings, the ids of those that a person has said yes to."""
    tag_vocabulary: dict[str, tuple[str, ...]] = {}
    """Further tags for `skills classify`, each with the words that suggest it."""
    old_versions_mb: Annotated[int, Meta(ge=0, le=10**9)] | None = 50
    """How much the old versions of big files may take in the store. None keeps them all there."""
    renamed: dict[str, str] = {}
    """Each name that an agent has given up, with the one that it took."""

    def __post_init__(self) -> None:
        for name in (name for name in self.renamed.values() if not is_name(name)):
            raise ValueError(f"{name!r} cannot be the name of an agent")

    @cached_property
    def ignored(self) -> tuple[str, ...]:
        """`ignore`, as it is applied."""
        return cautious(self.ignore, opens=False)

    def bad_patterns(self) -> Iterator[Problem]:
        kept_in, left_out = "all that it may mean stays private", "it counts for nothing"
        found = [("ignore", each, fault_of(each), left_out if each[:1] == "!" else kept_in) for each in self.ignore]
        for name, entry in self.agents.items():
            key = f"agents.{name}.sees"
            found += ((key, each, fault_of(each), kept_in if each[:1] == "!" else left_out) for each in entry.sees)
        found += (("owners", each, fault_of(each), "all that it may mean has that owner") for each in self.owners)
        found += (("trusted_sources", each, fault_in_brackets(each), "it trusts none") for each in self.trusted_sources)
        for key, pattern, fault, meanwhile in found:
            if fault:
                message = f"The pattern {msgspec.json.encode(pattern).decode()} in `{key}` {fault}."
                yield Problem(MANIFEST, message, f"Correct it. Until then {meanwhile}, and syncing goes on.")

    def with_ignores_in(self, broken: bytes) -> "Manifest":
        """A manifest that is not valid is not in force, but what it plainly keeps private stays so meanwhile."""
        values = (value for key in _IGNORE.finditer(decode(broken)[0]) for value in re.findall(_STRING, key[1]))
        patterns = (value[1:-1].replace("\\\\", "\\") for value in values)
        added = tuple(each for each in patterns if each not in self.ignore and not each.startswith("!"))
        return replace(self, ignore=self.ignore + added)

    def entry(self, agent: str) -> AgentEntry:
        return self.agents.get(self.name_of(agent), AgentEntry())

    def name_of(self, agent: str) -> str:
        """Its present one."""
        return names.present_name(self.renamed, agent) if agent in self.renamed else agent

    def names_of(self, agent: str) -> list[str]:
        """The present one first."""
        name = self.name_of(agent)
        return [name, *(old for old in self.renamed if old != name and self.name_of(old) == name)]

    def with_qwenpaw(self) -> "Manifest":
        """As it will be read once QwenPaw's first agent is adopted, and `default` means that one."""
        if self.entry(names.DEFAULT).framework != AgentEntry().framework:
            return self
        return self.named_as_in(Manifest(renamed={names.DEFAULT: names.QWENPAW} | self.renamed))

    def named_as_in(self, other: "Manifest") -> "Manifest":
        """The same rules, for the agents as `other` knows them. Two that have become one get the limits of both."""
        if self.renamed == other.renamed:
            return self
        content = msgspec.json.decode(msgspec.json.encode(self))
        names.fold(content, other.renamed)
        return _with_earlier_names(msgspec.convert(content, Manifest), other.renamed)

    def ignores(self, path: str) -> bool:
        if (project := project_in(path)) and not self.shares_project(project):
            return True
        is_ignored = bool(self.ignore) and path != MANIFEST and matches(self.ignored, path)
        return is_ignored or (machine_files.is_named_as_one(path) and not self.asks_for(path))

    def asks_for(self, path: str) -> bool:
        """A pattern with `!` that spells out its name shares a file that would otherwise stay on its machine.

        One that takes a whole skill back in does not. A folder inside a skill can be asked for, but not its keys.
        """
        inner = path.split("/")[2 if skill_of(path) else 1 :]
        names = inner[-1:] if machine_files.is_named_as_one(path) else inner
        patterns = (pattern[1:] for pattern in self.ignored if pattern.startswith("!"))
        return any(each.rstrip("/").rpartition("/")[2] in names and matches((each,), path) for each in patterns)

    def shares_project(self, project: str) -> bool:
        if project not in (known := self._shared):  # a pass asks for each of its files
            known[project] = project_patterns.shares(self.shared_projects, project)
        return known[project]

    @cached_property
    def _shared(self) -> dict[str, bool]:
        return {}

    def may_share_persona(self, agent: str) -> bool:
        return self.persona in (None, agent)

    def lets_see(self, agent: str, path: str) -> bool:
        """Whether `sees` names this note. It gives no skill, and no other agent's persona."""
        patterns = cautious(self.entry(agent).sees, opens=True)
        is_note = (area := path.partition("/")[0]) in (*TOP_FILES, *MIND_FOLDERS)
        if area == DIGEST:  # it repeats notes of every kind, so a pattern such as `*.md` is not enough
            patterns = tuple(each for each in patterns if DIGEST in each or each.startswith("!"))
        return bool(patterns) and is_note and matches(patterns, path) and not self.ignores(path)

    def owner_of(self, path: str) -> str | None:
        """The longest pattern that matches decides, so that the order of the keys does not matter."""
        may_be_owned = path != MANIFEST and not project_in(path)
        matching = [each for each in self.owners if may_be_owned and matches(cautious((each,), opens=False), path)]
        return self.owners[max(matching, key=lambda pattern: (len(pattern), pattern))] if matching else None


def content_of(data: bytes) -> dict[str, Any]:
    """As plain JSON, with each agent in one entry under its present name. Raises Unparsable if it is not valid."""
    names.spell_out(content := parse_object(text := require_text(data)))
    convert(content, text, Manifest)
    use_present_names(content)
    return content


def use_present_names(content: dict[str, Any]) -> None:
    if renamed := names.renamed_in(content):
        names.fold(content, renamed)


def _with_earlier_names(manifest: Manifest, renamed: dict[str, str]) -> Manifest:
    """A bridge event keeps the name that its agent had."""
    manifest = replace(manifest, renamed=renamed)
    excluded = tuple(name for agent in manifest.bridge.exclude_agents for name in manifest.names_of(agent))
    return replace(manifest, bridge=replace(manifest.bridge, exclude_agents=excluded))


@lru_cache(maxsize=2)
def parse_manifest(data: bytes) -> Manifest:
    """Raises Unparsable, or NewerFormat."""
    text = require_text(data)
    content = parse_object(text)
    version = str(content.get("version")).removesuffix(".0")
    if re.fullmatch("[0-9]{1,9}", version) and int(version) > VERSION:
        raise NewerFormat(MANIFEST, int(version))
    names.spell_out(content)
    manifest = convert(content, text, Manifest)
    _check_spelling(text, content, Manifest)
    _check_spelling(text, content.get("bridge", {}), BridgeRules)
    for entry in content.get("agents", {}).values():
        _check_spelling(text, entry, AgentEntry)
    for share in content.get("shares", ()):
        _check_spelling(text, share, Share)
    if renamed := names.renamed_in(content):
        names.fold(content, renamed)
        return _with_earlier_names(convert(content, text, Manifest), renamed)
    return manifest


def _check_spelling(text: str, keys: Iterable[str], shape: type[Struct]) -> None:
    """Unknown keys are kept, but a misspelt `access` or `ignore` would quietly share what was meant to be private."""
    known = shape.__struct_encode_fields__
    for key in (key for key in keys if key not in known):
        if meant := get_close_matches(key.lower(), known, 1, 0.8):
            raise Unparsable(f"{key!r} looks like a misspelling of {meant[0]!r}", line_of(text, key))
