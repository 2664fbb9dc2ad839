"""What each of a run's files held when it was finished, so that a later change shows."""

import contextlib
from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from onemind_daemon.merge.records import short_id
from onemind_daemon.strata.outputs import Verdict
from onemind_daemon.strata.runs import FINAL, SEALS, SECONDARY, Run


class Outcome(Struct, frozen=True):
    verdicts: list[Verdict]
    outputs: list[Annotated[str, Meta(pattern=rf"^{SECONDARY}/[^/\\\x00]+\.md$")]]


class Seal(Struct, frozen=True, omit_defaults=True):
    """This is a stored format: see docs/format.md before changing it."""

    file: str
    digest: str = ""
    """Empty if the file is open again."""
    outcome: Outcome | None = None
    """Only the final report's has one."""


class Seals:
    """They are a log, in which a file's last line counts, so those that two machines add never conflict."""

    def __init__(self, run: Run) -> None:
        self._run, self._lines = run, list(filter(None, run.text(SEALS).split("\n")))
        self._last: dict[str, Seal] = {}
        self.has_news = False
        for line in self._lines:
            with contextlib.suppress(msgspec.DecodeError, UnicodeError):
                seal = msgspec.json.decode(line, type=Seal)
                self._last[seal.file] = seal

    @property
    def outcome(self) -> Outcome | None:
        """If the run has been seen to be done."""
        return self._last.get(FINAL, Seal(FINAL)).outcome

    def broken(self, files: Iterable[str]) -> list[str]:
        """Those that have changed or gone."""
        return [file for file in files if self._digest_then(file) not in ("", self._digest_now(file))]

    def seal(self, file: str, outcome: Outcome | None = None) -> None:
        """A file that has one already keeps it."""
        if not self._digest_then(file) and (digest := self._digest_now(file)):
            self._add(Seal(file, digest, outcome))

    def reopen(self, file: str) -> None:
        if self._digest_then(file):
            self._add(Seal(file))

    def renew(self, file: str) -> None:
        digest = self._digest_now(file)
        self._add(Seal(file, digest, self._last[file].outcome if digest else None))

    def encoded(self) -> bytes:
        return "".join(f"{line}\n" for line in self._lines).encode()

    def _add(self, seal: Seal) -> None:
        self._last[seal.file], self.has_news = seal, True
        self._lines.append(msgspec.json.encode(seal).decode())

    def _digest_then(self, file: str) -> str:
        return self._last.get(file, Seal(file)).digest

    def _digest_now(self, file: str) -> str:
        """Of its words, since an editor or a merge may change the blanks between them."""
        return short_id(*words) if (words := self._run.text(file).split()) else ""
