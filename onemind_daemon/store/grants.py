"""The ways in which one manifest shares more than another. Each can be given, or taken back, by itself."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct

from onemind_daemon.store.bridge_rules import BridgeRules, Detail
from onemind_daemon.store.manifest import Access, AgentEntry, Manifest

Value = str | int | bool


class How(StrEnum):
    SET = "set"
    ADD = "add"
    DROP = "drop"


class Grant(Struct, frozen=True):
    keys: tuple[str, ...]
    """The way to a setting or a list. In `shares`, a share is named by its `from` and `to`."""
    how: How
    value: Value
    before: Value | None = None
    """What a setting is without this grant."""

    @property
    def effect(self) -> tuple[object, ...]:
        return self.keys, self.how, self.value

    @property
    def agent(self) -> str:
        return self.keys[1] if self.keys[0] == "agents" else ""

    def __str__(self) -> str:
        place, value = ".".join(self.keys), msgspec.json.encode(self.value).decode()
        verbs = {How.SET: "becomes", How.ADD: "gains", How.DROP: "loses"}
        return f"{place} {verbs[self.how]} {value}"

    def is_named_in(self, content: dict[str, Any]) -> bool:
        """False where the manifest grants it only by what it leaves out."""
        return self.how is How.ADD or (self.how is How.SET and self.keys[-1] in self._holder(content))

    def give(self, content: dict[str, Any]) -> None:
        self._put(content, self.value, is_listed=self.how is How.ADD)

    def take_back(self, content: dict[str, Any]) -> None:
        self._put(content, self.before, is_listed=self.how is How.DROP)

    def _put(self, content: dict[str, Any], setting: Value | None, is_listed: bool) -> None:
        holder, key = self._holder(content), self.keys[-1]
        if self.how is How.SET:
            holder[key] = setting
        else:
            holder[key] = [item for item in holder.get(key) or () if item != self.value] + [self.value] * is_listed

    def _holder(self, content: dict[str, Any]) -> dict[str, Any]:
        if self.keys[0] == "shares":
            shares = content.get("shares", ())
            return next((share for share in shares if (share["from"], share["to"]) == self.keys[1:3]), {})
        for key in self.keys[:-1]:
            content = content.setdefault(key, {})
        return content


def grants_between(old: Manifest, new: Manifest) -> list[Grant]:
    old = old.named_as_in(new)
    grants = [*_of_patterns(("ignore",), old.ignore, new.ignore, opens=False), *_of_bridge(old.bridge, new.bridge)]
    grants += _of_patterns(("shared_projects",), old.shared_projects, new.shared_projects, opens=True)
    for name in dict.fromkeys([*old.agents, *new.agents]):
        grants += _of_agent(name, old.entry(name), new.entry(name))
    for skill, ids in new.accepted_findings.items():
        fresh = (id for id in ids if id not in old.accepted_findings.get(skill, ()))
        grants += (Grant(("accepted_findings", skill), How.ADD, id) for id in fresh)
    named = {(share.source, share.to, name) for share in old.shares for name in share.agents or ()}
    for share in new.shares:
        grants += (
            Grant(("shares", share.source, share.to, "agents"), How.ADD, name)
            for name in share.agents or ()
            if not old.entry(name).access.gets_memory and (share.source, share.to, name) not in named
        )
    return grants


def with_grant(grant: Grant, manifest: Manifest) -> Manifest:
    grant.give(content := msgspec.json.decode(msgspec.json.encode(manifest)))
    return msgspec.convert(content, Manifest)


def without(grants: Sequence[Grant], manifest: Manifest) -> Manifest:
    if not grants:
        return manifest
    content = msgspec.json.decode(msgspec.json.encode(manifest))
    for grant in grants:
        grant.take_back(content)
    return msgspec.convert(content, Manifest)


def _of_agent(name: str, old: AgentEntry, new: AgentEntry) -> Iterator[Grant]:
    keys = ("agents", name)
    if (within := new.access.limited_to(old.access)) is not new.access:
        yield Grant((*keys, "access"), How.SET, new.access.value, within.value)
    elif old.is_undecided and new.stated_access is Access.FULL:  # it would stay so when strangers can reach it
        yield Grant((*keys, "access"), How.SET, Access.FULL.value, None)
    if new.only_you and not old.only_you:
        yield Grant((*keys, "only_you"), How.SET, True, False)
    yield from _of_patterns((*keys, "sees"), old.sees, new.sees, opens=True)
    if not old.access.gets_memory:
        yield from (Grant((*keys, "skills"), How.ADD, skill) for skill in new.skills if skill not in old.skills)


def _of_patterns(keys: tuple[str, ...], old: Sequence[str], new: Sequence[str], opens: bool) -> Iterator[Grant]:
    """`opens` says whether a pattern in this list gives its files away. One that begins with `!` does the opposite."""
    yield from (Grant(keys, How.ADD, each) for each in new if each not in old and each.startswith("!") != opens)
    yield from (Grant(keys, How.DROP, each) for each in old if each not in new and each.startswith("!") == opens)


def _of_bridge(old: BridgeRules, new: BridgeRules) -> Iterator[Grant]:
    if list(Detail).index(new.detail) < list(Detail).index(old.detail):
        yield Grant(("bridge", "detail"), How.SET, new.detail.value, old.detail.value)
    for key in ("keep_days", "to_coding_agents"):
        if getattr(new, key) > getattr(old, key):
            yield Grant(("bridge", key), How.SET, getattr(new, key), getattr(old, key))
    for key in ("exclude_agents", "exclude_channels"):
        yield from (Grant(("bridge", key), How.DROP, x) for x in getattr(old, key) if x not in getattr(new, key))
    yield from (Grant(("bridge", "own_chats"), How.ADD, chat) for chat in new.own_chats if chat not in old.own_chats)
