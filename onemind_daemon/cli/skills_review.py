"""Shows what deserves a look in an installed skill, before an agent gets it."""

from collections.abc import Sequence

import click

from onemind_daemon.catalog.consent import Ask, Findings
from onemind_daemon.catalog.findings import Finding
from onemind_daemon.cli.output import counted, has_terminal, plain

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
