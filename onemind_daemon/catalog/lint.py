"""What is wrong with the store's skills, and what they cost each agent's prompt."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from onemind_daemon.catalog import spec
from onemind_daemon.catalog.reader import CannotRead, bytes_at, header_in, text_of
from onemind_daemon.catalog.shelf import Shelf, key_of, name_of
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.skill_folders import is_named_as_support
from onemind_daemon.store.skill_header import Header
from onemind_daemon.text.encoding import decode

_TOKENS_AROUND_AN_ENTRY = 20
"""The path and the markup with which a framework lists a skill."""


@dataclass(frozen=True)
class Violation:
    path: str
    line: int
    message: str


@dataclass(frozen=True)
class Duplicate:
    paths: list[str]
    reason: str


@dataclass(frozen=True)
class Cost:
    agent: str
    skills: int
    tokens: int
    """Names and descriptions, which stand in every prompt."""
    body_tokens: int


@dataclass(frozen=True)
class Report:
    violations: list[Violation]
    duplicates: list[Duplicate]
    costs: list[Cost]


def lint(store: Path, manifest: Manifest) -> Report:
    shelf = Shelf(store)
    shelf.survey()
    listed = sorted(key for key in shelf.stamps.keys() - shelf.bundled if key.endswith(f"/{layout.SKILL_FILE}"))
    headers: dict[str, Header] = {}
    violations = list(_folders_without_a_skill(shelf))
    on_disk = {key_of(file.parent.name) for file in shelf.folder.glob(f"*/{layout.SKILL_FILE}")}
    hidden = sorted(on_disk - shelf.stamps.keys())
    for key in (*listed, *hidden):
        try:
            data = bytes_at(shelf.folder / key)
            headers[key] = header_in(layout.SKILL_FILE, data)
        except CannotRead as reason:
            violations.append(Violation(_path(key), reason.line, reason.about("It")))
            continue
        if key not in shelf.stamps:
            message = "It is hidden, or named like a sync client's copy, so it reaches no agent. Rename or remove it."
            violations.append(Violation(_path(key), 1, message))
            continue
        if decode(data)[1].mark:
            message = "Strict loaders read only UTF-8 without a byte-order mark. Save it that way."
            violations.append(Violation(_path(key), 1, message))
        remarks = spec.violations(headers[key], name_of(key), text_of(data).split("\n"))
        violations += [Violation(_path(key), remark.line, remark.message) for remark in remarks]
    costs = [_cost(agent, entry.skills, headers) for agent, entry in manifest.agents.items()]
    return Report(sorted(violations, key=lambda each: (each.path, each.line)), list(_duplicates(headers)), costs)


def _path(key: str) -> str:
    return f"{layout.SKILLS}/{key}"


def _folders_without_a_skill(shelf: Shelf) -> Iterator[Violation]:
    message = f"It has no {layout.SKILL_FILE}, spelt just so, and is therefore no skill. Skills lie one level deep."
    for folder in shelf.folder.glob("[!.]*/"):
        if folder.name == layout.RESOURCE or os.path.lexists(folder / layout.SKILL_FILE):
            continue
        if not is_named_as_support(folder.name) and any(layout.is_content(file.name) for file in folder.glob("*")):
            yield Violation(_path(folder.name), 1, message)


def _duplicates(headers: dict[str, Header]) -> Iterator[Duplicate]:
    groups = defaultdict(list)
    for key, header in headers.items():
        groups[f"They all have the name {header.text('name') or name_of(key)}.", ""].append(_path(key))
        if header.body.strip() and not header.marker("forked_from"):
            groups["They have the same body.", " ".join(header.body.split())].append(_path(key))
    return (Duplicate(paths, reason) for (reason, _), paths in groups.items() if len(paths) > 1)


def _cost(agent: str, skills: tuple[str, ...], headers: dict[str, Header]) -> Cost:
    own = {name: headers[key_of(name)] for name in skills if key_of(name) in headers}
    listing = sum(_TOKENS_AROUND_AN_ENTRY + _tokens(name + header.text("description")) for name, header in own.items())
    return Cost(agent, len(own), listing, sum(_tokens(header.body) for header in own.values()))


def _tokens(text: str) -> int:
    """An estimate: four ASCII characters make a token, and so does any other character."""
    in_ascii = len(text.encode("ascii", "ignore"))
    return round(in_ascii / 4) + len(text) - in_ascii
