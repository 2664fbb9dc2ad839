"""Rival versions of a log or a JSON file that do not disagree, as one.

Any machine may record the combination. The same rivals give the same bytes everywhere, so the machines come to rest.
"""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from onemind_daemon.merge.differences import as_text
from onemind_daemon.merge.records import Record
from onemind_daemon.merge.whole.logs import combine_logs
from onemind_daemon.merge.whole.settings import combine_settings
from onemind_daemon.text.encoding import decode

_BY_SUFFIX = {".jsonl": combine_logs, ".ndjson": combine_logs, ".json": combine_settings, ".jsonc": combine_settings}


def can_combine(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _BY_SUFFIX


def is_log(path: str) -> bool:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix.lower()) is combine_logs


def combine(path: str, base: bytes, one: bytes, other: bytes) -> bytes | None:
    """The changes that both made to `base`. None if they disagree."""
    if one == other or base in (one, other):
        return other if one == base else one
    if not can_combine(path) or any(as_text(data) is None for data in (base, one, other)):
        return None
    (old, old_style), (ours, our_style), (theirs, their_style) = map(decode, (base, one, other))
    text = _BY_SUFFIX[PurePosixPath(path).suffix.lower()](old, ours, theirs)
    return None if text is None else (their_style if our_style == old_style else our_style).encode(text)


def combine_all(
    path: str,
    writes: Sequence[Record],
    forks: Callable[[Sequence[Record], Record], list[Record]],
    content: Callable[[Record], bytes | None],
) -> bytes | None:
    """`forks` gives the latest versions that some writes and another have in common. Several are combined in turn."""
    writes = sorted(writes, key=lambda write: write.order)
    result = content(writes[0]) if writes else b""
    for count, write in enumerate(writes[1:], 1):
        if result is None or (data := content(write)) is None:
            return None
        if data != result:
            base = combine_all(path, forks(writes[:count], write), forks, content)
            result = None if base is None else combine(path, base, result, data)
    return result
