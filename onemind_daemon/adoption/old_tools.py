"""What a hand-made set-up kept for itself. Its note on the latest conversation becomes this machine's topic."""

import os
import re
from pathlib import Path

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.disk.door import Door
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home, absolute
from onemind_daemon.store.masking import masked
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.store.settings import Agent
from onemind_daemon.text.encoding import decode

CONTEXT = "current_context.md"
BOOKKEEPING = (CONTEXT, layout.MANIFEST, "machine_identity.json", "channel_bridge.json")

_MOST_CONCLUSIONS, _LONGEST_LINE = 6, 300
_TOPIC = re.compile(r"(?i)(?:(?:current|last|latest|active)[ _])?topic|(?:当前|最近)?[话主]题")
_TITLE_OF_THE_FILE = re.compile(r"(?i)current[ _-]context(\.md)?|context|当前上下文")


def newest_context(home: Home, store: Path, agents: list[Agent]) -> Path | None:
    """Unless this machine knows of something later."""
    folders = [store, *store.glob("*/")] if agents else []
    for agent in agents:
        folders += [agent.folder, agent.folder / "memory", *ADAPTERS[agent.framework].private_folders()[:1]]
    found = {file: look(absolute(file)) for file in (home.current_context, *(folder / CONTEXT for folder in folders))}
    times = {file: each.mtime_ns for file, each in found.items() if isinstance(each, Found) and _topic_in(each.data)}
    newest = max(times, key=times.__getitem__, default=None)
    return None if newest == home.current_context else newest


def seed_topic(home: Home, file: Path) -> None:
    """It counts from when the file was written, so that any later conversation comes first."""
    if isinstance(found := look(absolute(file)), Found) and (lines := _topic_in(found.data)):
        text = MARKDOWN.join([f"# {lines[0]}", "", *(f"- {line}" for line in lines[1:][:_MOST_CONCLUSIONS])])
        Door().put(home.current_context, masked(text).encode(), Rescue(home).keep, 0o600)
        os.utime(home.current_context, ns=(found.mtime_ns, found.mtime_ns))


def _topic_in(data: bytes) -> list[str]:
    """The topic, then what else it says. People write `# Trip`, `**Topic**: Trip`, or `## Topic` with it below."""
    lines = [line for line in decode(data)[0].splitlines() if line.strip("-#*_> \t")]
    said, topic, is_next = list[str](), "", False
    for line in lines:
        text = re.sub(r"^[-#*+>\s]+|\*\*", "", line).strip()[:_LONGEST_LINE]
        label, *rest = (part.strip() for part in re.split("[:：]", text, maxsplit=1))
        value = "".join(rest)
        if not topic and (_TOPIC.fullmatch(label) or (value and _TITLE_OF_THE_FILE.fullmatch(label))):
            topic, is_next = value, not value
        elif is_next or (not topic and line.startswith("# ") and not _TITLE_OF_THE_FILE.fullmatch(text)):
            topic, is_next = text, False
        elif not line.startswith("#") and not re.search("(?i)version|updated|activity|time|时间", label * bool(rest)):
            said.append(text)
    return [topic, *said] if topic else said
