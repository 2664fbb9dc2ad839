"""The `onemind` command. Only the command that is called is imported, so that each starts quickly."""

import contextlib
import gc
import os
import sqlite3
import sys
from importlib import import_module

import click

from onemind_daemon import __version__
from onemind_daemon.cli.agent_names import accept_earlier_names
from onemind_daemon.cli.examples import add_examples
from onemind_daemon.cli.output import complain
from onemind_daemon.cli.streams import use_utf8
from onemind_daemon.disk.downloads import downloads
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home

_COMMANDS = {
    "up": "joining.up",
    "init": "joining.init",
    "demo": "manners.demo",
    "ui": "page.ui",
    "status": "reports.status",
    "doctor": "checkup.doctor",
    "recall": "recalling.recall",
    "remember": "recalling.remember",
    "retract": "recalling.retract",
    "agent": "agents.agent",
    "skills": "skills.skills",
    "team": "team.team",
    "project": "projects.project",
    "conflicts": "reports.conflicts",
    "resolve": "resolving.resolve",
    "review": "reviewing.review",
    "log": "history.log",
    "show": "history.show",
    "diff": "history.diff",
    "blame": "history.blame",
    "undo": "undoing.undo",
    "restore": "history.restore",
    "forget": "forgetting.forget",
    "bridge": "bridge.bridge",
    "continue": "continuing.continue_topic",
    "brief": "bridge.brief",
    "strata": "strata.strata",
    "mcp": "serving.mcp",
    "hook": "serving.hook",
    "run": "running.run",
    "sync": "running.sync",
    "service": "service.service",
    "syncthing": "syncthing.syncthing",
    "machine": "machines.machine",
    "placeholder": "placeholders.placeholder",
    "eject": "machines.eject",
    "completion": "manners.completion",
}
"""Where in this package each one is, in the order of `--help`."""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            self.commands = {name: click.Command(name) for name in _COMMANDS}  # for click's "Did you mean"
            return None
        module, _, attribute = _COMMANDS[cmd_name].partition(".")
        command: click.Command = getattr(import_module(f"{__name__}.{module}"), attribute)
        add_examples(command, cmd_name)
        accept_earlier_names(command)
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="onemind")
@click.option("--home", metavar="DIR", help="This machine's own folder. The same as setting ONEMIND_HOME.")
def onemind(home: str | None) -> None:
    """One memory and one skill store for all your agents, on all your machines.

    Start with `onemind up ~/Dropbox/OneMind`, naming any folder that a sync client carries, or see it work first
    with `onemind demo`.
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
