"""Taking back one save, or all of an agent's, as one act that can itself be taken back."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from onemind_daemon.errors import Refusal
from onemind_daemon.history import renames, wording
from onemind_daemon.history.choosing import all_saves, by_agent, by_id, creates
from onemind_daemon.history.reversal import Left, LineReversal, Reversal, WholeReversal, Why
from onemind_daemon.history.saves import Save
from onemind_daemon.merge.diff.align import Lines, align
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Dismissal, Kind, Record, short_id
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import parse_manifest
from onemind_daemon.sync.engine import Engine
from onemind_daemon.text.lenient_json import Unparsable

_ACTIONS = {"edit": "Change", "delete": "Delete", "restore": "Bring back", "mode": "Change the mode of"}
_ACTIONS |= {"reopen": "List again in `review` the facts of", "dismiss": "Stop listing in `review` the facts of"}


@dataclass(frozen=True)
class Change:
    path: str
    action: str
    """`edit`, `delete`, `restore` for a deleted file, or `mode`. Or `reopen` or `dismiss`, for an item of `review`."""
    removed: list[str]
    added: list[str]
    moved: list[str]

    @property
    def title(self) -> str:
        return f"{_ACTIONS[self.action]} {self.path}"

    @property
    def rows(self) -> list[tuple[str, str]]:
        """Each line with what is done to it. The manifest's are whole sentences."""
        if self.path == layout.MANIFEST:
            return [("", wording.setting(line, line in self.added)) for line in (*self.removed, *self.added)]
        kinds = (("remove", self.removed), ("add", self.added), ("move", self.moved))
        return [(verb, line) for verb, lines in kinds for line in lines if line.strip()]


@dataclass(frozen=True)
class Outcome:
    saves: list[str]
    changes: list[Change]
    left: list[Left]

    @property
    def digest(self) -> str:
        """The saves count too, since the change of a script or a picture shows no lines."""
        return short_id(self.saves, self.changes)

    def require_as_shown(self, digest: str) -> None:
        """The daemon went on while a person read the plan."""
        if digest != self.digest:
            raise Refusal("The files changed while you were looking. Nothing was changed.", "Look at it again.")


