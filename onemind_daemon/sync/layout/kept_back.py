"""A line with a token or a key stays with its writer, while the rest of the save travels."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from onemind_daemon.adapters.base import LastGiven, View, ViewObstacle
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.likeness import corrects
from onemind_daemon.merge.diff.overlay import overlay
from onemind_daemon.store import layout
from onemind_daemon.store.secret_lines import MASK, Secret, lines_with, secrets_in, with_masks
from onemind_daemon.text.encoding import decode


class KeptBack(View):
    """Goes around a mirror's own view. Markdown travels without the line; other text, with the secret masked."""

    def __init__(self, inner: View | None, path: str, may_travel: Callable[[Secret], bool]) -> None:
        self._inner, self._is_markdown, self._may_travel = inner or View(), layout.is_markdown(path), may_travel
        self.key, self.is_partial, self.hides_text = self._inner.key, self._inner.is_partial, self._inner.hides_text

    def lock_file(self, location: Path) -> Path | None:
        return self._inner.lock_file(location)

    def key_for(self, *texts: bytes) -> str:
        return self._inner.key_for(*texts)

    def is_due(self, shared: bytes, local: bytes | None) -> bool:
        return self._inner.is_due(shared, local)

    def kept(self, local: bytes, last: LastGiven) -> tuple[str, list[Secret]]:
        """The text as it would be shared, and the secrets in it that are not."""
        text, given = (decode(data or b"")[0] for data in (self._inner.to_shared(local, last), last.shared))
        return text, [each for each in secrets_in(text) if each.value not in given and not self._may_travel(each)]

    def withholds(self, local: bytes, last: LastGiven) -> bool:
        return bool(self.kept(local, last)[1])

    def to_shared(self, local: bytes, last: LastGiven) -> bytes | None:
        text, secrets = self.kept(local, last)
        if not secrets:
            return self._inner.to_shared(local, last)
        rest = _as_before(text, secrets, last) if self._is_markdown else with_masks(text, secrets)
        return decode(local)[1].encode(rest) if rest.strip() or last.shared is not None else None

    def to_local(self, shared: bytes, local: bytes | None, last: LastGiven) -> bytes:
        text, secrets = self.kept(local or b"", last)
        if secrets:
            newer, style = decode(shared)
            lines = (_as_before(text, secrets, last), text, newer)
            whole = MARKDOWN.join(overlay(*map(MARKDOWN.split, lines))) if self._is_markdown else None
            shared = style.encode(_unmasked(newer, text, secrets) if whole is None else whole)
        return self._inner.to_local(shared, local, last)

    def remainder(self, local: bytes, last: LastGiven) -> bytes | None:
        """Of other text nothing, since one line of a script is of no use. The rescue folder gets the file."""
        if not (lines := lines_with(*self.kept(local, last))) or not self._is_markdown:
            return None
        return self._inner.to_local(decode(local)[1].encode(MARKDOWN.join(lines)), None, last)


def _as_before(text: str, secrets: list[Secret], last: LastGiven) -> str:
    """Without those lines. Where a secret was added to a shared line, the others keep that line as it was."""
    lines, masked = text.split("\n"), with_masks(text, secrets).split("\n")
    present = set(lines)
    gone = [line for line in decode(last.shared or b"")[0].split("\n") if line not in present]
    for at in sorted({at for secret in secrets for at in secret.lines}, reverse=True):
        earlier = [old for old in gone if corrects(old, masked[at].replace(MASK, ""))][:1]
        lines[at : at + 1], gone = earlier, [old for old in gone if old not in earlier]
    return "\n".join(lines)


def _unmasked(newer: str, ours: str, secrets: list[Secret]) -> str:
    originals: dict[str, list[str]] = defaultdict(list)
    for line, masked in zip(ours.split("\n"), with_masks(ours, secrets).split("\n"), strict=True):
        originals[masked] += [line] * (line != masked)
    lines = [originals[line].pop(0) if originals[line] else line for line in newer.split("\n")]
    if any(left not in lines for waiting in originals.values() for left in waiting):
        raise ViewObstacle(
            "A line that holds a secret here was changed elsewhere, so the file was left as it is.",
            "Move the secret into a .env file, or accept it in `onemind review`.",
        )
    return "\n".join(lines)
