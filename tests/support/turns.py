"""One file and several agents' mirrors of it, with no disk."""

from itertools import count

from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.writes import Write
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.sync.observe.identify import candidates_of


class Note:
    def __init__(self, text, agents=("ann", "bob"), knows_opening=True, path="MEMORY.md"):
        """The first agent has written `text`. Unless the system `knows_opening`, every version may have been read."""
        self._ids, self._knows_opening = count(), knows_opening
        self.document = LineDocument(path, self._pen, None, MARKDOWN)
        self._mirrors = {agent: ReplicaState() for agent in agents}
        self.save(agents[0], text)

    def _pen(self, record):
        record.id = f"{next(self._ids):014x}"

    @property
    def text(self):
        return self.document.content(self.document.merged).decode()

    def read(self, agent):
        self._mirrors[agent].note_read(True)
        return self.text

    def save(self, agent, text):
        """Returns the merged text."""
        document, mirror = self.document, self._mirrors[agent]
        if document.history.records and text == self.text:
            return text
        candidates = candidates_of(mirror, mirror.version)
        is_first = bool(candidates) and not mirror.has_written
        write = Write(text.encode(), candidates, agent=agent, is_first=is_first, may_predate=mirror.has_written)
        mirror.wrote(document.capture(write), 0, 0)
        for other in self._mirrors.values():
            if not document.same(other.version, document.merged):
                other.received(document.merged, 0)
                other.note_read(not self._knows_opening)
        return self.text

    def doubted(self):
        """By what became of them, the lines of the open doubts."""
        fates = ("kept", "dropped", "ignored", "applied")
        doubts = self.document.doubts()
        lines = {fate: [line.text for doubt in doubts for line in getattr(doubt, fate)] for fate in fates}
        return {fate: texts for fate, texts in lines.items() if texts}
