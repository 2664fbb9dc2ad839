"""Very many files at once: everyday edits go ahead of them, and a store takes only so many."""

from collections import Counter, defaultdict
from collections.abc import Collection

from onemind_daemon.store import layout
from onemind_daemon.sync.context import Context

MOST_FILES = 100_000
FEW = 8
"""More changes than this in one folder are a program's doing, and nobody waits for any one of them."""


def apart_from_floods(paths: Collection[str]) -> set[str]:
    crowds = {path: layout.SKILLS if layout.skill_of(path) else _folder_of(path) for path in paths}
    sizes = Counter(crowds.values())
    return {path for path, crowd in crowds.items() if sizes[crowd] <= FEW}


def _folder_of(path: str) -> str:
    """No deeper than `memory/scrape`."""
    return "/".join(path.split("/")[:-1][:2])


def admitted(context: Context, paths: set[str]) -> set[str]:
    """A folder's new files come in together or not at all. Files that another machine has recorded always do."""
    journal, new = context.journal, defaultdict[str, list[str]](list)
    for path in journal.unknown_among(paths):
        if folder := _folder_of(path):
            new[folder].append(path)
    if not new:
        return paths
    # Each known file here may be one that has moved, and so makes room for itself.
    room = MOST_FILES - journal.counts()[0] + len(paths) - sum(map(len, new.values()))
    for folder, files in sorted(new.items(), key=lambda item: len(item[1])):
        subject, spare = ("scan", "flood", folder), MOST_FILES // 10 if len(files) <= FEW else 0  # for daily notes
        if len(files) <= room + spare and (subject not in context.problems or folder in layout.FOLDERS):
            room -= len(files)
            continue
        paths = paths.difference(files)
        if subject not in context.problems:
            message = f"Its {len(files):,} new files are not shared, since a store takes {MOST_FILES:,} at most."
            remedy = f'They stay where they are. Move them out, or add "{folder}/" to `ignore` in manifest.json.'
            context.report(subject, folder, message, remedy, standstill=f"flood in {folder}")
    return paths
