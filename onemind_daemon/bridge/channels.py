"""Recording conversations, and handing each reader what it has not heard."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.activity import Message
from onemind_daemon.bridge import chats
from onemind_daemon.bridge.chats import Chat
from onemind_daemon.bridge.conversations import Conversation, conversations_in
from onemind_daemon.bridge.events import (
    EXCERPT,
    LONGEST_NAME,
    LONGEST_TEXT,
    Event,
    is_cut_inside,
    one_line,
    shortened,
    without_secrets,
)
from onemind_daemon.bridge.seen_chats import SeenChats
from onemind_daemon.bridge.stream import SCHEMA, Stream
from onemind_daemon.disk import own_files
from onemind_daemon.disk.reading import reason_of
from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.local.reader import Reader
from onemind_daemon.merge.records import short_id
from onemind_daemon.store import search_index
from onemind_daemon.store.access import require_reader, require_writer
from onemind_daemon.store.clock import LATEST_TIME
from onemind_daemon.store.database import Database
from onemind_daemon.store.forgotten import Forgotten
from onemind_daemon.store.manifest import Access
from onemind_daemon.store.phrases import Phrases
from onemind_daemon.store.settings import Agent

_CHECKED = "checked for forgotten text"
_USED = "bridge.used"
_TITLE = 80
_ANSWERING_S, _LONGEST_TURN_S = 300, 3600


class _Source(Struct):
    cursor: int = 0
    signature: str = ""
    heard_until: float = 0
    """The time of the newest message so far. It tells what is new when the cursor no longer can."""
    problem: Problem | None = None
    unfinished: list[int] = []


class Bridge:
    def __init__(self, reader: Reader, database: Database) -> None:
        self.reader, self.database, self.rules = reader, database, reader.manifest.bridge
        self.machine = reader.setup.identity.machine
        self._forgotten = Forgotten(reader.home)
        self.stream = Stream(database, reader.store, reader.machine_id, self.machine, reader.manifest)
        self.seen = SeenChats(database, self.rules.keep_days)
        self.problems: list[Problem] = []
        self._is_own_by_kind = cache(partial(chats.is_own_by_kind, reader))  # it may read a framework's settings

    def collect(self) -> None:
        # After the loss of the database nobody knows what was not to be recorded, so no backlog is taken.
        was_used = (self.reader.home.root / _USED).exists()
        since = self.database.fact("since", float, time.time() if was_used else 0.0)
        self.database.note("since", since)
        for agent in self.reader.setup.agents:
            if ADAPTERS[agent.framework].activity_files:
                self._collect_from(agent, since)

    def _collect_from(self, agent: Agent, since: float) -> None:
        """What is said while it may not be recorded is passed over for good."""
        adapter, key = ADAPTERS[agent.framework], f"source {agent.folder}"
        source = self.database.fact(key, _Source, _Source(heard_until=since))
        statuses = (file.stat() for file in map(agent.folder.joinpath, adapter.activity_files) if file.exists())
        try:
            signature = str([(status.st_size, status.st_mtime_ns) for status in statuses])
        except OSError:
            signature = ""
        if not signature or signature != source.signature or source.problem:
            activity = adapter.activity(agent.folder, source.cursor, source.unfinished)
            oldest = time.time() - self.rules.keep_days * 86_400
            if activity.is_backlog:
                oldest = max(oldest, source.heard_until)
            for message in activity.messages:
                if message.time > oldest:
                    self._add(self._chat_of(agent, message), message)
            heard_until = max([source.heard_until, *(message.time for message in activity.messages)])
            source = _Source(activity.cursor, signature, heard_until, activity.problem, activity.unfinished)
            self.database.note(key, source)
        if source.problem and self._may_record(agent.name, ""):
            self.problems.append(source.problem)

    def _chat_of(self, agent: Agent, message: Message) -> Chat:
        place = agent.name, message.channel, message.chat
        is_direct = (
            message.is_direct or ADAPTERS[agent.framework].is_direct(message.chat) or self.seen.is_direct(*place)
        )
        return Chat(*place, is_direct, message.session)

    def _may_record(self, agent: str, channel: str) -> bool:
        return self.reader.manifest.entry(agent).access is Access.FULL and self.rules.covers(agent, channel)

    def _add(self, place: Chat, message: Message) -> None:
        if not self._may_record(place.agent, place.channel):
            return
        id = short_id(self.machine, place.agent, place.channel, place.id, message.time, message.role, len(message.text))
        title = text = ""
        if self.rules.keeps_text(place.agent, place.channel):
            title = shortened(one_line(self._fit_to_keep(message.title)), _TITLE)
            text = shortened(self._fit_to_keep(message.text), LONGEST_TEXT)
        if place.first_name not in ("", place.project):
            self.stream.rename_project(place.first_name, place.project[:LONGEST_NAME])
        names = {"channel": place.channel, "chat": place.id, "session": place.session}
        names |= {"project": (work := self._work_of(place)).project, "branch": work.branch}
        event = Event(
            id,
            min(max(message.time, 0), LATEST_TIME),
            self.machine,
            place.agent,
            title=title,
            role=message.role,
            text=text if message.role else one_line(text),
            own=self._is_own_by_kind(place),
            is_whole=bool(message.role) and (len(text) > EXCERPT or text != one_line(text)),
            picks="",
            erases=(),
            **{key: name[:LONGEST_NAME] for key, name in names.items()},
        )
        self.stream.add(event)

    def _work_of(self, place: Chat) -> Chat | Event:
        """Whose project counts. A model may change its directory, or delete it, and goes on knowing what it has read.

        So a session never leaves a project for none, and stays for good in one that is not shared.
        """
        before = place.directory and self._said_before(place)
        if not before or before.project == place.project:
            return place
        return place if place.project and self._travels(before) else before

    def _said_before(self, place: Chat) -> Event | None:
        """In its session. A tool's call may not name that, and then belongs to the message that is being answered."""
        if place.session:
            return self.stream.latest_in(place.agent, place.session[:LONGEST_NAME])
        recent = takewhile(lambda event: event.time > time.time() - _LONGEST_TURN_S, self.stream.newest_first())
        last = next((e for e in recent if e.role and e.conversation[:2] == (self.machine, place.agent)), None)
        return last if last and last.role == "user" and not place.project else None

    def hear(self, chat: Chat, role: str, text: str, when: float | None = None) -> None:
        """One message that a hook or a plugin has passed on. `role` is `user` or `agent`."""
        if text.strip():
            self._add(chat, Message(when or time.time(), chat.channel, chat.id, "", role, text))

    def record(self, chat: Chat, text: str, title: str = "") -> None:
        require_writer(self.reader.manifest, chat.agent)
        if not text.strip() or not chat.channel.strip():
            raise Refusal("An event needs a text and a channel. Nothing was recorded.", "Give both.")
        if not self.rules.covers(chat.agent, chat.channel):
            cause = f"The bridge is off for {chat.agent} on {chat.channel}. Nothing was recorded."
            raise Refusal(cause, "Change `bridge` in manifest.json if that is wrong.")
        self._add(chat, Message(time.time(), chat.channel, chat.id, title, "", text))

    def pick(self, conversation: Conversation) -> None:
        """It is the latest from now on, for whoever may hear of it."""
        pick = replace(conversation.last, title="", text="", role="", is_whole=False, picks=conversation.id)
        self.stream.add(replace(pick, id=os.urandom(7).hex(), time=time.time(), machine=self.machine))

    def conversations(self, chat: Chat) -> list[Conversation]:
        """The user's own that this chat may hear of, the latest first."""
        events = list(self.heard_by(chat, self.stream.newest_first(with_picks=True)))
        here = (e for e in events if e.conversation[:3] == (self.machine, chat.agent, chat.channel) and e.role)
        # The message that the agent is answering, such as "continue with my tax return", is not what it looks for.
        if (asking := next(here, None)) and asking.role == "user" and asking.time > time.time() - _ANSWERING_S:
            events.remove(asking)
        return conversations_in(events)

    def hearers_of(self, conversation: Conversation) -> list[str]:
        """The agents with which it can be continued."""
        reader, last = self.reader, conversation.last
        agents = (name for name, entry in reader.manifest.agents.items() if entry.access.gets_memory)
        near = (name for name in agents if self._travels(last) or reader.local(name))
        return [name for name in near if any(self.heard_somewhere_by(Chat(name), [last]))]

    def note_chat(self, chat: Chat) -> None:
        if chat.channel and self.rules.covers(chat.agent, chat.channel):
            self.seen.note(Chat(chat.agent, chat.channel[:LONGEST_NAME], chat.id[:LONGEST_NAME], chat.is_direct))

    def require_own(self, chat: Chat) -> None:
        require_reader(self.reader.manifest, chat.agent)
        if chats.may_be_a_bots(self.reader, chat):
            cause = (
                "This run has no terminal, and may be for someone else, so it is told nothing of other conversations."
            )
            raise Refusal(
                cause, f"If only the user starts such runs, they can run `onemind agent headless {chat.agent} on`."
            )
        if not chats.is_own(self.reader, chat):
            cause = f"Others may be in this chat on {chat.channel}, so it is told nothing of other conversations."
            raise Refusal(cause, "If it is the user's alone, they can say so: see `onemind bridge status`.")

    def visible(self, events: Iterable[Event]) -> Iterator[Event]:
        """Each with today's verdict on its chat. Today's rules also hide what was recorded under yesterday's."""
        verdict = cache(self._is_own)
        for event in events:
            if self._may_record(event.agent, event.channel) and (event.machine == self.machine or self._travels(event)):
                yield replace(event, own=verdict(Chat(event.agent, event.channel, event.chat), event.own))

    def _is_own(self, chat: Chat, was_own: bool | None) -> bool:
        """Only the agent's own machine knows its settings, so its verdict at the time of speaking stands."""
        reader = self.reader
        if chats.is_listed(reader, chat) or chats.is_local(reader, chat):
            return True
        return chats.seems_own(reader, chat) if was_own is None else was_own

    def _travels(self, event: Event) -> bool:
        return not event.project or self.reader.manifest.shares_project(event.project)

    def hears_all(self, agent: str) -> bool:
        return self.rules.to_coding_agents or not chats.adapter_of(self.reader, agent).is_coding

    def heard_by(self, chat: Chat, events: Iterable[Event]) -> Iterator[Event]:
        return (event for event in self.heard_somewhere_by(chat, events) if self.is_told_in(chat, event))

    def is_told_in(self, chat: Chat, event: Event) -> bool:
        """A project that is not shared is told of only in that project. Anywhere else the answer would travel."""
        return not chat.agent or event.project == chat.project or self._travels(event)

    def heard_somewhere_by(self, chat: Chat, events: Iterable[Event]) -> Iterator[Event]:
        """In whichever project. Without an agent it is the user, who hears all.

        Unless the user wants more, a coding agent hears only what coding agents have recorded. Any other agent works
        in no project, and so hears of none that is not shared.
        """
        is_coding = cache(lambda agent: chats.adapter_of(self.reader, agent).is_coding)
        if not chat.agent:
            return self.visible(events)
        if chats.may_be_a_bots(self.reader, chat) or not self.rules.covers(chat.agent, chat.channel):
            return iter(())
        if not is_coding(chat.agent):
            return filter(self._travels, self.visible(events))
        return (event for event in self.visible(events) if self.rules.to_coding_agents or is_coding(event.agent))

    def note_briefed(self, agent: str) -> None:
        self.database.note(f"briefed {agent}", time.time())

    def last_briefed(self, agent: str) -> float:
        """On this machine. 0 if it never was."""
        return self.database.fact(f"briefed {agent}", float, 0.0)

    def forget(self, phrases: Phrases, lines: Sequence[str] = (), after: int = 0) -> int:
        """Returns how many events it erased. Given the `lines` themselves, it finds one that an excerpt cut in two."""

        def holds(text: str) -> bool:
            return bool(phrases.find(text.encode())) or any(is_cut_inside(text.lower(), line.lower()) for line in lines)

        if ids := tuple(event.id for event in self.stream.after(after) if holds(event.text) or holds(event.title)):
            self.stream.add(Event(os.urandom(7).hex(), time.time(), self.machine, "", "", erases=ids))
        return len(ids)

    def keep_forgotten_out(self) -> None:
        """Of the events that came since the last call, or of all if more was forgotten meanwhile."""
        if phrases := self._forgotten.phrases:
            keys, position = self.database.fact(_CHECKED, tuple[set[str], int], (set(), 0))
            self.forget(phrases, after=position if phrases.keys <= keys else 0)
            self.database.note(_CHECKED, (phrases.keys, self.stream.position))

    def _fit_to_keep(self, text: str) -> str:
        text = shortened(text, 2 * LONGEST_TEXT)  # masking takes time. A secret that this cuts is left out later
        return without_secrets(self._forgotten.scrubbed("", text.encode(errors="replace")).decode())

    def exchange(self) -> None:
        self.stream.apply_rules()
        if self.reader.pause:
            return
        try:
            self.stream.exchange()
        except OSError as error:
            message = f"The bridge cannot write to the store: {reason_of(error)}. Events are kept here meanwhile."
            self.problems.append(Problem("_onemind", message, "Make the store writable, or free some space."))


@contextlib.contextmanager
def bridge_for(reader: Reader) -> Iterator[Bridge]:
    """Up to date on entry, and published on leaving. One process has it at a time."""
    with contextlib.closing(Database.open(reader.home.bridge, (SCHEMA,))) as database:
        database.execute("BEGIN IMMEDIATE")
        bridge = Bridge(reader, database)
        bridge.collect()
        bridge.exchange()
        position = bridge.stream.position
        bridge.keep_forgotten_out()
        try:
            yield bridge
        finally:
            if bridge.stream.position != position:
                bridge.exchange()
            scrub = database.fact("scrub", bool, False)
            database.note("scrub", False)
            if scrub:
                database.empty_log()
                search_index.discard(reader.home.root, search_index.RECALL)
            else:
                database.commit()
            if not (marker := reader.home.root / _USED).exists():
                own_files.write(marker, b"", durable=False)
