"""Each machine says how far it has read the files that have deletions, so that none erases what another may need."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

import msgspec

from onemind_daemon.disk import own_files
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.merge.graph import Graph, Horizon

_FILE = "read.json"
Heads = tuple[str, ...]


def publish(machine_folder: Path, heads_of_files: Iterable[Heads]) -> None:
    data, found = msgspec.json.encode(sorted(heads_of_files)) + b"\n", look(machine_folder / _FILE)
    if data != (found.data if isinstance(found, Found) else b"[]\n"):
        own_files.write(machine_folder / _FILE, data, durable=False)


class Acknowledgements:
    def __init__(self, machine_folders: Iterable[Path]) -> None:
        self._machines = [{heads[0]: heads for heads in _read(folder) if heads} for folder in machine_folders]

    def beyond_dispute(self, history: Graph) -> Horizon:
        """The records that every machine has read, along with all that were made in ignorance of them.

        A machine's word counts only once the heads that it names are here, and with them all that it wrote before.
        Whatever it writes after that knows these records, so it can neither repeat nor overrule them.
        """
        records, read = history.records, history.horizon(history.heads)
        for machine in self._machines:
            heads: Heads = next((machine[record] for record in reversed(records) if record in machine), ())
            read = _common(read, history.horizon(heads) if all(head in records for head in heads) else {})
        for unread in history.up_to(history.heads, beyond=read):
            read = _common(read, history.horizon(unread.parents))
        return read


def _common(one: Horizon, other: Horizon) -> Horizon:
    return {chain: min(one[chain], other[chain]) for chain in one.keys() & other.keys()}


def _read(machine_folder: Path) -> list[Heads]:
    """One that is missing or torn acknowledges nothing."""
    if isinstance(found := look(machine_folder / _FILE), Found):
        with contextlib.suppress(msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(found.data, type=list[Heads])
    return []
