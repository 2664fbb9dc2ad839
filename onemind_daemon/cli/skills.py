"""The `skills` group."""

import click

from onemind_daemon.cli import skills_changing, skills_finding, skills_installing, skills_upkeep
from onemind_daemon.cli.command import Group


@click.group(
    cls=Group,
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
    ],
)
def skills() -> None:
    """Find, install and switch on skills.

    A skill is a folder of instructions for one job. The store has all of them, and each agent loads those that you
    enable for it.
    """
