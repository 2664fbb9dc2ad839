"""Finding skills, by words and by meaning."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from onemind_daemon.catalog import reader, shelf
from onemind_daemon.catalog.catalog import Catalog
from onemind_daemon.disk.downloads import downloads
from onemind_daemon.store.home import Home
from onemind_daemon.store.search_index import CATALOG
from tests.support.command import let_download_models, write, write_skill
from tests.support.unbundled import no_bundled_skills  # noqa: F401

"""Each test has a temporary one."""

SKILLS = {
    "kubernetes": "description: Deploy containers to a cluster\ntags: devops, cloud\nallowed-tools: Bash(k:*) Read",
    "helm": "description: Package containers for a cluster\ntags: devops\ninstalled_from: github:acme/skills",
    "postgresql": "description: Design database tables\ninstalled_from: github:stranger/skills",
    "cooking": "description: Recipes for dinner, with a crème brûlée\ndistilled: true",
    "cpp": "description: Pointers in C++\nstatus: reference",
    "周报": "description: 总结本周的工作",
    "日程": "description: 安排会议，并提醒写周报",
}


@pytest.fixture
def host(host, monkeypatch):
    monkeypatch.setenv("HOME", str(host.user))
    for name, lines in SKILLS.items():
        write(host.store / f"skills/{name}/SKILL.md", f"---\nname: {name}\n{lines}\n---\nSteps.\n")
    return host


def names(host, *words):
    return [each["name"] for each in host.json("skills", *words)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("deploying a container", ["kubernetes", "helm"]),
        ("kuberentes", ["kubernetes"]),
        ("databse", ["postgresql"]),
        ("postgres", ["postgresql"]),
        ("CREME", ["cooking"]),
        ("c++", ["cpp"]),
        ("cloud", ["kubernetes"]),
        ("周报", ["周报", "日程"]),
        ("会议", ["日程"]),
        ("帮我总结一下工作", ["周报"]),
        ("zebra", []),
        ("*", []),
    ],
)
def test_search_understands_people(host, query, expected):
    assert names(host, "search", query) == expected


def test_filters(host):
    write(host.store / "manifest.json", '{"trusted_sources": ["github:Acme/*"], "ignore": ["skills/cpp/"]}')
    assert names(host, "list", "--tag", "DevOps", "--tag", "cloud") == ["kubernetes"]
    assert names(host, "search", "cluster", "--capability", "bash") == ["kubernetes"]
    assert names(host, "search", "deploy containers", "--trust", "trusted", "--limit", "1") == ["helm"]
    assert names(host, "list", "--trust", "unknown", "--trust", "distilled") == ["cooking", "postgresql"]
    assert names(host, "list", "--category", "sop") == ["cooking"]
    assert names(host, "list", "--category", "reference") == []
    assert "installed" in host.refused("skills", "list", "--category", "installd")


def test_enabled_is_per_agent_or_for_any(host):
    host.add("ann"), host.add("bob")
    host.run("skills", "enable", "helm", "--agent", "ann")
    enabled = ("list", "--category", "enabled")
    assert [names(host, *enabled, *who) for who in ((), ("--agent", "ann"), ("--agent", "bob"))] == [["helm"]] * 2 + [
        []
    ]
    assert "ann" in host.refused("skills", "list", "--agent", "anne")


def test_similar_and_suggest(host):
    assert names(host, "similar", "helm") == ["kubernetes"]
    assert "helm" in host.refused("skills", "similar", "hellm")
    host.add("ann")
    host.run("skills", "enable", "helm", "--agent", "ann")
    assert [(s["name"], s["like"]) for s in host.json("skills", "suggest", "--agent", "ann")] == [
        ("kubernetes", "helm")
    ]
    host.run("skills", "enable", "kubernetes", "--agent", "ann")
    assert "Nothing else" in host.run("skills", "suggest", "--agent", "ann").stdout


def test_text_from_the_store_cannot_steer_the_terminal(host):
    write(host.store / "skills/x/SKILL.md", '---\ndescription: "[bold]red\\e[31m"\n---\n')
    for command in (["list"], ["search", "x"], ["show", "x"]):
        assert "[bold]red\\x1b[31m" in host.run("skills", *command).stdout


@pytest.mark.parametrize(
    "damage", [lambda data: b"junk" * 999, lambda data: data[:4096] + b"\xff" * (len(data) - 4096)]
)
def test_the_index_is_disposable(host, damage):
    catalog = Catalog(Home(host.home))
    catalog.listed()
    catalog.close()
    write(index := host.home / CATALOG, damage(index.read_bytes()))
    assert names(host, "search", "dinner") == ["cooking"]


def test_several_processes_may_build_the_index_at_once(host):
    host.command = list(host.command)  # real processes, since threads must not fork
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda _: names(host, "search", "dinner"), range(6))) == [["cooking"]] * 6


def test_only_changed_files_are_read_again(host, monkeypatch):
    monkeypatch.setattr(shelf, "CLOCK_TICK_NS", 0)
    Catalog(Home(host.home)).listed()
    write(host.store / "skills/helm/SKILL.md", "Now about boats")
    asked, read_skill = [], reader.read_skill
    monkeypatch.setattr(reader, "read_skill", lambda key, file: asked.append(key) or read_skill(key, file))
    assert [each.name for each in Catalog(Home(host.home)).search("boat")] == ["helm"]
    assert asked == ["helm/SKILL.md"]


def test_a_file_that_was_not_downloaded_is_tried_again(host, monkeypatch):
    monkeypatch.setattr(shelf, "CLOCK_TICK_NS", 0)
    catalog = Catalog(Home(host.home))
    with monkeypatch.context() as cloud:
        cloud.setattr(downloads, "is_needed", lambda path, _: Path(path).parent.name == "helm")
        cloud.setattr(downloads, "fetch", lambda _: False)
        assert "not downloaded" in catalog.find("helm").problem
    assert catalog.find("helm").problem is None


def test_a_bundled_skill_is_listed_and_joins_the_store_when_enabled(host):
    shipped = write(shelf.BUNDLED / "essay/SKILL.md", "---\nname: essay\ndescription: Long prose\n---\n")
    write(shelf.BUNDLED / "essay/references/roles.md", "Roles\n")
    write(shelf.BUNDLED / "helm/SKILL.md", "Shipped prose")
    assert [each["path"] for each in host.json("skills", "search", "prose")] == [str(shipped)]
    ann = host.add("ann")
    host.run("skills", "enable", "essay", "--agent", "ann")
    assert (ann / "skills/essay/references/roles.md").read_text() == "Roles\n"
    assert host.json("skills", "show", "essay")["path"] == str(host.store / "skills/essay/SKILL.md")


def test_a_model_that_cannot_be_loaded_is_refused(host):
    assert "cannot be loaded" in host.refused("skills", "model", host.store)
    assert names(host, "search", "dinner") == ["cooking"]


@pytest.mark.real
def test_with_the_model_a_query_needs_no_word_in_common(host):
    let_download_models(host)
    query = ("search", "I am hungry, what shall we eat")
    assert names(host, *query) == []
    host.run("skills", "model")
    assert names(host, *query)[0] == "cooking"
    write(host.store / "skills/vet/SKILL.md", "Treating sick dogs")
    assert names(host, "search", "my puppy feels unwell")[0] == "vet"
    assert names(host, "similar", "helm")[0] == "kubernetes"
    host.run("skills", "model", "--off")
    assert names(host, *query) == []


def test_a_filter_that_admits_nothing_does_not_call_the_store_empty(host):
    write_skill(host.store, "pdf")
    assert host.run("skills", "list", "--tag", "absent").stdout.startswith("No skill matches.")
