"""Where a save has its lines. The same words in another section, or under another day, are another fact."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Container, Iterable

from onemind_daemon.merge.diff.form import essence, is_heading, moment_of
from onemind_daemon.merge.infer.fit import MANY_LINES, Fit, tells


def insertions(fit: Fit) -> list[list[str]]:
    """The passages that the save has put in, where it has taken out little or nothing."""
    (anchors, added), alignment = fit.gaps, fit.as_written.alignment
    taken_out = Counter(bisect(anchors, i) for i in alignment.missing if tells(fit.base.lines[i]))
    rewritten = {fit.save.lines[j] for j in alignment.replaced}
    passages = (lines for gap, lines in added.items() if taken_out[gap] < MANY_LINES)
    return [[line for line in lines if line not in rewritten] for lines in passages]


def out_of_place(fit: Fit, came: list[str], earlier: Fit) -> set[str]:
    """The lines that `came` with that version, if the save has none of them in its place and lacks many others."""
    if sum(map(tells, fit.lacks - earlier.lacks)) < max(MANY_LINES, len(came)):
        return set()
    in_place = {essence(fit.save.lines[j]) for j in fit.as_written.alignment.same}
    return set(came) if (in_place | _in_whole_new_sections(fit, earlier)).isdisjoint(came) else set()


def _in_whole_new_sections(fit: Fit, earlier: Fit) -> set[str]:
    """The sections that came with that version, and that the save has moved. Not into a new report of its own."""
    unchanged = [context for context in fit.save.contexts if fit.adds.keys().isdisjoint(context)]
    theirs, ours = _by_heading(fit.contexts), _by_heading(unchanged)
    new = (heading for heading in theirs if heading in earlier.adds)
    return {line for heading in new if theirs[heading] <= ours[heading] for line in theirs[heading]}


def _by_heading(contexts: list[tuple[str, ...]]) -> dict[str, set[str]]:
    lines: dict[str, set[str]] = defaultdict(set)
    for context in contexts:
        if headings := list(filter(is_heading, context)):
            lines[headings[-1]].update(context[-1].split("\n"))
    return lines


def shared_by_chance(fit: Fit, came: list[str], earlier: Fit) -> set[str]:
    """Of the lines that `came` with that version, those that its new section and one of the save's both have.

    Two reports follow one pattern. A save that has much of the section, and on no other day, has renamed it.
    """
    lacked = fit.lacks - earlier.lacks
    if not (any(map(is_heading, lacked)) and any(map(is_heading, fit.adds))):
        return set()
    theirs = dict(zip(map(essence, fit.base.lines), fit.contexts, strict=True))
    ours = dict(zip(map(essence, fit.save.lines), fit.save.contexts, strict=True))

    def is_below(context: tuple[str, ...], headings: Container[str]) -> bool:
        return any(is_heading(above) and above in headings for above in context)

    inserted = {essence(line) for passage in insertions(earlier) for line in passage}
    own = inserted & fit.adds.keys()
    shared = {x for x in inserted.intersection(came) if is_below(theirs[x], lacked) and is_below(ours[x], own)}
    if len(shared) <= sum(tells(line) and is_below(theirs[line], lacked) for line in lacked):
        return shared
    return {line for line in shared if _are_other_moments(_moment(theirs[line]), _moment(ours[line]))}


def twins_held(fit: Fit, newer: Fit) -> set[int]:
    """The lines that `newer` took out and the save still has, while the save took out their like elsewhere.

    Bob ticks a task under "Kitchen", and Ann one in the same words under "Thesis". By count, they agree.
    """
    twins = {line for line in fit.lacks.keys() - newer.adds.keys() if tells(line)}
    if twins.isdisjoint(map(essence, fit.save.lines) if twins else ()):
        return set()
    held = set(fit.save.contexts).difference(newer.contexts)
    return {i for i, context in enumerate(fit.contexts) if context and context in held and context[-1] in twins}


def of_other_moments(fit: Fit, slots: Iterable[str]) -> set[str]:
    """The lines that the save has in a log, under another day or hour than any of these."""
    if not all(moments := {_moment(fit.contexts[fit.indexes[slot]]) for slot in slots}):
        return set()
    new = ((line, _moment(fit.save.contexts[j])) for j, line in enumerate(fit.save.lines) if line in fit.exactly_adds)
    return {line for line, ours in new if all(_are_other_moments(ours, theirs) for theirs in moments)}


def away_from(fit: Fit, slot: str) -> set[str]:
    """The lines that the save has put in, many together, anywhere but in the place of this one."""
    anchors, added = fit.gaps
    here = bisect(anchors, fit.indexes[slot])
    return {line for gap, lines in added.items() if gap != here and len(lines) >= MANY_LINES for line in lines}


def _moment(context: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(number for line in context for number in moment_of(line))


def _are_other_moments(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """A day is not another moment than one of its hours, and a line with none may be of any."""
    return one[: len(other)] != other[: len(one)]
