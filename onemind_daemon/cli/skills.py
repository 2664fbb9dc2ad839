"""The `skills` group."""

import click

from onemind_daemon.cli import skills_changing, skills_finding, skills_installing, skills_upkeep


@click.group(
    commands=[
        skills_finding.list_skills,
        skills_finding.search,
        skills_finding.show,
        skills_finding.similar,
        skills_finding.suggest,
        skills_changing.enable,
        skills_changing.disable,
        skills_changing.accept,
        skills_changing.new,
        skills_changing.fork,
        skills_changing.remove,
        skills_installing.install,
        skills_installing.update,
        skills_upkeep.classify,
        skills_upkeep.lint,
        skills_upkeep.model,
    ]
)
def skills() -> None:
    """Find, choose, install and look after the skills that all agents share."""
