"""After an upgrade, the plugins of an earlier release are written anew, and the user is told what has changed."""

import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from onemind_daemon.adapters.patches import Launcher, edition
from onemind_daemon.adapters.terminal.entries import Hooks
from onemind_daemon.disk.reading import reason_of
from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.local import first_steps
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import Access
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Workspace


def refresh_plugins(context: Context, workspaces: Iterable[Workspace]) -> None:
    """What the user has taken out stays out. Nothing need answer old plugins."""
    for space in workspaces:
        subject = f"plugins of {space.name}"
        if not space.reachable:
            continue
        wanted = " ".join([edition(), *space.adapter.imported(space.agent.folder)])
        if context.database.fact(subject, str, "") == wanted:
            continue
        context.problems.pop(subject, None)
        for patch in space.adapter.patches(space.agent, Launcher(context.home.root)):
            try:
                if patch.was_left_in():
                    if isinstance(patch, Hooks) and not context.door.is_idle and not patch.is_in_place():
                        first_steps.expect(context.home, space.agent)  # Codex skips a hook that has changed
                    patch.install(context.door, context.rescue)
            except (Refusal, OSError) as error:
                cause = error.cause if isinstance(error, Refusal) else f"It cannot be written: {reason_of(error)}."
                context.report(subject, patch.path, f"OneMind's part is out of date. {cause}", "Remove the cause.")
        if subject not in context.problems:
            context.database.note(subject, wanted)


def tell_what_was_closed(context: Context, workspaces: Iterable[Workspace], store: Path) -> None:
    """Those closings that leave no other trace. An agent with an open channel is listed until the user decides."""
    notices = [notice for space in workspaces for notice in _closed_for(space)]
    if context.is_store_private and os.name != "nt":
        remedy = f"If another user of this machine needs it, run `chmod go+rX {shlex.quote(str(store))}`."
        notices.append(Problem(str(store), "Since the upgrade, only you can open the store's folder.", remedy))
    for notice in notices:
        context.tell(notice)


def tell_of_shared_digests(context: Context, workspaces: Iterable[Workspace]) -> None:
    """Earlier releases left them in their workspaces."""
    for space in workspaces:
        folder = space.sources and space.adapter.path_at(space.sources.adapter.own_digest)
        if folder and context.journal.files(folder):
            message = f"Since the upgrade, its digest is shared like its notes, as {folder}/ in the store."
            remedy = f'To stop that, add "{layout.DIGEST}/**" to `ignore` in manifest.json.'
            context.tell(Problem(space.name, message, remedy))


def _closed_for(space: Workspace) -> Iterator[Problem]:
    name, entry = space.name, space.manifest.entry(space.name)
    if entry.access is Access.SKILLS_ONLY and not entry.open_channel:
        message = "Since the upgrade, it gets only its enabled skills, and what it writes into them waits for review."
        yield Problem(
            name, message, f"To give it another, run `onemind skills enable NAME --agent {shlex.quote(name)}`."
        )
    elif entry.access.gets_memory and space.adapter.is_coding:
        message = "Since the upgrade, it gets neither the shared persona nor your chats with other agents."
        own = f"Its own persona goes in agents/{name}/ in the store."
        yield Problem(name, message, f"For the chats, run `onemind bridge coding-agents on`. {own}")
