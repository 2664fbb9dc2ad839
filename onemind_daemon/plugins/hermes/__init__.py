"""OneMind's plugin for Hermes. `onemind up` puts it here, and replaces any changes."""

import json
import os
import re
import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

if TYPE_CHECKING:
    from .. import client, hermes_speech
else:
    from . import client, hermes_speech

_WORKSPACE = Path(__file__).absolute().parents[2]
_LINE_NUMBER = re.compile(r"^ *\d+\|", re.MULTILINE)

_LOCAL = ("cli", "tui", "desktop", "acp")
_PLATFORMS = {"curator": "cron"}
_PRIVATE_TOOLS = ("memory", "session_search", "cronjob")
"""They reach the user's memory and other chats, or would run later as the user's own job."""
_CODE_TOOLS = ("terminal", "process", "read_terminal", "execute_code", "computer_use", "browser_cdp")
_URL_PARAMETERS = {"browser_navigate": "url", "vision_analyze": "image_url", "video_analyze": "video_url"}
"""They also take a file of this machine."""
_MEMORY_BLOCKS = re.compile(r"═{20,}\n(?:MEMORY|USER PROFILE)\b(?:.*(?=\nConversation started: )|.*)", re.DOTALL)

_turns: dict[str, client.Turn] = {}
"""By session and by task, since a session takes a new id when it is compressed."""
_parents: dict[str, client.Turn] = {}
"""By a subagent's session."""


def register(context: Any) -> None:
    for tool in client.ask_quietly("tools", workspace=str(_WORKSPACE)) or ():
        context.register_tool(name=tool["name"], toolset="onemind", schema=tool, handler=partial(_call, tool["name"]))
    context.register_hook("pre_llm_call", _brief)
    context.register_hook("pre_tool_call", _before_tool)
    context.register_hook("post_tool_call", _after_tool)
    context.register_hook("subagent_start", _note_parent)
    if hasattr(context, "register_middleware"):
        context.register_middleware("llm_request", _hide_memory)


def _turn_of(call: dict[str, Any]) -> client.Turn:
    """An unknown one counts as somebody else's chat."""
    session, task = (str(call.get(key) or "") for key in ("session_id", "task_id"))
    if session and task in _turns:
        _turns.setdefault(session, _turns[task])  # so that its subagents find it under its new id
    return _turns.get(session) or _turns.get(task) or client.Turn({"channel": "unknown"})


def _note_parent(parent_session_id: str = "", child_session_id: str = "", **_: object) -> None:
    if parent := _turns.get(parent_session_id):
        _parents[child_session_id] = parent


def _call(tool: str, arguments: dict[str, Any], **call: Any) -> str:
    return client.call(tool, arguments, workspace=str(_WORKSPACE), directory=_directory(), **_turn_of(call).chat)


def _brief(
    session_id: str = "", task_id: str = "", platform: str = "", is_first_turn: bool = False, **call: object
) -> object:
    if _is_background_review() and session_id in _turns:
        return None
    is_unseen = platform in ("subagent", "curator") or _is_background_review()
    if is_first_turn and not is_unseen:
        _note_soul(session_id)
    chat, speech = _chat_on(platform), hermes_speech.heard(client.words_in(call.get("user_message")), _kind_of(call))
    # A job has a channel of its own, so its briefing uses up nothing of the user's.
    is_briefed = not is_unseen and (speech.speaker is hermes_speech.Speaker.PERSON or chat["channel"] == "cron")
    details = {"workspace": str(_WORKSPACE), "first": is_first_turn, "briefed": is_briefed}
    details |= {"session": session_id, "said": speech.words}
    parent = _parents.get(session_id)
    turn = parent or client.begin_turn(chat, _turns.get(session_id), platform in _LOCAL, (), **details)
    _turns.update(dict.fromkeys(filter(None, (session_id, task_id)), turn))
    return {"context": turn.briefing} if turn.briefing and not parent else None


def _kind_of(call: dict[str, Any]) -> str:
    """The history ends with this turn's message."""
    match call.get("conversation_history"):
        case [*_, {"role": "user", "display_kind": str(kind)}]:
            return kind
    return ""


def _hide_memory(request: dict[str, Any], **call: Any) -> object:
    """Hermes's two lists are in its system prompt, whichever form the provider's request has."""

    def without(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(without, value))
        return _MEMORY_BLOCKS.sub("", value) if isinstance(value, str) else value

    return {"request": without(request)} if _turn_of(call).closed else None


def _is_background_review() -> bool:
    """It replays the conversation unseen, and would use up the unread events."""
    return threading.current_thread().name == "bg-review"


def _chat_on(platform: str) -> dict[str, object]:
    is_worker = (
        os.environ.get("HERMES_KANBAN_TASK") or os.environ.get("HERMES_SESSION_SOURCE") in hermes_speech.UNATTENDED
    )
    if is_worker and platform in _LOCAL:
        return {"channel": "cron"}
    channel = _PLATFORMS.get(platform, platform or "unknown")
    try:
        from gateway.session_context import get_session_env
    except ImportError:
        return {"channel": channel}
    kind = str(get_session_env("HERMES_SESSION_KEY", "")).split(":")[3:4]  # agent:main:telegram:dm:42
    return {"channel": channel, "chat": str(get_session_env("HERMES_SESSION_CHAT_ID", "")), "direct": kind == ["dm"]}


