"""The shared memory and profile, as a coding agent may safely load them.

`@~/taxes.txt` in an imported file makes Claude Code send that file to its model, so the `@` is escaped. And the
profile's section on who the agent is speaks of a chat agent, so it is left out. Gemini CLI takes even `@annlee` for a
file, and puts "Import failed" in its place.
"""

import re

from onemind_daemon.adapters.base import LastGiven, View
from onemind_daemon.adapters.personas import identity_section
from onemind_daemon.text.encoding import decode

# Not the `@` of an address, nor one in a word without a folder: that can only name a file beside this one.
# An HTML comment could join such a word to the next, so `<` counts too.
_WORD = re.compile(r"(?<!\S)(?=\S*@)(?=\S*[/\\<])\S+")
_WORD_OR_HANDLE = re.compile(rf"{_WORD.pattern}|(?<!\S)\\*@[A-Za-z.]\S*")
_AT = re.compile(r"(?<!\\)(\\*)@")


class MemoryView(View):
    def __init__(self, is_profile: bool, escapes_handles: bool = False) -> None:
        self._is_profile = self.hides_text = is_profile
        self._word = _WORD_OR_HANDLE if escapes_handles else _WORD
        self.key = "no imports or handles" if escapes_handles else "no imports"

    def to_local(self, shared: bytes, local: bytes | None, last: LastGiven) -> bytes:
        text, style = decode(shared)
        lines = text.split("\n")
        del lines[self._identity_in(lines)]
        shown = self._word.sub(_escaped, "\n".join(lines))
        return shared if shown == text else style.encode(shown)

    def to_shared(self, local: bytes, last: LastGiven) -> bytes | None:
        if last.shared is not None and decode(local)[0] == decode(self.to_local(last.shared, None, last))[0]:
            return last.shared
        (text, style), given = decode(local), decode(last.shared or b"")[0].split("\n")
        known = set(given)  # a line from before they were escaped is taken as it is
        lines = [line if line in known else self._word.sub(_unescaped, line) for line in text.split("\n")]
        section = self._identity_in(given)
        if given[section] and not any(line.strip() and line in lines for line in given[section][1:] or given[section]):
            above = (
                lines.index(line) + 1 for line in reversed(given[: section.start]) if line.strip() and line in lines
            )
            headings = (at for at in range(next(above, 0), len(lines)) if lines[at].startswith("##"))
            at = next(headings, len(lines) - text.endswith("\n"))
            lines[at:at] = given[section]
        return local if (whole := "\n".join(lines)) == text else style.encode(whole)

    def _identity_in(self, lines: list[str]) -> slice:
        return identity_section(lines) if self._is_profile else slice(0, 0)


def _escaped(word: re.Match[str]) -> str:
    """Backslashes before it are doubled, so that none of them can undo ours."""
    return _AT.sub(lambda at: at[0] if _is_in_address(at) else f"{at[1] * 2}\\@", word[0])


def _unescaped(word: re.Match[str]) -> str:
    return _AT.sub(lambda at: f"{at[1][: len(at[1]) // 2]}@" if len(at[1]) % 2 else at[0], word[0])


def _is_in_address(at: re.Match[str]) -> bool:
    before = at.string[: at.end() - 1]
    return before[-1:].isascii() and before[-1:].isalnum() and "@" not in before
