"""doctor."""

import sys

import click

from onemind_daemon.cli.command import Command
from onemind_daemon.cli.output import json_option, plain, print_json, say, styled
from onemind_daemon.store.home import Home

_COLOURS = {"ok": "green", "fixed": "green", "warning": "yellow", "failed": "red", "skipped": None}


@click.command(cls=Command)
@click.option("--fix", is_flag=True, help="Repair what is safe to repair.")
@json_option
def doctor(fix: bool, as_json: bool) -> None:
    """Test that edits really travel, and say how to mend each failure."""
    from onemind_daemon.cli.progress import progress_bar
    from onemind_daemon.doctor import examine

    with progress_bar("Checking"):
        results = examine(Home.find(), fix)
    failed = [result for result in results if result.status == "failed"]
    if as_json:
        print_json({"ok": not failed, "checks": results})
    else:
        for result in results:
            mark = styled(f"{result.status:8}", _COLOURS[result.status])
            click.echo(f"{mark}{result.name:15}{plain(result.message)}")
            if result.remedy:
                say(f"{'':23}{result.remedy}")
        if not fix and (fixable := sum(result.fixable for result in failed)):
            say("", f"`onemind doctor --fix` can repair {fixable} of {len(failed)}.")
    sys.exit(1 if failed else 0)
