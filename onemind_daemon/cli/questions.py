"""What `up` and `agent discover` ask, and the flags that give the same answers in a script."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any, Literal

import click

from onemind_daemon.adapters.base import Discovered
from onemind_daemon.adoption.access import Level
from onemind_daemon.adoption.given_name import the_one_named
from onemind_daemon.adoption.strays import Stray
from onemind_daemon.cli.keyboard import number_up_to
from onemind_daemon.cli.output import plain, say
from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import open_channel_of
from onemind_daemon.store.home import portable
from onemind_daemon.store.names import DEFAULT, QWENPAW
from onemind_daemon.store.settings import Agent

_NOBODY = "none"
NEEDS = {"--access": "--agent"}

follow_links_option = click.option(
    "--follow-links", is_flag=True, help="If a folder of notes is a link to somewhere else, copy it in and share it."
)
access_option = click.option(
    "--access",
    type=click.Choice([level.value for level in Level]),
    metavar="LEVEL",
    help="What the agent gets: everything (full, or only-you if nobody else talks to it), everything but only to read "
    "(read-only), team context and its skills (team-only), or just its skills (skills-only).",
)
_FLAGS = (
    click.option("--agent", metavar="NAME", help="Take in only this agent. If the machine has just one, name it so."),
    access_option,
    click.option("--only-you", metavar="AGENT", multiple=True, help="Nobody but you talks to this agent."),
    click.option(
        "--others-too", metavar="AGENT", multiple=True, help="Others talk to this agent, so it gets only its skills."
    ),
    click.option("--skip", metavar="AGENT", multiple=True, help="Leave this agent out."),
    click.option(
        "--persona",
        metavar="AGENT",
        help=f"Give this agent's SOUL.md and AGENTS.md to agents that have none. With `{_NOBODY}`, nobody's are given.",
    ),
    click.option(
        "--chats-to-coding-agents/--no-chats-to-coding-agents",
        "chats",
        default=None,
        help="Let Claude Code, Codex and Gemini CLI hear of your other chats, or not. At first they do not.",
    ),
    click.option(
        "--carry/--no-carry", default=None, help="Sync further files that your agents already share by hand, or not."
    ),
    follow_links_option,
)


def introduced(agent: Agent) -> str:
    framework = "" if agent.framework == agent.name else f"{agent.framework}, "
    return f"{agent.name} ({framework}{portable(agent.folder)})"


@dataclass
class Questions:
    given: dict[str, Level | Literal["skip"]]
    picked: str | None
    chats: bool | None
    follow_links: bool
    agent: str | None = None
    carry: bool | None = None
    may_ask: bool = False
    _met: list[str] = field(default_factory=list)

    def meant(self, found: list[Discovered], attached: list[Agent]) -> list[Discovered]:
        return the_one_named(self.agent, found, attached) if self.agent is not None else found

    def are_one_agent(self, name: str) -> bool:
        if name == self.agent:
            return True
        question = f"The store has an agent named {plain(name)} too, and nothing shows that this is that one."
        return self.may_ask and click.confirm(f"{question} Is it the same agent?")

    def carries(self, stray: Stray) -> bool:
        if self.carry is not None or not self.may_ask:
            return stray.is_linked if self.carry is None else self.carry
        agents = ", ".join(agent.name for agent in stray.agents)
        question = f"{stray.name} of {agents} is {'shared by hand' if stray.is_linked else 'also in the store'}."
        return click.confirm(plain(f"{question} Shall OneMind carry it?"), default=stray.is_linked)

    def flag_for(self, name: str) -> Level | Literal["skip"] | None:
        self._met.append(name)
        return self.given.get(name)

    def who_talks_to(self, agent: Agent, may_skip: bool) -> Level | Literal["skip"] | None:
        if not self.may_ask:
            return None
        channel = open_channel_of(agent)
        say("", f"Who talks to {introduced(agent)}?")
        say(*[f"  Its settings let other people reach it on {channel}."] * (channel not in ("", "unknown")))
        say(
            "  1  only you: it shares your memory",
            "  2  other people too: it gets no memory, only the skills that you enable",
        )
        say(*["  3  leave it out"] * may_skip)
        answers: list[Level | Literal["skip"]] = [Level.ONLY_YOU, Level.SKILLS_ONLY, "skip"]
        return answers[number_up_to(2 + may_skip, default=2 if channel else 1) - 1]

    def follows_links(self, agent: Agent, links: dict[str, Path]) -> bool:
        named = " and ".join(f"{place} is a link to {portable(target)}" for place, target in links.items())
        question = plain(f"In {agent.name}, {named}. Copy all of that in, and share it?")
        return self.follow_links or (self.may_ask and click.confirm(question))

    def persona(self, candidates: list[str]) -> str | None:
        self._require_all_met()
        if self.picked == DEFAULT and DEFAULT not in candidates:
            self.picked = QWENPAW
        if self.picked not in (None, _NOBODY, *candidates):
            remedy = f"Name one of {', '.join(candidates)}." if candidates else "Leave out --persona."
            raise Refusal(f"{self.picked} brings no persona that could become the shared one.", remedy)
        if self.picked or not (self.may_ask and candidates):
            return "" if self.picked == _NOBODY else self.picked
        say("", "Whose persona shall a chat agent get if it has none of its own? Coding agents never get one.")
        say(*(f"  {number}  {name}" for number, name in enumerate([*candidates, "nobody's"], 1)))
        return [*candidates, ""][number_up_to(len(candidates) + 1, default=1) - 1]

    def chats_to_coding_agents(self, is_worth_asking: bool) -> bool | None:
        if self.chats is None and is_worth_asking and self.may_ask:
            return click.confirm("\nShall coding agents hear of your chats with the other agents?")
        return self.chats

    def _require_all_met(self) -> None:
        """A misspelt name would leave the agent that was meant with all of the memory."""
        for name in (name for name in self.given if name not in self._met):
            found = ", ".join(dict.fromkeys(self._met)) or "none"
            raise Refusal(f"No agent named {name} was found. Nothing was changed.", f"This machine has: {found}.")


def answer_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command these flags, as one argument `questions`."""

    @wraps(command)
    def with_questions(*, persona: str | None, chats: bool | None, follow_links: bool, **options: Any) -> None:
        answers: dict[str, Level | Literal["skip"]] = {
            "only_you": Level.ONLY_YOU,
            "others_too": Level.SKILLS_ONLY,
            "skip": "skip",
        }
        pairs = {(name, answer) for flag, answer in answers.items() for name in options.pop(flag)}
        agent, access = options.pop("agent"), options.pop("access")
        pairs |= {(agent, Level(access))} if access else set()
        if len(given := dict(pairs)) < len(pairs):
            raise Refusal("One agent has two answers. Nothing was changed.", "Name each agent in one flag only.")
        questions = Questions(given, persona, chats, follow_links, agent, options.pop("carry"))
        command(questions=questions, **options)

    for flag in reversed(_FLAGS):
        flag(with_questions)
    return with_questions
