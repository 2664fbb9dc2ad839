"""Showing the plan for adopting agents, and carrying it out."""

import shlex
import time
from collections.abc import Iterator
from functools import partial

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adoption import old_tools, strays, team_context
from onemind_daemon.adoption.access import pick_persona, share_chats_with_coding_agents
from onemind_daemon.adoption.agents import Terms, attach, change_access, skip
from onemind_daemon.adoption.personas import Fate, Persona
from onemind_daemon.adoption.plan import AgentPlan, Plan
from onemind_daemon.cli.output import counted, print_problems, say
from onemind_daemon.cli.progress import counting_files
from onemind_daemon.cli.questions import introduced
from onemind_daemon.cli.session import synced_engine
from onemind_daemon.daemon.to_do import to_do
from onemind_daemon.errors import Problem
from onemind_daemon.local import other_homes
from onemind_daemon.local.reader import open_channel_of, reader_for
from onemind_daemon.store.bridge_rules import Detail
from onemind_daemon.store.home import Home, portable
from onemind_daemon.store.manifest import Access
from onemind_daemon.store.settings import Agent

_FATES = {
    Fate.SHARED: "is merged into the shared one",
    Fate.TEMPLATE: "is an unedited template, so any shared one will replace it",
    Fate.OWN: "stays this agent's own, and is copied to agents/{agent}/ in the store",
    Fate.OUTVOTED: "is replaced by the one that the store has for {agent}, and is kept beside it",
}
_RECORDED = {
    Detail.WHOLE: "Each chat message goes there too, whole, for {days}, with secrets masked;",
    Detail.EXCERPTS: "Of each chat message, the title and a short excerpt go there too, for {days}, secrets masked;",
    Detail.TIMES: "Of each chat message, the time goes there too, for {days}, but no title and no text;",
}
_HEARD = {Detail.WHOLE: "what is said in your other chats", Detail.EXCERPTS: "excerpts of your other chats"}
NO_AGENTS = "Add an agent with `onemind agent add NAME --workspace DIR`; any folder will do."


def show_plan(plan: Plan, home: Home) -> None:
    say("", f"Store    {plan.identity.store}", f"Machine  {plan.identity.machine}")
    for agent_plan in plan.agents:
        agent = agent_plan.agent
        say("", introduced(agent), *(f"  - {step}" for step in _steps(agent_plan)))
        say(*[f"  It receives {_received(agent_plan, plan)}."] * (not agent_plan.moved_from))
    if by_hand := list(_hand_made(plan)):
        say("", "Besides", *(f"  - {step}" for step in by_hand))
    if plan.skipped:
        say("", f"Left out, and not touched: {', '.join(plan.skipped)}")
    if plan.taken:
        say("", "Left to another store", *(f"  - {reason}" for reason in plan.taken))
    if plan.changes_chat_rule:
        say("", f"Coding agents {'hear' if plan.chats_to_coding_agents else 'no longer hear'} of your other chats.")
    if plan.team_context:
        names = ", ".join(file.name for file in plan.team_context)
        say("", f"Team context in {plan.team_context[0].parent} is copied into the store, unless owned there: {names}")
    if plan.agents or plan.team_context:
        machines = f" or on {', '.join(plan.machines)}" if plan.machines else ""
        say(
            "",
            "All that is listed as shared or copied reaches the store unencrypted, with its history,",
            "and so your sync provider and anyone who can open that folder. Keys and settings stay here.",
            *_about_chats(plan),
            f"Agents that will read the shared memory, here{machines}: {', '.join(plan.readers) or 'none'}.",
            "To keep a folder out, run `onemind init` first and set `ignore` in manifest.json.",
            f"The originals are kept in {portable(home.originals)},",
            "and `onemind agent remove NAME --restore-originals` puts them back.",
        )


def _about_chats(plan: Plan) -> Iterator[str]:
    """By the store's settings, which another machine may have changed."""
    if plan.bridge.detail in _RECORDED and any(each.access is Access.FULL for each in plan.agents):
        yield _RECORDED[plan.bridge.detail].format(days=counted(plan.bridge.keep_days, "day"))
        yield "`onemind bridge keep` records less, and `bridge` in manifest.json can leave out a channel or an agent."


def _hand_made(plan: Plan) -> Iterator[str]:
    if plan.context:
        yield f"{plan.context} becomes this machine's topic, which `onemind continue` shows"
    for stray in plan.strays:
        agents = ", ".join(agent.name for agent in stray.agents)
        if stray.is_carried:
            yield f"{stray.name} is carried for {agents}, as {stray.path} in the store"
        else:
            yield f"{stray.name} of {agents} is not carried, and stays as it is; --carry would share it"
    if plan.left_in_store:
        yield f"OneMind does not carry these, and leaves them in the store: {', '.join(plan.left_in_store)}"
    for folder in plan.old_plugins:
        yield f"your plugin {folder} is left as it is; OneMind's does its job, so switch it off afterwards"


def _received(agent: AgentPlan, plan: Plan) -> str:
    if not agent.access.gets_memory:
        team = "all team context, and " * agent.access.gets_team
        return f"{team}only the skills that you enable for it" + (
            f", and {', '.join(agent.sees)}" if agent.sees else ""
        )
    adapter, own = ADAPTERS[agent.agent.framework], [each.name for each in agent.personas if each.fate is Fate.OWN]
    persona = [name for name in plan.shared_persona if adapter.place_of(name) and name not in own]
    parts = ["the shared memory with all its notes", "the skill catalog"]
    parts += [f"the shared {' and '.join(persona)}"] * (bool(persona) and not adapter.is_coding)
    if plan.bridge.keeps_text(agent.agent.name, channel="") and (plan.chats_to_coding_agents or not adapter.is_coding):
        parts.append(_HEARD[plan.bridge.detail])
    return f"{', '.join(parts[:-1])} and {parts[-1]}"


