"""Takes tokens out of the sources that skills name, in a header's `installed_from` or in a receipt."""

import contextlib
import re
from collections.abc import Iterable, Iterator

import msgspec

from onemind_daemon.catalog import addresses
from onemind_daemon.catalog.reader import CannotRead, header_in
from onemind_daemon.merge.records import ERASED, FORGOTTEN
from onemind_daemon.store import layout, skill_header
from onemind_daemon.sync.engine import Engine


def remove(engine: Engine, names: Iterable[str]) -> list[str]:
    """If one of these skills names such a source, from every skill: forks and siblings share it.

    Returns the sources as they stood, which history still has, unless the user has erased the token already.
    """
    if not any(_sources_with_tokens(engine, names)):
        return []
    engine.require_store()
    found = list(_sources_with_tokens(engine, engine.history.skills()))
    for path, data, source in found:
        shown = addresses.public(source)
        if layout.is_receipt(path):
            cleaned = msgspec.json.encode(msgspec.json.decode(data) | {"source": shown}) + b"\n"
        elif source.encode() in data:
            cleaned = data.replace(source.encode(), shown.encode())
        else:  # it is escaped there, or in another encoding
            cleaned = skill_header.with_metadata(data, {"installed_from": shown}) or data
        engine.history.document(path).overwrite(cleaned)
    engine.spread(path for path, _, _ in found)
    return sorted({source for _, _, source in found if FORGOTTEN not in source and ERASED not in source})


def _sources_with_tokens(engine: Engine, names: Iterable[str]) -> Iterator[tuple[str, bytes, str]]:
    for name in names:
        for path in filter(engine.history.has, (layout.skill_file(name), f"{layout.SKILLS}/{name}/{layout.RECEIPT}")):
            document = engine.history.document(path)
            source = _source_in(path, data := document.content(document.merged) or b"")
            # It is about to be erased everywhere, so it must be one address and not any text that an agent put there.
            if re.fullmatch(r"git:.+", source) and addresses.public(source) != source:
                yield path, data, source


def _source_in(path: str, data: bytes) -> str:
    with contextlib.suppress(CannotRead, msgspec.DecodeError):
        if layout.is_receipt(path):
            return str(msgspec.json.decode(data, type=dict).get("source"))
        return header_in(layout.SKILL_FILE, data).source
    return ""
