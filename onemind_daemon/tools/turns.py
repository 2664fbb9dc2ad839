"""Which of a coding agent's turns are between the user and the model. The hook at a turn's end does not say."""

from msgspec import Struct

from onemind_daemon.adapters.terminal.runs import ends_a_task, is_notice
from onemind_daemon.bridge.channels import Bridge
from onemind_daemon.bridge.chats import Chat
from onemind_daemon.merge.records import short_id

_FACT, _MOST_SESSIONS = "turns of coding agents", 200
_TELLING = 500
"""Claude Code cuts a scheduled prompt when it lists it."""


class _Session(Struct, omit_defaults=True):
    id: str
    is_waiting: bool = False
    """The user has had no answer yet, so a notice that comes meanwhile begins no turn of its own."""
    is_unasked: bool = False
    scheduled: list[str] = []
    """Digests of the prompts that the program will send to itself."""


class Turns:
    def __init__(self, bridge: Bridge, chat: Chat) -> None:
        self._bridge, self._chat, id = bridge, chat, short_id(chat.agent, chat.session)
        known = bridge.database.fact(_FACT, list[_Session], [])
        self._others = [each for each in known if each.id != id]
        self._session = next((each for each in known if each.id == id), _Session(id))

    def begin(self, prompt: str, when: float) -> None:
        session = self._session
        if is_notice(prompt) or _digest(prompt) in session.scheduled:
            session.is_unasked = not (session.is_waiting or ends_a_task(prompt))
        else:
            session.is_waiting, session.is_unasked = True, False
            self._bridge.hear(self._chat, "user", prompt, when)
        self._save()

    def end(self, answer: str, scheduled: list[str]) -> None:
        if not self._session.is_unasked:
            self._bridge.hear(self._chat, "agent", answer)
        self._session.is_waiting, self._session.scheduled = False, list(map(_digest, scheduled))
        self._save()

    def _save(self) -> None:
        is_telling = self._session != _Session(self._session.id)
        self._bridge.database.note(_FACT, [*self._others[-_MOST_SESSIONS:], *[self._session] * is_telling])


def _digest(prompt: str) -> str:
    return short_id(prompt.strip()[:_TELLING])
