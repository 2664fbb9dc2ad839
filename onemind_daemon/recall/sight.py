"""Which passages an agent may be given. The index has them all, so every search asks here."""

import time
from collections.abc import Callable, Container
from dataclasses import dataclass, field

from onemind_daemon.bridge.channels import Bridge
from onemind_daemon.bridge.chats import Chat, adapter_of
from onemind_daemon.bridge.events import Event
from onemind_daemon.recall.conversations import Conversation
from onemind_daemon.recall.index import CONVERSATION
from onemind_daemon.recall.notes import FACT_FILES
from onemind_daemon.recall.own_notes import OWN_NOTE, prefix_of
from onemind_daemon.store import layout

ANY_PROJECT = "*"
_LONGEST_TURN_S = 3600


@dataclass(frozen=True)
class Asker:
    agent: str = ""
    """Without one it is the user, who sees everything."""
    channel: str = "console"
    only: Callable[[str], bool] | None = None
    """For one that may not have all that is shared: which notes it may. It hears of no conversation."""
    hears: Callable[[Event], bool] | None = None
    """Narrows the conversations further."""
    wants_notes: bool = True
    project: str = ""
    """The one that a coding agent is working in. With `ANY_PROJECT` it finds the memory of all that are shared."""
    session: str = ""
    """The one in which it asks, if its framework says so."""
    own_folder: str = ""
    """Where it keeps its notes on the project that it is working in, if that is not shared."""


@dataclass
class Sight:
    bridge: Bridge
    asker: Asker
    outdated: Container[str]
    _verdicts: dict[str, bool] = field(default_factory=dict)

    def shows(self, source: str, is_persona: bool) -> bool:
        if source not in self._verdicts:
            self._verdicts[source] = self._hears(source) if source[0] == CONVERSATION else self._gets(source)
        is_withheld = is_persona and self.asker.agent and adapter_of(self.bridge.reader, self.asker.agent).is_coding
        return self._verdicts[source] and not is_withheld

    def conversation(self, source: str) -> Event | None:
        """As an event with no text, and with today's verdict on whether the chat is the user's own."""
        chat = Chat(self.asker.agent, self.asker.channel, project=self.asker.project)
        return next(self.bridge.heard_by(chat, [Conversation.named(source).as_event()]), None)

    def is_being_answered(self, position: int) -> bool:
        """Hooks record a message before the model answers it. A search for its words would find it first."""
        asker, event = self.asker, self.bridge.stream.at(position)
        if not (event and event.role == "user" and event.session and asker.session in ("", event.session)):
            return False
        is_here = (event.machine, event.agent, event.channel) == (self.bridge.machine, asker.agent, asker.channel)
        if not is_here or event.time < time.time() - _LONGEST_TURN_S:
            return False
        return all(later.session != event.session for later in self.bridge.stream.after(position))

    def _hears(self, source: str) -> bool:
        asker, rules = self.asker, self.bridge.rules
        if asker.only:
            return False
        event = self.conversation(source)
        return bool(event and rules.keeps_text(event.agent, event.channel) and (not asker.hears or asker.hears(event)))

    def _gets(self, path: str) -> bool:
        reader, asker, name = self.bridge.reader, self.asker, path.rpartition("/")[2]
        if path.startswith(OWN_NOTE):
            return bool(asker.own_folder) and path.startswith(prefix_of(asker.own_folder))
        if not asker.wants_notes or path in self.outdated or reader.manifest.ignores(path):
            return False
        if asker.only:
            return asker.only(path)
        if asker.agent and (project := layout.project_in(path)):
            return asker.project in (project, ANY_PROJECT) and adapter_of(reader, asker.agent).is_coding
        has_versions = path in FACT_FILES or path.startswith("agents/")
        return not (asker.agent and has_versions) or path == reader.version_for(asker.agent, name)
