"""After an upgrade, the plugins that an earlier release installed are written anew. Nothing need answer old ones."""

from collections.abc import Iterable

from onemind_daemon.adapters.patches import Launcher, OwnFile, edition
from onemind_daemon.disk.reading import reason_of
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Workspace


def refresh_plugins(context: Context, workspaces: Iterable[Workspace], home: Home) -> None:
    """What the user has taken out stays out."""
    for space in workspaces:
        subject = f"plugins of {space.name}"
        if not space.reachable or context.database.fact(subject, str, "") == edition():
            continue
        context.problems.pop(subject, None)
        for patch in space.adapter.patches(space.agent, Launcher(home.root)):
            try:
                if patch.path.parent.is_dir() if isinstance(patch, OwnFile) else patch.has_traces():
                    patch.install(context.door, context.rescue)
            except (Refusal, OSError) as error:
                cause = error.cause if isinstance(error, Refusal) else f"It cannot be written: {reason_of(error)}."
                context.report(subject, patch.path, f"OneMind's part is out of date. {cause}", "Remove the cause.")
        if subject not in context.problems:
            context.database.note(subject, edition())
