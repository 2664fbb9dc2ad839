"""What an agent may be given in a chat that is not the user's own, or in any if it is skills-only."""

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

    @property
    def has_shared_memory(self) -> bool:
        """Whether the files in the agent's workspace are the user's, and not its own."""
        return self.manifest.entry(self.agent).access is not Access.SKILLS_ONLY

    def allows(self, path: str) -> bool:
        is_enabled = layout.skill_of(path) in self.manifest.entry(self.agent).skills
        return is_enabled or self.manifest.lets_see(self.agent, path)

    def require(self, path: str) -> None:
        if not self.allows(path):
            raise self.refusal()

    def refusal(self) -> Refusal:
        if self.has_shared_memory:
            return Refusal(WITHHELD, HOW_TO_OPEN)
        cause = f"{self.agent} has skills-only access, so the user's shared memory is closed to it."
        return Refusal(cause, "The user can open some notes to it with `sees` in manifest.json.")


def scope_of(reader: Reader, chat: Chat) -> Scope | None:
    """None if the chat may have all that the user's agents share."""
    scope = Scope(reader.manifest, chat.agent)
    return None if scope.has_shared_memory and is_own(reader, chat) else scope
