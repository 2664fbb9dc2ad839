"""One phrase, such as "Check in with Sam", makes Hermes refuse the whole of SOUL.md.

So its copy lacks those lines, and they are put back into what it saves.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cached_property

from onemind_daemon.adapters.base import LastGiven
from onemind_daemon.adapters.hermes import scanner
from onemind_daemon.adapters.hermes.invisible import Visible, visible
from onemind_daemon.merge.diff.align import common_lines
from onemind_daemon.text.encoding import decode

_KEY = "passing "


class Soul(Visible):
    @cached_property
    def _rules(self) -> list[scanner.Rule]:
        return scanner.rules_for_soul()

    @cached_property
    def key(self) -> str:  # type: ignore[override]
        """It has the rules, so that what a copy lacks can still be told after an upgrade of Hermes has changed them."""
        return _KEY + json.dumps([pattern.pattern for _, pattern, _ in self._rules])

    def _rules_of(self, last: LastGiven) -> list[scanner.Rule]:
        if not last.key.startswith(_KEY):
            return self._rules
        return [("", re.compile(each, re.IGNORECASE), False) for each in json.loads(last.key.removeprefix(_KEY))]

    def is_due(self, shared: bytes, local: bytes | None) -> bool:
        return super().is_due(shared, local) or bool(scanner.blocked_lines(decode(local or b"")[0], self._rules))

    def to_local(self, shared: bytes, local: bytes | None, last: LastGiven) -> bytes:
        blocked = scanner.blocked_lines(decode(shared)[0], self._rules)
        return super().to_local(_without(shared, blocked), local, last)

    def to_shared(self, local: bytes, last: LastGiven) -> bytes | None:
        whole = decode(last.shared or b"")[0]
        if not last.shared or not (blocked := scanner.blocked_lines(whole, self._rules_of(last))):
            return super().to_shared(local, last)
        given = _without(last.shared, blocked)
        text, style = decode(super().to_shared(local, LastGiven(given)) or b"")
        if text == decode(given)[0]:
            return last.shared
        return style.encode("\n".join(_put_back(whole.split("\n"), blocked, text.split("\n"))))


def _without(data: bytes, blocked: Collection[int]) -> bytes:
    text, style = decode(data)
    lines = (line for at, line in enumerate(text.split("\n")) if at not in blocked)
    return style.encode("\n".join(lines)) if blocked else data


def _put_back(whole: list[str], blocked: Collection[int], edited: list[str]) -> list[str]:
    """Each stays between the same untouched lines. One that Hermes has written itself is not doubled."""
    given = [at for at in range(len(whole)) if at not in blocked]
    same = common_lines([whole[at] for at in given], edited)
    untouched = {given[old]: new for new, old in same.items()}
    written = Counter(visible(line) for at, line in enumerate(edited) if at not in same)
    before: dict[int, list[str]] = defaultdict(list)
    place = 0
    for at, line in enumerate(whole):
        if at in untouched:
            place = untouched[at] + 1
        elif at not in blocked:
            place += place < len(edited) and place not in same  # past the line that has replaced this one
        elif written[visible(line)]:
            written[visible(line)] -= 1
        else:
            before[place].append(line)
    return [each for at, line in enumerate(edited) for each in (*before[at], line)] + before[len(edited)]
