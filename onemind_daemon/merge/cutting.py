"""Chooses where to cut a long history, and tries the checkpoint out before it is trusted."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from onemind_daemon.merge.checkpoint import (
    Checkpoint,
    Older,
    bare,
    name_of_doubted,
    names_given_by,
    possible_cuts,
    with_lines,
    with_own_ancestry,
)
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.doubts import Line
from onemind_daemon.merge.records import Kind, Record

_TRIES = 3


class Cut(NamedTuple):
    checkpoint: Checkpoint
    later: list[Record]
    names: dict[str, int]
    """To be added to those that are known to be older, each with the clock of the record that first gave it."""


class _Trial:
    def __init__(self, names: dict[str, int], older: Older | None) -> None:
        self._names, self._older = names, older

    def has(self, name: str) -> bool:
        return name in self._names or bool(self._older and self._older.has(name))

    def all_records(self) -> Iterable[Record]:
        raise LookupError("A trial has only its checkpoint.")


def checkpoint_at(document: Document, cut: Record) -> Checkpoint:
    history, kept = document.loaded_history, document.kept_at(cut)
    first, past = next(iter(history.records.values())), history.horizon([cut.id])
    of_note = (r for r in history.records.values() if r.moved_from or r.kind in (Kind.MODE, Kind.READERS))
    needed = (first, cut, *of_note, *document.forgets, *document.disputes.still_needed())
    records = [*(bare(record) for record in needed if history.within(past, record)), *kept.records]
    doubts = [doubt for doubt in document.doubts() if doubt.save.clock <= cut.clock]
    doubts = [with_lines(d, lambda lines: (Line(line.text, bare(line.record)) for line in lines)) for d in doubts]
    shown = {line.text for doubt in doubts for line in doubt.lines if document.shows(line)}
    return Checkpoint(with_own_ancestry(history, records), kept.lines, doubts, shown)


def cut_history(document: Document, recent: int, blank: Callable[[], Document]) -> Cut | None:
    """Leaves that many `recent` records after the cut if it can. None while there is no place that will do."""
    history = document.loaded_history
    if history.incomplete or document.disputes.moves:  # a late edit follows a move, however old that is
        return None
    records = list(history.records.values())
    ceiling = min((history.number_of(record.id) for record in document.unfinished()), default=len(records))
    cuts = [n for n in possible_cuts(history) if n < ceiling]
    for _ in range(_TRIES):
        early = [number for number in cuts if number < len(records) - recent]
        at = next(
            (n for n in (*early, *reversed(cuts[: len(cuts) - len(early)])) if document.may_be_cut_at(records[n])), None
        )
        if at is None:
            break
        older = sorted(records[history.cut + 1 : at + 1], key=lambda record: record.order, reverse=True)
        if older[0] is not records[at]:
            break  # only a damaged journal has a clock that runs backwards
        names = {name: record.clock for record in older for name in names_given_by(record)}
        doubted = (line for doubt in document.all_doubts_until(records[at]) for line in doubt.lines)
        names |= {name_of_doubted(line.text): records[at].clock for line in doubted}
        cut, trial = Cut(checkpoint_at(document, records[at]), records[at + 1 :], names), blank()
        trial.resume(cut.checkpoint, (), _Trial(names, document.older))
        misfit = trial.first_misfit(cut.later)
        if not misfit and trial.present_state() == document.present_state():
            return cut
        cuts = [
            number for number in cuts if number >= (history.number_of(misfit.id) if misfit else at + recent // 2 + 1)
        ]
    return None
