"""Where to pick up. Each machine keeps its answer in current_context.md, which is never synced."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

from msgspec.structs import replace

from onemind_daemon.bridge.channels import Bridge
from onemind_daemon.bridge.chats import Chat
from onemind_daemon.bridge.events import Event, shown
from onemind_daemon.disk import own_files
from onemind_daemon.disk.door import Door
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import team_header
from onemind_daemon.store.clock import iso_time, seconds_of
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.text.encoding import decode

_MOST_EVENTS, _MOST_OF_OTHERS, _MOST_NOTES, _MOST_CONCLUSIONS = 12, 6, 3, 3
_LONGEST_NOTE = 1200
_OF_EVENTS, _SOURCE = "the context is from events", "the context's chat"
_ASKS_TO_CONTINUE = r"(?i)\b(continue|resume|left off|where were we|carry on|go on)\b|继续|接着"
_DATED = re.compile(r"memory/(\d{4}-\d\d-\d\d)\b")


@dataclass(frozen=True)
class Note:
    path: str
    date: str
    text: str


@dataclass(frozen=True)
class Topic:
    title: str = ""
    last_activity: float = 0
    conclusions: list[str] = field(default_factory=list)
    source: Event | None = None
    """The event that it comes from, without its text."""


@dataclass(frozen=True)
class PickUp:
    topic: Topic
    notes: list[Note]
    events: list[Event]

    def shown(self) -> dict[str, object]:
        when = iso_time(self.topic.last_activity) if self.topic.title else None
        about = {"topic": self.topic.title or None, "last_activity": when, "conclusions": self.topic.conclusions}
        return {**about, "notes": self.notes, "events": shown(self.events)}


def pick_up(bridge: Bridge, chat: Chat) -> PickUp:
    """The latest of: what this machine last knew, the newest conversation anywhere, and the newest daily note."""
    bridge.require_own(chat)
    notes = _recent_notes(bridge)
    if not bridge.rules.covers(chat.agent, chat.channel):
        return PickUp(_of_notes(notes), notes, [])
    said, noted = _of_events(bridge.heard_by(chat.agent, bridge.stream.newest_first())), _of_notes(notes)
    # current_context.md may be about a personal chat.
    topic = _keep(bridge, said, noted) if bridge.hears_all(chat.agent) else _latest([said, noted])
    return PickUp(topic, notes, _recent_events(bridge, chat.agent))


def follow(bridge: Bridge) -> None:
    latest = _of_events(bridge.visible(bridge.stream.newest_first()))
    if latest.title or bridge.database.fact(_OF_EVENTS, bool, False):
        _keep(bridge, latest, Topic())


def _recent_events(bridge: Bridge, agent: str) -> list[Event]:
    """Oldest first. A busy group does not crowd out the user's own."""
    recent = list(islice(bridge.heard_by(agent, bridge.stream.newest_first()), 50 * _MOST_EVENTS))
    own, others = ([event for event in recent if event.own is is_own] for is_own in (True, False))
    return sorted([*reversed(own[:_MOST_EVENTS]), *reversed(others[:_MOST_OF_OTHERS])], key=lambda event: event.time)


def _of_events(newest_first: Iterable[Event]) -> Topic:
    own = islice((event for event in newest_first if event.own), 10 * _MOST_EVENTS)
    said = [event for event in own if event.has_text]
    if (latest := next(filter(_sets_topic, said), None)) is None:
        return Topic()
    conversation = [event for event in said if event.conversation == latest.conversation]
    conclusions = [event.text for event in conversation if event.role != "user" and event.text][:_MOST_CONCLUSIONS]
    # A messenger's chat lasts for years and keeps its first title, so the latest words count too.
    parts = [latest.text] if latest.text.startswith(latest.title) else [latest.title, latest.text]
    source = replace(latest, title="", text="")
    return Topic(": ".join(filter(None, parts)), conversation[0].time, conclusions[::-1], source)


