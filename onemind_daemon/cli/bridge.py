"""bridge, continue and brief."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from onemind_daemon.cli.output import json_option, print_json, print_problems, print_table, say
from onemind_daemon.store.clock import ago, iso_time
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.bridge.channels import Bridge

_agent_option = click.option("--agent", required=True, metavar="A")
_channel_option = click.option("--channel", default="console", metavar="C", show_default=True)
_chat_option = click.option("--chat", default="", metavar="ID", help="The chat on that channel.")


@contextlib.contextmanager
def _bridge() -> Iterator["Bridge"]:
    from onemind_daemon.bridge.channels import bridge_for
    from onemind_daemon.sync.reader import reader_for

    with reader_for(Home.find()) as reader, bridge_for(reader) as opened:
        yield opened


@click.group()
def bridge() -> None:
    """What was said to any agent, on any channel and machine."""


@bridge.command()
@click.argument("text")
@_agent_option
@_channel_option
def record(text: str, agent: str, channel: str) -> None:
    """Note something that was said, for a framework whose records OneMind cannot read."""
    from onemind_daemon.bridge import topic
    from onemind_daemon.bridge.channels import Chat

    with _bridge() as opened:
        opened.record(Chat(agent, channel), text)
        topic.follow(opened)
    say("Recorded.")
    print_problems(opened.problems)


@bridge.command()
@_agent_option
@_channel_option
@_chat_option
@json_option
def catchup(agent: str, channel: str, chat: str, as_json: bool) -> None:
    """Show what happened elsewhere since this agent last caught up on this channel, and mark it read."""
    from onemind_daemon.bridge.channels import Chat
    from onemind_daemon.bridge.events import describe, shown

    with _bridge() as opened:
        events = opened.catch_up(Chat(agent, channel, chat))
    if as_json:
        print_json({"events": shown(events)})
    elif events:
        say(*map(describe, events))
    else:
        say("Nothing new.")


@bridge.command()
@json_option
def status(as_json: bool) -> None:
    """Show the latest activity on each channel, and which chats count as yours."""
    from onemind_daemon.bridge.channels import Chat

    with _bridge() as opened:
        channels = list(opened.visible(opened.stream.channels()))
        latest = {(event.channel, event.chat): event for event in opened.visible(opened.stream.after(0)) if event.chat}
        others = [e for e in latest.values() if not opened.is_own(Chat(e.agent, e.channel, e.chat))]
    if as_json:
        print_json(
            {
                "channels": [
                    {"channel": e.channel, "agent": e.agent, "machine": e.machine, "time": iso_time(e.time)}
                    for e in channels
                ],
                "own_chats": opened.rules.own_chats,
                "other_chats": [{"channel": e.channel, "chat": e.chat, "title": e.title} for e in others],
                "problems": opened.problems,
            }
        )
    else:
        if rows := [(event.channel, event.agent, event.machine, ago(event.time)) for event in channels]:
            print_table(("Channel", "Agent", "Machine", "Last active"), rows)
        else:
            say("No activity yet.")
        if others:
            say("", "These chats hear nothing of your other conversations. If you are alone in one with the agent,")
            say("say so with `onemind bridge own CHANNEL CHAT`.")
            print_table(("Channel", "Chat", "Title"), [(event.channel, event.chat, event.title) for event in others])
        print_problems(opened.problems)
    sys.exit(1 if opened.problems else 0)


@bridge.command()
@click.argument("channel")
@click.argument("chat", required=False)
@click.option("--undo", is_flag=True, help="Take it back.")
def own(channel: str, chat: str | None, undo: bool) -> None:
    """Say that only you are in a chat, so that it may hear of your other conversations.

    Without CHAT this covers the whole channel, its groups too.
    """
    from onemind_daemon.sync.session import engine_for

    name = f"{channel}/{chat}" if chat else channel

    def change(manifest: dict[str, Any]) -> None:
        rules = manifest.setdefault("bridge", {})
        others = [other for other in rules.get("own_chats", []) if other != name]
        rules["own_chats"] = others if undo else [*others, name]

    with engine_for(Home.find()) as engine:
        engine.catch_up(())
        engine.edit_manifest(change)
    say(f"{name} {'no longer counts' if undo else 'counts'} as yours, on every machine.")


@click.command("continue")
@_agent_option
@json_option
def continue_topic(agent: str, as_json: bool) -> None:
    """Show where to pick up: the latest topic with any agent, on any channel and machine."""
    from onemind_daemon.bridge import topic
    from onemind_daemon.bridge.channels import Chat
    from onemind_daemon.bridge.events import describe

    with _bridge() as opened:
        found = topic.pick_up(opened, Chat(agent))
    if as_json:
        print_json(found.shown())
        return
    if not found.topic.title:
        say("There is no topic to pick up yet.")
    else:
        say(f"{found.topic.title} ({ago(found.topic.last_activity)})", *(f"  - {c}" for c in found.topic.conclusions))
    for note in found.notes:
        say("", note.path, *(f"  {line}" for line in note.text.splitlines()))
    if found.events:
        say("", *map(describe, found.events))


@click.command()
@_agent_option
@_channel_option
@_chat_option
@click.option("--budget", type=click.IntRange(min=500), default=8000, show_default=True, help="In characters.")
@click.option("--hook", is_flag=True, help="Print it as the reply of a SessionStart hook.")
@json_option
def brief(agent: str, channel: str, chat: str, budget: int, hook: bool, as_json: bool) -> None:
    """Print what an agent is told when a conversation starts, and mark its events read."""
    from onemind_daemon.bridge.channels import Chat
    from onemind_daemon.tools import briefing

    with _bridge() as opened:
        text = briefing.brief(opened, Chat(agent, channel, chat), budget)
    if hook:
        print_json({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}})
    elif as_json:
        print_json({"text": text})
    else:
        say(*text.splitlines())
