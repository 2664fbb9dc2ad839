"""The difference between two versions of a file, for a person to read."""

from difflib import unified_diff

from onemind_daemon.text.encoding import decode


def unified(path: str, before: bytes | None, after: bytes | None, around: int = 3) -> str:
    old, new = (decode(data or b"")[0].splitlines() for data in (before, after))
    text = "".join(f"{line}\n" for line in unified_diff(old, new, f"a/{path}", f"b/{path}", n=around, lineterm=""))
    return f"Binary versions of {path} differ.\n" if "\0" in text else text
