"""Installing and updating. An update is an edit to the version that was installed, so local edits merge with it."""

import contextlib
import os
import posixpath
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from onemind_daemon.catalog import git, local_metadata, moves
from onemind_daemon.catalog.editing import folder_of, require_free
from onemind_daemon.catalog.files import File, Files
from onemind_daemon.catalog.reader import CannotRead, bytes_at, header_in
from onemind_daemon.catalog.sources import Snapshot, Source
from onemind_daemon.catalog.spec import name_fault
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.errors import NewerFormat, Refusal
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import ERASED, Version, digest_of
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.merge.writes import Candidate, Write
from onemind_daemon.store import layout, skill_header
from onemind_daemon.sync.engine import Engine
from onemind_daemon.text.encoding import SAVE_AS_UTF8, decode, flaw_in
from onemind_daemon.text.spelling import read_alike

_FORMAT = 1
_Receipt = TypeVar("_Receipt", "Receipt", "SupportReceipt")


class Pristine(Struct, frozen=True):
    """One file as the source had it, and where that stands in its history."""

    digest: str
    version: Version
    executable: bool = False


class Receipt(Struct, frozen=True):
    version: int
    source: str
    place: str = ""
    ref: str = ""
    commit: str = ""
    files: dict[str, Pristine] = {}
    namesakes: list[str] | None = None
    """The source's other skills of that name. If this one goes, it has not moved there."""


class SupportReceipt(Struct, frozen=True):
    """In a support folder. The store has one of each name, so several sources may have filled it."""

    version: int = _FORMAT
    origins: dict[str, dict[str, Pristine]] = {}


@dataclass(frozen=True)
class Support:
    """A folder beside a skill that the skill reads, as its source has it."""

    name: str
    origin: str
    """The source, and the folder's place there."""
    files: Files


@dataclass(frozen=True)
class Offer:
    """A skill as its source has it, ready for the store."""

    name: str
    source: Source
    place: str
    commit: str
    files: Files
    namesakes: list[str]
    support: list[Support]

    @property
    def files_with_support(self) -> Files:
        return self.files | {f"../{each.name}/{at}": file for each in self.support for at, file in each.files.items()}


def receipt_in(folder: Path) -> Receipt | None:
    """None if OneMind did not install that skill."""
    try:
        return _parsed(bytes_at(folder / layout.RECEIPT), folder.name, Receipt)
    except CannotRead:
        return None


def commit_in(folder: Path) -> str | None:
    with contextlib.suppress(Refusal):
        if receipt := receipt_in(folder):
            return receipt.commit or None
    return None


def _parsed(data: bytes, name: str, shape: type[_Receipt]) -> _Receipt:
    path = f"{folder_of(name)}/{layout.RECEIPT}"
    try:
        if (version := msgspec.json.decode(data, type=dict).get("version")) and version > _FORMAT:
            raise NewerFormat(path, version)
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, TypeError):
        raise Refusal(f"{path} is damaged.", f"Bring back a good one; see `onemind log {path}`.") from None


def choose(snapshot: Snapshot, wanted: Sequence[str], everything: bool) -> list[str]:
    """The places of the skills that were asked for, by name or by path."""
    places, label = snapshot.places if wanted else snapshot.linked_places(), snapshot.source.label
    if not places:
        where = f" in {snapshot.source.link}" if snapshot.source.link else ""
        raise Refusal(f"{label} has no {layout.SKILL_FILE}{where}.", "Check the source. Nothing was changed.")
    if not wanted:
        if everything or len(places) == 1:
            return places
        names = ", ".join(map(snapshot.name_at, places))
        raise Refusal(f"{label} has {len(places)} skills: {names}.", "Choose with --skill NAME, or take --all.")
    chosen = []
    for name in ("" if name == "." else name for name in wanted):
        matching = [name] if name in places else [place for place in places if snapshot.name_at(place) == name]
        if len(matching) != 1:
            cause = f"{label} has {'several skills' if matching else 'no skill'} named {name}."
            raise Refusal(cause, f"Give --skill one of: {', '.join(matching or places)}.")
        chosen += matching
    return list(dict.fromkeys(chosen))


