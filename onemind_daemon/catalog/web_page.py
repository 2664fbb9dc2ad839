"""The words of a saved web page. No tree is built, so a page costs time and memory in step with its length."""

import contextlib
from html.parser import HTMLParser

from onemind_daemon.store.skill_header import Header


def header_of_page(page: str) -> Header:
    words = _Words()
    with contextlib.suppress(AssertionError):  # how older Pythons meet a malformed <![; what came before it counts
        words.feed(f"{page}<br>")  # the tag flushes the last words; close() can take quadratic time
    return Header(" ".join(" ".join(words.texts).split()), {"title": words.title})


class _Words(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.title = ""
        self.texts: list[str] = []
        self._tag = ""

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._tag = tag

    def handle_endtag(self, tag: str) -> None:
        self._tag = ""

    def handle_data(self, data: str) -> None:
        if self._tag == "title":
            self.title = self.title or data
        if self._tag not in ("script", "style"):
            self.texts.append(data)
