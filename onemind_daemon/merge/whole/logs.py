"""Combines two versions of a log that has one record to a line."""

import json
from collections import Counter, defaultdict

_Entry = tuple[str, int]
"""A line, and how many equal ones come before it."""


def combine_logs(base: str, one: str, other: str) -> str | None:
    """What either side added stands, and what either took out goes. None if both rewrote a record differently."""
    old, ours, theirs = map(_entries, (base, one, other))
    in_old, in_ours, in_theirs = set(old), set(ours), set(theirs)
    our_rewrites, their_rewrites = _rewrites(old, ours), _rewrites(old, theirs)
    for entry in our_rewrites.keys() & their_rewrites.keys():
        if not (our_rewrites[entry] <= in_theirs or their_rewrites[entry] <= in_ours):
            return None
    above: dict[_Entry | None, list[_Entry]] = defaultdict(list)  # their new lines, by the next old one that stays
    following = None
    for entry in reversed(theirs):
        if entry not in in_ours and entry not in in_old:
            above[following].append(entry)
        elif entry in in_ours and entry in in_old:
            following = entry
    staying = (entry for entry in ours if entry in in_theirs or entry not in in_old)
    entries = [each for entry in staying for each in (*reversed(above.get(entry, ())), entry)] + above[None][::-1]
    # A writer that is in the middle of a record will go on at the end of the file.
    ends = {side[-1] for text, side in ((one, ours), (other, theirs)) if _ends_in_mid_record(text)}
    if len(unfinished := ends.intersection(entries)) > 1:
        return None
    text = "".join(f"{line}\n" for line, _ in sorted(entries, key=unfinished.__contains__))
    return text if not unfinished and "\n" in (one[-1:], other[-1:]) else text.removesuffix("\n")


def _entries(text: str) -> list[_Entry]:
    counts, entries = Counter[str](), []
    for line in text.removesuffix("\n").split("\n") if text else ():
        entries.append((line, counts[line]))
        counts[line] += 1
    return entries


def _rewrites(old: list[_Entry], new: list[_Entry]) -> dict[_Entry, set[_Entry]]:
    """Each old line that is gone, with the new ones that stand in its place, if any do."""
    common = set(old).intersection(new)

    def by_place(entries: list[_Entry]) -> dict[_Entry | None, set[_Entry]]:
        found, place = defaultdict[_Entry | None, set[_Entry]](set), None
        for entry in entries:
            if entry in common:
                place = entry
            else:
                found[place].add(entry)
        return found

    came = by_place(new)
    return {entry: came[place] for place, gone in by_place(old).items() if place in came for entry in gone}


def _ends_in_mid_record(text: str) -> bool:
    try:
        json.loads(text.rpartition("\n")[2] or "0")
    except (ValueError, RecursionError):
        return True
    return False
