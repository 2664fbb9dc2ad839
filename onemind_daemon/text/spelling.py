"""Texts that differ only in how an editor or a platform has written them down."""

from onemind_daemon.text.encoding import decode, flaw_in


def is_text(data: bytes) -> bool:
    return "\0" not in decode(data[:4096])[0] and not flaw_in(decode(data)[0])


def read_alike(one: bytes, other: bytes) -> bool:
    """They differ at most in blank lines, line ends and a byte-order mark."""
    if one == other or not (is_text(one) and is_text(other)):
        return one == other
    ours, theirs = ([line for line in decode(data)[0].split("\n") if line.strip()] for data in (one, other))
    return ours == theirs
