"""From a file to a skill and its text. A file that cannot be read gives a skill that says why."""

import re
from pathlib import Path

from onemind_daemon.catalog.shelf import is_reference, name_of
from onemind_daemon.catalog.skill import Skill
from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found, Link, Unreadable
from onemind_daemon.store import layout, skill_header
from onemind_daemon.store.lenient_yaml import OverLimit
from onemind_daemon.store.skill_header import Header, Kind
from onemind_daemon.text.encoding import SAVE_AS_UTF8, NotText, require_text

LARGEST_TEXT = 2 * 1024 * 1024
_PASTED_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_TO_EXTRACT = (".pdf", ".html", ".htm")
_PLAIN_TEXT = (".md", ".markdown", ".txt", ".rst", ".org", ".csv", ".json", ".yaml", ".yml", ".url", "")


class CannotRead(Exception):
    """Says why, as the end of a sentence."""

    def __init__(self, reason: object, line: int = 1, remedy: str = "") -> None:
        super().__init__(reason)
        self.line, self.remedy = line, remedy

    def about(self, subject: str) -> str:
        return f"{subject} cannot be read: {self}. {self.remedy}".rstrip()


class _Away(CannotRead):
    pass


def read_skill(key: str, file: Path) -> tuple[Skill, str]:
    name, plain_kind = name_of(key), Kind.REFERENCE if is_reference(key) else Kind.ROOT
    try:
        header = header_in(file.name, bytes_at(file))
    except CannotRead as reason:
        problem = reason.about(file.name)
        return Skill(key, name, plain_kind.value, problem=problem, is_away=isinstance(reason, _Away)), ""
    skill = Skill(
        key,
        name,
        (plain_kind if header.kind is Kind.ROOT else header.kind).value,
        header.text("description") or header.text("title") or _opening(header.body),
        tuple(header.items("tags")),
        _capabilities(header),
        header.source or None,
        header.marker("private_to"),
    )
    return skill, header.body


def needs_extraction(key: str) -> bool:
    return key.lower().endswith(_TO_EXTRACT)


def unread_skill(key: str) -> tuple[Skill, str]:
    problem = f"{name_of(key)} is found by its name alone, until a later search has had time to read it."
    return Skill(key, name_of(key), Kind.REFERENCE.value, problem=problem, is_away=True), ""


def bytes_at(file: Path) -> bytes:
    found = Link(file) if reading.leaves(file.parent.parent, file) else reading.look(file)
    match found:
        case Found(data=data):
            return data
        case Unreadable(reason=reason):
            raise _Away(reason)
        case Link():
            raise CannotRead("links in the store are not followed")
    raise _Away("it is gone")


def header_in(file_name: str, data: bytes) -> Header:
    suffix = Path(file_name).suffix.lower()
    if suffix == ".pdf":
        return _pdf(data)
    if suffix in (".html", ".htm"):
        from onemind_daemon.catalog.web_page import header_of_page

        return header_of_page(text_of(data)[:LARGEST_TEXT])
    if suffix not in _PLAIN_TEXT:
        return Header("")  # found by its name alone
    if len(data) > LARGEST_TEXT:
        raise CannotRead(f"it is larger than {LARGEST_TEXT >> 20} MB")
    if not (text := text_of(data)).strip() and file_name == layout.SKILL_FILE:
        raise CannotRead("it is empty")
    try:
        return skill_header.read(text)
    except OverLimit as limit:
        raise CannotRead(limit) from None


def text_of(data: bytes) -> str:
    try:
        return _PASTED_COLOURS.sub("", require_text(data))
    except NotText as fault:
        raise CannotRead(fault, fault.line, SAVE_AS_UTF8) from None


def _pdf(data: bytes) -> Header:
    from onemind_daemon.catalog.pdf import Damaged, read_pdf

    try:
        texts, is_whole = read_pdf(data)
    except Damaged:
        raise CannotRead("it is a damaged or encrypted PDF") from None
    except OSError as error:
        raise _Away(reading.reason_of(error)) from None
    title, *pages = [text.encode(errors="replace").decode() for text in texts] or [""]
    if not (pages or is_whole):
        raise CannotRead("its text takes too long to extract")
    return Header("\n\n".join(pages), {"title": title})


def _opening(body: str) -> str:
    lines = (line.strip("#>*- \t") for line in body[:2000].splitlines())
    return " ".join(filter(None, lines))[:200]


def _capabilities(header: Header) -> tuple[str, ...]:
    """What it says that it uses, and what its text shows that it does."""
    declared = [item for key in ("capabilities", "requires_tools", "requires_toolsets") for item in header.items(key)]
    tools = re.findall(r"[\w.-]+", re.sub(r"\([^()]*\)", " ", " ".join(header.items("allowed-tools"))))
    signs = {"shell": ("```bash", "```sh", "```powershell"), "python": ("```python",), "scripts": ("scripts/",)}
    shown = [name for name, marks in signs.items() if any(mark in header.body for mark in marks)]
    return tuple(dict.fromkeys(each.lower() for each in (*declared, *tools, *shown)))
