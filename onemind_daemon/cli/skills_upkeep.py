"""skills classify, lint and model."""

import os
import sys

import click
import msgspec

from onemind_daemon.catalog.skill import kind_in_words
from onemind_daemon.cli.command import Command
from onemind_daemon.cli.output import counted, json_option, print_json, print_table, say
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.cli.skills_finding import open_catalog
from onemind_daemon.cli.skills_tokens import erase_recorded_tokens
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home, absolute

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


@click.command(cls=Command)
@click.argument("names", metavar="[NAME...]", nargs=-1)
@click.option("--apply", is_flag=True, help="Write the proposals into the skills. No other line changes.")
@json_option
def classify(names: tuple[str, ...], apply: bool, as_json: bool) -> None:
    """Propose a kind and tags for skills that have no tags.

    Without NAME, it looks at all skills.
    """
    from onemind_daemon.catalog import backfill
    from onemind_daemon.catalog.classify import propose

    catalog = open_catalog()
    listings = [catalog.find(name) for name in names] or [each for each in catalog.listed() if not each.is_a_hubs]
    proposals = list(propose(listings, catalog.store, catalog.manifest().tag_vocabulary))
    applied: set[str] = set()
    if apply:
        with synced_engine() as engine:
            erase_recorded_tokens(engine, [each.name for each in proposals])
            applied.update(backfill.apply(engine, proposals))
    left = [each.name for each in proposals if not each.tags or (apply and each.path not in applied)]
    if as_json:
        print_json([vars(each) | {"applied": each.path in applied} for each in proposals])
    elif proposals:
        rows = [
            (p.name, f"{kind_in_words(p.category)} {p.metadata.get('installed_from', '')}", ", ".join(p.tags))
            for p in proposals
        ]
        print_table(("Skill", "Kind", "Tags"), rows)
        if apply:
            say(f"Changed {counted(len(applied), 'skill')}.")
        else:
            say("Nothing was changed. Add --apply to write this.")
        if left:
            say(f"Left to you: {', '.join(left)}. Extend `tag_vocabulary` in manifest.json, or see `skills lint`.")
    else:
        say(f"{'Each of those' if names else 'Every skill'} has tags. `onemind skills list` shows them.")
    sys.exit(1 if apply and left else 0)


@click.command(cls=Command)
@json_option
def lint(as_json: bool) -> None:
    """Check the skills for faults and duplicates.

    It checks them against the Agent Skills specification, and shows how many tokens they add to each agent's prompt.
    """
    from onemind_daemon.catalog.lint import lint

    catalog = open_catalog()
    report = lint(catalog.store, catalog.manifest())
    if as_json:
        print_json(report)
    else:
        say(*(f"{each.path}:{each.line}: {each.message}" for each in report.violations))
        say(*(f"{', '.join(each.paths)}: {each.reason}" for each in report.duplicates))
        say(f"{counted(len(report.violations), 'violation')}, {counted(len(report.duplicates), 'duplicate')}.")
        if rows := [(each.agent, each.skills, f"~{each.tokens}", f"~{each.body_tokens}") for each in report.costs]:
            print_table(("Agent", "Skills", "Tokens in every prompt", "Tokens in their bodies"), rows)
    sys.exit(1 if report.violations or report.duplicates else 0)


@click.command(cls=Command, excludes={"--off": ["MODEL"]})
@click.argument("name", metavar="[MODEL]", default=DEFAULT_MODEL)
@click.option("--off", is_flag=True, help="Search by words alone again.")
def model(name: str, off: bool) -> None:
    """Search skills and notes by meaning too, on this machine.

    MODEL is a folder, or a name on the Hugging Face hub, which is downloaded now and never during a search. The
    default is a small English one.

    \b
    It needs further libraries. In your clone of OneMind, run:
      pipx install --force '.[semantic]'
    """
    from onemind_daemon.local.setup import Setup
    from onemind_daemon.store.settings import Identity, SettingsFile

    home = Home.find()
    identity = Setup(home).identity
    settings = SettingsFile(home.identity, Identity)
    if off or not name:
        settings.save(msgspec.structs.replace(identity, search_model=""))
        say("Searches now go by words alone.")
        return
    if os.path.isdir(os.path.expanduser(name)):
        name = str(absolute(name))
    elif name.startswith((".", "~")) or os.path.isabs(name):
        raise Refusal(
            f"There is no folder {name}. Nothing was changed.", "Check the path, or leave it out for the default."
        )
    from onemind_daemon.local.reader import reader_for
    from onemind_daemon.recall.search import learn_meanings
    from onemind_daemon.search.meaning import Model

    Model(name, download=True)
    settings.save(msgspec.structs.replace(identity, search_model=name))
    open_catalog().search("skill")  # so that no agent's first call waits for the whole store to be embedded
    with reader_for(home) as reader:
        learn_meanings(reader)
    say(f"Searches now go by words, and by meaning with {name}.")
