"""Writes what `classify` proposed, and changes no other line."""

from collections.abc import Iterable

from onemind_daemon.catalog.classify import Proposal
from onemind_daemon.store import skill_header
from onemind_daemon.sync.engine import Engine
from onemind_daemon.text.encoding import decode


def apply(engine: Engine, proposals: Iterable[Proposal]) -> list[str]:
    """Returns the paths that changed."""
    engine.require_store()
    changed = []
    for proposal in (each for each in proposals if each.metadata):
        document = engine.document(proposal.path)
        before = document.content(document.merged) or b""
        after = skill_header.with_metadata(before, proposal.metadata)
        if after and not skill_header.read(decode(before)[0]).items("tags"):  # an agent may have been quicker
            document.overwrite(after)
            changed.append(proposal.path)
    engine.spread(changed)
    return changed
