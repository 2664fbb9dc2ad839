"""Which saves an undo is about."""

from onemind_daemon.errors import Refusal, UnknownId
from onemind_daemon.history import wording
from onemind_daemon.history.saves import Save, require_known, saves_in
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Kind, Record, Version
from onemind_daemon.store import layout
from onemind_daemon.sync.engine import Engine

_TOGETHER_S = 60
"""The files of a skill that came or went within this time of its SKILL.md did so with it."""


def by_id(engine: Engine, saves: list[Save], id: str) -> list[Save]:
    """That save, and those that make one act with it."""
    record = engine.history.record_beginning(id) if len(id) >= 4 else None
    save = next((save for save in saves for each in save.records if record and each.id == record.id), None)
    if not save:
        raise UnknownId(id, f"{id} names no single save. Nothing was changed.", "Give an id from `onemind log`.")
    if save.record.kind == Kind.FORGET:
        raise Refusal("What `forget` has erased is gone for good.", "Write it again if it is needed.")
    if save.record.kind == Kind.HOLD:
        raise Refusal(f"{id} was held, so it changed nothing by itself.", "See `onemind conflicts`.")
    if acts := {record.act for record in save.records if record.act}:
        return [each for each in saves if not each.is_undone and any(record.act in acts for record in each.records)]
    return [each for each in saves if (each is save or _goes_with(engine, each, save)) and not each.is_undone]


def _goes_with(engine: Engine, other: Save, save: Save) -> bool:
    """A skill comes and goes with all its files. When it is removed, it is also switched off."""
    ours, theirs, skill = save.record, other.record, layout.skill_of(save.record.path) or ""
    is_near = (theirs.machine, theirs.agent) == (ours.machine, ours.agent) and abs(
        theirs.time - ours.time
    ) < _TOGETHER_S
    if not is_near or ours.path != layout.skill_file(skill):
        return False
    if layout.skill_of(theirs.path) == skill and theirs.path != ours.path:
        return theirs.kind == ours.kind == Kind.REMOVE or (creates(engine, ours) and creates(engine, theirs))
    manifest = engine.history.document(layout.MANIFEST)
    if theirs.path != layout.MANIFEST or ours.kind != Kind.REMOVE or not isinstance(manifest, LineDocument):
        return False
    switches = [wording.switch_in(manifest.weave.slots[slot].text) for slot in theirs.deleted]
    return bool(switches) and not theirs.runs and all(switch and switch[1] == skill for switch in switches)


def creates(engine: Engine, record: Record) -> bool:
    return record.is_write and engine.history.document(record.path).holds(None, Version(record.parents))


def by_agent(engine: Engine, saves: list[Save], agent: str, since: float, with_brought: bool = False) -> list[Save]:
    require_known(agent, saves, engine.manifest)
    names = engine.manifest.names_of(agent)
    own = (save for save in saves if save.record.agent in names and save.record.time >= since)
    own = (save for save in own if (with_brought or not save.record.is_brought) and not _enters_an_agent(save.record))
    return [save for save in own if save.record.kind != Kind.HOLD and not save.is_undone]


def _enters_an_agent(record: Record) -> bool:
    """Adoption writes an agent's entry in that agent's name, but it is the user who asked for it."""
    lines = (line for run in record.runs for line in run.lines)
    return record.path == layout.MANIFEST and not all(map(wording.switch_in, lines))


def all_saves(engine: Engine) -> list[Save]:
    return saves_in(engine.history.records_at(None))
