"""review."""

import time

import click
import msgspec

from onemind_daemon.cli.output import json_option, print_json, say, who
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.local.reader import reader_for
from onemind_daemon.store.clock import ago, iso_time
from onemind_daemon.store.home import Home
from onemind_daemon.store.review_items import ReviewItem


@click.command()
@json_option
def review(as_json: bool) -> None:
    """Look at the saves whose meaning was in doubt."""
    items = _open_items()
    if as_json:
        print_json(list(map(_as_json, items)))
        return
    for item in items:
        say(f"{item.id}  {item.kind}  {item.path}, saved by {who(item.machine, item.agent)} {ago(item.time)}")
        say(*(f"    {line.fate}: {line.text}" for line in item.lines))
    if not items:
        say("Nothing to review.")


def _open_items() -> list[ReviewItem]:
    """A running daemon keeps the list current."""
    if (home := Home.find()).daemon_alive():
        with reader_for(home) as reader:
            return reader.files.review_items(time.time())
    with synced_engine() as engine:
        return engine.history.review_items(engine.clock.now())


def _as_json(item: ReviewItem) -> object:
    fields = msgspec.to_builtins(item)
    for timed in (fields, *fields["lines"]):
        timed["time"] = iso_time(timed["time"])
    return fields | {"lapses": item.lapses and iso_time(item.lapses)}