def present_place(snapshot: Snapshot, receipt: Receipt, folder: Path) -> str:
    """Where the source has the skill that is installed in `folder`."""
    if receipt.place in snapshot.places:
        return receipt.place
    ours = found.data if isinstance(found := look(folder / layout.SKILL_FILE), Found) else b""
    if len(places := moves.new_places(snapshot, receipt.place, folder.name, ours, receipt.namesakes)) == 1:
        return places[0]
    cause = f"{snapshot.source.label} no longer has {receipt.place or 'that skill'}."
    if places := places or moves.namesakes(snapshot, receipt.place, folder.name):
        cause += f" It may be one of: {', '.join(place or '.' for place in places)}."
    command = f"onemind skills update {shlex.quote(folder.name)} --skill PATH"
    raise Refusal(cause, f"The store's copy stays. If it has moved, run `{command}`.")


def offer(snapshot: Snapshot, place: str, name: str | None = None) -> Offer:
    files, own_name = snapshot.files_at(place), snapshot.name_at(place)
    _require_text(own_name, files)
    if not place and not snapshot.source.is_folder:
        own_name = _stated_name(files) or own_name  # a repository is seldom named as its skill is
    data = skill_header.with_metadata(files[layout.SKILL_FILE].data, {"installed_from": snapshot.source.label})
    if data and name and name != own_name:
        data = skill_header.with_name(data, name)
    if not data:
        cause = f"{own_name} has no frontmatter in which its source could be recorded."
        raise Refusal(cause, "Install a corrected copy from a folder. Nothing was changed.")
    name, files = name or own_name, files | {layout.SKILL_FILE: File(data)}
    folders = snapshot.support_for(place, files)
    support = [Support(posixpath.basename(at), f"{snapshot.source.label} {at}", folders[at]) for at in folders]
    for each in support:
        _require_text(each.name, each.files)
    return Offer(name, snapshot.source, place, snapshot.commit, files, moves.namesakes(snapshot, place, name), support)


def _require_text(name: str, files: Files) -> None:
    for path in sorted(filter(layout.is_markdown, files)):
        if fault := flaw_in(decode(files[path].data)[0]):
            remedy = f"{SAVE_AS_UTF8} Then install the corrected copy from a folder. Nothing was changed."
            raise Refusal(f"{name}/{path}, {fault}.", remedy)


def _stated_name(files: Files) -> str | None:
    with contextlib.suppress(CannotRead):
        name = header_in(layout.SKILL_FILE, files[layout.SKILL_FILE].data).text("name")
        return None if name_fault(name) else name
    return None


def install(engine: Engine, offers: Sequence[Offer]) -> None:
    """All of them, or none."""
    names = [each.name.casefold() for each in offers]
    for each in offers:
        if names.count(each.name.casefold()) > 1:
            raise Refusal(
                f"The source has several skills named {each.name}.", "Install each with --skill PATH --as NAME."
            )
        require_free(engine, each.name, "Install it under another name with --as, or run `onemind skills update`.")
    require_room_for_support(engine.store / layout.SKILLS, offers)
    engine.spread([path for each in offers for path in (*_record(engine, each, None), *_record_support(engine, each))])


def require_room_for_support(skills: Path, offers: Sequence[Offer]) -> None:
    """A stranger's `_shared/setup.sh` must not take the place of one that other skills run."""
    planned: dict[Path, bytes] = {}
    for offered, support in ((each, support) for each in offers for support in each.support):
        folder = skills / support.name
        receipt = found.data if isinstance(found := look(folder / layout.RECEIPT), Found) else b"{}"
        is_skill = os.path.lexists(folder / layout.SKILL_FILE)
        own = {} if is_skill else _parsed(receipt, support.name, SupportReceipt).origins.get(support.origin, {})
        for inner, file in ((inner, file) for inner, file in support.files.items() if inner not in own):
            stored = found.data if isinstance(found := look(folder / inner), Found) else file.data
            if is_skill or not read_alike(planned.setdefault(folder / inner, stored), file.data):
                other = f"a skill named {support.name}" if is_skill else f"another {support.name}/{inner}"
                cause = f"{offered.name} reads the folder {support.name}, and the store would have {other} as well."
                raise Refusal(cause, "Nothing was changed. Install a copy in which that folder has another name.")


def update(engine: Engine, offered: Offer) -> list[str]:
    """Returns the paths that the source changed."""
    engine.require_store()
    document = engine.history.document(f"{folder_of(offered.name)}/{layout.RECEIPT}")
    if not (data := document.content(document.merged)):
        raise Refusal(f"{offered.name} was removed meanwhile.", "Install it again.")
    changed = [*_record(engine, offered, _parsed(data, offered.name, Receipt)), *_record_support(engine, offered)]
    engine.spread(changed)
    return [path for path in changed if not layout.is_receipt(path)]


