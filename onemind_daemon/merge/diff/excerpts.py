"""Leaving lines out of a Markdown text, and putting them back into an edit of what was left."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Set

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.fences import FENCE
from onemind_daemon.merge.diff.form import essence, is_heading, is_rule
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.likeness import corrects, is_distinctive, words
from onemind_daemon.merge.diff.outline import Node, Part, is_item, outline, with_those_above

_BELOW_ALL_HEADINGS = 7


class Passages:
    """The pieces in which a text can be left out. Each needs the headings, bullets and table heads above it."""

    def __init__(self, lines: Lines, rank: Callable[[str], float]) -> None:
        self._lines, self._pieces = lines, list[tuple[float, list[int], tuple[Node, ...]]]()
        start = end + 1 if (end := MARKDOWN.frontmatter_end(lines)) else 0
        self.chosen = set(range(start))
        last: Node | None = None
        for node, above in with_those_above(outline(lines, start)):
            own = [*node.lead, *node.lines]
            best = max([rank(lines[at]) if words(lines[at]) else 0 for at in node.lines])
            if last and self._is_wrapped(last, node) and best == self._pieces[-1][0]:
                self._pieces[-1][1].extend(own)
            else:
                self._pieces.append((best, own, above))
            last = node

    def _is_wrapped(self, last: Node, node: Node) -> bool:
        """Whether it goes on with the sentence of the line above. A long run of such lines is a list."""
        is_text = last.part is node.part is Part.LINE and not node.lead and not is_item(self._lines[node.lines[0]])
        return is_text and len(self._pieces[-1][1]) < 12

    def take_all(self, rank: float) -> None:
        self.chosen.update(at for best, own, above in self._pieces if best >= rank for at in (*_lines_of(above), *own))

    def fill(self, room: int, size: Callable[[str], int]) -> None:
        """Highest rank first. It stops at the first that does not fit, unless that one is outsized."""
        left = room - sum(size(self._lines[at]) for at in self.chosen)
        for _, own, above in sorted(self._pieces, key=lambda piece: -piece[0]):
            if is_heading(self._lines[own[-1]]):
                continue  # it comes with the first piece below it
            new = {*_lines_of(above), *own} - self.chosen
            if (cost := sum(size(self._lines[at]) for at in new)) <= left:
                self.chosen |= new
                left -= cost
            elif cost < room / 10:
                return


def _lines_of(nodes: Iterable[Node]) -> list[int]:
    return [at for node in nodes for at in (*node.lead, *node.lines)]


def restored(whole: Lines, hidden: Set[int], edited: Lines) -> list[str]:
    """`whole`, changed as the lines that were not `hidden` were changed into `edited`.

    A hidden line stays where it is, and stands once. So do the headings and bullets that it stands under.
    """
    if not hidden:
        return list(edited)
    places, held, strays = _places(whole, hidden, edited)
    wording = {i: edited[j] for j, i in places.items()}
    added: dict[int, list[str]] = defaultdict(list)
    anchor = -1
    for j, line in enumerate(edited):
        if j not in places:
            added[anchor].append(line)
        elif j not in strays:
            anchor = places[j]
    result: list[str] = []
    waiting = added[-1]
    for i, line in enumerate(whole):
        if i in wording:
            result += [*waiting, wording[i]]
            waiting = added[i]
        elif i in hidden or i in held:
            if waiting:
                count = _count_before(waiting, next((x for x in whole[i : i + 3] if x.strip()), line))
                result += waiting[:count]
                waiting = waiting[count:]
            result.append(line)
    return result + waiting


def _count_before(new: Lines, hidden: str) -> int:
    """How many of the new lines can go before a hidden one, without becoming its heading or its bullet."""
    count = 0
    for at, line in enumerate(new):
        if line.strip() and not is_rule(line):  # a rule goes with what follows it
            if _depth(line) < _depth(hidden):
                break
            count = at + 1
    is_in_block = sum(bool(FENCE.match(line)) for line in new[:count]) % 2
    return 0 if is_in_block else count


def _depth(line: str) -> int:
    if is_heading(line):
        return len(line) - len(line.lstrip("#"))
    return _BELOW_ALL_HEADINGS + len(line) - len(line.lstrip())


def _nesting(lines: Lines, some: Set[int]) -> tuple[list[int], set[int]]:
    """The heading or bullet that each line stands under, or -1. Also the lines of those above `some`."""
    holders, parent = set[Node](), [-1] * len(lines)
    for node, above in with_those_above(outline(lines)):
        for at in (*node.lead, *node.lines) if above else ():
            parent[at] = above[-1].lines[0]
        if not some.isdisjoint(node.lines):
            holders.update(above)
    return parent, set(_lines_of(holders))


def _places(whole: Lines, hidden: Set[int], edited: Lines) -> tuple[dict[int, int], set[int], set[int]]:
    """Which line of `whole` each edited line takes the place of, and the shown lines that hidden ones stand under.

    Also the edited lines that repeat a hidden one from another section, and so say nothing of where the next belongs.
    """
    parent, held = _nesting(whole, hidden)
    shown = [i for i in range(len(whole)) if i not in hidden]
    alignment = MARKDOWN.align([whole[i] for i in shown], edited)
    same, moved, replaced = (
        {j: shown[k] for j, k in pairs.items()} for pairs in (alignment.same, alignment.moved, alignment.replaced)
    )
    unseen: dict[str, list[int]] = defaultdict(list)
    for i in sorted(hidden):
        unseen[essence(whole[i])].append(i)

    places: dict[int, int] = {}
    uses = Counter(map(essence, whole))
    under, over_shown = _nesting(edited, {*same, *moved})
    taken, strays, last, is_in_new_section, is_put_back = set[int](), set[int](), -1, False, False
    for j, line in enumerate(edited):
        twins = [i for i in unseen.get(essence(line), ()) if i not in taken]
        # "### Bookings" under a new trip is not that of a hidden trip, and nor is "- Status: open".
        at_home = [i for i in twins if parent[i] == places.get(under[j]) or max(parent[i], under[j]) <= 0]
        is_under_new = under[j] >= 0 and under[j] not in places and under[j] not in over_shown
        is_commonplace = uses[essence(line)] > 1 or line.startswith((" ", "\t")) or is_heading(line)
        if words(line) and (at_home or is_under_new or is_commonplace or j in replaced):
            twins = at_home
        if j in same:
            # A line that now stands under another heading leaves its hidden neighbours behind.
            has_left = is_in_new_section or (parent[same[j]] in held and parent[same[j]] not in taken)
            is_fixed = is_heading(line) or (same[j] in held and line.strip())
            place = None if has_left and not is_fixed else same[j]
            is_put_back &= not words(line)
        elif j in moved and (moved[j] in held or (is_put_back and parent[moved[j]] in taken)):
            place, is_put_back = moved[j], True
        elif j in moved:
            place = None
        elif last + 1 in twins and (words(line) or last in hidden):
            place = last + 1
        elif twins and (is_distinctive(line) or is_heading(line)):  # its writer had it from a search, or from before
            place, is_put_back = next((i for i in twins if i > last), twins[0]), True
        elif j in replaced and not is_in_new_section:
            old = whole[replaced[j]]
            is_like = is_heading(old) == is_heading(line) and (replaced[j] not in held or corrects(old, line))
            place = replaced[j] if is_like else None
        else:
            place = None
        if place is not None:
            places[j], last = place, place
            taken.add(place)
            if place in hidden and place not in at_home and words(line):
                strays.add(j)
        is_in_new_section = (place is None or j in strays) and (is_in_new_section or is_heading(line))
    return places, held, strays
