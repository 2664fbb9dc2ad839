"""Removing a secret from the files and from their history, on every machine. The engine does the erasing."""

import os
import re
from dataclasses import dataclass

from onemind_daemon.disk.reading import Found, look
from onemind_daemon.errors import Refusal
from onemind_daemon.history.sightings import Left, sightings_of
from onemind_daemon.merge.records import ERASED, FORGOTTEN, Kind, Record
from onemind_daemon.merge.whole.document import WholeDocument
from onemind_daemon.store import layout
from onemind_daemon.store.machines import CARD, machine_folders, read_card
from onemind_daemon.store.manifest import parse_manifest
from onemind_daemon.store.phrases import ANY_CASE, SHORTEST, Phrases
from onemind_daemon.store.scrubbing import searchable
from onemind_daemon.store.segments import unpacked
from onemind_daemon.sync.engine import Engine

_KEY_MATERIAL = re.compile(r"(?!b3BlbnNzaC1rZXktdjE)[A-Za-z0-9+/]{40,}=*")
"""Not the marks around a key, its short last line, or the line with which OpenSSH begins every key."""


@dataclass(frozen=True)
class Outcome:
    paths: list[str]
    """The shared files whose history had the text."""
    files: list[str]
    """The other files on this machine that had it."""
    still_held_by: list[str]
    """Machines whose own part of the journal has the text until they next run."""
    left: list[Left]


def lines_of(secret: str) -> list[str]:
    """Each is forgotten on its own. So of a private key only those count that no other key has."""
    lines = list(dict.fromkeys(line.strip() for line in secret.splitlines() if line.strip()))
    if any(line.endswith(("PRIVATE KEY-----", "PRIVATE KEY BLOCK-----")) for line in lines[:-1]):
        lines = [line for line in lines if _KEY_MATERIAL.fullmatch(line)]
    try:
        shortest = min((len(line.encode()) for line in lines), default=0)
    except UnicodeError:
        raise Refusal("That is not UTF-8 text. Nothing was changed.", "Give it as UTF-8.") from None
    if shortest < SHORTEST:
        remedy = f"Give at least {SHORTEST} characters a line, or two Chinese ones."
        raise Refusal("That text is too short to be erased safely.", remedy)
    if any(mark in line or line in (mark, mark[1:-1]) for line in lines for mark in (ERASED, FORGOTTEN)):
        raise Refusal("That is the mark of text that was erased already.", "Give the secret itself.")
    return lines


def phrases_of(lines: list[str], match_case: bool = False) -> Phrases:
    """Only a hit in another case than was given has a key."""
    phrases = Phrases(os.urandom(16).hex())
    for line in lines:
        phrases = phrases.plus("", line) if match_case else phrases.plus("", line).plus(ANY_CASE, line)
    return phrases


def files_with_only_some(engine: Engine, lines: list[str], match_case: bool) -> list[str]:
    """A line such as `"region": "eu",` may stand in files that have nothing to do with the secret."""
    having = [{each.file for each in sightings_of(engine, phrases_of([line], match_case)).files} for line in lines]
    return sorted(set.union(*having) - set.intersection(*having))


def forget(engine: Engine, secret: str, take_over: tuple[str, ...], match_case: bool = False) -> Outcome:
    """Call it without syncing first: a save that is yet to be recorded then never takes the text into the store."""
    phrases = phrases_of(lines := lines_of(secret), match_case)
    engine.catch_up(())
    folders = other_machines(engine, take_over)
    before = sightings_of(engine, phrases)
    engine.forgotten.add(lines, match_case)
    engine.sync()
    for name, folder in folders:
        if {name, folder} & set(
            take_over
        ) or name == engine.members.name:  # our own name: an id that this machine had before
            engine.members.take_over(folder)
    engine.reader().forget_notices.note_told()
    engine.finish()
    after = sightings_of(engine, phrases)
    stuck = [Left(file, "could not be changed, and still has it") for each in after.files for file in each.copies]
    gone = {each.file for each in before.files} - {each.file for each in after.files}
    return Outcome(
        paths=sorted(before.history),
        files=sorted(gone - set(before.history)),
        still_held_by=sorted({name for name, folder in folders if _holds(engine, folder, phrases, after.left)}),
        left=stuck + after.left,
    )


def ignored_files(engine: Engine) -> list[str]:
    """Those that are still in history. Not one that only this machine holds back, and that the others share."""
    engine.require_store()
    engine.require_manifest()
    manifest = engine.history.document(layout.MANIFEST)
    return list(
        filter(parse_manifest(manifest.content(manifest.merged) or b"{}").ignores, engine.reader().ignored_in_history())
    )


def forget_ignored(engine: Engine, paths: list[str]) -> list[str]:
    """Returns those of them that were still ignored, and have now left the store and history."""
    paths = sorted(set(paths).intersection(ignored_files(engine)))
    try:
        for path in engine.in_batches(paths):
            engine.erase_ignored(path)
    finally:
        engine.spread(paths)
    return paths


def allow(engine: Engine, secret: str) -> None:
    """Lets the text be written again, on every machine. What was erased stays erased."""
    keys = sorted({key for line in lines_of(secret) for key in engine.forgotten.phrases.keys_of(line)})
    if not keys:
        remedy = "Spell it exactly as it was forgotten, or run this on the machine that forgot it."
        raise Refusal("This machine is not keeping that text out. Nothing was changed.", remedy)
    engine.history.document(layout.MANIFEST).append(Record(kind=Kind.ALLOW, allows=tuple(keys)))
    engine.reader().forget_notices.note_told()
    engine.spread([layout.MANIFEST])


def other_machines(engine: Engine, take_over: tuple[str, ...]) -> list[tuple[str, str]]:
    """The name and the id of each. Refuses if the store is away, or lacks one that is to be taken over."""
    engine.require_store()
    cards = {folder.name: read_card(folder / CARD) for folder in machine_folders(engine.store)}
    folders = [(card.name if card else id, id) for id, card in cards.items() if id != engine.members.id]
    if unknown := set(take_over) - {word for name_and_id in folders for word in name_and_id}:
        raise Refusal(f"No other machine is named {unknown.pop()}.", "See `onemind machine list`.")
    return folders


def _holds(engine: Engine, machine: str, phrases: Phrases, left: list[Left]) -> bool:
    """Apart from the binary files that stay as they are."""
    documents = (engine.history.document(each.file) for each in left if engine.history.has(each.file))
    staying = [document for document in documents if isinstance(document, WholeDocument)]
    folder = engine.store / layout.MACHINES / machine
    files = (unpacked(file.name, found.data) for file in folder.glob("*/*") if isinstance(found := look(file), Found))
    holders = (data for data in files if phrases.find(searchable(data)))
    return any(not any(document.holds(data, document.merged) for document in staying) for data in holders)