def _record(engine: Engine, offered: Offer, last: Receipt | None) -> list[str]:
    folder = folder_of(offered.name)
    after, changed = _record_files(engine, folder, last.files if last else {}, offered.files)
    if changed or (last and (last.place, last.namesakes or []) != (offered.place, offered.namesakes)):
        source = offered.source
        receipt = Receipt(_FORMAT, source.label, offered.place, source.ref, offered.commit, after, offered.namesakes)
        engine.history.document(path := f"{folder}/{layout.RECEIPT}").overwrite(msgspec.json.encode(receipt) + b"\n")
        changed.append(path)
    return changed


def _record_support(engine: Engine, offered: Offer) -> list[str]:
    """A file that the source has dropped stays, since another skill may read it."""
    changed = []
    for support in offered.support:
        document = engine.history.document(f"{folder_of(support.name)}/{layout.RECEIPT}")
        origins = _parsed(document.content(document.merged) or b"{}", support.name, SupportReceipt).origins
        before = {inner: old for inner, old in origins.get(support.origin, {}).items() if inner in support.files}
        after, paths = _record_files(engine, folder_of(support.name), before, support.files)
        if after != before:
            receipt = SupportReceipt(origins=origins | {support.origin: origins.get(support.origin, {}) | after})
            document.overwrite(msgspec.json.encode(receipt) + b"\n")
            changed += [*paths, document.path]
    return changed


def _record_files(
    engine: Engine, folder: str, before: dict[str, Pristine], files: Files
) -> tuple[dict[str, Pristine], list[str]]:
    """Returns the files as the source now has them, and the paths that changed."""
    after, changed = {}, []
    for inner in sorted({*before, *files}):
        old, new = before.get(inner), files.get(inner)
        if not layout.is_shared(path := f"{folder}/{inner}") or engine.manifest.ignores(path):
            continue
        document = engine.document(path)
        heads = document.history.heads
        if new:
            digest = digest_of(new.data)
            version = old.version if old and old.digest == digest else _take(document, old, new.data)
            after[inner] = Pristine(digest, version, new.executable)
            if new.executable != bool(old and old.executable):
                document.set_executable(new.executable, "")
        elif old and _is_known(document, old) and document.holds(_content(document, old), document.merged):
            document.overwrite(None)  # an edited file stays, though the source has dropped it
        if document.history.heads != heads:
            changed.append(path)
    return after, changed


def _take(document: Document, old: Pristine | None, data: bytes) -> Version:
    """Records the source's text, and returns the version that it is. Rival edits become an ordinary conflict."""
    local = document.content(document.merged)
    if document.holds(data, document.merged) or (local is None and not old):
        document.overwrite(data)
        return document.merged
    if not old or not _is_known(document, old):
        return document.capture(Write(data))
    base = _content(document, old)
    is_script = not layout.is_markdown(document.path) and digest_of(base or b"") == old.digest
    if is_script and local and base and (both := git.merged(local, base, data)) is not None:
        document.overwrite(data)
        pristine = document.merged
        document.overwrite(both)
        return pristine
    pristine = document.capture(Write(_as_erased(data, base), [Candidate(old.version)]))
    merged = document.content(document.merged)
    if document.path.endswith(f"/{layout.SKILL_FILE}") and merged and local and base:
        document.overwrite(local_metadata.mended(merged, local, base, data))
    return pristine


def _as_erased(data: bytes, base: bytes | None) -> bytes:
    """Lines that were deleted here long ago have lost their text in the base, and would come back as new."""
    old, new = (decode(text or b"")[0].split("\n") for text in (base, data))
    if ERASED not in old:
        return data
    for _, start, stop, at, end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if stop - start == end - at:
            new[at:end] = [was if was == ERASED else now for was, now in zip(old[start:stop], new[at:end], strict=True)]
    return decode(data)[1].encode("\n".join(new))


def _is_known(document: Document, old: Pristine) -> bool:
    return bool(old.version.heads) and all(head in document.history.records for head in old.version.heads)


def _content(document: Document, old: Pristine) -> bytes | None:
    with contextlib.suppress(ContentMissing):
        return document.content(old.version)
    return None