def _sets_topic(event: Event) -> bool:
    """Asking to continue starts a conversation too, which must not become the topic."""
    if event.role == "agent":
        return False
    if not event.role or not event.text:
        return True
    return len(event.text.encode()) > (60 if re.search(_ASKS_TO_CONTINUE, event.text) else 12)


def _recent_notes(bridge: Bridge) -> list[Note]:
    reader = bridge.reader
    dated = sorted(((m[1], path) for path in reader.markdown_in("memory") if (m := _DATED.match(path))), reverse=True)
    notes = (Note(path, date, _ending(reader.text(path))) for date, path in dated)
    return list(islice((note for note in notes if note.text), _MOST_NOTES))[::-1]


def _ending(text: str) -> str:
    lines = MARKDOWN.split(text)
    body = "\n".join(lines[end + 1 :] if (end := MARKDOWN.frontmatter_end(lines)) else lines).strip()
    return body if len(body) <= _LONGEST_NOTE else f"…{body[-_LONGEST_NOTE:]}"


def _of_notes(notes: list[Note]) -> Topic:
    """A note counts from the start of its day, so a conversation on that day comes first."""
    tomorrow = datetime.now().timestamp() + 86_400
    for note in (note for note in reversed(notes) if 0 < seconds_of(note.date) < tomorrow):
        lines = [line for line in note.text.splitlines() if line.strip("#-* ") not in ("", note.date)]
        start = max((i for i, line in enumerate(lines) if line.startswith("#")), default=max(len(lines) - 1, 0))
        if section := [line.strip("#-* ")[:200] for line in lines[start:]]:
            return Topic(section[0], seconds_of(note.date), section[1:][-_MOST_CONCLUSIONS:])
    return Topic()


def _keep(bridge: Bridge, said: Topic, noted: Topic) -> Topic:
    home, found = bridge.reader.home, look(bridge.reader.home.current_context)
    before = found.data if isinstance(found, Found) else b""
    is_ours = not before or digest_of(before) == bridge.database.fact("context", str, "")
    stored = _parse(before)
    if isinstance(found, Found) and not is_ours:
        stored = Topic(stored.title, found.mtime_ns / 1e9, stored.conclusions)
    # What we wrote ourselves is worked out anew while its sources last, so that forgotten text leaves it.
    topic = _latest([said, noted, stored] if not is_ours or _outlasts_its_events(bridge) else [said, noted])
    data = _render(topic) if topic.title else b""
    if topic is not stored and data != before:
        if is_ours:
            own_files.write(home.current_context, data, 0o600, durable=False)
        else:
            Door().put(home.current_context, data, Rescue(home).keep, 0o600)
        bridge.database.note("context", digest_of(data))
        bridge.database.note(_OF_EVENTS, topic is said)
    if topic is not stored:
        bridge.database.note(_SOURCE, list(filter(None, [topic.source])))
    return topic


def _latest(topics: list[Topic]) -> Topic:
    return max(topics, key=lambda each: (bool(each.title), each.last_activity))


def _outlasts_its_events(bridge: Bridge) -> bool:
    """After a long pause the last topic stays, as long as today's rules would have let it be one."""
    sources = bridge.visible(bridge.database.fact(_SOURCE, list[Event], []))
    is_allowed = any(source.own and bridge.rules.keeps_text(source.agent, source.channel) for source in sources)
    return is_allowed and not any(bridge.stream.newest_first())


def _parse(data: bytes) -> Topic:
    lines = decode(data)[0].splitlines()
    title = next((line[2:].strip() for line in lines if line.startswith("# ")), "")
    conclusions = [line[2:].strip() for line in lines if line.startswith("- ")]
    return Topic(title, seconds_of(team_header.value_of(data, "last_activity")), conclusions)


def _render(topic: Topic) -> bytes:
    header = ["---", "version: 1", f"last_activity: {iso_time(topic.last_activity)}", "---"]
    lines = [*header, f"# {topic.title}", "", *(f"- {conclusion}" for conclusion in topic.conclusions)]
    return MARKDOWN.join(lines).encode()
