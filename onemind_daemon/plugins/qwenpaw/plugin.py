"""OneMind's plugin for QwenPaw. `onemind up` puts it here, and replaces any changes."""

import asyncio
import inspect
import json
import os
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .. import client
else:
    from . import client

_RENAMED = {"memory_search": "shared_memory_search"}
"""QwenPaw has a tool of that name, for one workspace's notes."""
_TYPES = {"string": str, "boolean": bool, "integer": int}
_FILE_TOOLS = ("read_file", "write_file", "edit_file", "append_file")
_PROMPT_FILES = ("AGENTS.md", "SOUL.md", "PROFILE.md")

_chats: dict[tuple[str, str], dict[str, str]] = {}
"""By agent and session. An unknown one counts as somebody else's chat."""


class Plugin:
    def register(self, api: Any) -> None:
        for tool in client.ask_quietly("tools") or ():
            function = _function_for(tool)
            summary = tool["description"].partition(".")[0]
            api.register_tool(function.__name__, function, description=summary, enabled=True, tool_type="internal")
        if hasattr(api, "register_runtime_hook"):  # QwenPaw 1 has none
            api.register_runtime_hook(_briefing_hook())
            api.register_middleware(_file_watch)


def _function_for(tool: dict[str, Any]) -> Any:
    """QwenPaw describes a tool to the model by its function's signature and docstring."""

    async def call(**arguments: object) -> str:
        from qwenpaw.app import agent_context
        from qwenpaw.config.context import get_current_workspace_dir

        chat = _chats.get((agent_context.get_current_agent_id(), agent_context.get_current_session_id()), {})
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
            _chats[context.agent_id, context.session_id] = chat = _chat_of(context)
            details = {"workspace": str(context.workspace_dir), "first": not context.session_state, **chat}
            if chat["channel"] != "subagent":
                text = await asyncio.to_thread(client.ask_quietly, "brief", **details)
                if text:
                    context.inject_context(text)
            return HookResult()

    return Briefing()


def _file_watch(context: Any, settings: Any) -> object:
    """Tells OneMind what the model reads and is about to write. QwenPaw makes one for each turn."""
    from agentscope.message import TextBlock, ToolResultState
    from agentscope.middleware import MiddlewareBase
    from agentscope.tool import ToolResponse

    workspace = str(context.workspace_dir)

    async def ask(what: str, **details: object) -> Any:
        session = str(context.session_id)
        return await asyncio.to_thread(client.ask_quietly, what, workspace=workspace, session=session, **details)

    class FileWatch(MiddlewareBase):  # type: ignore[misc]
        prompt_noted: asyncio.Task[Any] | None = None

        async def on_system_prompt(self, agent: object, current_prompt: str) -> str:
            if not self.prompt_noted:  # while the model thinks
                names = getattr(settings, "system_prompt_files", None) or _PROMPT_FILES
                paths = [os.path.join(workspace, name) for name in names]
                self.prompt_noted = asyncio.create_task(ask("read", paths=paths, prompt=current_prompt))
            return current_prompt

        async def on_acting(self, agent: object, input_kwargs: Any, next_handler: Any) -> AsyncIterator[Any]:
            call = input_kwargs["tool_call"]
            path, changes = _file_call(call, workspace)
            if path and self.prompt_noted:
                await asyncio.wait([self.prompt_noted])
            if changes and (objection := await ask("guard", call=call.id, changes=changes)):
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


def _chat_of(context: Any) -> dict[str, str]:
    request = context.request
    origin = getattr(request, "request_context", None) or {}
    if origin.get("_spawn_subagent") or origin.get("root_agent_id"):  # on the console, but for whoever asked its parent
        return {"channel": "subagent"}
    if origin.get("source") == "cron":
        return {"channel": "cron"}
    is_group = (getattr(request, "channel_meta", None) or {}).get("is_group")
    return {"channel": str(getattr(request, "channel", "")), "chat": "" if is_group else context.session_id}


plugin = Plugin()
