"""Once for each newly forgotten phrase, erases it from the files that history does not speak for."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from onemind_daemon.disk.downloads import downloads
from onemind_daemon.disk.reading import Found, Link, Unreadable, is_out_of_reach, look
from onemind_daemon.local.in_sight import files_below, roots_of
from onemind_daemon.local.setup import Setup
from onemind_daemon.merge.differences import as_text
from onemind_daemon.store import layout, own_copies, search_index
from onemind_daemon.store.forget_notices import ForgetNotices
from onemind_daemon.store.scrubbing import searchable
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.placement import Placement
from onemind_daemon.sync.policy.forgetting import scrub_file

_KEYS, _ROOTS = "forgotten phrases that were swept for", "folders to sweep"
_PUT_OFF = "files to sweep once they can be read"
_AGENTS = "agents whose originals were swept"


class Sweep:
    """What is left to do is in the database, so a crash or a missing volume only puts it off."""

    def __init__(self, setup: Setup, context: Context, placement: Placement) -> None:
        self._setup, self._context, self._placement = setup, context, placement
        self._notices = ForgetNotices(context.database)

    def carry_out(self, retry: bool) -> None:
        """With `retry` it also tries the files that it had to leave."""
        context, database, forgotten = self._context, self._context.database, self._context.journal.forgotten
        context.problems.pop(_KEYS, None)
        if forgotten.is_damaged:
            message = "It cannot be read, so text that was erased with `forget` could return unnoticed."
            context.report(_KEYS, self._setup.home.forgotten, message, "Delete it, and run `onemind forget` again.")
        if context.door.is_idle or not forgotten.phrases.salt:
            return
        left = self._notices.still_in()
        if retry:
            left = self._erase_from((Path(file), look(file)) for file in left)
        if (retry or not downloads.waiting()) and (put_off := database.fact(_PUT_OFF, set[str], set())):
            database.forget(_PUT_OFF)
            left += self._erase_from((Path(file), look(file)) for file in sorted(put_off))
        roots = database.fact(_ROOTS, list[str], [])
        if not forgotten.phrases.keys <= database.fact(_KEYS, set[str], set()):
            roots = list(map(str, roots_of(self._setup)))
            self._clear_caches()
            context.timers.wake(None, 0)  # it may have been learnt after this step's check of the records
        agents = sorted(f"{agent.name} {agent.folder}" for agent in self._setup.agents)
        if agents != database.fact(_AGENTS, list[str], []):  # an adoption has made copies of a workspace's files
            roots.append(str(self._setup.home.root))
            database.note(_AGENTS, agents)
        for root in [root for root in roots_of(self._setup) if str(root) in roots and self._is_there(root)]:
            left += self._erase_from(files_below(self._setup, root))
            roots = [other for other in roots if other != str(root)]
        self._notices.note_still_in(sorted(set(left)))
        database.note(_ROOTS, roots)
        database.note(_KEYS, forgotten.phrases.keys)

    def _is_there(self, root: Path) -> bool:
        if root == self._placement.store:
            return self._context.online
        return all(space.reachable for space in self._placement.workspaces.values() if space.folder == root)

    def _clear_caches(self) -> None:
        journal = self._context.journal
        search_index.discard(self._setup.home.root)
        journal.drop_stray_blobs(lambda data: bool(journal.forgotten.phrases.find(searchable(data))))
        journal.change_review_lines(lambda line: journal.forgotten.scrubbed("", line.encode()).decode())
        journal.scrub()

    def _erase_from(self, files: Iterable[tuple[Path, Found | Link | Unreadable | None]]) -> list[str]:
        """Returns those that keep it. Those that are out of reach get another try later."""
        phrases, database = self._context.journal.forgotten.phrases, self._context.database
        keeping, put_off = [], database.fact(_PUT_OFF, set[str], set())
        for file, found in files:
            if is_out_of_reach(found):
                put_off.add(str(file))
            elif isinstance(found, Found) and phrases.find(searchable(found.data)) and not self._erase(file, found):
                keeping.append(str(file))
        database.note(_PUT_OFF, put_off)
        return keeping

    def _erase(self, file: Path, found: Found) -> bool:
        context, home = self._context, self._setup.home
        if home.root in file.parents and file.relative_to(home.root).parts[0] in own_copies.areas_of(home):
            with contextlib.suppress(OSError):
                return own_copies.erase_from(home, context.journal.forgotten.phrases, file, found)
            return False
        if file == self._placement.store / layout.MANIFEST:
            return True  # a rule, which only a person may change
        if known := context.states.at(file):
            context.timers.wake(known[0], 0)  # its look knows its view and its lock, and reports any obstacle
            return as_text(found.data) is not None
        return scrub_file(context, file, found)
