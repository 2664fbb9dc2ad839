"""Which paths in the store are shared files."""

import re
import unicodedata
from functools import lru_cache
from urllib.parse import unquote

MANIFEST = "manifest.json"
CHARACTER_FILES = ("SOUL.md", "AGENTS.md")
"""They describe the agent alone, so a skills-only agent may keep them."""
PERSONA_FILES = (*CHARACTER_FILES, "PROFILE.md")
TOP_FILES = ("MEMORY.md", *PERSONA_FILES)
MEMORY = "memory"
TEAM = "team-context"
DIGEST = "digest"
"""What frameworks distil from the daily notes. Each workspace's has its `digest_folder` there."""
MIND_FOLDERS = (MEMORY, TEAM, DIGEST)
SKILLS = "skills"
SKILL_FILE = "SKILL.md"
GITIGNORE = ".gitignore"
"""It travels with its skill, since each machine must know what that skill keeps to itself."""
RECEIPT = "onemind-install.json"
RESOURCE = "resource"
"""The folder in skills/ that holds reference material, and is no skill itself."""
RUNS = "strata"
PROJECTS = "project-memory"
"""Each shared project has its `project_folder` there. Only coding agents get those."""
HERE = "project/"
"""In a tool's path, it stands for the folder of the project at hand."""
FOLDERS = (*MIND_FOLDERS, SKILLS, "agents", "config", RUNS, PROJECTS)
AREAS = (MANIFEST, *TOP_FILES, *FOLDERS)
OWN = "_onemind"
MACHINES = f"{OWN}/machines"
BRIDGE = "bridge"
JOURNALS = ("journal", "journal-2")
"""In a machine's folder, one for each format. Only the last is written, where no earlier release looks."""
PROBE = "onemind-probe-{}.txt"
"""The name of the file that `doctor` sends from a workspace to the store and back."""
LARGEST_MARKDOWN = 10 * 1024 * 1024
"""A larger note is not synced."""

_CLUTTER = re.compile(
    r"[.~].*|#.*#|.*(~|\.(tmp|temp|partial|crdownload|sw[px]|pyc|!sync|rsls|nextcloud)|\.tmp\.[\w.]*\d[\w.]*)"
    r"|__pycache__|__MACOSX|node_modules|@eaDir|Thumbs\.db|desktop\.ini",
    re.DOTALL,
)
_TEMPLATE = re.compile(
    r"\.(editorconfig|git(attributes|keep)|keep|nojekyll|(git|docker|npm|helm|eslint|prettier|vercel|gcloud)ignore"
    r"|env\.(example|sample|template)|(node|python|ruby)-version|nvmrc|tool-versions|clang-(format|tidy)|flake8"
    r"|(babel|browserslist|commitlint|coverage|eslint|lintstaged|mocha|prettier|pylint|shellcheck|stylelint|swc)rc"
    r"|gitlab-ci|golangci|goreleaser|hadolint|markdownlint(-cli2)?|pre-commit-config|readthedocs|rubocop|ruff|rustfmt"
    r"|swiftlint|yamllint)(\.(json[5c]?|ya?ml|toml|[cm]?js))?(\.(example|sample|template|tmpl|j2))?"
)
"""Hidden files that projects publish. Any other may hold a token or a tool's state, so this lists what may travel."""
_TEMPLATE_FOLDERS = (".github", ".circleci", ".devcontainer", ".husky", ".storybook")
_UNSPELLABLE = re.compile(r"[\\\x00-\x1f\x7f\ud800-\udfff]|(?:^|/)[A-Za-z]:")
_DEEPEST, _LONGEST_PATH = 32, 1000
_FORBIDDEN_ON_WINDOWS = re.compile(r'(?i)[<>:"|?*]|[. ](/|$)|(^|/)(con|prn|aux|nul|(com|lpt)[0-9¹²³])([./]|$)')
_NAME = re.compile(r"\w[\w.@ -]{0,63}(?<![. ])")


@lru_cache(maxsize=4096)  # every workspace has the same names
def is_content(name: str) -> bool:
    """False for hidden files, and for what editors and sync clients leave lying about."""
    return bool(name) and not _CLUTTER.fullmatch(name)


@lru_cache(maxsize=4096)
def may_travel(name: str) -> bool:
    """For a walk that passes through skills, which have hidden templates too. `is_shared` has the last word."""
    return is_content(name) or name in _TEMPLATE_FOLDERS or bool(_TEMPLATE.fullmatch(name))


