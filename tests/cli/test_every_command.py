"""Rules that hold for every command. Each test walks all of them, so that a new one cannot break a rule."""

import re
import shlex
from pathlib import Path

import click
import pytest

from onemind_daemon.cli import onemind
from onemind_daemon.cli.command import Command, WrongCall, spelt
from onemind_daemon.cli.examples import EXAMPLES
from onemind_daemon.cli.wrong_calls import _OTHER_WORDS, all_commands
from tests.support.command import write_skill
from tests.support.world import read

COMMANDS = dict(all_commands(onemind, click.Context(onemind)))
LEAVES = {name: command for name, command in COMMANDS.items() if not isinstance(command, click.Group)}
OPTIONS = [(name, each) for name in LEAVES for each in LEAVES[name].params if isinstance(each, click.Option)]
CLICKS_WORDS = re.compile(r"Usage:|Error:|Invalid value|Missing (arg|opt)|No such|<=|\[required|\[default|INTEGER")


def context_of(words):
    """The call is read, and not carried out."""
    context = onemind.make_context("onemind", ["-"])
    while isinstance(context.command, click.Group) and words:
        name, command, words = context.command.resolve_command(context, words)
        context = command.make_context(name, ["-"] if isinstance(command, click.Group) else words, parent=context)
    return context


def help_of(name):
    context = onemind.make_context("onemind", ["-"], terminal_width=78)
    for word in name.split():
        context = click.Context(context.command.get_command(context, word), context, word)
    return context.get_help()


def refusal_of(*words):
    with pytest.raises(WrongCall) as refused:
        context_of(list(words))
    assert not CLICKS_WORDS.search(refused.value.message) and "\n" in refused.value.message
    return refused.value.message


def value_for(parameter):
    if isinstance(parameter.type, click.Choice):
        return parameter.type.choices[0]
    return str(parameter.type.min) if isinstance(parameter.type, click.IntRange) else "2000"


def typed(parameter):
    if isinstance(parameter, click.Argument):
        return [value_for(parameter)]
    return [spelt(parameter)] + [value_for(parameter)] * (not parameter.is_flag)


def call_of(name, *parameters):
    """With those, and with all that they and the command need."""
    needed = [LEAVES[name].needs.get(spelt(each)) for each in parameters]
    others = [each for each in LEAVES[name].params if (each.required or spelt(each) in needed)]
    chosen = [*(each for each in others if each not in parameters), *parameters]
    return [*name.split(), *(word for each in chosen for word in typed(each))]


def is_sentence(text):
    return bool(re.fullmatch(r"[A-Z]\S* \S+ .*\.", text or "")) and "..." not in text


def test_each_is_listed_whole_by_its_group_and_has_an_example():
    assert len(LEAVES) > 70
    for name, command in COMMANDS.items():
        group, _, word = name.rpartition(" ")
        assert isinstance(command, Command) and is_sentence(command.short_help), name
        assert f" {word} {command.short_help} " in " ".join(help_of(group).split()), name
        assert f"Examples:\n  onemind {name}" in help_of(name) and not CLICKS_WORDS.search(help_of(name)[6:]), name
    assert re.findall(r"^(\w.*):$", help_of(""), re.MULTILINE)[:2] == ["Set up", "See how things are"]


def test_each_option_and_argument_is_explained():
    for name, option in (pair for pair in OPTIONS if not pair[1].hidden):
        choices = getattr(option.type, "choices", ())
        assert is_sentence(option.help) and (option.is_flag or option.metavar or choices), (name, option)
        assert not option.metavar or all(each in option.help for each in choices), (name, option)
    arguments = [(name, each) for name in LEAVES for each in LEAVES[name].params if isinstance(each, click.Argument)]
    words = [(name, spelt(each).partition("|")[0]) for name, each in arguments if not hasattr(each.type, "choices")]
    assert [(name, word) for name, word in words if word not in LEAVES[name].help] == []


def test_each_example_is_a_valid_call():
    for example in EXAMPLES:
        context = context_of(shlex.split(example))
        assert f"onemind {example}\n" in context.get_help() + "\n"


def test_the_reference_has_each_command_and_option_under_the_helps_headings():
    docs = Path(__file__).parents[2] / "docs"
    page, skills = read(docs / "commands.md"), read(docs / "skills.md")
    assert all(f"\n## {heading}\n" in page for heading in onemind.sections(click.Context(onemind)))
    assert [name for name in LEAVES if not re.search(f"`{name}[ `]", page)] == []
    options = ((name, spelt(each)) for name, each in OPTIONS if not each.hidden)
    assert [pair for pair in options if pair[1] not in (skills if pair[0].startswith("skills") else page)] == []


def test_one_option_is_spelt_one_way():
    short = {"--yes": "-y", "--limit": "-n"}
    assert [name for name, each in OPTIONS if spelt(each) in short and short[spelt(each)] not in each.opts] == []


