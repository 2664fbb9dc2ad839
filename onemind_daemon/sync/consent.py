"""The manifest shares more only when a person asks for it. An old copy, `restore` or another store does not."""

import contextlib
from collections.abc import Collection, Iterator

from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Record, Version
from onemind_daemon.store.grants import Grant, grants_between, with_grant
from onemind_daemon.store.limits import Limits
from onemind_daemon.store.manifest import EMPTY, Manifest, content_of, parse_manifest
from onemind_daemon.text.lenient_json import Unparsable, parse_object


def unasked(document: Document, limits: Limits, merged: Manifest, agents_here: Collection[str]) -> list[Grant]:
    """What `merged` grants beyond the limits, as people have widened them since."""
    if not limits.exceeded_by(merged, agents_here):
        return []
    asked, widest = _asked_for(document, limits.heads, merged), limits.manifest.named_as_in(merged)
    for grant in asked:
        if grants_between(widest, wider := with_grant(grant, widest)):
            widest = wider
    effects = {grant.effect for grant in asked}
    return [each for each in Limits(widest).exceeded_by(merged, agents_here) if each.effect not in effects]


def _asked_for(document: Document, since: tuple[str, ...], merged: Manifest) -> list[Grant]:
    """In another store's history, nothing counts."""
    history = document.history
    if not all(head in history.records for head in since):
        return []
    horizon = history.horizon(since)
    saves = (record for record in history.records.values() if record.is_write and not history.within(horizon, record))
    return [grant for save in saves for grant in _made_by(document, save, merged)]


def _made_by(document: Document, save: Record, merged: Manifest) -> Iterator[Grant]:
    if not save.is_command and not (save.stamp and _is_new_text(document, save)):
        return
    # Only a save that names its base shows that what it lacks was taken out.
    is_exact = save.is_command or bool(save.base_key)
    before, after = (
        document.content(v) or EMPTY for v in (save.base if is_exact else Version(save.parents), save.version)
    )
    with contextlib.suppress(Unparsable):
        grants = grants_between(parse_manifest(before).named_as_in(merged), parse_manifest(after).named_as_in(merged))
        yield from (grant for grant in grants if is_exact or grant.is_named_in(content_of(after)))


def _is_new_text(document: Document, save: Record) -> bool:
    """With a key, its very bytes must be new. Without one its settings must, however they are spelt."""
    earlier = [other for other in document.stamped if other is not save and document.history.knows(save, other)]
    if save.base_key:
        return all(other.stamp and save.stamp and other.stamp.digest != save.stamp.digest for other in earlier)
    settings = _settings(document, save)
    return all(_settings(document, other) != settings for other in earlier)


def _settings(document: Document, record: Record) -> object:
    return parse_object((document.content(record.version) or EMPTY).decode())
