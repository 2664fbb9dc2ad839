"""A file's content with `[forgotten]` in place of each forgotten phrase. All its other bytes stay."""

import re
from collections.abc import Callable
from typing import Any

from onemind_daemon.merge.differences import as_text, codec_of
from onemind_daemon.merge.records import FORGOTTEN
from onemind_daemon.store import layout, signed_entries
from onemind_daemon.store.phrases import Hit, Phrases

_JSON_STRING = re.compile(rb'"(?:[^"\\]|\\.)*("?)')
"""Also one that is not closed, or the search would begin again at each escaped quote in it."""


def searchable(data: bytes) -> bytes:
    """Text as UTF-8. A binary file follows itself without its NULs, which shows most of the wide text in it."""
    if (text := as_text(data)) is None:
        return data + b"\n" + data.replace(b"\0", b"")
    return text.encode()


def scrubbed(phrases: Phrases, path: str, data: bytes) -> bytes:
    """A binary file comes back as it is. `path` tells Markdown and JSON from other text."""
    if not phrases or (text := as_text(data)) is None or not (hits := phrases.find(before := text.encode())):
        return data
    is_json = path.lower().endswith((".json", ".jsonl"))
    after = replaced(before, hits, lambda hit: _mark(is_json and _is_outside_of_strings(before, hit))).decode()
    if layout.is_markdown(path):
        after = "\n".join(map(signed_entries.signed_anew, text.split("\n"), after.split("\n")))
    return after.encode(codec_of(data))


def scrubbed_values(phrases: Phrases, value: Any) -> Any:
    """The strings in some JSON, and not its keys."""
    if isinstance(value, str):
        return replaced(text := value.encode(errors="surrogatepass"), phrases.find(text)).decode(errors="surrogatepass")
    if isinstance(value, dict):
        return {key: scrubbed_values(phrases, each) for key, each in value.items()}
    return [scrubbed_values(phrases, each) for each in value] if isinstance(value, list) else value


def replaced(data: bytes, hits: list[Hit], by: Callable[[Hit], bytes] = lambda _: FORGOTTEN.encode()) -> bytes:
    parts, done = [], 0
    for hit in hits:
        parts += [data[done : hit.start], by(hit)]
        done = hit.end
    return b"".join([*parts, data[done:]])


def _mark(quoted: bool) -> bytes:
    return (f'"{FORGOTTEN}"' if quoted else FORGOTTEN).encode()


def _is_outside_of_strings(data: bytes, hit: Hit) -> bool:
    line = data[data.rfind(b"\n", 0, hit.start) + 1 : hit.start]
    before = _JSON_STRING.sub(lambda string: b"" if string[1] else b'"', line)
    return b'"' not in before and b"//" not in before