class Undo:
    """Works out what taking `chosen` back comes to. Nothing changes until `carry_out`."""

    def __init__(self, engine: Engine, saves: list[Save], chosen: list[Save]) -> None:
        """Both lists have the newest first."""
        self._engine, self._history, self._chosen = engine, engine.history, chosen
        void = [*chosen, *(save for save in saves if save.is_undone)]
        self._void = {record.id for save in void for record in save.records}
        self._records: dict[str, list[Record]] = defaultdict(list)
        for record in (record for save in chosen for record in save.records):
            if record.id in self._history.document(record.path).history.records:
                self._records[record.path].append(record)
        self._files: dict[str, Reversal] = {}
        self._as_moved: dict[str, LineReversal] = {}
        """Notes as they were when they were renamed, by the id of that removal."""
        self._undoes: dict[str, list[str]] = defaultdict(list)
        self._moved_back: dict[str, str] = {}
        """Each old name that a note gets again, with the one that it has now."""
        self._left: list[Left] = []
        for save in chosen:
            for part in _in_each_file(save):
                self._reverse(part)
        self._dismissals = {r.conflict: r for save in reversed(chosen) for r in save.records if r.dismissal}
        """By their items."""
        self._keep_skills_whole()
        self._switch_off_missing_skills()

    def _file(self, path: str) -> Reversal:
        if path not in self._files:
            document = self._history.document(path)
            self._files[path] = (
                LineReversal(document, self._void, self._records[path])
                if isinstance(document, LineDocument)
                else WholeReversal(document)
            )
        return self._files[path]

    def _reverse(self, save: Save) -> None:
        record, file = save.record, self._file(save.record.path)
        changes = [r for r in save.records_of(record.path) if r.is_write or r.deleted or r.kind == Kind.REMOVE]
        left_before = len(file.left)
        if record.id not in file.document.history.records:
            file.leave(Why.NOT_HERE)
        elif self._engine.manifest.ignores(record.path):
            file.leave(Why.IGNORED)
        elif record.kind == Kind.CLAIM:
            file.leave(Why.OWNER)
        elif record.kind == Kind.MODE:
            file.executable = not record.executable
        elif removal := renames.departure(self._history, record):
            self._move_back(record, removal)
        elif not file.exists and (removal := self._later_move(record)):
            self._reverse_in_moved_note(changes, removal)
        elif changes:
            file.reverse(changes)
        if not any(left.line == "" for left in file.left[left_before:]):
            self._undoes[record.path].append(record.id)

    def _move_back(self, arrival: Record, removal: Record) -> None:
        """With what others have written under the new name."""
        new, old = self._file(arrival.path), self._file(removal.path)
        if old.exists or not new.exists:
            return new.leave(Why.TAKEN if new.exists else Why.MOVED if self._later_move(arrival) else Why.DELETED)
        if isinstance(new, LineReversal) and isinstance(old, LineReversal):
            old.bring_back(removal)
            old.draft.follow(new.draft.document.versions.get(arrival.version).lines, new.draft.lines, overrule=True)
            old.exists, new.exists = True, False
            new.draft.remove(list(new.draft.order))
        elif isinstance(new, WholeReversal) and isinstance(old, WholeReversal):
            old.become(new.content)
            new.become(None)
        else:
            return new.leave(Why.MOVED)
        present = self._moved_back.pop(arrival.path, arrival.path)
        self._moved_back |= {removal.path: present} if present != removal.path else {}
        return self._undoes[removal.path].append(removal.id)

    def _later_move(self, record: Record) -> Record | None:
        graph = self._history.document(record.path).history
        moves = (r for r in graph.records.values() if r.moved_to and r.id not in self._void and graph.knows(r, record))
        return max(moves, key=lambda removal: removal.order, default=None)

    def _reverse_in_moved_note(self, changes: list[Record], removal: Record) -> None:
        """It is taken back in the note as it was when it moved, and the difference follows the note."""
        document, home = self._history.document(removal.path), self._home_after(removal)
        if not (isinstance(document, LineDocument) and isinstance(home, LineReversal)):
            self._file(removal.path).leave(Why.MOVED if home else Why.DELETED)
            return
        if removal.id not in self._as_moved:
            self._as_moved[removal.id] = LineReversal(
                document, self._void | {r.id for r in document.weave.removals}, ()
            )
            self._as_moved[removal.id].bring_back(removal)
        then = self._as_moved[removal.id]
        before, then.left = then.draft.lines, home.left
        then.reverse(changes)
        for line in home.draft.follow(before, then.draft.lines, overrule=False):
            home.leave(Why.CHANGED, line)
        home.exists = then.exists or any(line.strip() for line in home.draft.lines)
        self._undoes[home.document.path] += [change.id for change in changes[:1]]

    def _home_after(self, move: Record | None) -> Reversal | None:
        """The note may have moved on. None if it was deleted."""
        passed = set()
        while move and move.id not in passed and layout.is_shared(move.moved_to):
            if (home := self._file(move.moved_to)).exists:
                return home
            passed.add(move.id)
            moves = (record for record in home.document.history.records.values() if record.moved_to)
            move = max(moves, key=lambda record: record.order, default=None)
        return None

    def _keep_skills_whole(self) -> None:
        """A skill that these saves made goes with all its files, or stays with all of them."""
        for path, records in self._records.items():
            skill = layout.skill_of(path) or ""
            if not (records and path == layout.skill_file(skill) and self._history.has(path)):
                continue
            files = self._history.files(folder := f"{layout.SKILLS}/{skill}")
            is_made = creates(self._engine, min(records, key=lambda record: record.order))
            if is_made and any(each not in self._files or self._files[each].exists for each in files):
                self._files = {each: file for each, file in self._files.items() if layout.skill_of(each) != skill}
                self._left.append(Left(folder, Why.SKILL))

    def _switch_off_missing_skills(self) -> None:
        stored, skills = set(self._history.skills()), set(self._history.skills())
        for path, file in self._files.items():
            if (skill := layout.skill_of(path)) and path == layout.skill_file(skill):
                skills = skills | {skill} if file.exists else skills - {skill}
        if not (stored - skills or layout.MANIFEST in self._files):
            return
        if isinstance(manifest := self._file(layout.MANIFEST), LineReversal):
            for key in list(manifest.draft.order):
                agent, skill = wording.switch_in(manifest.draft.text(key)) or ("", "")
                is_returning = skill not in self._engine.manifest.entry(agent).skills
                if skill and skill not in skills and (skill in stored or is_returning):
                    manifest.draft.remove([key])
                    if skill not in stored:
                        manifest.leave(Why.NO_SKILL, manifest.draft.text(key))
            try:
                parse_manifest(manifest.content or b"{}")
            except Unparsable as error:
                cause = f"Without it the manifest would not be valid: {error}. Nothing was changed."
                raise Refusal(cause, "Edit manifest.json instead.") from None

    def _changed(self) -> list[Reversal]:
        return [file for _, file in sorted(self._files.items()) if file.is_changed or file.changes_mode]

    def outcome(self) -> Outcome:
        left = [*self._left, *(left for path in sorted(self._files) for left in self._files[path].left)]
        changes = [*map(_change, self._changed()), *map(_change_of_listing, self._dismissals.values())]
        return Outcome([save.record.id for save in self._chosen], changes, list(dict.fromkeys(left)))

    def carry_out(self) -> str | None:
        """Returns the id under which the log shows it, if anything was to be done."""
        if not (files := self._changed()) and not self._dismissals:
            return None
        if layout.MANIFEST in self._files:
            self._engine.require_manifest()
        with self._history.one_act(self._annotate) as records:
            for file in files:
                file.write()
                for doubt in file.document.doubts():
                    if doubt.save.id in self._undoes[file.document.path]:
                        file.document.append(Record(kind=Kind.VERDICT, conflict=doubt.save.id))
                file.document.set_executable(file.executable, "")
                if layout.is_team_file(file.document.path):
                    self._engine.update_team_header(file.document, changed=True)
            for record in self._dismissals.values():
                self._history.document(record.path).append(_opposite_of(record))
        self._engine.spread(dict.fromkeys(record.path for record in records))
        return next((record for record in records if not record.moved_to), records[0]).id

    def _annotate(self, record: Record) -> None:
        record.undoes = tuple(self._undoes[record.path])
        if record.kind == Kind.REMOVE:
            record.moved_to = next((old for old, new in self._moved_back.items() if new == record.path), "")
        elif record.is_write:
            record.moved_from = self._moved_back.get(record.path, "")


