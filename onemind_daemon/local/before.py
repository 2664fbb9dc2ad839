"""Files as they were before a command, so that it can show what it has changed."""

from collections.abc import Iterable

from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.store.history import History
from onemind_daemon.text.diffs import unified


class Before:
    def __init__(self, history: History, paths: Iterable[str]) -> None:
        self._history = history
        self._versions = {path: history.document(path).merged for path in paths}

    def diff(self, path: str) -> str:
        """From then to now. A file that was not among the paths is new."""
        document = self._history.document(path)
        try:
            old = document.content(self._versions[path]) if path in self._versions else None
            return unified(path, old, document.content(document.merged))
        except ContentMissing as missing:
            return f"{path}: {missing.reason}.\n"
