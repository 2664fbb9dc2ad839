"""A source's address without the parts that can hold a token: its userinfo, its query and its fragment."""

import re
from urllib.parse import unquote

_PARTS = re.compile(
    r"""(?P<scheme>(?:git:)?[a-z][\w+.-]*://|git:|github:|)
    (?:(?P<userinfo>[^/?#]*|[^/?#:\[]*:(?!\d*[/?#]).*)@)?  # the second is a password that has a bare / ? or #
    (?P<place>[^?#]*)(?P<tail>.*)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_SHORTEST_TOKEN = 6


def public(address: str) -> str:
    """The login of an SSH address, such as `git@`, stays: it is no secret, and nothing can be fetched without it."""
    if address.startswith("folder:") or not (parts := _PARTS.fullmatch(address)):
        return address
    scheme, userinfo = parts["scheme"], parts["userinfo"] or ""
    is_ssh = scheme.lower().endswith("ssh://") or ("://" not in scheme and ":" in parts["place"])
    login = userinfo.partition(":")[0] if is_ssh else ""
    return f"{scheme}{login}{'@' if login else ''}{parts['place']}"


def hidden_in(message: str, address: str) -> str:
    """Git and servers quote an address whole, in pieces, or decoded."""
    shown = public(address)
    parts = _PARTS.fullmatch(address)
    private = [parts["userinfo"] or "", parts["tail"]] if parts else []
    pieces = {piece for part in private for piece in re.split(r"[?#&=:]", part) if len(piece) >= _SHORTEST_TOKEN}
    message = re.sub(r"\w+://[^\s'\"]+", lambda url: public(url[0]), message.replace(address, shown))
    for piece in sorted({*pieces, *map(unquote, pieces)}, key=len, reverse=True):
        message = message if piece in shown else message.replace(piece, "…")
    return message
