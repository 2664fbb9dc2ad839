"""The user says `agent headless claude-code on` on the desk, and dotfiles carry that permission to a bot's server.

The yes holds for one machine. So on any other, the MCP server refuses what the program itself would have refused.
"""

import shlex

from onemind_daemon.adapters.terminal import TerminalAgent
from onemind_daemon.bridge.chats import adapter_of, may_be_a_bots
from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import reader_for
from onemind_daemon.tools.caller import Caller
from onemind_daemon.tools.definitions.request import Effect


def require_own_yes(caller: Caller, effect: Effect) -> None:
    """Without the permission in its settings, the program has let the call through for a reason of the user's own."""
    with reader_for(caller.home) as reader:
        chat = caller.under_present_name(reader.manifest).chat
        adapter, agent = adapter_of(reader, chat.agent), reader.local(chat.agent)
        if not (agent and isinstance(adapter, TerminalAgent) and may_be_a_bots(reader, chat)):
            return
    if (adapter.asks_for_every_tool or effect is Effect.REPLACES) and adapter.has_permission(agent):
        raise Refusal(
            "This run has no terminal, and the user has not allowed such runs on this machine. Nothing was changed.",
            f"If only the user starts them, they can run `onemind agent headless {shlex.quote(agent.name)} on` here.",
        )
