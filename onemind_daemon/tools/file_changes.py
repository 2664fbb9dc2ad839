"""What a framework's file tool is about to do to a file, in one shape for all frameworks."""

import os
import re
from collections.abc import Iterator

from msgspec import Struct

from onemind_daemon.store.writers import change_key
from onemind_daemon.text.encoding import decode

_FILE_IN_PATCH = re.compile(r"^\*\*\* ?(Update|Add|Delete|Move)(?: File| to): *(.+?)(?: *-> *(.+?))?[ \t]*$", re.M)
_HUNK_START = re.compile(r"^@@.*\n", re.M)


def _plain(text: str) -> str:
    """Without a byte-order mark, and with one kind of line end."""
    return decode(text.encode(errors="replace"))[0]


class Edit(Struct, frozen=True):
    old: str
    """Empty to append."""
    new: str
    everywhere: bool = False


class Change(Struct, frozen=True):
    path: str
    text: str | None = None
    """The whole new file. Without it, the tool makes the edits to the file that it finds."""
    edits: list[Edit] = []

    def applied_to(self, before: str) -> str | None:
        """None if an edit's text is not there as it is spelt."""
        if self.text is not None:
            return _plain(self.text)
        for edit in self.edits:
            old, new = _plain(edit.old), _plain(edit.new)
            if old not in before:
                return None
            before = before.replace(old, new, -1 if edit.everywhere else 1) if old else before + new
        return before

    def key(self, before: str) -> str:
        """An edit's `change_key`. Some tools overlook wrong indentation, and then only the edit's own lines tell."""
        if self.text is not None:
            return ""
        if (after := self.applied_to(before)) is not None:
            return change_key(before, after)
        return change_key("\n".join(edit.old for edit in self.edits), "\n".join(edit.new for edit in self.edits))


def changes_in_patch(patch: str, directory: str) -> Iterator[Change]:
    """One for each file that a `*** Begin Patch` text names."""
    _, *parts = _FILE_IN_PATCH.split(_plain(patch))
    for action, name, target, body in zip(*(parts[start::4] for start in range(4)), strict=True):
        hunks = [Edit(_side(hunk, "-"), _side(hunk, "+")) for hunk in _HUNK_START.split(body[1:]) if hunk.strip()]
        for each in filter(None, (name, target)):
            path = os.path.join(directory, os.path.expanduser(each))
            if action == "Add":
                yield Change(path, text="".join(hunk.new for hunk in hunks))
            else:
                yield Change(path, edits=hunks if action == "Update" else [])


def _side(hunk: str, mark: str) -> str:
    lines = hunk.removesuffix("\n").split("\n")
    return "".join(f"{line[1:]}\n" for line in lines if line[:1] in (mark, " ", ""))
