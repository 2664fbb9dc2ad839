"""The manual is true: its transcripts run, its commands exist, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from onemind_daemon.cli import onemind
from tests.docs.transcripts import as_it_runs

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
HOW_TO = [ROOT / "docs/tutorial.md", *sorted(ROOT.glob("docs/guides/*.md"))]
MARKDOWN = MarkdownIt("commonmark").enable("table")


def tokens_of(page):
    return [each for token in MARKDOWN.parse(page.read_text()) for each in (token, *(token.children or ()))]


def anchors_of(page):
    tokens = MARKDOWN.parse(page.read_text())
    titles = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links_in(page):
    links = (token.attrs.get("href") or token.attrs.get("src") for token in tokens_of(page))
    for path, _, anchor in (link.partition("#") for link in links if link and "://" not in link):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", [page for page in HOW_TO if "```console" in page.read_text()], ids=lambda p: p.stem)
def test_each_transcript_is_what_a_reader_sees(page, scratch):
    assert as_it_runs(page, scratch) == page.read_text()


def test_each_link_leads_somewhere_and_each_page_is_linked():
    links = [(page, *link) for page in PAGES for link in links_in(page)]
    anchors = {page: anchors_of(page) for page in PAGES}
    broken = [(page.name, to.name, at) for page, to, at in links if not to.exists() or (at and at not in anchors[to])]
    assert broken == [] and len(links) > 200
    assert set(PAGES) - {to for page, to, _ in links if page.name == "README.md"} == {ROOT / "README.md"}


def fault_in(words):
    command, context = onemind, click.Context(onemind)
    for at, word in enumerate(words):
        if re.fullmatch(r"--?[a-z][a-z-]*", word):
            options = {name for each in command.get_params(context) for name in (*each.opts, *each.secondary_opts)}
            if word not in options:
                return word
        elif isinstance(command, click.Group) and re.fullmatch("[a-z-]+", word) and words[at - 1] != "--home":
            command = command.get_command(context, word)
            if not command:
                return word
    return None


def test_each_command_and_option_that_a_page_names_exists():
    code = [token.content for page in PAGES for token in tokens_of(page) if token.type in ("fence", "code_inline")]
    calls = [found for text in code for found in re.findall(r"(?:^|\$ )onemind ([^|>&`\n#]+)", text, re.MULTILINE)]
    faults = {call: fault for call in calls if (fault := fault_in(shlex.split(call)))}
    assert faults == {} and len(calls) > 150
    assert fault_in(["recall", "--sinse"]) == "--sinse" and fault_in(["agent", "ad"]) == "ad"


def test_nothing_says_to_install_onemind_from_pypi():
    sources = [*PAGES, *ROOT.glob("onemind_daemon/**/*.py")]
    assert [each.name for each in sources if re.search(r"""\binstall (-\S+ )*['"]?onemind\b""", each.read_text())] == []