def _steps(plan: AgentPlan) -> Iterator[str]:
    name = plan.agent.name
    if plan.is_attached:
        yield f"is attached already, and becomes {plan.terms.level}"
    if plan.moved_from:
        yield f"has moved here from {plan.moved_from}"
    if plan.renamed_from:
        yield f"is named {name}, apart from the store's {plan.renamed_from}; `onemind agent rename` can make them one"
    elif plan.is_known:
        yield f"is the {name} that the store knows"
    if plan.open_channel:
        yield f"may be reached by other people ({plan.open_channel}); if only you talk to it, add --only-you {name}"
    if plan.access is not Access.FULL:
        yield f"has {plan.access.value} access: its memory, persona and own skills stay here"
    if plan.access is Access.TEAM_ONLY and (channel := open_channel_of(plan.agent)):
        yield f"others may reach it ({channel}), so a chat or job gets team context once `onemind bridge own` names it"
    yield from (f"{place} is a link to {target}, and is left alone" for place, target in plan.outside.items())
    yield from (f"{path} is merged into the shared memory" for path in plan.memory if "/" not in path)
    if notes := sum("/" in path for path in plan.memory):
        yield f"shares {counted(notes, 'note')}"
    yield from (f"{persona.name} {_fate_of(persona).format(agent=name)}" for persona in plan.personas)
    if plan.new_skills:
        yield f"shares {counted(len(plan.new_skills), 'skill')}: {', '.join(plan.new_skills)}"
    if plan.support_folders:
        yield f"shares these folders, which its skills read: {', '.join(plan.support_folders)}"
    if plan.nested_skills:
        yield f"moves these skills out of their category folders, and shares them: {', '.join(plan.nested_skills)}"
    for skill in plan.clashing_skills:
        yield f"its skill {skill} differs from the store's: the store keeps both"
    if plan.built_in_skills:
        yield f"keeps its own release of these built-in skills: {', '.join(plan.built_in_skills)}"
    yield "gets the skills that manifest.json lists for it" if plan.listed else "keeps the skills that it has enabled"
    if plan.links:
        yield f"links become real files: {', '.join(plan.links)}"
    if plan.fitted:
        yield f"gets OneMind's tools and briefing, through {', '.join(map(portable, plan.fitted))}"


def _fate_of(persona: Persona) -> str:
    if persona.is_first and persona.fate is Fate.SHARED:
        return "becomes the shared one"
    if persona.is_stored and persona.fate is Fate.SHARED:
        return "is a version that the store knows"
    return _FATES[Fate.TEMPLATE if persona.fate is Fate.OUTVOTED and not persona.edited else persona.fate]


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
    for name, workspace in plan.skipped.items():
        skip(home, name, workspace)
    decided = [each for each in plan.agents if each.is_attached]
    if decided or plan.changes_chat_rule or plan.persona is not None:
        with synced_engine() as engine:
            if plan.persona is not None:
                engine.edit_manifest(partial(pick_persona, plan.persona))
            for each in decided:
                change_access(engine, each.agent.name, each.terms.level)
            if plan.changes_chat_rule:
                engine.edit_manifest(partial(share_chats_with_coding_agents, plan.chats_to_coding_agents))
    if plan.team_context:
        team_context.adopt_files(home, plan.team_context)
    for agent_plan in (each for each in plan.agents if not each.is_attached):
        adopt(home, agent_plan.agent, agent_plan.terms, quiet)
    if carried := [stray for stray in plan.strays if stray.is_carried]:
        with synced_engine() as engine:
            for stray in carried:
                strays.carry(engine, stray)
    if plan.context:
        old_tools.seed_topic(home, plan.context)


def show_to_do(home: Home) -> None:
    with reader_for(home) as reader:
        steps, waiting = to_do(reader, reader.manifest.agents), reader.review_items(time.time())
    if steps or waiting:
        say("", "Left to do; `onemind status` repeats it until it is done:")
        print_problems(steps)
        say(*[f"{counted(len(waiting), 'item')} to decide on; see `onemind review`."] * bool(waiting))


def adopt(home: Home, agent: Agent, terms: Terms, quiet: bool = False) -> None:
    notes = []

    def note(event: str, **details: object) -> None:
        if event == "kept both skills":
            notes.append(
                f"The store has another skill named {details['skill']}; there this one is {details['renamed']}."
            )
        elif event == "not connected" and isinstance(problem := details["problem"], Problem):
            notes.append(f"{problem.message} {problem.remedy}")
        elif event == "kept persona":
            use = "stays its own" if details["in_use"] else "was replaced by the store's, and is kept"
            notes.append(f"Its persona {use}: {details['path']}")

    other_homes.make_known(home)
    with counting_files(f"Attaching {agent.name}", note) as log:
        agent = attach(home, agent, terms, log)
    if agent.fallback:
        notes.append(f"It gets copies instead of links: {agent.fallback}.")
    if not quiet:
        say(f"Attached {agent.name}.", *(f"  {line}" for line in notes))
