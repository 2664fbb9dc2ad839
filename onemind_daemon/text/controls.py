"""Characters that would move a terminal's cursor, or make a line read otherwise than it runs."""

import re

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    """With those spelt out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))
