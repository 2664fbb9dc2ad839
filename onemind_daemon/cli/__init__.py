"""The `onemind` command. Only the command that is called is imported, so that each starts quickly."""

import contextlib
import gc
import os
import sqlite3
import sys
from importlib import import_module

import click

from onemind_daemon import __version__
from onemind_daemon.cli.command import Group
from onemind_daemon.cli.output import complain
from onemind_daemon.cli.streams import use_utf8
from onemind_daemon.disk.downloads import downloads
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home

_BY_JOB = {
    "Set up": {
        "up": "joining.up",
        "init": "joining.init",
        "demo": "manners.demo",
        "completion": "manners.completion",
        "eject": "machines.eject",
    },
    "See how things are": {"status": "reports.status", "ui": "page.ui", "doctor": "checkup.doctor"},
    "Use the memory": {
        "recall": "recalling.recall",
        "remember": "recalling.remember",
        "retract": "recalling.retract",
        "continue": "continuing.continue_topic",
    },
    "Decide what needs you": {
        "review": "reviewing.review",
        "conflicts": "reports.conflicts",
        "resolve": "resolving.resolve",
    },
    "Look back, and go back": {
        "log": "history.log",
        "show": "history.show",
        "diff": "history.diff",
        "blame": "history.blame",
        "undo": "undoing.undo",
        "restore": "history.restore",
        "forget": "forgetting.forget",
    },
    "Choose who gets what": {
        "agent": "agents.agent",
        "skills": "skills.skills",
        "team": "team.team",
        "project": "projects.project",
        "bridge": "bridge.bridge",
    },
    "Keep it running": {
        "service": "service.service",
        "run": "running.run",
        "sync": "running.sync",
        "syncthing": "syncthing.syncthing",
        "machine": "machines.machine",
        "placeholder": "placeholders.placeholder",
    },
    "For agents to call": {
        "brief": "bridge.brief",
        "mcp": "serving.mcp",
        "hook": "serving.hook",
        "strata": "strata.strata",
    },
}
"""Where in this package each command is, under its heading in `--help`."""
_COMMANDS = {name: place for commands in _BY_JOB.values() for name, place in commands.items()}


class _LazyGroup(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def sections(self, ctx: click.Context) -> dict[str, list[str]]:
        return {job: list(commands) for job, commands in _BY_JOB.items()}

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, _, attribute = _COMMANDS[cmd_name].partition(".")
        command: click.Command = getattr(import_module(f"{__name__}.{module}"), attribute)
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "--home", metavar="DIR", help="Keep this machine's settings in this folder. The same as setting ONEMIND_HOME."
)
@click.version_option(__version__, prog_name="onemind")
def onemind(home: str | None) -> None:
    """OneMind gives all your AI agents one memory and one set of skills, on all your machines.

    It keeps them in the store: a folder that your sync client, such as Dropbox, carries. Start with `onemind up`, or
    see it work first with `onemind demo`.
    """
    if home:
        os.environ["ONEMIND_HOME"] = home
    if click.get_current_context().invoked_subcommand in ("brief", "hook", "mcp"):
        downloads.waiting_left_s = 2  # an agent is waiting


def main() -> None:
    use_utf8()
    gc.set_threshold(50_000, 20, 100)  # a long history is millions of objects, and next to none are garbage
    try:
        onemind(prog_name="onemind", windows_expand_args=False)  # a secret may hold $, % or *
    except (Refusal, OSError, sqlite3.Error) as error:
        from onemind_daemon.store.failures import refusal_for

        refusal = refusal_for(error)
        complain(refusal.cause, refusal.remedy)
    finally:
        with contextlib.suppress(Refusal, OSError):
            Home.find().tighten_modes()
        gc.freeze()  # a last collection at exit would only cost time
    sys.exit(2)
