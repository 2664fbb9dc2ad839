"""Adding one entry to MEMORY.md or to today's note."""

import textwrap
from datetime import datetime

from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout, signed_entries
from onemind_daemon.store.access import require_writer
from onemind_daemon.sync.engine import Engine
from onemind_daemon.text.encoding import Style, decode, given_text


def daily_note(now: float) -> str:
    return f"memory/{datetime.fromtimestamp(now):%Y-%m-%d}.md"


def remember(engine: Engine, agent: str, text: str, daily: bool, chat: str = "") -> str:
    """Returns the file's path."""
    own = layout.own_version(agent, "MEMORY.md")
    today = daily_note(engine.clock.now())
    engine.catch_up([today] if daily else [own, "MEMORY.md"])
    manifest = engine.manifest
    require_writer(manifest, agent)
    text = signed_entries.normalised(given_text(text.encode(errors="replace"))).removeprefix("- ")
    if not text:
        raise Refusal("There is no text to remember. Nothing was changed.", "Give the text.")
    memory = own if engine.history.has(own) else "MEMORY.md"
    document = engine.document(today if daily else memory)
    if (owners := engine.owners_of(document)) and agent not in owners:
        raise Refusal(f"{document.path} belongs to {owners[0]}. Nothing was changed.", f"Ask {owners[0]}.")
    before = decode(document.content(document.merged) or b"")[0]
    bullet = f"- {textwrap.indent(text, '  ')[2:]}\n"
    if f"\n{bullet}" not in f"\n{before}":
        with document.marking(chat=chat):
            document.overwrite(Style().encode(before + bullet), agent)
        engine.spread([document.path])
    return document.path
