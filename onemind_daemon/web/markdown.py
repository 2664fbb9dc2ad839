"""A note as HTML. Whoever wrote it, it stays text: no raw HTML, no script, and nothing that loads by itself."""

import posixpath
import re
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.recall.passages import as_read
from onemind_daemon.store import layout
from onemind_daemon.web.site import address

_PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
_OUTSIDE = re.compile(r"(?i)https?://|mailto:")


def rendered(text: str, path: str = "") -> Markup:
    lines = MARKDOWN.split(text)
    end = MARKDOWN.frontmatter_end(lines)
    header = Markup('<pre class="frontmatter">{}</pre>').format("\n".join(lines[1:end])) if end else Markup()
    tokens = _PARSER.parse("\n".join(map(as_read, lines[end and end + 1 :])))
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"  # the screen has the first
        token.attrs.pop("style", None)
        for inner in token.children or ():
            _defuse(inner, path)
    return header + Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def _defuse(token: Token, path: str) -> None:
    if token.type == "image":
        token.type, token.content, token.children = "text", f"[image: {token.content or token.attrs['src']}]", None
    elif token.type == "link_open":
        target = str(token.attrs["href"])
        note = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(target).partition("#")[0]))
        if _OUTSIDE.match(target):
            token.attrs = {"href": target, "target": "_blank", "rel": "noreferrer noopener"}
        else:
            token.attrs = (
                {"href": address("memory", path=note)} if layout.is_shared(note) and layout.is_markdown(note) else {}
            )


def with_code(message: str) -> Markup:
    """OneMind's own messages put commands between backticks."""
    parts = enumerate(message.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in parts)