def travels_in_a_skill(inner: str) -> bool:
    """`assets/.github` is a template. At the top, `.github` belongs to the repository that the skill came in."""
    *folders, name = inner.split("/")
    is_open = all(is_content(each) or (depth and each in _TEMPLATE_FOLDERS) for depth, each in enumerate(folders))
    return is_open and (is_content(name) or bool(_TEMPLATE.fullmatch(name)))


def is_spellable(name: str) -> bool:
    return not _UNSPELLABLE.search(name) and name.count("/") < _DEEPEST and len(name) <= _LONGEST_PATH


def windows_forbids(path: str) -> bool:
    return bool(_FORBIDDEN_ON_WINDOWS.search(path))


def folded(name: str) -> str:
    """The same for all names that macOS or Windows would not tell apart."""
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(maxsize=1024)  # a visit asks once for each replica
def is_shared(path: str) -> bool:
    """Also the test for a path that came out of the store: none that passes can lead outside it."""
    area, *rest = path.split("/")
    is_in_area = area in (FOLDERS if rest else (MANIFEST, *TOP_FILES))
    if area == PROJECTS:
        is_in_area = bool(project_in(path)) and is_markdown(path)
    if skill := skill_of(path):
        return is_spellable(path) and is_content(skill) and travels_in_a_skill("/".join(rest[1:]))
    return is_in_area and is_spellable(path) and all(map(is_content, rest))


def inner_folders(path: str) -> list[str]:
    """Those on the way to a file, without the store's own at the top."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(2, len(parts))]


def is_probe(path: str) -> bool:
    beginning, end = PROBE.split("{}")
    return path.endswith(end) and path.partition("/")[2].startswith(beginning)


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown"))


def is_name(name: str) -> bool:
    """Usable for a machine or an agent, and so as a folder on every platform."""
    return bool(_NAME.fullmatch(name)) and is_content(name)


def is_team_context(path: str) -> bool:
    """The folder, or anything in it."""
    return path.partition("/")[0] == TEAM


def is_for_all_users(path: str) -> bool:
    """Where several users share the store, each must be able to read these, whatever mode their writers gave them."""
    return path == MANIFEST or is_team_context(path)


def is_team_file(path: str) -> bool:
    return path.startswith(f"{TEAM}/") and path.count("/") == 1 and path.endswith(".md")


def skill_of(path: str) -> str | None:
    area, *rest = path.split("/", 2)
    return rest[0] if area == SKILLS and len(rest) == 2 else None


def is_receipt(path: str) -> bool:
    """Of two that machines write at once either will do, so no person is asked."""
    return path == f"{SKILLS}/{skill_of(path)}/{RECEIPT}"


def is_skill_folder(path: str) -> bool:
    return path.startswith(f"{SKILLS}/") and path.count("/") == 1


def skill_file(skill: str) -> str:
    return f"{SKILLS}/{skill}/{SKILL_FILE}"


def in_skill(skill: str, path: str) -> str:
    """That file of some skill, in the folder `skill`."""
    return f"{SKILLS}/{skill}/{path.split('/', 2)[2]}"


def digest_folder(agent: str, machine: str) -> str:
    """An agent that is on two machines distils on both."""
    return f"{DIGEST}/{agent}@{machine}"


@lru_cache(maxsize=1024)
def project_folder(project: str) -> str:
    """`project-memory/example.com+acme+shop`. One level, since a project's name may begin with another's."""
    name = re.sub(r"[^\w./-]", _escaped, project).replace("/", "+")
    return f"{PROJECTS}/{name if is_content(name) and not windows_forbids(name) else re.sub('[._]', _escaped, name)}"


def _escaped(character: re.Match[str]) -> str:
    return "".join(f"%{byte:02x}" for byte in character[0].encode(errors="replace"))


def project_in(path: str) -> str:
    """The project whose note this is, if it is one."""
    area, *rest = path.split("/", 2)
    if area != PROJECTS or len(rest) < 2:
        return ""
    project = unquote(rest[0].replace("+", "/")).lower()
    return project if "/" in project and project_folder(project) == f"{area}/{rest[0]}" else ""


def own_version(agent: str, name: str) -> str:
    return f"agents/{agent}/{name}"
