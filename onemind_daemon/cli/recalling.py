"""recall, remember and retract."""

import json
import textwrap
from pathlib import Path
from typing import Any

import click

from onemind_daemon.cli.command import Command
from onemind_daemon.cli.output import json_option, plain, print_json, say, styled, who
from onemind_daemon.store.clock import TIME_HELP, iso_time
from onemind_daemon.store.home import Home

_writer_option = click.option(
    "--agent", metavar="AGENT", help="Make the change in this agent's name, and not in yours."
)
_project_option = click.option("--project", is_flag=True, help="Use the memory of the git repository that you are in.")


@click.command(cls=Command, excludes={"--on-prompt": ["QUERY", "--agent", "--since", "--until", "--limit", "--json"]})
@click.argument("words", metavar="QUERY", nargs=-1)
@click.option("--agent", default="", metavar="AGENT", help="Show only what this agent may see.")
@click.option("--since", default="", metavar="TIME", help=f"Leave out what is older. {TIME_HELP}")
@click.option("--until", default="", metavar="TIME", help="Leave out what is newer than this time.")
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(1, 1000),
    metavar="N",
    default=10,
    show_default=True,
    help="Show at most this many passages.",
)
@click.option(
    "--on-prompt",
    type=click.Choice(["on", "off"]),
    help="Instead of searching, say whether agents get matching notes with each of your messages.",
)
@json_option
def recall(
    words: tuple[str, ...], agent: str, since: str, until: str, limit: int, on_prompt: str | None, as_json: bool
) -> None:
    """Search the notes and conversations, or ask them a question.

    QUERY is a question or a few words. The best passages come first, each with who wrote it and when.
    """
    from onemind_daemon.cli.session import synced_engine
    from onemind_daemon.local.reader import reader_for
    from onemind_daemon.recall.question import question_of
    from onemind_daemon.tools.memory_search import hits_for

    if on_prompt:
        with synced_engine() as engine:
            engine.edit_manifest(lambda manifest: manifest.update(recall_on_prompt=on_prompt == "on"))
        say(f"Recall on each prompt is {on_prompt}, for all agents on every machine.")
        return
    question = question_of(" ".join(words), since, until)
    if not (home := Home.find()).daemon_alive():
        with synced_engine():  # takes in what agents have saved meanwhile
            pass
    with reader_for(home) as reader:
        hits = hits_for(reader, question, agent, limit, directory=Path.cwd())
    if as_json:
        fields = ("path", "line", "heading", "text", "agent", "machine", "own")
        print_json([{**{name: getattr(hit, name) for name in fields}, "time": iso_time(hit.time)} for hit in hits])
        return
    for hit in hits:
        place = styled(plain(f"{hit.path}:{hit.line}" if hit.line else hit.path), "cyan")
        about = [hit.heading, who(hit.machine, hit.agent), str(hit.day), "" if hit.own else "a chat with others"]
        click.echo(f"{place}  {plain('  '.join(filter(None, about)))}")
        say(*textwrap.indent(hit.text, "    ").splitlines())
    if not hits:
        say("Nothing was found. Try other words" + (", or a longer time." if since or until else "."))


@click.command(cls=Command, excludes={"--daily": ["--replaces", "--project"]}, needs={"--project": "--agent"})
@click.argument("text")
@_writer_option
@click.option("--section", default="", metavar="HEADING", help="File it under this heading, which is made if missing.")
@click.option(
    "--replaces", default="", metavar="TEXT", help="Correct an old fact: give it, or a part that only it has."
)
@click.option("--daily", is_flag=True, help="Put it in today's note instead of MEMORY.md.")
@_project_option
@json_option
def remember(agent: str | None, as_json: bool, **arguments: Any) -> None:
    """Add a fact to the memory, or correct one.

    TEXT is one fact that can be understood on its own.
    """
    _save("remember", agent, arguments, as_json)


@click.command(cls=Command, needs={"--project": "--agent"})
@click.argument("text")
@_writer_option
@click.option(
    "--section", default="", metavar="HEADING", help="If several lines match, the heading or file of the one to take."
)
@_project_option
@json_option
def retract(agent: str | None, as_json: bool, **arguments: Any) -> None:
    """Take a fact out of the memory.

    TEXT is the fact, or a part that only it has. History keeps it; to erase a secret, use `onemind forget`.
    """
    _save("retract", agent, arguments, as_json)


def _save(tool: str, agent: str | None, arguments: dict[str, Any], as_json: bool) -> None:
    from onemind_daemon.bridge.chats import Chat
    from onemind_daemon.tools import own_edits, requests
    from onemind_daemon.tools.caller import Caller

    if agent:
        answer = json.loads(requests.call(Caller(Home.find(), Chat(agent)), tool, arguments))
    else:
        del arguments["project"]
        answer = (own_edits.remember if tool == "remember" else own_edits.retract)(Home.find(), **arguments)
    if as_json:
        print_json(answer)
    elif answer.get("waiting"):
        say("A line holds a token or a key, so it waits for your yes in `onemind review`. Any others were saved.")
    elif removed := answer.get("removed"):
        heading = f"{'Replaced this in' if tool == 'remember' else 'Took this out of'} {answer['path']}:"
        say(heading, *textwrap.indent(removed, "    ").splitlines())
    else:
        say(answer.get("note") or f"Saved in {answer['path']}.")
