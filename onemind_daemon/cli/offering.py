"""What `up` offers once it has adopted the agents. Each shares more, so without a person's yes it stays off."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import click

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adoption.connections import allow_headless
from onemind_daemon.cli.output import counted, plain, print_problems, say, some_of
from onemind_daemon.cli.projects import change_sharing
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.disk import own_files
from onemind_daemon.local.project_list import projects_of
from onemind_daemon.local.reader import Reader, reader_for
from onemind_daemon.merge.records import short_id
from onemind_daemon.store.bridge_rules import Detail
from onemind_daemon.store.home import Home
from onemind_daemon.store.manifest import Access
from onemind_daemon.store.project_patterns import is_kept_in, owners_pattern

_FEW_OWNERS = 8


@dataclass(frozen=True)
class Offer:
    about: tuple[str, ...]
    """What it brings, and what it costs."""
    question: str
    command: str
    """It does the same later."""
    accept: Callable[[], object]


def make_offers(home: Home, may_ask: bool) -> None:
    """Each is asked once on a machine. Where nobody can be asked, it is only named."""
    with reader_for(home) as reader:
        offers = [offer for offers_of in _OFFERS for offer in offers_of(reader)]
    marks = {offer: home.root / "offered" / short_id(offer.command) for offer in offers}
    offers = [offer for offer in offers if not marks[offer].exists()]
    if offers and not may_ask:
        say("", "These stay off until you run the command:", *(f"  {o.question}  {o.command}" for o in offers))
    for offer in offers if may_ask else ():
        say("", *offer.about)
        if click.confirm(plain(offer.question)):
            offer.accept()
        else:
            say(f"If you change your mind, run `{offer.command}`.")
        marks[offer].parent.mkdir(exist_ok=True)
        own_files.write(marks[offer], b"", durable=False)


def keep_messages(detail: Detail) -> None:
    from onemind_daemon.bridge.upkeep import keep_up

    def change(manifest: dict[str, Any]) -> None:
        manifest.setdefault("bridge", {})["detail"] = detail.value

    with synced_engine() as engine:
        keep_up(engine.reader())  # what was said until now falls under the old rule
        engine.edit_manifest(change)
        keep_up(engine.reader())


def _whole_messages(reader: Reader) -> Iterator[Offer]:
    rules, heard = reader.manifest.bridge, (agent for agent in reader.setup.agents if agent.framework != "generic")
    if rules.detail is Detail.EXCERPTS and any(reader.manifest.entry(a.name).access is Access.FULL for a in heard):
        about = (
            "Another agent can pick up a conversation better from whole messages than from excerpts.",
            f"They would be in the store for {rules.keep_days} days, unencrypted, with secrets masked.",
        )
        yield Offer(about, "Keep whole messages?", "onemind bridge keep whole", partial(keep_messages, Detail.WHOLE))


def _projects_by_owner(reader: Reader) -> Iterator[Offer]:
    """Each that has notes, and the others only while the questions are few."""
    names, notes = dict[str, list[str]](), Counter[str]()
    for each in projects_of(reader):
        is_open = each.clones and not (each.shared or is_kept_in(reader.manifest.shared_projects, each.project))
        if is_open and (pattern := owners_pattern(each.project)):
            names.setdefault(pattern, []).append(each.project)
            notes[pattern] += each.notes
    for pattern, count in notes.most_common(max(len(+notes), _FEW_OWNERS)):
        about = (
            f"Your coding agents have worked in {some_of(names[pattern])}, and have {counted(count, 'note')} there.",
            "Their memory and conversations would be in the store, unencrypted. Say no for an employer's projects.",
        )
        command = f"onemind project share {shlex.quote(pattern)}"
        yield Offer(about, f"Share {pattern}?", command, partial(change_sharing, pattern))


def _own_tools(reader: Reader) -> Iterator[Offer]:
    for agent in reader.setup.agents:
        is_coding, entry = ADAPTERS[agent.framework].is_coding, reader.manifest.entry(agent.name)
        if is_coding and entry.access.gets_memory and not agent.headless:
            about = (
                f"{agent.name} asks you before it saves a fact, so it cannot save one when a script runs it.",
                "After a yes, such runs count as yours, and hear what yours hear. Say no if a bot runs it for others.",
            )
            command = f"onemind agent headless {shlex.quote(agent.name)} on"
            accept = partial(_allow_headless, reader.home, agent.name)
            yield Offer(about, f"Let {agent.name} use OneMind's tools without asking?", command, accept)


def _allow_headless(home: Home, name: str) -> None:
    print_problems(allow_headless(home, name, True))


_OFFERS: tuple[Callable[[Reader], Iterable[Offer]], ...] = (_whole_messages, _projects_by_owner, _own_tools)
