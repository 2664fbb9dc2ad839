"""The MCP server, on standard input and output."""

import asyncio
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor

# The SDK traces every request, and this variable, inherited from an agent, would have it load an exporter on import.
os.environ.pop("OTEL_PYTHON_TRACER_PROVIDER", None)

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from onemind_daemon import __version__
from onemind_daemon.errors import Refusal
from onemind_daemon.store.manifest import AgentEntry
from onemind_daemon.tools import requests
from onemind_daemon.tools.caller import Caller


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
            work = worker.submit(requests.call, caller, params.name, params.arguments or {})
            text, failed = await asyncio.wrap_future(work), False
        except (Refusal, OSError, sqlite3.Error) as error:
            text, failed = str(error), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    server = Server("onemind", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
