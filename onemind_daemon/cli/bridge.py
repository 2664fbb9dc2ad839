"""bridge and brief."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from onemind_daemon.cli.command import Command, Group
from onemind_daemon.cli.output import (
    confirm,
    counted,
    has_terminal,
    json_option,
    print_json,
    print_problems,
    print_table,
    say,
    yes_option,
)
from onemind_daemon.cli.streams import piped_event
from onemind_daemon.store.bridge_rules import Detail
from onemind_daemon.store.clock import ago, seconds_of
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.bridge.channels import Bridge
    from onemind_daemon.bridge.overview import Overview

_agent_option = click.option("--agent", required=True, metavar="AGENT", help="The agent in that conversation.")
_channel_option = click.option(
    "--channel",
    default="console",
    metavar="CHANNEL",
    show_default=True,
    help="How the agent is reached there, such as telegram.",
)
_chat_option = click.option(
    "--chat", default="", metavar="ID", help="The chat's id on that channel, from `onemind bridge status`."
)
_direct_option = click.option("--direct", is_flag=True, help="That chat is with one person, and is not a group.")


@contextlib.contextmanager
def _bridge() -> Iterator["Bridge"]:
    from onemind_daemon.bridge.channels import bridge_for
    from onemind_daemon.local.reader import reader_for

    with reader_for(Home.find()) as reader, bridge_for(reader) as opened:
        yield opened


@click.group(cls=Group)
def bridge() -> None:
    """Choose how conversations are recorded, and which chats hear of them."""


@bridge.command()
@click.argument("text")
@_agent_option
@_channel_option
@_chat_option
@click.option("--group", is_flag=True, help="Others are in that chat, so it does not become your topic.")
def record(text: str, agent: str, channel: str, chat: str, group: bool) -> None:
    """Record something that was said, so that other agents can pick it up.

    TEXT is the message, or a summary. OneMind records the frameworks that it knows by itself, so this is for others.
    """
    from onemind_daemon.bridge import topic
    from onemind_daemon.bridge.chats import Chat, working_in

    with _bridge() as opened:
        opened.record(working_in(opened.reader, Chat(agent, channel, chat, not group), Path.cwd()), text)
        topic.follow(opened)
    say("Recorded.")
    print_problems(opened.problems)


@bridge.command()
@_agent_option
@_channel_option
@_chat_option
@_direct_option
@json_option
def catchup(agent: str, channel: str, chat: str, direct: bool, as_json: bool) -> None:
    """Show what was said elsewhere since an agent last looked, and mark it read."""
    from onemind_daemon.bridge.chats import Chat, working_in
    from onemind_daemon.bridge.events import describe, shown
    from onemind_daemon.bridge.unread import catch_up

    with _bridge() as opened:
        events, left_out = catch_up(opened, working_in(opened.reader, Chat(agent, channel, chat, direct), Path.cwd()))
    if as_json:
        print_json({"events": shown(events), "left_out": left_out})
    elif events:
        say(*map(describe, events))
    else:
        say("Nothing new. `onemind continue --list` shows the earlier conversations.")


@bridge.command()
@json_option
def status(as_json: bool) -> None:
    """List the channels and chats, and whether each chat counts as yours."""
    from onemind_daemon.bridge.overview import overview_of

    with _bridge() as opened:
        overview = overview_of(opened)
    if as_json:
        print_json(overview)
    else:
        if rows := [(each.channel, each.agent, each.machine, ago(seconds_of(each.time))) for each in overview.channels]:
            print_table(("Channel", "Agent", "Machine", "Last active"), rows)
        else:
            say("No activity yet. Talk to an agent, or try `onemind bridge record TEXT --agent AGENT`.")
        _show_chats(overview)
        print_problems(overview.problems)
    sys.exit(1 if overview.problems else 0)


def _show_chats(overview: "Overview") -> None:
    if overview.chats:
        say("")
        rows = [(c.channel, c.chat, c.agent, "yes" if c.own else "no", c.title) for c in overview.chats]
        print_table(("Channel", "Chat", "Agent", "Yours", "Title"), rows)
    if overview.own_chats:
        say("", f"You have said that these are yours: {', '.join(overview.own_chats)}.")
    if not all(chat.own for chat in overview.chats):
        say("", "A chat that is not yours gets none of your memory or other conversations. If you are alone in one")
        say("with the agent, say so with `onemind bridge own CHANNEL CHAT`.")


@bridge.command(excludes={"--undo": ["--force"]})
@click.argument("channel")
@click.argument("chat_id", metavar="[CHAT]", required=False, default="")
@click.option("--undo", is_flag=True, help="Say that it is no longer yours alone.")
@click.option("--force", is_flag=True, help="Accept a channel that OneMind has not seen yet.")
def own(channel: str, chat_id: str, undo: bool, force: bool) -> None:
    """Say that only you are in a chat.

    It then gets your memory, and hears of your other conversations. CHANNEL and CHAT are from `onemind bridge status`.
    Without CHAT this covers the whole channel, its groups too.
    """
    from onemind_daemon.bridge.chats import Chat
    from onemind_daemon.bridge.owning import declare_own
    from onemind_daemon.sync.session import engine_for

    if not chat_id:
        channel, _, chat_id = channel.partition("/")  # as `status`, `log` and `review` spell a chat
    with engine_for(Home.find()) as engine:
        say(*declare_own(engine, Chat("", channel, chat_id), undo, force))


@bridge.command("coding-agents")
@click.argument("switch", type=click.Choice(["on", "off"]))
def coding_agents(switch: str) -> None:
    """Say whether coding agents hear of your chats with the other agents."""
    from functools import partial

    from onemind_daemon.adoption.access import share_chats_with_coding_agents
    from onemind_daemon.cli.session import synced_engine

    with synced_engine() as engine:
        engine.edit_manifest(partial(share_chats_with_coding_agents, switch == "on"))
    say(f"Coding agents {'hear' if switch == 'on' else 'do not hear'} of your other chats, on every machine.")


@bridge.command()
@click.argument("detail", type=click.Choice([each.value for each in Detail]))
@yes_option()
def keep(detail: str, yes: bool) -> None:
    """Say how much of each message is recorded.

    That is the whole message, an excerpt, only its time, or nothing. Keeping less also erases the rest of what was
    recorded until now, for good.
    """
    from onemind_daemon.cli.offering import keep_messages

    with _bridge() as opened:
        recorded = [event for event in opened.stream.after(0) if event.has_text and detail != Detail.WHOLE]
    if cut := [event for event in recorded if event.is_whole or detail != Detail.EXCERPTS]:
        part = "all but an excerpt" if detail == Detail.EXCERPTS else "the text"
        say(f"This erases {part} of {counted(len(cut), 'recorded message')}, for good.")
        confirm(yes or not has_terminal())
    keep_messages(Detail(detail))
    kept = {
        "whole": "whole messages",
        "excerpts": "an excerpt of each message",
        "times": "only times",
        "off": "nothing",
    }
    say(f"The bridge keeps {kept[detail]}, on every machine.")


@click.command(cls=Command, needs={"--bytes": "--hook"})
@_agent_option
@_channel_option
@_chat_option
@_direct_option
@click.option(
    "--budget",
    type=click.IntRange(min=500),
    metavar="N",
    default=8000,
    show_default=True,
    help="Use at most this many characters.",
)
@click.option("--hook", is_flag=True, help="Print it in the form that a coding agent's SessionStart hook needs.")
@click.option(
    "--bytes",
    "most_bytes",
    type=click.IntRange(min=2000),
    metavar="N",
    help="With --hook, use at most this many bytes.",
)
@json_option
def brief(
    agent: str, channel: str, chat: str, direct: bool, budget: int, hook: bool, most_bytes: int | None, as_json: bool
) -> None:
    """Print what an agent is told when a conversation starts.

    The messages that it mentions then count as read by that agent.
    """
    from onemind_daemon.bridge.chats import Chat, working_in
    from onemind_daemon.tools import briefing

    place = Chat(agent, channel, chat, direct)
    if hook:
        from onemind_daemon.tools.terminal_hooks import start

        is_named = click.get_current_context().get_parameter_source("channel") is ParameterSource.COMMANDLINE
        print_json(start(Home.find(), place, None if is_named else piped_event, budget, most_bytes))
        return
    with _bridge() as opened:
        text = briefing.brief(opened, working_in(opened.reader, place, Path.cwd()), budget)
    if as_json:
        print_json({"text": text})
    else:
        say(*text.splitlines())