def _in_each_file(save: Save) -> list[Save]:
    """Only an answer is taken back file by file. A move is one step."""
    if save.record.kind != Kind.VERDICT:
        return [save]
    parts = map(save.records_of, dict.fromkeys(record.path for record in save.records))
    return [Save(first, save.time, others) for first, *others in parts]


def _opposite_of(record: Record) -> Record:
    assert record.dismissal
    dismissal = Dismissal(record.dismissal.lines, is_undone=not record.dismissal.is_undone)
    return Record(kind=Kind.VERDICT, conflict=record.conflict, dismissal=dismissal)


def _change_of_listing(record: Record) -> Change:
    return Change(record.path, "dismiss" if record.dismissal and record.dismissal.is_undone else "reopen", [], [], [])


def _change(file: Reversal) -> Change:
    path = file.document.path
    action = "delete" if not file.exists else "restore" if not file.existed else "edit" if file.is_changed else "mode"
    if action != "edit" or not isinstance(file, LineReversal):
        return Change(path, action, [], [], [])
    before, after = file.draft.lines_before, file.draft.lines
    changes = align(before, after, file.draft.document.grammar.replaces)
    staying = {j: i for j, i in (changes.same | changes.moved).items() if before[i] == after[j]}
    removed, added = set(range(len(before))) - set(staying.values()), set(range(len(after))) - staying.keys()
    return Change(path, action, _at(before, removed), _at(after, added), _at(after, changes.moved.keys() - added))


def _at(lines: Lines, indexes: Iterable[int]) -> list[str]:
    return [lines[index] for index in sorted(indexes)]


def undo_of(engine: Engine, id: str, agent: str, since: float, with_brought: bool = False) -> Undo:
    """Of the save with that id or, without one, of the agent's."""
    saves = all_saves(engine)
    return Undo(engine, saves, by_id(engine, saves, id) if id else by_agent(engine, saves, agent, since, with_brought))
