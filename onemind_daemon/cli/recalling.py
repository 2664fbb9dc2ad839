"""recall, remember and retract."""

import json
import textwrap
from pathlib import Path

import click

from onemind_daemon.cli.output import json_option, plain, print_json, say, styled, who
from onemind_daemon.errors import Refusal
from onemind_daemon.store.clock import iso_time
from onemind_daemon.store.home import Home

_writer_option = click.option("--agent", required=True, metavar="A", help="The agent in whose name it is saved.")

_project_option = click.option("--project", is_flag=True, help="In the memory of the repository that you are in.")


class _TakesBullets(click.Command):
    """People paste a line as it stands, with its `- `, which is no option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [f" {word}" if word.startswith("- ") else word for word in args])


@click.command(cls=_TakesBullets)
@click.argument("words", metavar="QUERY", nargs=-1)
@click.option("--agent", default="", metavar="A", help="Show only what this agent may see.")
@click.option("--since", default="", metavar="TIME", help="Leave out what is older.")
@click.option("--until", default="", metavar="TIME", help="Leave out what is newer.")
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True, help="The most passages to show.")
@click.option(
    "--on-prompt",
    type=click.Choice(["on", "off"]),
    help="Say whether agents are handed the passages that bear on each of your messages.",
)
@json_option
def recall(
    words: tuple[str, ...], agent: str, since: str, until: str, limit: int, on_prompt: str | None, as_json: bool
) -> None:
    """Ask the memory a question. It searches the memory, profile, notes, team context and conversations."""
    from onemind_daemon.cli.session import synced_engine
    from onemind_daemon.local.reader import reader_for
    from onemind_daemon.recall.question import question_of
    from onemind_daemon.tools.memory_search import hits_for

    if on_prompt:
        if words:
            raise Refusal("--on-prompt takes no query. Nothing was changed.", "Give one or the other.")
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
        say("Nothing was found. Try other words.")


@click.command(cls=_TakesBullets)
@click.argument("text")
@_writer_option
@click.option("--section", default="", metavar="HEADING", help="File it under this heading, which is made if missing.")
@click.option("--replaces", default="", metavar="TEXT", help="The old fact, whose line this one takes.")
@click.option("--daily", is_flag=True, help="Put it in today's note instead of MEMORY.md.")
@_project_option
@json_option
def remember(agent: str, as_json: bool, **arguments: object) -> None:
    """Add a fact to the memory, or correct one."""
    _save("remember", agent, arguments, as_json)


@click.command(cls=_TakesBullets)
@click.argument("text")
@_writer_option
@click.option("--section", default="", metavar="HEADING", help="Its heading or file, if several lines say the same.")
@_project_option
@json_option
def retract(agent: str, as_json: bool, **arguments: object) -> None:
    """Take a fact out of the memory. History keeps it."""
    _save("retract", agent, arguments, as_json)


def _save(tool: str, agent: str, arguments: dict[str, object], as_json: bool) -> None:
    from onemind_daemon.bridge.chats import Chat
    from onemind_daemon.tools import requests
    from onemind_daemon.tools.caller import Caller

    answer = json.loads(requests.call(Caller(Home.find(), Chat(agent)), tool, arguments))
    if as_json:
        print_json(answer)
    elif answer.get("waiting"):
        say("A line holds a token or a key, so it waits for your yes in `onemind review`. Any others were saved.")
    elif removed := answer.get("removed"):
        heading = f"{'Replaced this in' if tool == 'remember' else 'Took this out of'} {answer['path']}:"
        say(heading, *textwrap.indent(removed, "    ").splitlines())
    else:
        say(answer.get("note") or f"Saved in {answer['path']}.")
