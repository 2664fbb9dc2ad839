"""What a hook is told, and what that says about the run that it belongs to."""

import re
from dataclasses import dataclass

from msgspec import Struct

ADDED = re.compile(r"(?s)<(hook_context|system-reminder|ide_opened_file|ide_selection)>.*?</\1>")
"""What a program or an editor puts around the user's words."""

_NOTICE = re.compile(
    r"(?:\[[^]]{1,80}\]\s*)?<(?:task-notification|subagent_notification|(?:teammate|agent|cross-session)-message"
    r"|system-note|wake|relay|tick|heartbeat|channel|mcp-[\w-]+|(?:local-)?command-\w+|bash-\w+|hook_prompt)[\s>]"
)
_END_OF_TASK = re.compile(r"(?s)<task-notification>.*<status>(?:completed|failed)<|<subagent_notification>")


class Wakeup(Struct):
    prompt: str = ""


class HookEvent(Struct):
    hook_event_name: str = ""
    session_id: str = ""
    cwd: str = ""
    transcript_path: str | None = ""
    agent_id: str | None = None
    """Only a subagent has one."""
    prompt: str = ""
    last_assistant_message: str | None = None
    prompt_response: str = ""
    session_crons: list[Wakeup] = []
    """The prompts that Claude Code is going to send to itself."""


@dataclass(frozen=True)
class Run:
    is_attended: bool = False
    """Known to be in a terminal or an editor. Any other may be a bot's."""
    session: str = ""
    directory: str = ""
    is_off_the_record: bool = False
    """The user has asked the program to keep nothing of it."""


def is_notice(prompt: str) -> bool:
    """The program, a tool or another agent is speaking in the user's place."""
    return bool(_NOTICE.match(prompt))


def ends_a_task(notice: str) -> bool:
    """The model's answer to such a notice is the outcome of what the user had asked for."""
    return bool(_END_OF_TASK.match(notice.lstrip()))
