"""A file does not say which version it was based on. This guesses, and keeps text when in doubt."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.align import Alignment, Lines, align, is_subsequence
from onemind_daemon.merge.diff.grammar import Grammar
from onemind_daemon.merge.lines.versions import Base

_DELETION_COST = 1.0
_CORRECTION_SAVING = 1 / 3
_MOVE_COST = 0.05
_DOUBT_MARGIN = 2.0
_FINALISTS = 4


@dataclass(frozen=True)
class Guess:
    base: Base
    alignment: Alignment
    kept: set[int]
    """Lines of the base that the write lacks, perhaps because the writer never had them."""


def addition_cost(line: str) -> float:
    """How unlikely it is that a writer typed this line, rather than found it there."""
    return 1.5 if likeness.is_distinctive(line) else 0.4 if likeness.words(line) else 0.01


@dataclass(frozen=True)
class _Fit:
    """How well one base explains the write, leaving order aside."""

    base: Base
    age: int
    added: float
    deleted: int

    @property
    def cost(self) -> float:
        return self.added + self.deleted * _DELETION_COST


def guess_base(lines: Lines, bases: Sequence[Base], grammar: Grammar, born: Callable[[str], int]) -> Guess:
    """`bases` are oldest first, and `born` gives the logical time at which a line was written."""
    guess = _cheapest(lines, bases, grammar, born)
    if guess.base.shown:
        return guess
    shown = {slot for base in bases if base.shown for slot in base.slots}
    missing = guess.alignment.missing
    return replace(guess, kept=guess.kept | {i for i in missing if guess.base.slots[i] not in shown})


def _cheapest(lines: Lines, bases: Sequence[Base], grammar: Grammar, born: Callable[[str], int]) -> Guess:
    if len(bases) == 1:
        return Guess(bases[0], align(bases[0].lines, lines, grammar.replaces), set())
    latest = {tuple(base.slots): base for base in bases}
    bases = [base for base in bases if latest[tuple(base.slots)] is base]
    differing = [base for base in bases if not grammar.rules_out(base.lines, lines, bases[-1].lines)] or bases[-1:]
    counts = Counter(lines)
    fits = _without_false_reorders([_fit(counts, base, age) for age, base in enumerate(differing)], lines)
    if base := _base_of_pure_deletion(fits, some_ruled_out=len(differing) < len(bases)):
        return Guess(base, align(base.lines, lines, grammar.replaces), set())
    return _best_aligned(lines, fits, grammar, born)


def _base_of_pure_deletion(fits: list[_Fit], some_ruled_out: bool) -> Base | None:
    """A write that only deletes was made from the last version that the writer opened, or from a later one."""
    shrunk = [fit for fit in fits if not fit.added]
    opened = [fit for fit in shrunk if fit.base.read]
    if not (shrunk and all(fit.deleted for fit in shrunk) and (opened or some_ruled_out)):
        return None
    since = [fit for fit in reversed(shrunk) if not opened or fit.age >= opened[-1].age]
    return min(since, key=lambda fit: fit.deleted).base


def _best_aligned(lines: Lines, fits: list[_Fit], grammar: Grammar, born: Callable[[str], int]) -> Guess:
    finalists = {fit.age: fit for fit in [*sorted(fits, key=lambda fit: fit.cost)[:_FINALISTS], fits[-1]]}
    aligned = [(fit, align(fit.base.lines, lines, grammar.replaces)) for fit in finalists.values()]
    # A line that corrects one base's line may as well rewrite another's, and then both get the benefit.
    corrections = {j for fit, alignment in aligned for j in _corrections(fit.base.lines, lines, alignment, grammar)}

    def rank(entry: tuple[_Fit, Alignment]) -> tuple[float, bool, int]:
        """Ties go to the older version, which deletes less; between two pure deletions, to the newer."""
        fit, alignment = entry
        cost = round(_cost(fit, alignment, lines, corrections), 3)
        return cost, not fit.base.shown, fit.age if fit.added else -fit.age

    best, alignment = min(aligned, key=rank)
    corrected = {i for j, i in alignment.replaced.items() if j in corrections}
    return Guess(best.base, alignment, _doubtful(best, fits, alignment, corrected, born))


def _without_false_reorders(fits: list[_Fit], lines: Lines) -> list[_Fit]:
    """A writer who has the lines in a newer version's order, and could read it, did not reorder an older one."""
    ordered = [fit.age for fit in fits if fit.base.read and not fit.added and is_subsequence(lines, fit.base.lines)]
    return [fit for fit in fits if fit.added or not ordered or fit.age in ordered or fit.age > ordered[-1]]


def _fit(counts: Counter[str], base: Base, age: int) -> _Fit:
    theirs = Counter(base.lines)
    changed = {line for line, _ in counts.items() ^ theirs.items()}
    added = sum(addition_cost(line) * max(0, counts[line] - theirs[line]) for line in changed)
    return _Fit(base, age, added, sum(max(0, theirs[line] - counts[line]) for line in changed))


def _corrections(old: Lines, lines: Lines, alignment: Alignment, grammar: Grammar) -> Iterator[int]:
    for j, i in alignment.replaced.items():
        neighbours = [lines[k] for k in range(max(0, j - 8), j + 9) if k in alignment.same]
        if grammar.corrects(old[i], lines[j], neighbours):
            yield j


def _cost(fit: _Fit, alignment: Alignment, lines: Lines, corrections: set[int]) -> float:
    """A correction costs less than typing the line afresh, and less still the more words it keeps."""
    cost = fit.cost + _MOVE_COST * len(alignment.moved)
    for j in corrections & alignment.replaced.keys():
        kept_words = set(likeness.words(lines[j])) & set(likeness.words(fit.base.lines[alignment.replaced[j]]))
        cost -= _DELETION_COST + addition_cost(lines[j]) * _CORRECTION_SAVING + 0.001 * len(kept_words)
    return cost


def _doubtful(
    best: _Fit, fits: list[_Fit], alignment: Alignment, corrected: set[int], born: Callable[[str], int]
) -> set[int]:
    """Ann reads the file. Bob adds a line. Ann saves without it. She may never have seen it, so it stays."""
    missing = alignment.missing - corrected
    if not missing or not best.added:
        return set()
    slots = best.base.slots
    present = [*alignment.same.values(), *alignment.moved.values(), *corrected]
    newest_present = max((born(slots[i]) for i in present), default=0)
    ours = Counter(best.base.lines)
    originals, kept = [best.base.lines[i] for i in corrected], set()
    for rival in fits:
        if rival is best:
            continue
        close = rival.added < best.added + _DOUBT_MARGIN and all(old in rival.base.lines for old in originals)
        if close or rival.age < best.age:
            theirs, their_slots = Counter(rival.base.lines), set(rival.base.slots)
            for i in missing:
                line = best.base.lines[i]
                lacking = slots[i] not in their_slots and theirs[line] < ours[line]
                if lacking and (close or born(slots[i]) > newest_present):
                    kept.add(i)
    return kept
