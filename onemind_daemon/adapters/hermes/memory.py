"""Hermes's memory is a short list with a budget. It holds Hermes's own entries and no others.

So making room there can never delete another agent's text. What others know comes with the briefing.
"""

from pathlib import Path

from onemind_daemon.adapters.base import LastGiven, View
from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.records import ERASED
from onemind_daemon.store import signed_entries
from onemind_daemon.text.encoding import Style, decode

_SEPARATOR = "\n§\n"


class EntryList(View):
    key = "entries"
    is_partial = True

    def __init__(self, agent: str, *earlier_names: str) -> None:
        self._agent, self._names = agent, (agent, *earlier_names)

    def also_of(self, names: list[str]) -> View:
        return EntryList(*names)

    def lock_file(self, location: Path) -> Path:
        return location.with_name(f"{location.name}.lock")

    def _own(self, lines: list[str]) -> dict[int, str]:
        return {at: text for at, line in enumerate(lines) if (text := signed_entries.text_of(line, *self._names))}

    def to_shared(self, local: bytes, last: LastGiven) -> bytes | None:
        """A list that was never in step can only add, and only what the file has never had."""
        lines, wanted = MARKDOWN.split(decode(last.shared or b"")[0]), _texts(local)
        own, was_in_step = self._own(lines), last.key == self.key
        gone = [at for at, text in own.items() if text not in wanted and was_in_step]
        new = [text for text in wanted if text not in own.values()]
        if not was_in_step or ERASED in lines:
            known = set(map(signed_entries.signature_on, last.all_lines()))
            new = [text for text in new if known.isdisjoint(signed_entries.signature(text, n) for n in self._names)]
        if not gone and not new:
            return last.shared
        for at in list(gone):
            if rewrite := next((text for text in new if likeness.similar(own[at], text)), None):
                lines[at] = signed_entries.signed(rewrite, self._agent)
                new.remove(rewrite)
                gone.remove(at)
        if new:
            self._append(lines, max(own, default=None), new)
        kept = [line for at, line in enumerate(lines) if at not in gone]
        return Style().encode(MARKDOWN.join(self._under_one_heading(kept)))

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
        texts = list(dict.fromkeys(self._own(MARKDOWN.split(decode(shared)[0])).values()))
        if local is not None and set(_texts(local)) == set(texts):
            return local
        return _SEPARATOR.join(texts).encode()


def _texts(local: bytes) -> list[str]:
    entries = f"\n{decode(local)[0]}\n".split(_SEPARATOR)
    return list(dict.fromkeys(filter(None, map(signed_entries.normalised, entries))))
