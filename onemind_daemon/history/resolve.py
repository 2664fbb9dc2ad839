"""An open conflict, as a person meets it and settles it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, filterfalse, islice
from pathlib import PurePosixPath

from onemind_daemon.errors import Refusal, UnknownId
from onemind_daemon.merge import verdicts
from onemind_daemon.merge.disputes import Conflict
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import parse_manifest
from onemind_daemon.store.summaries import OpenConflict
from onemind_daemon.sync.engine import Engine
from onemind_daemon.text.encoding import given_text
from onemind_daemon.text.lenient_json import Unparsable

BOTH = "both"
_SHOWN_LINES = 30


@dataclass(frozen=True)
class Question:
    conflict: OpenConflict
    texts: list[bytes | None]
    """What each side keeps; None for a deletion."""
    can_keep_both: bool
    draft: bytes | None
    """The file as a starting point for an editor, if it is text."""

    def sides_in_short(self) -> tuple[list[list[str]], set[str]]:
        """Each side's lines, as far as a person needs them, and those that all sides have."""
        sides = list(map(_lines, self.texts))
        common = set(sides[0]).intersection(*sides[1:])
        return [_excerpt(lines, common) for lines in sides], common


def _lines(data: bytes | None) -> list[str]:
    if data is None:
        return ["(deleted)"]
    if b"\0" in data:
        return [f"(binary, {len(data)} bytes)"]
    return data.decode(errors="replace").splitlines() or ["(empty)"]


def _excerpt(lines: list[str], common: set[str]) -> list[str]:
    """The lines that differ, each with its neighbours."""
    if len(lines) <= _SHOWN_LINES:
        return lines
    differing = [i for i, line in enumerate(lines) if line not in common] or [0]
    shown = sorted({near for i in differing for near in (i - 1, i, i + 1) if 0 <= near < len(lines)})[:_SHOWN_LINES]
    excerpt = []
    for i in shown:
        if i > 0 and i - 1 not in shown:
            excerpt.append("…")
        excerpt.append(lines[i])
    return excerpt if shown[-1] == len(lines) - 1 else [*excerpt, "…"]


def find(engine: Engine, wanted: str) -> OpenConflict:
    matching = [c for c in engine.history.conflicts() if wanted and c.id.startswith(wanted)]
    if len(matching) != 1:
        raise UnknownId(
            wanted, f"{wanted} names no single open conflict.", "See `onemind conflicts`; it may be resolved already."
        )
    return matching[0]


def _parts(engine: Engine, listed: OpenConflict) -> Iterator[tuple[Document, Conflict]]:
    """If an answer is cut short, the files that it has not reached stay in the conflict."""
    for document in map(engine.history.document, engine.in_batches(listed.paths)):
        yield from [(document, conflict) for conflict in document.conflicts() if conflict.id == listed.id]


def question(engine: Engine, listed: OpenConflict) -> Question:
    if len(listed.paths) > 1:
        changes = (f"{d.path}: {_effect(d, conflict)}" for d, conflict in _parts(engine, listed))
        return Question(listed, ["\n".join(listed.paths).encode(), "\n".join(changes).encode()], False, draft=None)
    ((document, conflict),) = _parts(engine, listed)
    texts, can_keep_both = [], True
    for side in conflict.sides:
        try:
            texts.append(verdicts.text_of(document, conflict, side))
        except ContentMissing as missing:  # any other side can still be kept
            texts.append(f"({missing.reason})".encode())
            can_keep_both = False
    can_keep_both &= verdicts.can_keep_both(document, conflict) or _can_stand_beside(document, texts)
    with _refusing_what_is_missing():
        draft = None if verdicts.is_claim(conflict) else document.content(document.merged)
    return Question(listed, texts, can_keep_both, draft if draft and b"\0" not in draft else None)


@contextmanager
def _refusing_what_is_missing() -> Iterator[None]:
    try:
        yield
    except ContentMissing as missing:
        raise missing.refusal() from None


def _effect(document: Document, conflict: Conflict) -> str:
    """Of accepting one of many files that were held together."""
    if not conflict.sides[-1].record.digest:
        return "deleted"
    return "brought back" if document.holds(None, document.merged) else "replaced by the held copy"


def _can_stand_beside(document: Document, texts: list[bytes | None]) -> bool:
    return not isinstance(document, LineDocument) and None not in texts


def choose(listed: OpenConflict, keep: str) -> list[int]:
    """`keep` is `both`, MACHINE, MACHINE/AGENT, or a side's number."""
    names = [side.name for side in listed.sides]
    if keep == BOTH:
        return list(range(len(names)))
    exact = [i for i, name in enumerate(names) if name == keep.rstrip("/")]
    numbered = [i for i in range(len(names)) if keep == str(i + 1)]
    chosen = exact or [i for i, side in enumerate(listed.sides) if side.machine == keep] or numbered
    if len(chosen) != 1:
        options = ", ".join(f"{number} ({name})" for number, name in enumerate(names, 1))
        raise Refusal(f"{keep} names no single side of this conflict.", f"Keep one of {options}, or both.")
    return chosen


def resolve(engine: Engine, listed: OpenConflict, keep: list[int]) -> None:
    asked = question(engine, listed) if len(listed.paths) == 1 else None
    if len(keep) > 1 and not (asked and asked.can_keep_both):
        raise Refusal("Only one side of this conflict can stand.", "Keep one; the other stays in history.")
    changed = list(listed.paths)
    for document, conflict in _parts(engine, listed):
        sides = [conflict.sides[i] for i in keep]
        if asked and len(keep) > 1 and _can_stand_beside(document, asked.texts):
            changed += _put_beside(engine, document, asked.texts[1:])
            sides = sides[:1]
        before = document.content(document.merged)
        with _refusing_what_is_missing():
            verdicts.settle(document, conflict, sides)
        if layout.is_team_file(document.path):
            edited = not document.holds(before, document.merged)
            engine.update_team_header(document, edited)
    engine.spread(changed)


def _put_beside(engine: Engine, document: Document, texts: list[bytes | None]) -> list[str]:
    path = PurePosixPath(document.path)
    names = (path.with_stem(f"{path.stem}.other{number or ''}").as_posix() for number in count())
    free = list(islice(filterfalse(engine.history.has, names), len(texts)))
    for other, text in zip(map(engine.history.document, free), texts, strict=True):
        other.overwrite(text)
        other.set_executable(document.executable, "")
    return free


def require_unchanged(engine: Engine, listed: OpenConflict) -> OpenConflict:
    """For an answer that took a person some time. Returns the conflict as it is listed now."""
    if (current := find(engine, listed.id)).sides != listed.sides:
        raise Refusal("The conflict changed while you were looking at it.", "Run `onemind resolve` again.")
    return current


def resolve_by_edit(engine: Engine, listed: OpenConflict, draft: bytes, edited: bytes) -> None:
    ((document, conflict),) = _parts(engine, listed)
    if not document.holds(draft, document.merged):
        raise Refusal(f"{listed.path} changed while you were editing.", "Resolve it again.")
    if layout.is_markdown(listed.path):
        given_text(edited)
    elif listed.path == layout.MANIFEST:
        try:
            parse_manifest(edited)
        except Unparsable as error:
            raise Refusal(f"The manifest is not valid: {error}.", "Resolve it again.") from None
    verdicts.settle_as_it_is(document, conflict)
    document.overwrite(edited)
    engine.spread(listed.paths)
