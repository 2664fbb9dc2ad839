"""Hermes's memory is a short list with a budget. It holds Hermes's own entries and no others.

So making room there can never delete another agent's text. What others know comes with the briefing.
So do those of its own entries that do not fit, as when two machines have each filled a list. A replica's key names
the entries that it holds, since only those can be deleted from it.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

from onemind_daemon.adapters.base import LastGiven, View
from onemind_daemon.adapters.hermes.invisible import restored, visible
from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.records import ERASED, short_id
from onemind_daemon.store import signed_entries
from onemind_daemon.text.encoding import Style, decode

_SEPARATOR = "\n§\n"
_FILLED = 0.75
"""Of the budget. OneMind adds no more than that, and leaves the rest to Hermes."""


class EntryList(View):
    key = "entries"
    is_partial = True

    def __init__(self, agent: str, *earlier_names: str, room: int | None = None) -> None:
        """Without `room` the budget is not known, as while Hermes's settings are broken."""
        self._agent, self._names, self._room = agent, (agent, *earlier_names), room

    def fitted(self, names: list[str], room: int | None) -> View:
        return EntryList(*names, room=room)

    def key_for(self, *texts: bytes) -> str:
        held = set.intersection(*(set(map(_id, entries_in(text))) for text in texts))
        return "\n".join([self.key, str(self._room), *sorted(held)])

    def _held(self, last: LastGiven) -> Callable[[str], bool]:
        """Whether the list had an entry when it was last in step. With a bare key, it had them all."""
        ids = set(last.key.split("\n")[2:])
        return lambda text: last.is_of(self) and (last.key == self.key or _id(text) in ids)

    def is_due(self, shared: bytes, local: bytes | None) -> bool:
        return True

    def lacking(self, lines: list[str], local: bytes) -> list[str]:
        """Those of the shared file's lines that the list does not have."""
        listed = set(map(_shown, entries_in(local)))
        held = {at for at, text in self._own(lines).items() if _shown(text) in listed}
        heading = signed_entries.heading(self._agent) if len(held) == len(self._own(lines)) else None
        return [line for at, line in enumerate(lines) if at not in held and line != heading]

    def lock_file(self, location: Path) -> Path:
        return location.with_name(f"{location.name}.lock")

    def _own(self, lines: list[str]) -> dict[int, str]:
        return {at: text for at, line in enumerate(lines) if (text := signed_entries.text_of(line, *self._names))}

    def to_shared(self, local: bytes, last: LastGiven) -> bytes | None:
        """A list that was never in step can only add, and only what the file has never had."""
        lines, wanted = MARKDOWN.split(decode(last.shared or b"")[0]), entries_in(local)
        own, was_held = self._own(lines), self._held(last)
        gone = [at for at, text in own.items() if was_held(text) and text not in wanted and _shown(text) not in wanted]
        present = {*own.values(), *map(_shown, own.values())}
        new = [text for text in wanted if text not in present]
        if not last.is_of(self) or ERASED in lines:
            new = self._never_had(new, list(last.all_lines()))
        if not gone and not new:
            return last.shared
        for at in list(gone):
            if rewrite := next((text for text in new if likeness.similar(own[at], text)), None):
                lines[at] = signed_entries.signed(restored(rewrite, own[at]), self._agent)
                new.remove(rewrite)
                gone.remove(at)
        if new:
            self._append(lines, max(own, default=None), new)
        kept = [line for at, line in enumerate(lines) if at not in gone]
        return Style().encode(MARKDOWN.join(self._under_one_heading(kept)))

    def _never_had(self, texts: list[str], all_lines: list[str]) -> list[str]:
        signatures = set(map(signed_entries.signature_on, all_lines))
        shown = set(map(_shown, self._own(all_lines).values()))
        unsigned = (t for t in texts if signatures.isdisjoint(signed_entries.signature(t, n) for n in self._names))
        return [text for text in unsigned if text not in shown]

    def _append(self, lines: list[str], last_own: int | None, texts: list[str]) -> None:
        heading = signed_entries.heading(self._agent)
        if last_own is None and heading not in lines:
            lines += ["", heading] if lines and lines[-1].strip() else [heading]
        at = (lines.index(heading) if last_own is None else last_own) + 1
        lines[at:at] = [signed_entries.signed(text, self._agent) for text in texts]

    def _under_one_heading(self, lines: list[str]) -> list[str]:
        """Two machines that write their first entries at once each add the heading."""
        heading, is_in_list = signed_entries.heading(self._agent), False
        kept: list[str] = []
        for line in lines:
            if line == heading and is_in_list:
                while not kept[-1].strip():
                    kept.pop()
                continue
            kept.append(line)
            if line.strip() and not signed_entries.text_of(line, *self._names):
                is_in_list = line == heading
        return kept

    def to_local(self, shared: bytes, local: bytes | None, last: LastGiven) -> bytes:
        texts, listed = self._entries(shared), entries_in(local or b"")
        chosen = self._choose(texts, set(map(_shown, listed)), last)
        if local is not None and set(listed) == chosen and not decode(local)[1].mark:
            return local
        return _SEPARATOR.join(text for text in texts if text in chosen).encode()

    def _entries(self, shared: bytes | None) -> list[str]:
        """As Hermes gets them, oldest first."""
        texts = map(_shown, self._own(MARKDOWN.split(decode(shared or b"")[0])).values())
        return [text for text in dict.fromkeys(texts) if entries_in(text.encode()) == [text]]

    def _choose(self, texts: list[str], listed: set[str], last: LastGiven) -> set[str]:
        """The list keeps what it has while that fits. Then it gets the newest of the others, while they leave room."""
        room, earlier, was_held = self._room, self._entries(last.shared), self._held(last)
        if room is not None and _size(texts) <= room * _FILLED:
            return set(texts)
        chosen = {text for text in texts if text in listed or was_held(text)}
        if room is None:
            return chosen if last.is_of(self) else set(texts)
        if _size(chosen) > room:
            chosen = chosen.difference(earlier)  # these are kept back, and exist nowhere else
            texts = sorted(texts, key=listed.__contains__)
        elif texts == earlier and last.key.split("\n")[1:2] == [str(room)]:
            return chosen  # if Hermes has just made room, it needs that room
        gone = listed.difference(texts)
        for text in reversed(texts):
            is_rewrite = text not in earlier and any(likeness.similar(old, text) for old in gone)
            if _size({*chosen, text}) <= (room if is_rewrite else room * _FILLED):
                chosen.add(text)
        return chosen


def entries_in(local: bytes) -> list[str]:
    entries = f"\n{decode(local)[0]}\n".split(_SEPARATOR)
    return list(dict.fromkeys(filter(None, map(signed_entries.normalised, entries))))


def _shown(text: str) -> str:
    return signed_entries.normalised(visible(text))


def _id(text: str) -> str:
    return short_id(_shown(text))


def _size(texts: Iterable[str]) -> int:
    return len(_SEPARATOR.join(texts))
