"""A word on what a save changed."""

import json
from collections.abc import Mapping
from contextlib import suppress

from onemind_daemon.merge.diff.form import is_heading
from onemind_daemon.merge.diff.likeness import words
from onemind_daemon.merge.records import Kind, Rank, Record
from onemind_daemon.store import layout, team_header
from onemind_daemon.store.signed_entries import signature_on

_LONGEST_QUOTE = 48
_WITHOUT_LINES: dict[str, str] = {
    Kind.REMOVE: "deleted",
    Kind.HOLD: "held for a person to decide",
    Kind.FORGET: "erased a secret",
}


def summary(record: Record, texts: Mapping[str, str]) -> str:
    """`texts` has the text of each line, by its slot."""
    if record.undoes:
        return f"took back {record.undoes[0] if len(record.undoes) == 1 else f'{len(record.undoes)} saves'}"
    if record.moved_from or record.moved_to:
        return f"moved from {record.moved_from}" if record.moved_from else f"moved to {record.moved_to}"
    if record.kind == Kind.MODE:
        return "made executable" if record.executable else "made not executable"
    if record.kind == Kind.CLAIM:
        return f"now owned by {record.owner}"
    if record.kind in _WITHOUT_LINES:
        return _WITHOUT_LINES[record.kind]
    if record.conflict and not record.runs:
        what = ", kept all" if record.dismissal else f", {_lines_changed(record, texts)}" if record.deleted else ""
        return f"settled {record.conflict}{what}"
    if record.digest:
        return "replaced" if record.replaces else "created"
    return _lines_changed(record, texts)


def _lines_changed(record: Record, texts: Mapping[str, str]) -> str:
    rewrites = set(record.deleted.values())
    written = [slot for run in record.runs for slot in run.slots() if slot not in record.moved]
    in_place = {run.slot(0) for run in record.runs if run.rank == Rank.REPLACEMENT}
    changes = {
        "added": [slot for slot in written if slot not in rewrites],
        "rewrote": [slot for slot in written if slot in rewrites],
        "removed": [slot for slot, new in record.deleted.items() if not new],
        "moved": [slot for slot in record.moved if slot not in in_place],
        "restyled": [slot for slot in record.moved if slot in in_place],
    }
    lines = {verb: [texts[slot] for slot in slots if texts.get(slot, "").strip()] for verb, slots in changes.items()}
    if record.path == layout.MANIFEST and record.base.heads:
        said = settings(lines["added"] + lines["rewrote"], lines["removed"])
        return ", ".join(said[:2]) + f" and {len(said) - 2} more" * (len(said) > 2) or "changed only its form"
    counts = ", ".join(f"{verb} {len(found)}" for verb, found in lines.items() if found)
    if not counts:
        return "changed no text" if record.base.heads else "created"
    first = "" if record.path == layout.MANIFEST else _most_telling([x for found in lines.values() for x in found])
    quote = first if len(first) <= _LONGEST_QUOTE else f"{first[: _LONGEST_QUOTE - 1]}…"
    return f"{counts if record.parents else 'created'}: {quote}".removesuffix(": ")


def _most_telling(lines: list[str]) -> str:
    """The first fact says more than the heading above it."""
    telling = [line.strip() for line in lines if words(line) and not _is_header(line)]
    line = min(telling, key=is_heading, default="")
    return line.removesuffix(signature_on(line) or "").rstrip()


def _is_header(line: str) -> bool:
    return line.startswith((f"{team_header.OWNER}:", f"{team_header.LAST_UPDATED}:"))


def switch_in(line: str) -> tuple[str, str] | None:
    """The agent and the skill, if this line of the manifest enables one."""
    with suppress(ValueError):
        match json.loads(line.partition("\t")[0]):
            case ["agents", str(agent), "skills", [str(skill)]]:
                return agent, skill
    return None


def settings(added: list[str], removed: list[str]) -> list[str]:
    """Each object and each list has a line of its own, which says nothing beside those of its contents."""
    changes = [*((line, True) for line in added), *((line, False) for line in removed)]
    telling = [change for change in changes if not change[0].rstrip().endswith(("\t{}", "\t[]"))]
    return [setting(*change) for change in telling or changes]


def setting(line: str, is_set: bool) -> str:
    """A line of the manifest that comes or goes, in words."""
    if switch := switch_in(line):
        return f"{'enable' if is_set else 'disable'} {switch[1]} for {switch[0]}"
    key, _, value = line.partition("\t")
    try:
        *parents, last = json.loads(key)
    except (ValueError, TypeError):
        return f"{'add' if is_set else 'remove'} a comment"
    if isinstance(last, list):
        item, name = json.dumps(last, ensure_ascii=False)[1:-1], ".".join(map(str, parents))
        return f"add {item} to {name}" if is_set else f"remove {item} from {name}"
    name = ".".join(map(str, [*parents, last]))
    if value.strip() in ("{}", "[]"):
        return f"{'add' if is_set else 'remove'} {name}"
    return f"set {name} to {value}" if is_set else f"unset {name}"
