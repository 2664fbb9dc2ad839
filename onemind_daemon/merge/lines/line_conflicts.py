"""The disagreements that a weave holds."""

from collections.abc import Iterator
from itertools import combinations

from onemind_daemon.merge.diff.form import essence
from onemind_daemon.merge.diff.likeness import share_a_subject
from onemind_daemon.merge.disputes import Conflict, Side
from onemind_daemon.merge.lines.resolution import ResolvedWeave
from onemind_daemon.merge.lines.versions import Versions
from onemind_daemon.merge.records import Kind, short_id


def line_conflicts(path: str, versions: Versions, by_lines: bool, in_doubt: set[str]) -> list[Conflict]:
    """Lines `in_doubt` are about to be deleted, so a key that they repeat is no disagreement."""
    rewrites = list(_rival_passages(versions.weave)) if by_lines else []
    rewrites += _rival_rewrites(path, versions.weave, {conflict.id for conflict in rewrites}) if by_lines else []
    listed = in_doubt.union(*(side.slots for conflict in rewrites for side in conflict.sides))
    return [*rewrites, *_repeated_keys(path, versions, listed), *_overruled_removal(path, versions)]


def _rival_passages(weave: ResolvedWeave) -> Iterator[Conflict]:
    resolution, records = weave.resolve(), weave.history.records
    for rivals in resolution.unsettled_rivals:
        ends = [{resolution.shown(end) for slot in side for end in resolution.heirs(slot)} for side in rivals.sides]
        # Whoever deletes one side's lines in the file has settled it, unless the other's are hidden.
        both_stand = all(_stands(side, left, weave.copies) for side, left in zip(rivals.sides, ends, strict=True))
        if (both_stand or resolution.hidden & ends[1] - weave.copies) and records.keys() >= set(rivals.saves):
            saves, order = [records[save] for save in rivals.saves], resolution.order
            passages = [tuple(slot for slot in order if slot in left) for left in ends]
            texts = ["\n".join(weave.slots[slot].text for slot in passage) for passage in passages]
            yield Conflict(rivals.conflict, "edit", list(map(Side, saves, texts, passages)), saves)


def _stands(side: tuple[str, ...], left: set[str], copies: set[str]) -> bool:
    """Copies of the lines that it left alone only keep a side standing if it wrote none of its own."""
    return bool(left - copies) if set(side) - copies else bool(left or not side)


def _rival_rewrites(path: str, weave: ResolvedWeave, open_passages: set[str]) -> Iterator[Conflict]:
    """Of single lines, unless they belong to a passage that is or was put before a person."""
    resolution, named = weave.resolve(), list[set[str]]()
    for original, replacements, ends in resolution.rival_rewrites():
        # Both may have deleted the line, and each have written something else where it stood.
        texts = combinations((essence(end.text) for end in ends), 2)
        if not (resolution.heirs(original) or any(share_a_subject(*pair) for pair in texts)):
            continue
        asked, rivals = _put_before_a_person(weave, original, open_passages), {end.id for end in ends}
        if rivals in named or all(any(lines >= set(pair) for lines in asked) for pair in combinations(rivals, 2)):
            continue
        named.append(rivals)  # two summaries are rivals for each line that both stand for, and are one conflict
        sides = [Side(end.record, end.text, (resolution.shown(end.id),)) for end in ends]
        yield Conflict(short_id(path, original), "edit", sides, [slot.record for slot in replacements])


def _put_before_a_person(weave: ResolvedWeave, original: str, open_passages: set[str]) -> list[set[str]]:
    """The lines of each settled conflict over a passage with this line, and those of all the open ones."""
    heirs, settled = weave.resolve().heirs, {verdict.conflict for verdict in weave.verdicts}
    lines = {
        conflict: {end for side in fix.rivals.sides for slot in side for end in heirs(slot)}
        for conflict, fix in weave.rivalries.items()
        if fix.rivals and original in fix.rivals.passage
    }
    waiting = set[str]().union(*(lines[conflict] for conflict in open_passages & lines.keys()))
    return [waiting, *(lines[conflict] for conflict in settled & lines.keys())]


def _repeated_keys(path: str, versions: Versions, skipped: set[str]) -> Iterator[Conflict]:
    weave = versions.weave
    for key, values in versions.repeated_keys(weave).items():
        sides = [
            Side(weave.slots[value[0]].record, "\n".join(weave.slots[slot].text for slot in value), tuple(value))
            for value in values
        ]
        if len({side.text for side in sides}) > 1 and skipped.isdisjoint(side.slots[0] for side in sides):
            yield Conflict(short_id(path, key), "edit", sides, [side.record for side in sides])


def _overruled_removal(path: str, versions: Versions) -> Iterator[Conflict]:
    """An edit against a deletion is also settled by whoever edits or deletes the file after seeing both."""
    weave, resolution, history = versions.weave, versions.weave.resolve(), versions.weave.history
    for removal in sorted(weave.removals, key=lambda record: record.order):
        # What turns up in the store after the deletion may as well be the file made anew.
        unknown = () if removal.conflict else resolution.overruled.get(removal.id, ())
        edits = [edit for edit in unknown if not (edit.is_anonymous and history.knows(edit, removal))]
        if edits and not resolution.dead.issuperset(versions.get(removal.base).slots):
            edit = min(edits, key=lambda record: record.order)
            later = (write for write in weave.writes if write.kind == Kind.EDIT and history.knows(write, removal))
            causes = [edit, removal]
            if not any(all(map(history.shown_by(write.base), causes)) for write in later):
                yield Conflict(short_id(path, removal.id), "delete", [Side(cause, None) for cause in causes], causes)
                return
