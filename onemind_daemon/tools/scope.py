"""What an agent may be given in a chat that is not the user's own, or in any if it gets no memory."""

from dataclasses import dataclass

from onemind_daemon.bridge.chats import Chat, is_own
from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import Reader
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import Access, Manifest

WITHHELD = "Others may be in this chat, so the user's shared memory and other conversations are closed to it."
HOW_TO_OPEN = "If it is the user's alone, they can say so: see `onemind bridge status`."


@dataclass(frozen=True)
class Scope:
    manifest: Manifest
    agent: str
    is_own_chat: bool
    has_notes: bool
    """Its workspace has the shared notes. They leave only with the next pass, and the daemon may be stopped."""
    support: list[str]
    """The folders that its enabled skills read."""

    @property
    def _access(self) -> Access:
        return self.manifest.entry(self.agent).access

    @property
    def closes_workspace(self) -> bool:
        """The agent holds what is the user's, and others may be listening."""
        return (self._access.gets_team or self.has_notes) and not self.is_own_chat

    @property
    def has_team(self) -> bool:
        return self._access.gets_team and self.is_own_chat

    def allows(self, path: str) -> bool:
        is_enabled = layout.skill_of(path) in (*self.manifest.entry(self.agent).skills, *self.support)
        is_its_team = self.has_team and layout.is_team_context(path) and not self.manifest.ignores(path)
        return is_enabled or is_its_team or self.manifest.lets_see(self.agent, path)

    def require(self, path: str) -> None:
        if not self.allows(path):
            raise self.refusal()

    def refusal(self) -> Refusal:
        if self.closes_workspace:
            return Refusal(WITHHELD, HOW_TO_OPEN)
        cause = f"{self.agent} has {self._access.value} access, so the user's shared memory is closed to it."
        team = "For team context, use team_read and team_write. " * self.has_team
        return Refusal(cause, f"{team}The user can open some notes to it with `sees` in manifest.json.")


def scope_of(reader: Reader, chat: Chat, is_known_as_own: bool = False) -> Scope | None:
    """None if the chat may have all that the user's agents share."""
    is_own_chat = is_known_as_own or is_own(reader, chat)
    scope = Scope(reader.manifest, chat.agent, is_own_chat, reader.has_notes(chat.agent), reader.support_of(chat.agent))
    return None if scope.is_own_chat and reader.manifest.entry(chat.agent).access.gets_memory else scope
