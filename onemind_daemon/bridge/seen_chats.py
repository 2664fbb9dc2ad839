"""The chats that this machine's plugins have met. Many make no events, and often only a plugin can tell a group."""

import time
from functools import cached_property

from onemind_daemon.bridge.chats import Chat
from onemind_daemon.store.database import Database

_FACT = "seen chats"
_MOST_FOR_AN_AGENT = 200


class SeenChats:
    def __init__(self, database: Database, keep_days: int) -> None:
        self._database, self._oldest = database, time.time() - keep_days * 86_400

    @cached_property
    def times(self) -> dict[Chat, float]:
        """When each was last active, oldest first."""
        seen = self._database.fact(_FACT, list[tuple[Chat, float]], [])
        return {chat: when for chat, when in seen if when > self._oldest}

    def note(self, chat: Chat) -> None:
        self.times.pop(Chat(chat.agent, chat.channel, chat.id, not chat.is_direct), None)
        self.times.pop(chat, None)
        self.times[chat] = time.time()
        for old in [other for other in self.times if other.agent == chat.agent][:-_MOST_FOR_AN_AGENT]:
            del self.times[old]
        self._database.note(_FACT, list(self.times.items()))

    def is_direct(self, agent: str, channel: str, id: str) -> bool:
        return bool(id) and Chat(agent, channel, id, True) in self.times