def test_a_repeated_option_counts_each_time_or_is_refused():
    for name, option in OPTIONS:
        if option.multiple:
            words = [*call_of(name, option), spelt(option), getattr(option.type, "choices", ["other"])[-1]]
            assert len(context_of(words).params[option.name]) == 2, (name, option)
        elif not option.is_flag:
            assert "more than once" in refusal_of(*call_of(name, option, option))
        elif option.secondary_opts:
            assert "more than once" in refusal_of(*call_of(name, option), *option.secondary_opts)


def test_an_option_without_its_value_is_refused():
    for name, option in (pair for pair in OPTIONS if not pair[1].is_flag):
        *call, _ = call_of(name, option)
        assert "needs a value" in refusal_of(*call) and "needs a value" in refusal_of(*call, "--help")
        if spelt(option) in ("--agent", "--to", "--at", "--workspace", "--keep"):
            assert "is empty" in refusal_of(*call, "")
    assert "STORE is empty" in refusal_of("up", "")


def test_an_option_that_would_have_no_effect_is_refused():
    for name, command in LEAVES.items():
        named = {spelt(each): each for each in command.params}
        for one, needed in command.needs.items():
            assert f"without {spelt(named[needed])}" in refusal_of(*name.split(), *typed(named[one]), *_rest(name))
        for one, other in ((one, other) for one, others in command.excludes.items() for other in others):
            assert f"{one} does not go with {other}" in refusal_of(*call_of(name, named[one], named[other]))


def _rest(name):
    return call_of(name)[len(name.split()) :]


@pytest.mark.parametrize(
    "call",
    [
        "skills install x --all --skill pdf",
        "skills model big --off",
        "remember x --agent a --daily --replaces y",
        "recall --on-prompt off --agent a",
        "continue --list --page 2",
        "agent access a --sees x --sees-nothing",
        "agent remove a --restore-originals --take-notes",
        "eject --restore-originals --leave-notes",
        "bridge own irc --undo --force",
        "brief --agent a --bytes 3000",
    ],
)
def test_these_would_drop_an_option(call):
    assert "eave out" in refusal_of(*call.split())


@pytest.mark.parametrize("text", ["- a bullet", "-100123", "---\nowner: ann\n---"])
def test_a_text_may_begin_with_a_dash(text):
    for name, command in LEAVES.items():
        first = next((each for each in command.params if isinstance(each, click.Argument)), None)
        if first and first.type is click.STRING:
            words = call_of(name) if first.required else call_of(name, first)
            words[words.index("2000", len(name.split()) if first.required else -1)] = text
            assert context_of(words).params[first.name] in (text, (text,)), name
    assert context_of(["service", "logs", "-fn", "5"]).params["lines"] == 5


def test_a_wrong_call_is_answered_in_our_own_words():
    for name, command in LEAVES.items():
        assert "has no option --nonsense" in refusal_of(*call_of(name), "--nonsense")
        if any(each.required for each in command.params):
            assert f"For example: onemind {name}" in refusal_of(*name.split())
        elif not any(isinstance(each, click.Argument) for each in command.params):
            assert "has no use for 'more'" in refusal_of(*name.split(), "more")
    for name, option in OPTIONS:
        if isinstance(option.type, click.Choice | click.IntRange):
            assert f"{spelt(option)} cannot be 'x'.\nGive " in refusal_of(*call_of(name, option)[:-1], "x")
    assert "only-you, full, read-only" in refusal_of("agent", "access", "ann", "none")
    assert "Put it first" in refusal_of("status", "--home", "x")


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        ("search tea", "recall, skills search"),
        ("ask", "recall"),
        ("history", "log"),
        ("install", "up, skills install, service install"),
        ("ls", "agent list, skills list, team list, project list, machine list, placeholder list, strata list"),
        ("start", "up, service start, strata start"),
        ("stop", "service stop"),
        ("agents", "agent"),
        ("skills add", "skills install"),
        ("skills enabel", "skills enable"),
        ("service status", "status, bridge status, strata status"),
    ],
)
def test_another_tools_word_leads_to_our_command(call, meant):
    assert ", ".join(re.findall(r"^  onemind (.*?)  ", refusal_of(*call.split()), re.MULTILINE)) == meant
    assert _OTHER_WORDS.keys() <= COMMANDS.keys()


def test_skills_are_switched_for_each_agent_that_is_named_or_for_none(host):
    write_skill(host.store, "pdf")
    files = [host.add(name) / "skills/pdf/SKILL.md" for name in ("ann", "bob")]
    assert "bobb" in host.refused("skills", "enable", "pdf", "--agent", "ann", "--agent", "bobb")
    assert not any(map(read, files))
    host.run("skills", "enable", "pdf", "--agent", "ann", "--agent", "bob", "-y")
    assert all(map(read, files))
    assert "enabled for ann already" in host.run("skills", "enable", "pdf", "--agent", "ann").stdout
    host.run("skills", "disable", "pdf", "--agent", "ann", "--agent", "bob")
    assert not any(map(read, files))
