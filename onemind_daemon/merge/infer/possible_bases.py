"""Which versions a save can have been made from, by the lines that it holds and by what was opened."""

from typing import Protocol

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.form import essence, unticked
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.infer import passages
from onemind_daemon.merge.infer.commonplace import commonplace, is_short
from onemind_daemon.merge.infer.fit import MANY_LINES, Fit, Save, tells
from onemind_daemon.merge.infer.reading import Reading
from onemind_daemon.merge.records import Version


class Past(Protocol):
    def born(self, slot: str) -> int:
        """The logical time of the save that wrote a line."""

    def has_had(self, version: Version, slot: str) -> bool:
        """Whether a line was written before that version, be it still there or not."""


def _ages(fits: list[Fit], save: Save) -> dict[str, int]:
    """The save's lines that show where they came from, each with the number of the first version that had it."""
    repeated = {essence(line) for line, count in save.counts.items() if count > 1}
    telling = {line for fit in fits for line in fit.adds if tells(line)} - repeated
    came_with = {line: next((n for n, fit in enumerate(fits) if line not in fit.adds), None) for line in telling}
    ages = {line: age for line, age in came_with.items() if age is not None}
    if save.grammar is not MARKDOWN:
        return ages
    weak: set[str] = set()
    for newer in set(ages.values()) - {0}:
        came = [line for line, age in ages.items() if age == newer]
        fit, earlier, lacked = fits[newer], fits[newer - 1], {line for older in fits[:newer] for line in older.lacks}
        if len(common := commonplace(save.lines, came, lacked, fit.base.lines)) < MANY_LINES:
            weak |= common
        weak |= passages.out_of_place(fit, came, earlier) | passages.shared_by_chance(fit, came, earlier)
    return {line: age for line, age in ages.items() if line not in weak}


def possible_fits(fits: list[Fit], save: Save, past: Past) -> tuple[list[Fit], Fit | None]:
    """The versions that lines and opening leave, oldest first, and an older one that is only just ruled out."""
    ages = _ages(fits, save)
    oldest = (possible := _left_by(ages, fits, past))[0]
    near_miss = next((fit for fit in fits[: fits.index(oldest)] if _is_barely_ruled_out(fit, oldest, ages)), None)
    # So little proves nothing in a file of settings, or if the save also has a line that went since.
    if near_miss and (save.grammar is not MARKDOWN or not ages.keys().isdisjoint(oldest.adds - near_miss.adds)):
        by_chance = near_miss.adds - oldest.adds
        return _left_by({line: age for line, age in ages.items() if line not in by_chance}, fits, past), None
    return possible, near_miss


def _left_by(ages: dict[str, int], fits: list[Fit], past: Past) -> list[Fit]:
    def unexplained(fit: Fit) -> list[int]:
        """The ages of the known lines that this base would turn into additions, the newest first."""
        return sorted((ages[line] for line in fit.adds if line in ages), reverse=True)

    def is_unseen(age: int, fit: Fit) -> bool:
        """Nothing opened it, and the save still has what it took out."""
        return not fit.base.opened and any(older < age for older in unexplained(fit))

    first = min((n for n, fit in enumerate(fits) if not is_unseen(n, fit)), key=lambda n: unexplained(fits[n]))
    oldest, possible = fits[first], [fits[first]]
    for fit in fits[first + 1 :]:
        held = oldest.slots_of(fit.adds - oldest.adds)
        is_refuted = any(tells(line) and not past.has_had(fit.base.version, slot) for slot, line in held.items())
        changes_nothing = fit.is_held_whole and fit.moves <= oldest.moves and all(fit.adds <= p.adds for p in possible)
        if not is_refuted and (fit.base.opened or changes_nothing):
            possible.append(fit)
    return possible


def _is_barely_ruled_out(fit: Fit, newer: Fit, ages: dict[str, int]) -> bool:
    """Only ticks and one short line speak against it. Two agents may each hear what got done, or "Has a cat"."""
    against = [line for line in fit.adds - newer.adds if line in ages]
    others = [line for line in against if unticked(line) == line]
    return fit.base.opened and bool(against) and len(others) <= 1 and all(map(is_short, others))


def never_had(fit: Fit, reading: Reading, past: Past) -> set[int]:
    """Which of the lines that the save lacks in this reading had not reached that version."""
    slots, missing = reading.base.slots, reading.alignment.missing
    present = set(fit.base.slots if missing else ())
    return {i for i in missing if slots[i] not in present and not past.has_had(fit.base.version, slots[i])}


def is_sibling(fit: Fit, other: Fit, past: Past) -> bool:
    """Whether it grew beside the other, on another machine, and not out of it."""
    return any(likeness.words(other.base.lines[i]) for i in never_had(fit, other.as_written, past))
