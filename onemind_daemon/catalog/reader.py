"""From a file to a skill and its text. A file that cannot be read gives a skill that says why."""

import html
import io
import logging
import re
from pathlib import Path

from onemind_daemon.catalog.shelf import is_reference, name_of
from onemind_daemon.catalog.skill import Skill
from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found, Link, Unreadable
from onemind_daemon.store import layout, skill_header
from onemind_daemon.store.lenient_yaml import OverLimit
from onemind_daemon.store.skill_header import Header, Kind
from onemind_daemon.text.encoding import decode

LARGEST_TEXT = 2 * 1024 * 1024
_PDF_PAGES = 50
_LEGACY_ENCODINGS = ["cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949", "utf_16_le", "utf_16_be", "utf_32"]
_PASTED_CONTROLS = re.compile(r"\x00|\x1b\[[0-9;]*m")
_PLAIN_TEXT = (".md", ".markdown", ".txt", ".rst", ".org", ".csv", ".json", ".yaml", ".yml", ".url", "")


class CannotRead(Exception):
    """Says why, as the end of a sentence."""


class _Away(CannotRead):
    pass


def read_skill(key: str, file: Path) -> tuple[Skill, str]:
    name, plain_kind = name_of(key), Kind.REFERENCE if is_reference(key) else Kind.ROOT
    try:
        header = header_in(file.name, bytes_at(file))
    except CannotRead as reason:
        problem = f"{file.name} cannot be read: {reason}."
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
        return _web_page(text_of(data[:LARGEST_TEXT]))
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
    text = decode(data)[0]
    if text.count("\0") * 50 < len(text):  # more of them mean another encoding, or no text at all
        text = _PASTED_CONTROLS.sub("", text)
    if not skill_header.has_stray_bytes(text):
        return text
    from charset_normalizer import from_bytes

    if guess := from_bytes(data, cp_isolation=_LEGACY_ENCODINGS, preemptive_behaviour=False).best():
        text = str(guess)
    else:
        text = data.decode(errors="replace")
    if "\0" in text:
        raise CannotRead("it is not text")
    return decode(text.encode())[0]


def _pdf(data: bytes) -> Header:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        pdf = PdfReader(io.BytesIO(data))
        text = "\n\n".join(page.extract_text() for page in pdf.pages[:_PDF_PAGES])
        title = str((pdf.metadata and pdf.metadata.title) or "")
    except Exception as error:  # a damaged PDF can raise nearly anything
        raise CannotRead("it is a damaged or encrypted PDF") from error
    return Header(text.encode(errors="replace").decode(), {"title": title.encode(errors="replace").decode()})


def _web_page(page: str) -> Header:
    title = re.search(r"(?i)<title[^<>]*>([^<]*)", page)
    text = re.sub(r"(?is)<(script|style)\b.*?(?:</\1\s*>|\Z)|<[^<>]*>", " ", page)
    return Header(" ".join(html.unescape(text).split()), {"title": html.unescape(title[1]) if title else ""})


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
