"""OneMind's plugin for QwenPaw. `onemind up` puts it here, and replaces any changes."""

import asyncio
import contextlib
import inspect
import json
import os
from collections import deque
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .. import client, qwenpaw_speech
else:
    from . import client, qwenpaw_speech

_RENAMED = {"memory_search": "shared_memory_search"}
"""QwenPaw has a tool of that name, for one workspace's notes."""
_TYPES = {"string": str, "boolean": bool, "integer": int}
_FILE_TOOLS = ("read_file", "write_file", "edit_file", "append_file")
_PROMPT_FILES = ("AGENTS.md", "SOUL.md", "PROFILE.md")
_CODE_PARAMETERS = {"execute_shell_command": "command", "browser": "code", "delegate_external_agent": "message"}
"""The browser is driven with Python, and an external agent has a shell of its own."""
_PATH_PARAMETERS = {
    **dict.fromkeys((*_FILE_TOOLS, "send_file_to_user", "lsp"), "file_path"),
    **dict.fromkeys(("grep_search", "glob_search", "ast_search"), "path"),
    **{f"view_{kind}": f"{kind}_path" for kind in ("image", "video", "audio")},
}
_ERRAND_TOOLS = ("chat_with_agent", "submit_to_agent")
_PRIVATE_TOOLS = ("memory_search", "recall_history", "recall_history_python", "run_tool_batch")
"""They reach the user's notes and other chats, or call other tools unseen."""

_turns: dict[tuple[str, str], client.Turn] = {}
"""By agent and session."""
_errands: deque[tuple[str, str, client.Turn]] = deque(maxlen=200)
"""What an agent has lately asked of another, and in which turn. The other is told only who asks."""


class Plugin:
    def register(self, api: Any) -> None:
        for tool in client.ask_quietly("tools") or ():
            function = _function_for(tool)
            summary = tool["description"].partition(".")[0]
            api.register_tool(function.__name__, function, description=summary, enabled=True, tool_type="internal")
        if hasattr(api, "register_runtime_hook"):  # QwenPaw 1 has none
            api.register_runtime_hook(_briefing_hook())
            api.register_middleware(_file_watch)


def _turn_of(agent: str, session: str) -> client.Turn:
    """An unknown one counts as somebody else's chat."""
    return _turns.get((agent, session)) or client.Turn({"channel": "unknown"})


def _function_for(tool: dict[str, Any]) -> Any:
    """QwenPaw describes a tool to the model by its function's signature and docstring."""

    async def call(**arguments: object) -> str:
        from qwenpaw.app import agent_context
        from qwenpaw.config.context import get_current_workspace_dir

        chat = _turn_of(agent_context.get_current_agent_id(), agent_context.get_current_session_id()).chat
        workspace = str(get_current_workspace_dir())
        caller = {"workspace": workspace, "directory": workspace, **chat}
        return await asyncio.to_thread(client.call, tool["name"], arguments, **caller)

    parameters = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=schema.get("default", inspect.Parameter.empty),
            annotation=_TYPES.get(schema.get("type"), str),
        )
        for name, schema in tool["parameters"]["properties"].items()
    ]
    call.__name__ = call.__qualname__ = _RENAMED.get(tool["name"], tool["name"])
    call.__doc__, call.__annotations__ = tool["description"], {p.name: p.annotation for p in parameters}
    vars(call)["__signature__"] = inspect.Signature(parameters)
    return call


def _briefing_hook() -> object:
    from qwenpaw.runtime.hooks import HookBase, HookResult
    from qwenpaw.runtime.phases import Phase

    class Briefing(HookBase):  # type: ignore[misc]
        name, phase = "onemind_briefing", Phase.PRE_EXECUTE

        async def run(self, context: Any) -> object:
            _turns[context.agent_id, context.session_id] = turn = await asyncio.to_thread(_begin_turn, context)
            if turn.briefing:
                context.inject_context(turn.briefing)
            if turn.closed and isinstance(origin := getattr(context.agent, "_request_context", None), dict):
                # For a heartbeat QwenPaw neither searches the notes by itself, nor writes the chat into them.
                origin["source"] = "heartbeat"
            return HookResult()

    return Briefing()


