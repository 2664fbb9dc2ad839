"""The lines of any version of a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from onemind_daemon.merge.cache import Cache
from onemind_daemon.merge.diff.grammar import Grammar
from onemind_daemon.merge.graph import Horizon
from onemind_daemon.merge.lines.resolution import ResolvedWeave
from onemind_daemon.merge.lines.slots import depth_first, slots_of
from onemind_daemon.merge.records import TOP, Version


@dataclass(frozen=True)
class Base:
    """A version's lines, as a save may have been made from them. `opened` is that of a `Candidate`."""

    version: Version
    slots: Sequence[str]
    lines: Sequence[str]
    hidden: tuple[tuple[str, str], ...] = ()
    """Each line that is not shown because it repeats a key, with the line that is."""
    opened: bool = True


class Versions:
    def __init__(self, weave: ResolvedWeave, grammar: Grammar) -> None:
        self.weave = weave
        self._grammar = grammar
        self._past: tuple[Horizon, ResolvedWeave] | None = None
        self._cache: Cache[Version, Base] = Cache()

    def get(self, version: Version) -> Base:
        # A written version is built from its base, and that chain can be longer than the call stack.
        chain = [version]
        for save in takewhile(lambda _: chain[-1] not in self._cache, self.weave.history.saves_in(version)):
            chain.append(save.base)
        built = Base(Version(), (), ())
        for link in reversed(chain):
            built = self._cache.keep(link, self._cache.get(link) or self._build(link, below=built))
        return built

    def age(self, base: Base) -> int:
        """Its logical time."""
        records = self.weave.history.records
        return max((records[head].clock for head in base.version.heads if head in records), default=0)

    def weave_at(self, version: Version) -> ResolvedWeave:
        """Valid until the next call: old versions are mostly asked for in order, so one weave grows through them."""
        history = self.weave.history
        if version.heads == history.heads:
            return self.weave
        wanted = history.horizon(version.heads)
        if not self._past or any(wanted.get(chain, 0) < length for chain, length in self._past[0].items()):
            self._past = {}, ResolvedWeave(history, self.weave.start)
        woven, weave = self._past
        weave.extend(history.up_to(version.heads, beyond=woven))
        self._past = wanted, weave
        return weave

    def repeated_keys(self, weave: ResolvedWeave) -> dict[str, list[list[str]]]:
        """The keys that several records set, with the slots of each value. Only the first is shown, so it parses."""
        slots = weave.resolve().lines
        values: dict[str, list[list[str]]] = {}
        for key, entry in self._grammar.entries([weave.slots[slot].text for slot in slots]):
            values.setdefault(key, []).append(slots[entry.start : entry.stop])
        return {
            key: sorted(found, key=lambda value: weave.slots[value[0]].record.order, reverse=True)
            for key, found in values.items()
            if len({weave.slots[value[0]].record.id for value in found}) > 1
        }

    def _build(self, version: Version, below: Base) -> Base:
        if record := next(self.weave.history.saves_in(version), None):
            order = depth_first(slots_of(record), {}, [TOP, *below.slots]) if record.is_write else []
            absent = {TOP, *record.deleted, *record.kept, *record.moved.values()}
            hidden = {slot: shown for slot, shown in below.hidden if slot not in absent}
        else:
            weave = self.weave_at(version)
            repeats = self.repeated_keys(weave).values()
            hidden = {slot: shown[0] for shown, *others in repeats for value in others for slot in value}
            order, absent = weave.resolve().lines, set(hidden)
        slots = [slot for slot in order if slot not in absent]
        return Base(version, slots, [self.weave.slots[slot].text for slot in slots], tuple(hidden.items()))
