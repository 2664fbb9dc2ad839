"""Shows what deserves a look in a skill, before an agent gets it."""

import shlex
from collections.abc import Sequence

import click

from onemind_daemon.catalog.consent import Ask, Findings, accept_code
from onemind_daemon.catalog.findings import Finding
from onemind_daemon.cli.output import counted, has_terminal, plain
from onemind_daemon.store.home import Home
from onemind_daemon.store.review_items import ReviewItem

_MOST_SHOWN = 20


def print_findings(name: str, findings: Sequence[Finding], err: bool = False) -> None:
    if not findings:
        return
    lines = [f"{name} has {counted(len(findings), 'finding')}. This check is a hint, not a guarantee."]
    lines += [f"  {each.path}:{each.line} {each.message}: {each.excerpt}" for each in findings[:_MOST_SHOWN]]
    if len(findings) > _MOST_SHOWN:
        lines.append("  ... --json lists the rest.")
    click.echo("\n".join(map(plain, lines)), err=err)


def asker(yes: bool) -> Ask:
    def ask(findings: Findings) -> bool:
        for name, found in findings.items():
            print_findings(name, found, err=True)
        return yes or (has_terminal() and click.confirm("Go on all the same?", err=True))

    return ask


def ask_about_code(items: Sequence[ReviewItem], yes: bool) -> bool:
    """Shows what would run, and takes the answer. Returns whether nothing waits any more."""
    accepted, waiting = list[ReviewItem](), list[ReviewItem]()
    for item in items:
        lines = [f"{item.skill} would run this unasked in a coding agent:", *(f"  {line.text}" for line in item.lines)]
        click.echo("\n".join(map(plain, lines)), err=True)
        is_allowed = yes or (has_terminal() and click.confirm("Let this machine's coding agents have it?", err=True))
        (accepted if is_allowed else waiting).append(item)
    if accepted:
        accept_code(Home.find(), accepted)
    if waiting:
        command = shlex.join(["onemind", "skills", "accept", *(item.skill for item in waiting)])
        click.echo(plain(f"That reaches no coding agent here until you accept it: {command}"), err=True)
    return not waiting
