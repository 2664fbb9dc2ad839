"""Where to pick up. Each machine keeps its answer in current_context.md, which is never synced."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

from msgspec.structs import replace

from onemind_daemon.bridge.channels import Bridge
from onemind_daemon.bridge.chats import Chat
from onemind_daemon.bridge.conversations import Conversation, conversations_in
from onemind_daemon.bridge.events import Event, one_line, shortened
from onemind_daemon.disk import own_files
from onemind_daemon.disk.door import Door
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import team_header
from onemind_daemon.store.clock import iso_time, seconds_of
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.text.encoding import decode

_RECENT_EVENTS, _MOST_NOTES, _MOST_CONCLUSIONS = 120, 3, 3
_LONGEST_NOTE, _LONGEST_CONCLUSION = 1200, 1000
_OF_EVENTS, _SOURCE = "the context is from events", "the context's chat"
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


def latest_topic(bridge: Bridge, chat: Chat, newest: Conversation | None, notes: list[Note]) -> Topic:
    """The latest of: that conversation, the newest daily note, and what this machine last knew."""
    said, noted = topic_of(newest) if newest else Topic(), _of_notes(notes)
    # current_context.md may be about a personal chat, and any agent may read it.
    is_heard = bridge.hears_all(chat.agent) and bridge.rules.covers(chat.agent, chat.channel)
    return _keep(bridge, said, noted) if is_heard and not (newest and newest.last.project) else _latest([said, noted])


def follow(bridge: Bridge) -> None:
    recent = bridge.visible(bridge.stream.newest_first(with_picks=True))
    events = (event for event in recent if event.own and not event.project)
    found = conversations_in(newest := list(islice(events, _RECENT_EVENTS)))
    if any(event.picks and event.time > (found[0].active if found else 0) for event in newest):
        found = conversations_in([*newest, *events])  # the one that was picked began earlier
    latest = topic_of(found[0]) if found else Topic()
    if latest.title or bridge.database.fact(_OF_EVENTS, bool, False):
        _keep(bridge, latest, Topic())


def topic_of(conversation: Conversation) -> Topic:
    answers = conversation.answers[-_MOST_CONCLUSIONS:]
    conclusions = [shortened(one_line(event.as_excerpt.text), _LONGEST_CONCLUSION) for event in answers]
    source = replace(conversation.last, title="", text="")
    return Topic(conversation.topic, conversation.active, conclusions, source)


def recent_notes(bridge: Bridge) -> list[Note]:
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
