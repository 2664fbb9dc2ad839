"""The links in Markdown and HTML."""

import re
from collections.abc import Callable
from urllib.parse import unquote

_LINK = re.compile(
    r"(?s:^ *(?P<fence>```+|~~~+)[^`\n]*$.*?^ *(?P=fence))|`[^`\n]+`"  # code, in which a link is only an example
    r"|\]\( *<(?P<bracketed>[^<>\n]+)>"
    r"|\]\( *(?P<inline>(?:[^()\n]|\([^()\n]*\)){1,1000}?)(?= *\)| +[\"'][^\n]{0,300}?[\"'] *\))"
    r"|^ {0,3}\[[^]^\n][^]\n]*\]: +(?:<(?P<bracketed_definition>[^<>\n]+)>|(?P<definition>\S+))"
    r"|\b(?:href|src)=(?P<quote>[\"'])(?P<attribute>[^\n]{1,1000}?)(?P=quote)",
    re.MULTILINE,
)
_TARGETS = ("bracketed", "inline", "bracketed_definition", "definition", "attribute")
_ELSEWHERE = re.compile(r"[A-Za-z][\w+-]+:|//")
_PARTS = re.compile(r"(?:file://(?:/(?=[A-Za-z]:))?)?(.*?)((?::\d+(?:-\d+)?)?(?:[#?].*)?)")
_UNSAFE = re.compile(r"""[ %()<>"'#?]""")


def redirected(text: str, new_path: Callable[[str], str]) -> str:
    """Passes the path of each link to a file through `new_path`. Where that changes nothing, its spelling stays."""

    def redirect(link: re.Match[str]) -> str:
        group = next((name for name in _TARGETS if link[name]), None)
        if not group or not (parts := _PARTS.fullmatch(link[group])) or _ELSEWHERE.match(parts[1]):
            return link[0]
        if not (old := unquote(parts[1])) or (new := new_path(old)) == old:
            return link[0]
        spelt = _UNSAFE.sub(lambda sign: f"%{ord(sign[0]):02X}", new)
        return text[link.start() : link.start(group)] + spelt + parts[2] + text[link.end(group) : link.end()]

    return _LINK.sub(redirect, text)
