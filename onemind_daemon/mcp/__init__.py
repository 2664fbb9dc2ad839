"""The MCP server, on standard input and output."""

import asyncio
import json
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor

# The SDK traces every request, and this variable, inherited from an agent, would have it load an exporter on import.
os.environ.pop("OTEL_PYTHON_TRACER_PROVIDER", None)

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from onemind_daemon import __version__
from onemind_daemon.errors import Refusal
from onemind_daemon.store.manifest import AgentEntry
from onemind_daemon.text.encoding import given_text
from onemind_daemon.tools import requests
from onemind_daemon.tools.caller import Caller


def _standard_input() -> anyio.AsyncFile[str]:
    """The SDK's own would choke on a byte-order mark, and pass bytes that are no UTF-8 to a tool as U+FFFD."""
    # On Windows, a library may hang as it loads while a thread is reading descriptor 0. So that is not the one read.
    wire = os.fdopen(os.dup(0), encoding="utf-8-sig", errors="stray-bytes", closefd=False)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return anyio.wrap_file(wire)


async def serve(caller: Caller, entry: AgentEntry) -> None:
    worker = ThreadPoolExecutor(1)  # SQLite's connections and the work lock belong to one thread

    async def list_tools(_: object, params: object) -> types.ListToolsResult:
        tools = [
            types.Tool(name=tool["name"], description=tool["description"], input_schema=tool["parameters"])
            for tool in requests.descriptions(entry)
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            given_text(json.dumps(params.arguments, ensure_ascii=False).encode())
            work = worker.submit(requests.call, caller, params.name, params.arguments or {})
            text, failed = await asyncio.wrap_future(work), False
        except (Refusal, OSError, sqlite3.Error) as error:
            text, failed = str(error), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    server = Server("onemind", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server(_standard_input()) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
