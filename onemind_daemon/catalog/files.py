"""A skill's files, held in memory."""

from dataclasses import dataclass
from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.store import layout


@dataclass(frozen=True)
class File:
    data: bytes
    executable: bool = False


Files = dict[str, File]
"""A skill's files, by their path inside it."""


def files_in(folder: Path) -> Files:
    """Those that can be read. A loose file stands for itself."""
    walked = (path for path, _ in reading.walk(folder.parent, folder.name, layout.may_travel, lambda *_: None))
    found = {path.partition("/")[2] or path: reading.look(folder.parent / path) for path in walked}
    return {path: File(each.data, each.executable) for path, each in found.items() if isinstance(each, Found)}
