"""mcp, and the command that plugins call."""

import click
import msgspec

from onemind_daemon.cli.command import Command
from onemind_daemon.cli.output import print_json
from onemind_daemon.cli.streams import piped_event, piped_json
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home, absolute


@click.command(cls=Command)
@click.option("--agent", required=True, metavar="AGENT", help="The agent on whose behalf the tools act.")
@click.option(
    "--channel",
    metavar="CHANNEL",
    help="If others can talk to this agent, say where, such as telegram. Default: console.",
)
def mcp(agent: str, channel: str | None) -> None:
    """Serve OneMind's tools to an agent, as an MCP server.

    It talks on standard input and output. The tools search and change the memory, skills and team context.
    """
    import asyncio

    from onemind_daemon.bridge.chats import CONSOLE, Chat
    from onemind_daemon.local.reader import reader_for
    from onemind_daemon.mcp import serve
    from onemind_daemon.store.access import require_agent
    from onemind_daemon.tools.caller import Caller

    home = Home.find()
    with reader_for(home) as reader:
        require_agent(reader.manifest, agent)
    caller = Caller(home, Chat(agent, CONSOLE if channel is None else channel))
    asyncio.run(serve(caller, reader.manifest.entry(agent), is_channel_named=channel is not None))


@click.command(hidden=True, cls=Command)
@click.option(
    "--before-edit-by", "editor", metavar="AGENT", help="Answer Claude Code's PreToolUse hook for this agent."
)
@click.option("--event-of", "speaker", metavar="AGENT", help="Answer any other hook of this coding agent.")
def hook(editor: str | None, speaker: str | None) -> None:
    """Answer a plugin's question, which is JSON on standard input."""
    if editor or speaker:
        try:
            _before_edit(editor) if editor else _on_event(speaker or "")
        except Exception as error:  # a refusal's exit status would block the edit, or the user's prompt
            from onemind_daemon.store.failures import cause_of

            click.echo(f"OneMind could not answer this hook: {cause_of(error)}", err=True)
        return

    from onemind_daemon.local import first_steps
    from onemind_daemon.tools.hook import Question, answer

    try:
        question = msgspec.json.decode(piped_json(), type=Question)
    except ValueError:
        raise Refusal("The plugin's question is not understood.", "Run `onemind up` again.") from None
    print_json(answer(home := Home.find(), question))
    first_steps.note_call(home, lambda agent: bool(question.workspace) and agent.folder == absolute(question.workspace))


def _before_edit(agent: str) -> None:
    from onemind_daemon.tools.claude_code import announce_edit

    announce_edit(Home.find(), agent, piped_json())


def _on_event(agent: str) -> None:
    from onemind_daemon.tools.terminal_hooks import answer

    answer(Home.find(), agent, piped_event(), print_json)
