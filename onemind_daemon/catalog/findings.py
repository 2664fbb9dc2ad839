"""Things in a skill that deserve a look before an agent follows it. A hint, and no guarantee."""

import contextlib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from onemind_daemon.catalog import addresses
from onemind_daemon.catalog.files import Files
from onemind_daemon.catalog.reader import CannotRead, text_of
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.likely_secrets import likely_secrets_in
from onemind_daemon.store.secret_lines import with_masks
from onemind_daemon.store.skill_code import examine, what_runs
from onemind_daemon.store.skill_commands import CodeKind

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
_SOURCE = re.compile(r"git:[^\s\"']+")
_LINK = re.compile(r"\]\((\.\./[^)\s]*)")
_STAND_IN = re.compile(r"(?i)your|example|xxx|\.\.\.|[<(\[{$]|password|secret|token")
_PROGRAM_MARKS = (b"\x7fELF", b"MZ\x90", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


@dataclass(frozen=True)
class Finding:
    path: str
    line: int
    message: str
    excerpt: str
    id: str
    """What a yes is given to. It changes with any of the line, and stays when the line moves."""


def findings_in(files: Files) -> list[Finding]:
    return [
        each for path in sorted(files) if _inner(path) != layout.RECEIPT for each in _in_file(path, files[path].data)
    ]


def _inner(path: str) -> str:
    """For a file of a support folder, its path in there."""
    return re.sub(r"^\.\./[^/]+/", "", path)


def commands_in(files: Files) -> list[Finding]:
    """Those that run unasked. They keep a skill from coding agents only, and are accepted on each machine."""
    code = what_runs(list(files), lambda path: examine(path, files[path].data)).code
    return [
        Finding(each.path, each.line, each.kind.value, " ".join(with_masks(each.text).split())[:120], each.id)
        for each in code
        if each.kind is not CodeKind.SCRIPT
    ]


def _in_file(path: str, data: bytes) -> Iterator[Finding]:
    if data.startswith(_PROGRAM_MARKS):
        yield Finding(path, 1, "is a compiled program, which cannot be checked", "", digest_of(data))
        return
    lines = _legible(data).split("\n")
    for number, line in enumerate(lines, 1):
        is_continued = line.endswith("\\") and number < len(lines)
        command = line[:-1] + lines[number] if is_continued else line
        secrets = [secret for secret in likely_secrets_in(_public(line)) if _looks_real(secret)]
        for secret in secrets:
            command = command.replace(secret, f"{secret[:4]}…")
        messages = [message for message, sign in _SIGNS.items() if sign.search(command)]
        if secrets:
            messages.append("holds what looks like a secret")
        if hidden := _INVISIBLE.search(line):
            messages.append(f"has hidden Unicode (U+{ord(hidden[0][0]):04X})")
        targets = (posixpath.join(posixpath.dirname(_inner(path)), target) for target in _LINK.findall(line))
        if any(posixpath.normpath(target).startswith("..") for target in targets):
            messages.append("refers to a file outside the skill")
        excerpt = _INVISIBLE.sub("?", _public(command).strip()[:120]) if messages else ""
        for message in messages:
            yield Finding(
                path, number, message, excerpt, digest_of(f"{message}: {command.strip()}".encode(errors="replace"))
            )


def _public(line: str) -> str:
    """A token in the recorded source is not the skill's doing, and is never shown."""
    return _SOURCE.sub(lambda source: addresses.public(source[0]), line) if "installed_from" in line else line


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
