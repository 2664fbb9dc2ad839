"""Who owns a file, which writes are held, and which conflicts a person has closed."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from onemind_daemon.merge.graph import Graph
from onemind_daemon.merge.records import Kind, Reason, Record, short_id

SHARED = "shared"
"""One side of a `reset` conflict is the file as it is. This is shown in place of that side's machine."""


class Side(Struct, frozen=True):
    record: Record
    text: str | None
    slots: tuple[str, ...] = ()


class Conflict(Struct, frozen=True):
    id: str
    kind: str
    sides: list[Side]
    causes: list[Record]
    """A verdict closes the conflict if it knew of all of these."""


class Disputes:
    def __init__(self, path: str, history: Graph) -> None:
        self._path, self._history = path, history
        self._claims: list[Record] = []
        self._holds: dict[str, list[Record]] = defaultdict(list)
        self._verdicts: dict[str, list[Record]] = defaultdict(list)
        self._last_writes: dict[str, Record] = {}
        self._authors: dict[str, list[Record]] = defaultdict(list)
        self._unflagged: dict[str, Record] = {}
        self.moves: list[Record] = []
        """The removals that say where the file went. An edit that they had not seen belongs there."""
        self.old_names: set[str] = set()

    def add(self, record: Record) -> None:
        if record.kind == Kind.HOLD:
            self._holds[record.conflict].append(record)
            for write in record.replaces:
                self._unflagged.pop(write, None)
            return
        if record.moved_to:
            self.moves.append(record)
        if record.moved_from:
            self.old_names.add(record.moved_from)
        if record.conflict:
            self._verdicts[record.conflict].append(record)
        if record.kind == Kind.CLAIM:
            self._claims.append(record)
        if record.reason:
            self._unflagged[record.id] = record
        elif record.stamp and record.kind != Kind.SEEN:
            self._authors[record.stamp.digest].append(record)
        elif record.kind == Kind.REMOVE:
            self._authors[""].append(record)
        if record.is_write and record.order > self._last_writes.setdefault(record.agent, record).order:
            self._last_writes[record.agent] = record

    def claims(self) -> list[Record]:
        """Those that no transfer has replaced. More than one owner among them is a conflict."""
        replaced = {old for claim in self._claims for old in claim.replaces}
        # Several machines may each note the first owner; a transfer replaces that owner for all of them.
        left = {self._history.records[old].owner for old in replaced if old in self._history.records}
        in_force = [c for c in self._claims if c.id not in replaced and (c.replaces or c.owner not in left)]
        return sorted(in_force, key=lambda claim: claim.order)

    def still_needed(self) -> list[Record]:
        """By a checkpoint."""
        return [*self._claims, *self._last_writes.values()]

    def owners(self) -> list[str]:
        return list(dict.fromkeys(claim.owner for claim in self.claims()))

    def is_closed(self, conflict: str, causes: list[Record]) -> bool:
        verdicts = self._verdicts.get(conflict, ())
        return any(all(self._history.knows(verdict, cause) for cause in causes) for verdict in verdicts)

    def unflagged(self) -> list[Record]:
        """Writes straight into an owned file that no other machine's journal has explained so far."""
        return [write for write in self._unflagged.values() if not self._is_explained(write)]

    def _is_explained(self, write: Record) -> bool:
        """Whether another machine recorded making this very change, which therefore was no stray write."""
        digest = write.stamp.digest if write.stamp else write.digest
        return any(self._history.concurrent(author, write) for author in self._authors.get(digest, ()))

    def conflicts(self) -> Iterator[Conflict]:
        if len(owners := self.owners()) > 1:
            claims = list({claim.owner: claim for claim in self.claims()}.values())
            sides = [Side(_as_from(claim, claim.machine, claim.owner), f"owner: {claim.owner}") for claim in claims]
            yield Conflict(short_id(self._path, "claims", *sorted(owners)), Reason.OWNER, sides, claims)
        for conflict, holds in self._holds.items():
            if open_holds := [h for h in holds if not (self.is_closed(conflict, [h]) or self._came_early(h))]:
                hold = max(open_holds, key=lambda hold: hold.order)
                yield Conflict(conflict, hold.reason, [self._present_side(hold), Side(hold, hold.text)], open_holds)

    def early_holds(self) -> list[Record]:
        return [hold for holds in self._holds.values() for hold in holds if self._came_early(hold)]

    def _came_early(self, hold: Record) -> bool:
        """Found in the store ahead of the journal that accounts for it."""
        write = self._history.records.get(hold.replaces[0], hold) if hold.replaces else hold
        return not hold.agent and self._is_explained(write)

    def _present_side(self, hold: Record) -> Side:
        if hold.reason != Reason.OWNER:
            return Side(_as_from(hold, SHARED, ""), None)
        last = self._last_writes.get(hold.owner) or next(iter(self.claims()), hold)
        return Side(_as_from(last, last.machine, hold.owner), None)


def _as_from(record: Record, machine: str, agent: str) -> Record:
    kind = Kind.CLAIM if record.kind == Kind.CLAIM and record.owner == agent else Kind.EDIT
    return Record(id=record.id, kind=kind, machine=machine, agent=agent, time=record.time)