def _begin_turn(context: Any) -> client.Turn:
    chat, last = _chat_of(context), _turns.get((context.agent_id, context.session_id))
    origin = getattr(context.request, "request_context", None) or {}
    typed = qwenpaw_speech.typed_in(_said_in(context))
    is_errand = origin.get("_spawn_subagent") or origin.get("root_agent_id") or origin.get("source") == "mail_monitor"
    is_unseen = is_errand or typed is None
    paths = list(_prompt_files(context, context.agent_config))
    details = {"workspace": str(context.workspace_dir), "first": not context.session_state, "briefed": not is_unseen}
    details |= {"session": str(context.session_id), "said": "" if is_unseen else typed}
    return client.begin_turn(chat, last, chat["channel"] == "console", paths, **details)


def _said_in(context: Any) -> str:
    return "".join(message.get_text_content() or "" for message in context.input_msgs)


def _file_watch(context: Any, settings: Any) -> object:
    """Tells OneMind what the model reads and writes, and keeps from it what is closed. There is one for each turn."""
    from agentscope.message import TextBlock, ToolResultState
    from agentscope.middleware import MiddlewareBase
    from agentscope.tool import ToolResponse

    workspace, names = str(context.workspace_dir), _prompt_files(context, settings)
    texts = {path: _as_in_prompt(workspace, name) for path, name in names.items()}  # as the prompt is built
    about = {"workspace": workspace, "session": str(context.session_id)}

    async def ask(what: str, **details: object) -> Any:
        return await asyncio.to_thread(client.ask_quietly, what, **about, **details)

    async def objection_to(call: Any, changes: list[dict[str, object]]) -> str:
        turn = _turn_of(context.agent_id, context.session_id)
        _note_errand(call, context.agent_id, turn)
        if turn.closed and call.name in _PRIVATE_TOOLS:
            return turn.closed
        if changes:
            return await asyncio.to_thread(turn.objection, "guard", **about, call=call.id, changes=changes)
        if turn.limited and (opened := _opened(call, workspace)):
            what = "guard" if call.name in _FILE_TOOLS[1:] else "open"
            return await asyncio.to_thread(turn.objection, what, **about, **opened)
        return ""

    class FileWatch(MiddlewareBase):  # type: ignore[misc]
        prompt_noted: asyncio.Task[Any] | None = None

        async def on_system_prompt(self, agent: object, current_prompt: str) -> str:
            for path in names.keys() & _turn_of(context.agent_id, context.session_id).hidden:
                current_prompt = _without(current_prompt, names[path], texts[path])
            if not self.prompt_noted:  # while the model thinks
                self.prompt_noted = asyncio.create_task(ask("read", paths=list(names), prompt=current_prompt))
            return current_prompt

        async def on_acting(self, agent: object, input_kwargs: Any, next_handler: Any) -> AsyncIterator[Any]:
            call = input_kwargs["tool_call"]
            path, changes = _file_call(call, workspace)
            if path and self.prompt_noted:
                await asyncio.wait([self.prompt_noted])
            if objection := await objection_to(call, changes):
                yield ToolResponse(id=call.id, content=[TextBlock(text=objection)], state=ToolResultState.ERROR)
                return
            async for item in next_handler():
                if path and isinstance(item, ToolResponse):
                    if changes and item.state != ToolResultState.SUCCESS:
                        await ask("failed", call=call.id, changes=changes)
                    elif not changes and item.state == ToolResultState.SUCCESS:
                        shown = "\n".join(getattr(block, "text", "") for block in item.content)
                        await ask("read", paths=[path], shown=shown)
                yield item

    return FileWatch()


def _file_call(call: Any, workspace: str) -> tuple[str, list[dict[str, object]]]:
    """The file in the workspace that a call is about, if any, and what it will change there."""
    if call.name not in _FILE_TOOLS:
        return "", []
    try:
        from qwenpaw.agents.tools.file_io import _resolve_file_path

        given = json.loads(call.input, strict=False)
        path = _resolve_file_path(given["file_path"])
    except (ImportError, ValueError, LookupError, TypeError):
        return "", []
    if not client.is_inside(workspace, path):
        return "", []
    changes = {
        "write_file": [client.whole_file(path, given.get("content"))],
        "edit_file": [client.edit(path, given.get("old_text"), given.get("new_text"), everywhere=True)],
        "append_file": [client.edit(path, "", given.get("content"))],
    }
    return path, changes.get(call.name, [])


