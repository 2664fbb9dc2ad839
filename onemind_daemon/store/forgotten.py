"""Recognising forgotten lines, so that a copy of the file which was behind cannot publish them again.

Only their digests are kept, and only on this machine.
"""

from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import ERASED, digest_of
from onemind_daemon.store.database import Database
from onemind_daemon.text.encoding import decode


class ForgottenLines:
    def __init__(self, database: Database, document: Document) -> None:
        self._database, self._document, self._key = database, document, f"forgotten in {document.path}"

    def note(self) -> bool:
        """Call it before they are erased. Returns whether there were new ones."""
        forgotten, known = self._document.forgotten, self._digests()
        runs = (run for record in self._document.history.records.values() for run in record.runs)
        lines = {line for run in runs for slot, line in zip(run.slots(), run.lines, strict=True) if slot in forgotten}
        digests = known | {digest_of(line.encode()) for line in lines - {ERASED}}
        self._database.note(self._key, digests)
        return digests != known

    def blank(self, data: bytes) -> bytes:
        """With those lines as history has them now."""
        if not self._document.forgets:
            return data
        (text, style), digests = decode(data), self._digests()
        kept = "\n".join(ERASED if digest_of(line.encode()) in digests else line for line in text.split("\n"))
        return data if kept == text else style.encode(kept)

    def _digests(self) -> set[str]:
        return self._database.fact(self._key, set[str], set())
