"""The lines of any version of a file."""

from collections import OrderedDict

from msgspec import Struct

from onemind_daemon.merge.diff.grammar import Grammar
from onemind_daemon.merge.graph import Horizon
from onemind_daemon.merge.infer.base import Base
from onemind_daemon.merge.lines.slots import depth_first, slots_of
from onemind_daemon.merge.lines.weave import Weave
from onemind_daemon.merge.records import TOP, Record, Version

_CACHED = 256


class RepeatedKey(Struct, frozen=True):
    """A key that several records set. Only one value is shown, so that the file still parses."""

    key: str
    values: list[list[str]]
    """The slots of each value, the shown one first."""


class Versions:
    def __init__(self, weave: Weave, grammar: Grammar) -> None:
        self._weave = weave
        self._grammar = grammar
        self._past: tuple[Horizon, Weave] = ({}, Weave(weave.history))
        self._cache: OrderedDict[Version, Base] = OrderedDict()

    def get(self, version: Version) -> Base:
        # A written version stands on its base, and that chain can be longer than the call stack.
        chain = [version]
        while chain[-1] not in self._cache and (record := self._writer(chain[-1])) and record.base not in chain:
            chain.append(record.base)
        below = Base(Version(), (), ())
        for link in reversed(chain):
            if link not in self._cache:
                writer = self._writer(link)
                self._cache[link] = self._as_written(link, writer, below) if writer else self._as_merged(link)
            self._cache.move_to_end(link)
            below = self._cache[link]
        while len(self._cache) > _CACHED:
            self._cache.popitem(last=False)
        return self._cache[version]

    def weave_at(self, version: Version) -> Weave:
        """Valid until the next call: old versions are mostly asked for in order, so one weave grows through them."""
        history = self._weave.history
        if version.heads == history.heads:
            return self._weave
        woven, weave = self._past
        wanted = history.horizon(version.heads)
        if any(wanted.get(chain, 0) < length for chain, length in woven.items()):
            woven, weave = {}, Weave(history)
        weave.extend(history.up_to(version.heads, beyond=woven))
        self._past = wanted, weave
        return weave

    def repeated_keys(self, weave: Weave) -> list[RepeatedKey]:
        slots = weave.resolve().lines
        values: dict[str, list[list[str]]] = {}
        for key, entry in self._grammar.entries([weave.slots[slot].text for slot in slots]):
            values.setdefault(key, []).append(slots[entry.start : entry.stop])
        return [
            RepeatedKey(key, sorted(found, key=lambda value: weave.slots[value[0]].record.order, reverse=True))
            for key, found in values.items()
            if len({weave.slots[value[0]].record.id for value in found}) > 1
        ]

    def _writer(self, version: Version) -> Record | None:
        return self._weave.history.records.get(version.heads[0]) if version.written and version.heads else None

    def _base(self, version: Version, slots: list[str], hidden: dict[str, str]) -> Base:
        return Base(version, slots, [self._weave.slots[slot].text for slot in slots], tuple(hidden.items()))

    def _as_merged(self, version: Version) -> Base:
        weave = self.weave_at(version)
        repeats = (repeated.values for repeated in self.repeated_keys(weave))
        hidden = {slot: shown[0] for shown, *others in repeats for value in others for slot in value}
        return self._base(version, [slot for slot in weave.resolve().lines if slot not in hidden], hidden)

    def _as_written(self, version: Version, record: Record, below: Base) -> Base:
        order = depth_first(slots_of(record), {}, [TOP, *below.slots]) if record.is_write else []
        absent = {TOP, *record.deleted, *record.kept, *record.moved.values()}
        hidden = {slot: shown for slot, shown in below.hidden if slot not in absent}
        return self._base(version, [slot for slot in order if slot not in absent], hidden)
