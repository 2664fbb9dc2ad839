"""continue."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onemind_daemon.cli.command import Command
from onemind_daemon.cli.output import json_option, print_json, print_table, say, who
from onemind_daemon.store.clock import ago
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.bridge.conversations import Conversation
    from onemind_daemon.tools.handover import Handover

_WHAT_IS_HEARD = "`onemind bridge status` shows which chats are heard."


@click.command("continue", cls=Command, excludes={"--list": ["--page"]})
@click.argument("words", metavar="[TOPIC]", nargs=-1)
@click.option("--list", "as_list", is_flag=True, help="List the recent conversations, or those on that topic.")
@click.option("--agent", default="", metavar="AGENT", help="Show only what this agent would be told.")
@click.option(
    "--page", type=click.IntRange(min=1), metavar="N", default=1, help="Show earlier messages: page 1 has the latest."
)
@json_option
def continue_topic(words: tuple[str, ...], as_list: bool, agent: str, page: int, as_json: bool) -> None:
    """Show where a conversation with any agent left off.

    Without TOPIC it is the latest one. TOPIC is a few words, or an id from --list. In a git repository, that project's
    conversations come first.
    """
    from onemind_daemon.bridge.chats import Chat, working_in
    from onemind_daemon.local.reader import reader_for
    from onemind_daemon.tools import handover

    with reader_for(Home.find()) as reader:
        chat, topic = working_in(reader, Chat(agent), Path.cwd()), " ".join(words)
        if as_list:
            recent = handover.recent_conversations(reader, chat, topic)
            print_json(list(map(handover.listed, recent))) if as_json else _list(recent)
        else:
            found = handover.hand_over(reader, chat, topic, page)
            print_json(found.shown()) if as_json else _show(found, bool(topic))


def _list(conversations: list["Conversation"]) -> None:
    from onemind_daemon.bridge.events import shortened

    rows = [
        (
            each.id,
            ago(last.time),
            who(last.machine, last.agent),
            last.project or last.channel,
            shortened(each.topic, 70),
        )
        for each in conversations
        for last in [each.last]
    ]
    print_table(("Id", "When", "With", "Where", "Topic"), rows) if rows else say(
        f"There are no such conversations. {_WHAT_IS_HEARD}"
    )


def _show(found: "Handover", was_named: bool) -> None:
    from onemind_daemon.bridge.events import describe, speaker_of

    said = {"", found.topic.title}

    def section(heading: str, text: str) -> None:
        if text not in said:
            say("", heading, *textwrap.indent(text, "  ").splitlines())
        said.add(text)

    if found.topic.title:
        say(f"{found.topic.title} ({ago(found.topic.last_activity)})")
    else:
        say(
            "No conversation is about that; see `onemind continue --list`."
            if was_named
            else f"There is no topic to pick up yet. {_WHAT_IS_HEARD}"
        )
    if conversation := found.conversation:
        last = conversation.last
        project = last.project and f", in {last.project}" + (last.branch and f" on the branch {last.branch}")
        say(f"With {last.agent} on {last.machine}, {last.channel}{project}.")
        section("Goal", found.goal)
        section("Outcome", found.outcome)
        section("Last exchanges", "\n".join(speaker_of(event) + event.text for event in found.exchanges))
        if found.next_page:
            say(f"  For earlier ones: onemind continue {conversation.id} --page {found.next_page}")
    else:
        say(*(f"  - {conclusion}" for conclusion in found.topic.conclusions))
    section("Also on that topic", "\n".join(f"{each.id}  {each.topic}" for each in found.related))
    for note in found.notes:
        section(note.path, note.text)
    section("Said elsewhere", "\n".join(map(describe, found.elsewhere)))
