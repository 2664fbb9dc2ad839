"""Changes that are far more often an accident than a decision."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.disk import cloud, reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.merge.infer.truncation import SEVERAL_LINES, lacks_the_end, lines_cut_off
from onemind_daemon.merge.infer.wording import words_in
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.policy import incidents, moves
from onemind_daemon.sync.replica import Replica, Role
from onemind_daemon.text.encoding import decode

MASS_DELETION = 10
"""Files, or whole skills, that go missing together."""
_WIPE_LASTS_S = 2.0
_DISK_BLOCK = 4096

_Files = dict[Path, tuple[str, str]]
"""By location: the path and the digest."""


def is_stock(replica: Replica, data: bytes) -> bool:
    """Through a link, any framework may have written it."""
    adapters = [replica.adapter] if replica.adapter else list(ADAPTERS.values())
    return any(adapter.stock(replica.top_name, data) for adapter in adapters)


def is_wipe(replica: Replica, before: bytes, after: bytes) -> bool:
    return is_stock(replica, after) or is_cut_short(before, after) or is_truncation(replica.path, before, after)


def is_truncation(path: str, before: bytes, after: bytes) -> bool:
    """Emptied, cut off, or shrunk to a tenth. A tidy that keeps most of the words is none, however short."""
    if len(after) * 2 > len(before):
        return False
    if not layout.is_markdown(path):
        return bool(before.strip()) and (not after.strip() or (len(before) > 1000 and before.startswith(after)))
    old, new = ([line for line in decode(data)[0].splitlines() if line.strip()] for data in (before, after))
    lost, cut_off = len(old) - len(new), "\n".join(old).startswith("\n".join(new))
    if not ((not new and lost >= 2) or (cut_off and lost >= 10) or (lost >= 20 and len(after) * 10 < len(before))):
        return False
    words = words_in(old)
    return 2 * len(words & words_in(new)) <= len(words)


def is_cut_short(before: bytes, after: bytes) -> bool:
    """By a full disk, or a writer that was killed: it stops in mid-line or with a block, and the rest is missing."""
    ends_with_block = len(after) % _DISK_BLOCK == 0
    if not after or (after.endswith(b"\n") and not ends_with_block):
        return False
    if b"\0" in before and not decode(before[:4])[1].mark:
        return ends_with_block and len(after) < len(before) and before.startswith(after)
    old, new = (decode(data)[0].split("\n") for data in (before, after))
    if ends_with_block and len(after) < len(before) and lacks_the_end(new, old):
        return True
    return bool(new[-1]) and lines_cut_off(new, old) >= SEVERAL_LINES


def conflict_for_cut(context: Context, replica: Replica, own: str) -> str:
    """A full disk cuts several files at once, and that is one decision."""
    now = context.clock.elapsed()
    path, conflict, at = context.cuts.get(replica.root, (replica.path, own, now))
    conflict = conflict if path != replica.path and now - at < _WIPE_LASTS_S else own
    context.cuts[replica.root] = replica.path, conflict, now
    return conflict


def wiped_folder(context: Context, replica: Replica) -> Path | None:
    """The workspace or top-level folder of this missing file, if that was wiped or lost many files at once."""
    area, *inside = replica.location.relative_to(replica.root).parts
    if is_workspace_wiped(context, replica):
        return replica.root
    folder = replica.root / area
    look = partial(_was_wiped, context, replica.root, area, replica.location)
    return folder if inside and _is_wiped(context, folder, look) else None


def is_workspace_wiped(context: Context, replica: Replica) -> bool:
    """Also ask when a file is first missed: by the time that its deletion counts, new files may have joined."""
    root = replica.root
    return replica.role is not Role.PLAIN and _is_wiped(context, root, lambda: _lost_everything(context, root))


def _is_wiped(context: Context, folder: Path, look: Callable[[], bool]) -> bool:
    now = context.clock.elapsed()
    wiped, until = context.wipes.get(folder, (False, 0))
    if until <= now:
        if wiped := incidents.is_being_wiped(context, folder) or look():
            incidents.note_wipe(context, folder)
        now = context.clock.elapsed()
    # Files that are put back meanwhile must not make the rest look like a small deletion.
    context.wipes[folder] = wiped, now + _WIPE_LASTS_S if wiped else until if until > now else now + 0.05
    return wiped


def _lost_everything(context: Context, root: Path) -> bool:
    """As when something has written into the empty mount point of a workspace."""
    tops = [at for path in layout.TOP_FILES for at in context.states.of(path) if root in at.parents]
    if not tops or any(context.states.was_there(at) and cloud.exists(at) for at in tops):
        return False  # folders have a guard of their own
    return any(path in layout.TOP_FILES for path in context.states.lost_entirely(root))


def _was_wiped(context: Context, root: Path, area: str, missing: Path) -> bool:
    if missing in context.round.spared.get(root / area, ()):
        return False
    known = context.states.digests(root / area)
    gone = {at: known[at] for at in known if not cloud.exists(at) and context.journal.has(known[at][0])}
    if not (was_wiped := _is_mass_deletion(context, root, area, known, gone)):
        context.round.spared[root / area] = set(gone)
    return was_wiped


def _is_mass_deletion(context: Context, root: Path, area: str, known: _Files, gone: _Files) -> bool:
    if not (root / area).exists() and any(path in layout.TOP_FILES for path, _ in gone.values()):
        return True  # whoever removes the folder that holds MEMORY.md does not mean the shared memory
    if len(gone) < 2:
        return False
    present = [root / relative for relative, _ in reading.walk(root, area, layout.is_content, lambda *_: None)]
    renamed = _digests_of(at for at in present if at not in known) | {known[at][1] for at in known.keys() - gone}
    deleted = (path for path, digest in gone.values() if digest not in renamed and not moves.target_of(context, path))
    lost = set()
    for path in deleted:
        lost.add(layout.skill_of(path) or path)
        if len(lost) >= MASS_DELETION:
            return True
    return len(lost) > 1 and not present


def _digests_of(locations: Iterable[Path]) -> set[str]:
    return {digest_of(found.data) for found in map(reading.look, locations) if isinstance(found, Found)}
