"""Showing the plan for adopting agents, asking, and carrying it out."""

import shlex
from collections.abc import Iterator

import click

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adoption import team_context
from onemind_daemon.adoption.agents import attach
from onemind_daemon.adoption.personas import Fate
from onemind_daemon.adoption.plan import AgentPlan, Plan, Planner
from onemind_daemon.cli.output import counted, has_terminal, plain, say
from onemind_daemon.cli.progress import counting_files
from onemind_daemon.errors import Problem
from onemind_daemon.store.home import Home
from onemind_daemon.store.manifest import Access
from onemind_daemon.store.settings import Agent, Identity

_FATES = {
    Fate.SHARED: "is shared with all agents",
    Fate.TEMPLATE: "is an unedited template: it stays here, and gives way to shared text",
    Fate.OWN: "stays this agent's own, and is copied to agents/{agent}/ in the store",
    Fate.OUTVOTED: "gives way to the one that the store has for {agent}, and is kept beside it",
}
NO_AGENTS = "Add an agent with `onemind agent add NAME --workspace DIR`; any folder will do."


def make_plan(home: Home, identity: Identity, may_ask: bool) -> Plan:
    def are_one_agent(name: str) -> bool:
        question = f"The store has an agent named {plain(name)} with another persona. Is this the same agent?"
        return may_ask and has_terminal() and click.confirm(question)

    return Planner(home, identity, are_one_agent).plan()


def show_plan(plan: Plan, home: Home) -> None:
    say(f"Store    {plan.identity.store}", f"Machine  {plan.identity.machine}")
    for agent_plan in plan.agents:
        agent = agent_plan.agent
        say("", f"{agent.name} ({agent.framework}, {agent.folder})", *(f"  - {step}" for step in _steps(agent_plan)))
    if plan.team_context:
        names = ", ".join(file.name for file in plan.team_context)
        say("", f"Team context in {plan.team_context[0].parent} is copied into the store: {names}")
    if not plan.is_empty:
        machines = f", and on {', '.join(plan.machines)}" if plan.machines else ""
        say(
            "",
            "All that is listed as shared or copied reaches the store unencrypted, with its history,",
            "and so your sync provider and anyone who can open that folder. Keys and settings stay here.",
            "Of each chat message, the title and a short excerpt go there too, with secrets masked;",
            "`bridge` in manifest.json can keep it to times, or leave out a channel or an agent.",
            f"Agents that will read the shared memory here{machines}: {', '.join(plan.readers) or 'none'}.",
            "To keep an agent or a folder out, run `onemind init` first and set `access` or `ignore` in manifest.json.",
            f"The originals are kept in {home.originals},",
            "and `onemind agent remove NAME --restore-originals` puts them back.",
        )


def _steps(plan: AgentPlan) -> Iterator[str]:
    name = plan.agent.name
    if plan.moved_from:
        yield f"has moved here from {plan.moved_from}"
    if plan.renamed_from:
        yield f"is named {name}, because {plan.renamed_from} is another agent"
    if plan.access is not Access.FULL:
        yield f"has {plan.access.value} access: its memory and persona stay here"
    yield from (f"{path} is merged into the shared memory" for path in plan.memory if "/" not in path)
    if notes := sum("/" in path for path in plan.memory):
        yield f"shares {counted(notes, 'note')}"
    for persona in plan.personas:
        yield f"{persona.name} {_FATES[persona.fate].format(agent=name)}"
    if plan.new_skills:
        yield f"shares {counted(len(plan.new_skills), 'skill')}: {', '.join(plan.new_skills)}"
    if plan.nested_skills:
        yield f"moves these skills out of their category folders, and shares them: {', '.join(plan.nested_skills)}"
    for skill in plan.clashing_skills:
        yield f"its skill {skill} differs from the store's: both are kept, and this one is renamed"
    yield "gets the skills that the manifest lists for it" if plan.listed else "keeps the skills that it has enabled"
    if plan.links:
        yield f"links become real files: {', '.join(plan.links)}"
    if plan.fitted:
        yield f"gets OneMind's tools and briefing, through {', '.join(map(str, plan.fitted))}"


def show_absent(plan: Plan) -> None:
    if plan.absent:
        say("", "The store knows agents that are not on this machine. To have one here too:")
    for name, framework in plan.absent.items():
        if framework in ADAPTERS and (creation := ADAPTERS[framework].creation_command(name)):
            say(f"  {name}: {shlex.join(creation)}, then `onemind up` again")
        else:
            option = "" if framework == "generic" else f" --framework {shlex.quote(framework)}"
            say(f"  {name}: onemind agent add {shlex.quote(name)} --workspace DIR{option}")


def carry_out(plan: Plan, home: Home, quiet: bool = False) -> None:
    if plan.team_context:
        team_context.adopt_files(home, plan.team_context)
    for agent_plan in plan.agents:
        adopt(home, agent_plan.agent, quiet=quiet)


def adopt(home: Home, agent: Agent, access: Access | None = None, quiet: bool = False) -> None:
    notes = []

    def note(event: str, **details: object) -> None:
        if event == "kept both skills":
            notes.append(f"The store has another skill named {details['skill']}; this one is now {details['renamed']}.")
        elif event == "not connected" and isinstance(problem := details["problem"], Problem):
            notes.append(f"{problem.message} {problem.remedy}")
        elif event == "kept persona":
            use = "stays its own" if details["in_use"] else "gave way to the store's, and is kept"
            notes.append(f"Its persona {use}: {details['path']}")

    with counting_files(f"Attaching {agent.name}", note) as log:
        agent = attach(home, agent, access, log)
    if agent.fallback:
        notes.append(f"It gets mirrors instead of links: {agent.fallback}.")
    if not quiet:
        say(f"Attached {agent.name}.", *(f"  {line}" for line in notes))
