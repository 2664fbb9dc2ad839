"""The class of every command. It reads a call strictly, so that no word of it is dropped in silence."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import click

from onemind_daemon.cli.agent_names import accept_earlier_names
from onemind_daemon.cli.output import plain
from onemind_daemon.errors import UnknownId

_OPTION = re.compile(r"--?[A-Za-z][\w-]*(=|\Z)")
"""Any other word is text, even with a dash in front: a pasted `- bullet`, or the chat id -100123."""


class WrongCall(click.UsageError):
    """Its first line is the cause, and the others are the remedy."""

    def __init__(self, *lines: str) -> None:
        super().__init__("\n".join(map(plain, lines)))

    def show(self, file: Any = None) -> None:
        click.echo(f"onemind: {self.message}", err=True)


def spelt(parameter: click.Parameter) -> str:
    """As the help names it: `--agent`, or `QUERY`."""
    if isinstance(parameter, click.Option):
        return max(parameter.opts, key=len)
    return (parameter.metavar or parameter.name or "").upper().strip("[.]")


def typed_for(parameter: click.Parameter, values: dict[str, Any]) -> list[str]:
    value = values.get(parameter.name or "")
    return [value] if isinstance(value, str) else list(value) if isinstance(value, list | tuple) else []


class Command(click.Command):
    """An option that would have no effect is refused: it `needs` another one, or `excludes` some."""

    def __init__(
        self,
        *arguments: Any,
        needs: Mapping[str, str] | None = None,
        excludes: Mapping[str, Sequence[str]] | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(*arguments, **settings)
        self.needs, self.excludes = needs or {}, excludes or {}
        self.short_help = re.split(r"(?<=\.) ", " ".join((self.help or "").split()))[0]  # click would cut it short
        accept_earlier_names(self)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from onemind_daemon.cli.help import write_help

        write_help(ctx, formatter)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing or not (args or self.params):  # a shell is completing, or there is nothing to read
            return super().parse_args(ctx, args)
        values: dict[str, Any] = {}
        try:
            args = self._with_texts_last(ctx, args)
            values, extra, order = self.make_parser(ctx).parse_args(list(args))
            if self.get_help_option(ctx) not in order:
                given = [each for each in order if isinstance(each, click.Option) or typed_for(each, values)]
                self._require_each_to_count(ctx, given, values, extra)
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            from onemind_daemon.cli.wrong_calls import reworded

            raise reworded(error, ctx, values) from None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UnknownId as unknown:
            from onemind_daemon.cli.ids import follow

            follow(ctx, unknown)

    def _with_texts_last(self, ctx: click.Context, args: list[str]) -> list[str]:
        """After a `--`, where click takes no word for an option."""
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        named = {name: option for option in options for name in (*option.opts, *option.secondary_opts)}
        front, texts, rest = list[str](), list[str](), iter(args)
        for word in rest:
            if word == "--":
                texts += rest
            elif not _OPTION.match(word):
                texts += [word] if self.allow_interspersed_args else [word, *rest]
            else:
                front.append(word)
                is_bundle = word[1:].isalpha() and all(f"-{letter}" in named for letter in word[1:])  # as in -fn 5
                if (option := named.get(f"-{word[-1]}" if is_bundle else word)) and not option.is_flag:
                    if (value := next(rest, None)) is None or value in named:
                        raise WrongCall(f"{spelt(option)} needs a value.", option.help or "")
                    front.append(value)
        return [*front, "--", *texts] if texts else front

    def _require_each_to_count(
        self, ctx: click.Context, given: list[click.Parameter], values: dict[str, Any], extra: list[str]
    ) -> None:
        if extra and not self.allow_extra_args:
            remedy = f"Put quotes around a text with spaces, or see `{ctx.command_path} --help`."
            raise WrongCall(f"`{ctx.command_path}` has no use for {extra[0]!r}.", remedy)
        for each in given:
            if given.count(each) > 1 and not _may_be_repeated(each):
                both = " or ".join([spelt(each), *each.secondary_opts])
                raise WrongCall(f"{both} was given more than once, and only one can count.", "Give it once.")
            if "" in typed_for(each, values) and not _may_be_empty(each):
                remedy = getattr(each, "help", None) or "Name a folder, or leave it out."
                raise WrongCall(f"{spelt(each)} is empty.", remedy)
        names = list(map(spelt, given))
        for name, needed in self.needs.items():
            if name in names and needed not in names:
                raise WrongCall(f"{name} has no effect without {needed}.", f"Add {needed}, or leave out {name}.")
        for name, others in self.excludes.items():
            for other in (each for each in given if name in names and spelt(each) in others):
                both = " or ".join([spelt(other), *other.secondary_opts])
                raise WrongCall(f"{name} does not go with {both}.", "Leave out one of them.")


def _may_be_repeated(option: click.Parameter) -> bool:
    return option.multiple or (isinstance(option, click.Option) and option.is_flag and not option.secondary_opts)


def _may_be_empty(parameter: click.Parameter) -> bool:
    """A script's unset variable must not pass for the current folder, for the present, or for all agents."""
    if isinstance(parameter, click.Option):
        return parameter.default == "" and spelt(parameter) != "--agent"
    return not isinstance(parameter.type, click.Path)


class Group(Command, click.Group):
    command_class = Command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def sections(self, ctx: click.Context) -> dict[str, list[str]]:
        """The names of its commands, under their headings in the help."""
        return {"Commands": self.list_commands(ctx)}

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and not self.get_command(ctx, args[0]):
            from onemind_daemon.cli.wrong_calls import no_such_command

            raise no_such_command(ctx, args[0])
        return super().resolve_command(ctx, args)
