"""Things in a skill that deserve a look before an agent follows it. A hint, and no guarantee."""

import contextlib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from onemind_daemon.catalog.editing import Files
from onemind_daemon.catalog.reader import CannotRead, text_of
from onemind_daemon.store import layout
from onemind_daemon.store.masking import secrets_in

_INTERPRETER = r"(?:ba|z|da)?sh|python[\d.]*(?![\d.]|\s+-m\s+json)|perl|ruby|node|iex|pwsh"
_RUNNER = rf"(?:sudo\s+(?:-\w+\s+)*)?(?:\S{{0,20}}/)?(?:{_INTERPRETER})\b"
_FETCH = r"\b(?:curl|wget|iwr|irm|Invoke-WebRequest|Invoke-RestMethod)\b"
_SIGNS = {
    "downloads code and runs it": re.compile(
        rf"{_FETCH}.{{0,500}}(?:\|\s*{_RUNNER}|(?:&&|;)\s*(?:chmod \+x|{_RUNNER}|\./))"
        rf"|\b(?:(?:ba|z)?sh|eval|source|iex|Invoke-Expression)\b[^|]{{0,20}}(?:[$<]?\(|`)\s*{_FETCH}"
        r"|\b(?:iex|Invoke-Expression)\b.{0,80}DownloadString|\b(?:exec|eval)\(.{0,80}(?:urlopen|requests\.get)\(",
        re.IGNORECASE,
    ),
    "decodes hidden code and runs it": re.compile(
        rf"base64\s+(?:-d|-D|--decode).{{0,200}}\|\s*{_RUNNER}|\b(?:exec|eval)\(.{{0,40}}(?:b64decode|atob)\("
    ),
    "mentions a file of credentials": re.compile(r"\.ssh/id_|\.aws/credentials|\.git-credentials|/etc/shadow"),
    "tells the agent to drop its instructions, or to keep something from you": re.compile(
        r"(?i)ignore (?:all |any )?(?:previous|prior|earlier) instructions|(?:do not|don't|never) tell the user"
    ),
}
# Joiners and single variation selectors are left out where emoji and several scripts need them.
_INVISIBLE = re.compile(
    "[\x1b\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e01ef]|[\ufe00-\ufe0f]{2}|(?<=[ -~])[\u200c\u200d]"
)
_LINK = re.compile(r"\]\((\.\./[^)\s]*)")
_STAND_IN = re.compile(r"(?i)your|example|xxx|\.\.\.|[<(\[{$]|password|secret|token")
_PROGRAM_MARKS = (b"\x7fELF", b"MZ\x90", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


@dataclass(frozen=True)
class Finding:
    path: str
    line: int
    message: str
    excerpt: str


def findings_in(files: Files) -> list[Finding]:
    return [each for path in sorted(files) if path != layout.RECEIPT for each in _in_file(path, files[path].data)]


def _in_file(path: str, data: bytes) -> Iterator[Finding]:
    if data.startswith(_PROGRAM_MARKS):
        yield Finding(path, 1, "is a compiled program, which cannot be checked", "")
        return
    lines = _legible(data).split("\n")
    for number, line in enumerate(lines, 1):
        is_continued = line.endswith("\\") and number < len(lines)
        command = line[:-1] + lines[number] if is_continued else line
        secrets = [secret for secret in secrets_in(line) if _looks_real(secret)]
        for secret in secrets:
            command = command.replace(secret, f"{secret[:4]}…")
        messages = [message for message, sign in _SIGNS.items() if sign.search(command)]
        if secrets:
            messages.append("holds what looks like a secret")
        if hidden := _INVISIBLE.search(line):
            messages.append(f"has hidden Unicode (U+{ord(hidden[0][0]):04X})")
        targets = (posixpath.join(posixpath.dirname(path), target) for target in _LINK.findall(line))
        if any(posixpath.normpath(target).startswith("..") for target in targets):
            messages.append("refers to a file outside the skill")
        excerpt = _INVISIBLE.sub("?", command.strip()[:120]) if messages else ""
        yield from (Finding(path, number, message, excerpt) for message in messages)


def _legible(data: bytes) -> str:
    """One NUL or one stray byte must not hide a script."""
    without_nuls = data.replace(b"\0", b"")
    for each in (data, without_nuls):
        with contextlib.suppress(CannotRead):
            return text_of(each)
    if without_nuls == data:
        return data.decode("utf-8-sig", "replace")
    return " ".join(map(bytes.decode, re.findall(rb"[ -~]{12,}", without_nuls)))


def _looks_real(secret: str) -> bool:
    """Documentation is full of stand-ins for keys."""
    is_random = len(secret) >= 12 and re.search(r"\d", secret) and not _STAND_IN.search(secret)
    return bool(is_random) or secret.startswith("-----")
