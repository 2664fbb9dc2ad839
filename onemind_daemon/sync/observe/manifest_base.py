"""The base of a hand-edited manifest, which names it in a key."""

from onemind_daemon.merge.document import Document
from onemind_daemon.merge.writes import Candidate


def manifest_bases(document: Document, data: bytes, held: list[Candidate]) -> list[Candidate]:
    """`held` are the versions that the plain file has held. Returns none if the save names no base."""
    return []
