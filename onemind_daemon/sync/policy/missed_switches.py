"""One machine switches a skill off while another renames it, or its agent. The merge would switch it on again."""

import contextlib
import json
from collections.abc import Iterable, Iterator

from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Record
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import EMPTY, parse_manifest
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.policy.following import home_of
from onemind_daemon.text.lenient_json import Unparsable


def switched_off_meanwhile(context: Context, manifest: Document) -> Iterator[tuple[str, str]]:
    """The agents and skills, by their new names, for which this machine has yet to repeat its switch."""
    assert isinstance(manifest, LineDocument)
    history, slots = manifest.history, manifest.weave.slots

    def taken(save: Record) -> set[tuple[str, str]]:
        return _listings(slots[slot].text for slot in save.deleted if slot in slots)

    def given(save: Record) -> set[tuple[str, str]]:
        return _listings(line for run in save.runs for line in run.lines)

    def listed_by(save: Record) -> set[tuple[str, str]]:
        return _listings(slots[slot].text for slot in manifest.versions.get(save.version).slots)

    def name_after(save: Record, agent: str) -> str:
        with contextlib.suppress(Unparsable):
            return parse_manifest(manifest.content(save.version) or EMPTY).name_of(agent)
        return agent

    saves = [save for save in history.records.values() if save.is_write and save.deleted and not save.is_anonymous]
    ours = [(save, taken(save)) for save in saves if save.machine == context.journal.name]
    for rename in (save for save in saves if save.machine != context.journal.name and given(save)):
        before, after = taken(rename), given(rename)
        for switch in (save for save, off in ours if off & before and not given(save)):
            for agent, old in taken(switch) & before if history.concurrent(switch, rename) else ():
                home = home_of(context, context.journal.document(layout.skill_file(old)))
                listing = name_after(rename, agent), (home and layout.skill_of(home.path)) or old
                is_repeated = any(listing in off and history.knows(save, rename) for save, off in ours)
                # The plain files may have told of the rename first. Then it only took the old name out.
                if listing in after and not is_repeated and listing not in listed_by(switch):
                    yield listing


def _listings(lines: Iterable[str]) -> set[tuple[str, str]]:
    """Of a manifest's lines, those that give an agent a skill."""
    found = set()
    for line in (line for line in lines if line.startswith('["agents", ') and '"skills", [' in line):
        with contextlib.suppress(ValueError):  # a part of it may have been erased
            match json.loads(line.partition("\t")[0]):
                case ["agents", str(agent), "skills", [str(skill)]]:
                    found.add((agent, skill))
    return found