def _opened(call: Any, workspace: str) -> dict[str, object]:
    """Empty for a tool that names no file. Whatever cannot be understood counts as the whole workspace."""
    if call.name not in (*_PATH_PARAMETERS, *_CODE_PARAMETERS):
        return {}
    try:
        from qwenpaw.agents.tools.file_io import _resolve_file_path

        given = json.loads(call.input, strict=False)
        if call.name in _CODE_PARAMETERS:
            command = str(given.get(_CODE_PARAMETERS[call.name]) or "")
            return {"command": command, "directory": _resolve_file_path(given.get("cwd") or ".")}
        path = _resolve_file_path(given.get(_PATH_PARAMETERS[call.name]) or ".")
        climbed = Path(given["pattern"]).parts.count("..") if call.name == "glob_search" else 0
        return {"paths": [os.path.join(path, *[".."] * climbed)]}
    except (ImportError, ValueError, LookupError, TypeError, AttributeError):
        return {"paths": [workspace]}


def _prompt_files(context: Any, settings: Any) -> dict[str, str]:
    """Their names, by their paths."""
    names = getattr(settings, "system_prompt_files", None) or _PROMPT_FILES
    return {os.path.join(str(context.workspace_dir), name): name for name in names}


def _as_in_prompt(workspace: str, name: str) -> str:
    try:
        from qwenpaw.runtime.prompt_contributors import _read_prompt_file
    except ImportError:
        return ""
    return str(_read_prompt_file(Path(workspace), name) or "")


def _without(prompt: str, name: str, text: str) -> str:
    """If the file has changed since the prompt was built, nothing shows where it ends, so all that follows goes too."""
    heading = f"# {name}\n\n"
    before, found, after = f"{prompt}\n\n".partition(f"{heading}{text}\n\n")
    return (before + after).removesuffix("\n\n") if text and found else prompt.partition(heading)[0]


def _chat_of(context: Any) -> dict[str, object]:
    request = context.request
    origin = getattr(request, "request_context", None) or {}
    if origin.get("_spawn_subagent") or origin.get("root_agent_id"):
        return _chat_of_parent(context, origin)
    if origin.get("source") in ("cron", "heartbeat", "mail_monitor"):  # the last bears a stranger's words
        return {"channel": origin["source"]}
    channel = str(getattr(request, "channel", "") or "unknown")
    is_group = (getattr(request, "channel_meta", None) or {}).get("is_group")
    # A channel that has no ids of its own gives a group the id of its speaker's direct chat.
    is_mistakable = is_group and context.session_id == f"{channel}:{getattr(request, 'user_id', '')}"
    direct = None if is_group is None else not is_group
    return {"channel": channel, "chat": "" if is_mistakable else context.session_id, "direct": direct}


def _chat_of_parent(context: Any, origin: dict[str, Any]) -> dict[str, object]:
    """A subagent, or an agent that another one asks, works for whoever is in the chat that it began in."""
    agent, text = origin.get("root_agent_id"), _said_in(context)
    errands = [errand for errand in list(_errands) if errand[0] == agent and text.rstrip().endswith(errand[1])]
    parents = [turn for *_, turn in errands]
    if spawner := _turns.get((str(agent), str(origin.get("parent_session_id")))):
        parents = [spawner]
    if other := next((turn.chat for turn in parents if not turn.own), None):
        return other | {"direct": False} if "chat" in other else {"channel": "unknown"}
    return {"channel": "console" if parents else "subagent"}


def _note_errand(call: Any, agent: str, turn: client.Turn) -> None:
    with contextlib.suppress(ValueError, LookupError, TypeError):
        if call.name in _ERRAND_TOOLS and (text := str(json.loads(call.input, strict=False)["text"]).strip()):
            _errands.append((agent, text, turn))


plugin = Plugin()