def _before_tool(
    tool_name: str = "", args: dict[str, Any] | None = None, task_id: str = "", **call: Any
) -> dict[str, str] | None:
    arguments, turn = args or {}, _turn_of({"task_id": task_id, **call})
    if turn.closed and tool_name in _PRIVATE_TOOLS:
        objection = turn.closed
    elif tool_name == "skill_manage" and arguments.get("action") == "create" and arguments.get("category"):
        objection = "Create it again without a category: only skills at the top of the folder reach the other agents."
    elif changes := _changes(tool_name, arguments, task_id):
        objection = turn.objection("guard", **_about(call), **changes)
    elif turn.limited and (opened := _opened(tool_name, arguments, task_id)):
        objection = turn.objection("open", **_about(call), **opened)
    else:
        return None
    return {"action": "block", "message": objection} if objection else None


def _after_tool(
    tool_name: str = "", args: dict[str, Any] | None = None, task_id: str = "", result: str = "", **call: Any
) -> None:
    arguments = args or {}
    if call.get("status", "ok") != "ok":
        if changes := _changes(tool_name, arguments, task_id):
            client.ask_quietly("failed", **_about(call), **changes)
    elif tool_name in ("read_file", "skill_view"):
        is_skill = tool_name == "skill_view"
        path = _in_skill(arguments) if is_skill else _resolved(arguments.get("path"), task_id)
        if client.is_inside(_WORKSPACE, path) and (shown := json.loads(result).get("content")):
            shown = shown if is_skill else _LINE_NUMBER.sub("", shown)
            client.ask_quietly("read", **_about(call), paths=[path], shown=shown)


def _note_soul(session: str) -> None:
    """A session keeps the prompt that it began with."""
    try:
        from agent.prompt_builder import load_soul_md
    except ImportError:
        return
    if soul := load_soul_md():
        client.ask_quietly("read", **_about({"session_id": session}), paths=[str(_WORKSPACE / "SOUL.md")], prompt=soul)


def _about(call: dict[str, Any]) -> dict[str, str]:
    session, call_id = (str(call.get(key) or "") for key in ("session_id", "tool_call_id"))
    suffix = " review" if _is_background_review() else ""  # what it reads, the conversation has not seen
    return {"workspace": str(_WORKSPACE), "session": session + suffix, "call": call_id}


def _changes(tool: str, arguments: dict[str, Any], task: str) -> dict[str, object]:
    """Empty for a tool that writes no file."""
    if tool not in ("write_file", "patch", "skill_manage"):
        return {}
    if tool == "patch" and arguments.get("mode") == "patch":
        return {"patch": str(arguments.get("patch") or ""), "directory": _resolved(".", task)}
    path = _in_skill(arguments) if tool == "skill_manage" else _resolved(arguments.get("path"), task)
    action = arguments.get("action") if tool == "skill_manage" else tool
    if action == "patch":
        return {"changes": [client.edit(path, *map(arguments.get, ("old_string", "new_string", "replace_all")))]}
    if action in ("write_file", "edit"):
        return {"changes": [client.whole_file(path, arguments.get("file_content") or arguments.get("content"))]}
    return {"paths": [path]}


def _opened(tool: str, arguments: dict[str, Any], task: str) -> dict[str, object]:
    """Empty for a tool that reads no file."""
    if tool in _CODE_TOOLS:
        command = str(arguments.get("command") or arguments.get("code") or "")
        return {"command": command, "directory": _resolved(arguments.get("workdir"), task)}
    if tool in _URL_PARAMETERS:
        url = str(arguments.get(_URL_PARAMETERS[tool]) or "").strip()
        path = url2pathname(urlsplit(url).path) if url.lower().startswith("file:") else url
        return {} if re.match(r"\w{2,}:", path) else {"paths": [_resolved(path, task)]}
    return {"paths": [_resolved(arguments.get("path"), task)]} if tool in ("read_file", "search_files") else {}


def _in_skill(arguments: dict[str, Any]) -> str:
    return str(_WORKSPACE / "skills" / str(arguments.get("name")) / str(arguments.get("file_path") or "SKILL.md"))


def _resolved(path: object, task: str) -> str:
    """A relative path follows the task's terminal, which only Hermes can tell."""
    try:
        from tools.environments.local import _msys_to_windows_path
        from tools.file_tools import _resolve_base_dir

        base, path = str(_resolve_base_dir(task or "default")), _msys_to_windows_path(str(path or ""))
    except (ImportError, TypeError):
        base = _directory()
    return os.path.join(base, os.path.expanduser(str(path or "")))


def _directory() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("TERMINAL_CWD") or "."))
