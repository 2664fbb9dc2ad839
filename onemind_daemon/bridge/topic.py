"""Where to pick up. Each machine keeps its answer in current_context.md, which is never synced."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

from onemind_daemon.bridge.channels import Bridge, Chat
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

_MOST_EVENTS, _MOST_NOTES, _MOST_CONCLUSIONS = 12, 3, 3
_LONGEST_NOTE = 1200
_OF_EVENTS = "the context is from events"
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
    events, notes = _recent_events(bridge), _recent_notes(bridge)
    if not bridge.rules.covers(chat.agent, chat.channel):
        return PickUp(_of_notes(notes), notes, [])
    topic = _keep(bridge, _of_events(events), _of_notes(notes))
    return PickUp(topic, notes, events[:_MOST_EVENTS][::-1])


def follow(bridge: Bridge) -> None:
    latest = _of_events(_recent_events(bridge))
    if latest.title or bridge.database.fact(_OF_EVENTS, bool, False):
        _keep(bridge, latest, Topic())


def _recent_events(bridge: Bridge) -> list[Event]:
    return list(islice(bridge.visible(bridge.stream.newest_first()), 10 * _MOST_EVENTS))


def _of_events(newest_first: list[Event]) -> Topic:
    said = [event for event in newest_first if event.text or event.title]
    if (latest := next(filter(_sets_topic, said), None)) is None:
        return Topic()
    conversation = [event for event in said if event.conversation == latest.conversation]
    conclusions = [event.text for event in conversation if event.role != "user" and event.text][:_MOST_CONCLUSIONS]
    # A messenger's chat lasts for years and keeps its first title, so the latest words count too.
    parts = [latest.text] if latest.text.startswith(latest.title) else [latest.title, latest.text]
    return Topic(": ".join(filter(None, parts)), conversation[0].time, conclusions[::-1])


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
    has_expired = bridge.database.fact(_OF_EVENTS, bool, False) and not any(bridge.stream.newest_first())
    candidates = [said, noted, stored] if has_expired or not is_ours else [said, noted]
    topic = max(candidates, key=lambda each: (bool(each.title), each.last_activity))
    data = _render(topic) if topic.title else b""
    if topic is not stored and data != before:
        if is_ours:
            own_files.write(home.current_context, data, 0o600, durable=False)
        else:
            Door().put(home.current_context, data, Rescue(home).keep, 0o600)
        bridge.database.note("context", digest_of(data))
        bridge.database.note(_OF_EVENTS, topic is said)
    return topic


def _parse(data: bytes) -> Topic:
    lines = decode(data)[0].splitlines()
    title = next((line[2:].strip() for line in lines if line.startswith("# ")), "")
    conclusions = [line[2:].strip() for line in lines if line.startswith("- ")]
    return Topic(title, seconds_of(team_header.value_of(data, "last_activity")), conclusions)


def _render(topic: Topic) -> bytes:
    header = ["---", "version: 1", f"last_activity: {iso_time(topic.last_activity)}", "---"]
    lines = [*header, f"# {topic.title}", "", *(f"- {conclusion}" for conclusion in topic.conclusions)]
    return MARKDOWN.join(lines).encode()
