"""The layout of `--help`."""

import click

from onemind_daemon.cli.command import Group, spelt
from onemind_daemon.cli.examples import examples_of


def write_help(context: click.Context, page: click.HelpFormatter) -> None:
    command = context.command
    page.write_usage(context.command_path, _usage(context))
    command.format_help_text(context, page)
    if isinstance(command, Group):
        for heading, names in command.sections(context).items():
            listed = {name: each for name in names if (each := command.get_command(context, name)) and not each.hidden}
            width = max(map(len, command.list_commands(context)))
            with page.section(heading):
                page.write_dl([(name.ljust(width), each.short_help or "") for name, each in listed.items()])
    with page.section("Options"):
        page.write_dl([(_names(option), _about(option)) for option in _options(context)])
    with page.section("Examples"):
        for example in examples_of(context):
            page.write(f"  {example}\n")
    if isinstance(command, Group):
        page.write(f"\n`{context.command_path} COMMAND --help` explains a command.\n")


def _options(context: click.Context) -> list[click.Option]:
    return [each for each in context.command.get_params(context) if isinstance(each, click.Option) and not each.hidden]


def _usage(context: click.Context) -> str:
    if isinstance(context.command, Group):
        return "COMMAND ..." if context.parent else "[--home DIR] COMMAND ..."
    arguments = [_argument(each) for each in context.command.params if isinstance(each, click.Argument)]
    required = [f"{spelt(option)} {option.metavar}" for option in _options(context) if option.required]
    return " ".join([*arguments, *required, "[OPTIONS]"])


def _argument(argument: click.Argument) -> str:
    name = argument.metavar or _choices(argument) or spelt(argument)
    return name if argument.required or name.startswith("[") else f"[{name}]"


def _choices(parameter: click.Parameter) -> str:
    return "|".join(parameter.type.choices) if isinstance(parameter.type, click.Choice) else ""


def _names(option: click.Option) -> str:
    names = ", ".join([*sorted(option.opts, key=len), *option.secondary_opts])
    return names if option.is_flag else f"{names} {option.metavar or _choices(option)}"


def _about(option: click.Option) -> str:
    default = f" Default: {option.default}." if option.show_default else ""
    return f"{option.help}{default}" + " You can repeat it." * option.multiple
