"""Recent conversations, with any agent on any machine."""

from onemind_daemon.bridge.chats import Chat
from onemind_daemon.recall.conversations import bridge_as_it_is
from onemind_daemon.tools import handover
from onemind_daemon.web.site import Done, Given, Page, Site, View, address, page_number

_CONVERSATIONS = 15


def screen(site: Site, given: Given) -> View:
    with site.reader() as reader, bridge_as_it_is(reader) as bridge:
        known = bridge.conversations(Chat(""))
        chosen = handover.named(known, given["id"]) if given["id"] else next(iter(known), None)
        return {
            "conversations": Page.of(known, page_number(given, "list"), _CONVERSATIONS),
            "found": chosen and handover.handover_of(chosen, [], page_number(given)),
            "is_latest": bool(known) and chosen is known[0],
            "hearers": chosen and bridge.hearers_of(chosen),
            "detail": bridge.rules.detail,
        }


def pick(site: Site, given: Given) -> Done:
    with site.reader() as reader:
        handover.pick(reader, given["id"])
    return Done('Picked. Say "continue" to go on with it.', address("conversations"))
