"""All that a skill runs unasked: its commands, and the scripts that they may run."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from posixpath import basename

from msgspec import Struct

from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.skill_commands import Code, CodeKind, commands_in
from onemind_daemon.text.encoding import decode

PLUGIN = ".claude-plugin/plugin.json"
"""With it, Claude Code starts the skill's `hooks/hooks.json` with each session. It never travels, but that does."""
_DATA = (
    r"\.(?:md|markdown|txt|rst|jsonl?|ya?ml|[ct]sv|xml|xsd|html?|css|log|db|sqlite3?|png|jpe?g|gif|svg|webp|ico|pdf"
    r"|docx|xlsx|pptx|[ot]tf|woff2?|gitignore)"
)
_IS_DATA = re.compile(rf"(?!package\.json|requirements.*\.txt)(?:.*{_DATA}|licen[cs]e)", re.IGNORECASE)
_DATA_NAME = re.compile(rf"(?<![\w.-])[\w.-]+{_DATA}\b")
_RUNNER = r"(?<![\w.-])(?:(?:ba|z|da)?sh|python[\d.]*|node|perl|ruby|pwsh|source|xargs|\.)"
_RUNS_DATA = re.compile(
    rf"{_RUNNER}(?: +-[\w-]+){{0,9}}[ <\"']+(?:\$\(cat +)?\S{{1,200}}{_DATA}\b|\| *{_RUNNER}[\"' ]*$|\b(?:eval|exec)\b"
)
_INTO_SKILLS = re.compile(r"claude_skill_dir|claude_plugin_root|skills[/\\]")
_NEIGHBOUR = re.compile(r"(?:\.\.|skills)[/\\]+(?=(\w[\w.-]*))")
_LONGEST_SEARCHED = 1024 * 1024


class Mentions(Struct, frozen=True):
    """Of other files, in a command or a script. Names are in lower case."""

    named: set[str] = set()
    run: set[str] = set()
    """Those that are handed to an interpreter, as in `sh steps.txt`."""
    folders: set[str] = set()
    """Beside the skill, as in `../_shared/check.sh`."""


class Examined(Struct, frozen=True):
    """What matters of one file, so that its content need not be kept."""

    as_script: Code
    commands: list[Code]
    mentions: Mentions
    has_shebang: bool

    @property
    def ids(self) -> set[str]:
        return {code.id for code in (self.as_script, *self.commands)}


class Runs(Struct, frozen=True):
    code: list[Code] = []
    neighbours: set[str] = set()
    """The folders beside the skill that its code names."""

    @property
    def ids(self) -> set[str]:
        return {code.id for code in self.code}


def examine(path: str, data: bytes) -> Examined:
    text = decode(data)[0] if layout.is_markdown(path) else data[:_LONGEST_SEARCHED].decode(errors="replace")
    digest = digest_of(text.encode(errors="surrogatepass") if layout.is_markdown(path) else data)
    as_script = Code(path, 1, CodeKind.SCRIPT, "", digest_of(f"{path}\0{digest}".encode(errors="surrogatepass")))
    if layout.is_markdown(path):
        return Examined(as_script, commands_in(path, text), Mentions(), text.startswith("#!"))
    return Examined(as_script, [], _mentions_in(text), text.startswith("#!"))


def what_runs(
    paths: list[str],
    read: Callable[[str], Examined | None],
    paths_beside: Callable[[str], Iterable[str]] = lambda folder: (),
    is_plugin: bool = False,
) -> Runs:
    """Paths are from the skill's folder, so a neighbour's begin with `../`. `read` gives None for a missing file.

    Most skills have no commands, and then only their SKILL.md is read.
    """
    read = cache(read)

    def files(wanted: Iterable[str]) -> Iterator[Examined]:
        return filter(None, map(read, sorted(wanted)))

    texts = (p for p in paths if p.lower() == layout.SKILL_FILE.lower() or (is_plugin and layout.is_markdown(p)))
    commands = [code for file in files(texts) for code in file.commands]
    said = "\n".join(code.text for code in commands)
    words = set(re.findall(r"[\w-]+", said.lower()))
    spelt_out = (path for path in paths if re.split("[./]", path.lower())[0] in words and path != layout.SKILL_FILE)
    if not (is_plugin or _INTO_SKILLS.search(said.lower()) or any(files(spelt_out))):
        return Runs(commands)  # such as `git status`

    # Scripts call and import one another in ways that cannot be followed, so all of them count.
    def is_script(path: str) -> bool:
        is_setting = is_plugin and path.lower().endswith(".json") and path != layout.RECEIPT
        return is_setting or not _IS_DATA.fullmatch(basename(path))

    mentions = [_mentions_in(said), *(file.mentions for file in files(filter(is_script, paths)))]
    neighbours = {folder for each in mentions for folder in each.folders}
    paths = [*paths, *(path for folder in neighbours for path in paths_beside(folder))]
    named, run = {name for each in mentions for name in each.named}, {name for each in mentions for name in each.run}
    scripts = [
        file.as_script
        for file in files(path for path in paths if is_script(path) or basename(path).lower() in named)
        if is_script(path := file.as_script.path) or file.has_shebang or basename(path).lower() in run
    ]
    return Runs([*commands, *scripts], neighbours)


def _mentions_in(text: str) -> Mentions:
    found = Mentions(folders=set(_NEIGHBOUR.findall(text)))
    for line in text.lower().split("\n"):
        if names := _DATA_NAME.findall(line):
            found.named.update(names)
            found.run.update(names if _RUNS_DATA.search(line) else ())
    return found
