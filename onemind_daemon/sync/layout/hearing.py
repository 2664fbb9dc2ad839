"""Telling, with any sync client, that another machine does not get what this one writes.

A laptop that is off writes no cards. One whose hourly cards keep arriving, each saying that it last heard this machine
at the same old time, is on and deaf: the cloud is full, say, or a client works one way. No two clocks are compared.
"""

import shlex

from msgspec import Struct

from onemind_daemon.store.machines import FORMAT, HEARTBEAT_S, Card
from onemind_daemon.sync.context import Context

_CARDS = 3
"""A laptop that wakes writes one card before its client has caught up, and may be closed again at once."""
_FACT = "machines that lag"


class _Lag(Struct, frozen=True):
    heard: int
    """The heartbeat of this machine at which the other one is stuck."""
    cards: int
    heartbeat: int
    """Of the last of those cards."""


def check_hearing(context: Context) -> None:
    id, before, lags = context.journal.id, context.database.fact(_FACT, dict[str, _Lag], {}), dict[str, _Lag]()
    own = next((machine.card.heartbeat for machine in context.machines if machine.id == id), 0)
    context.problems.pop(_FACT, None)
    for machine in (machine for machine in context.others if machine.card.format == FORMAT):
        key, name = f"{id} {machine.id}", machine.card.name
        if (heard := machine.card.heard.get(id, 0)) == own:
            continue
        lags[key] = _counted(before.get(key), machine.card, heard)
        if lags[key].cards >= _CARDS:
            message = f"{name} is on, and its files arrive here, but for hours it has got nothing from this machine."
            remedy = (
                "Check the sync client here and there: the cloud may be full, or the folder one-way or left out. "
                f"If it is gone by now, run `onemind machine retire {shlex.quote(name)}`."
            )
            context.report(_FACT, name, message, remedy, f"store/unheard/{machine.id}")
    if lags != before:
        context.database.note(_FACT, lags)


def _counted(lag: _Lag | None, card: Card, heard: int) -> _Lag:
    if not lag or lag.heard != heard:
        return _Lag(heard, 1, card.heartbeat)
    return _Lag(heard, lag.cards + 1, card.heartbeat) if abs(card.heartbeat - lag.heartbeat) >= HEARTBEAT_S else lag
