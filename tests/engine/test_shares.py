"""Shares and rendered templates."""

import json
import os

import pytest
import yaml

from onemind_daemon.store import placeholders
from tests.support.world import read

AWKWARD = 'D:\\work "new": it\'s #1'
TEMPLATE = '{\n  "root": "{PROJECTS}/src",\n  "who": "{AGENT} on {MACHINE}",\n  "keep": "{unknown} ${HOME}"\n}\n'


def declare(machine, **values):
    identity = json.loads(read(machine.home.identity))
    identity["placeholders"] |= values
    machine.save(machine.home.identity, json.dumps(identity))


def share(machine, to, source="config/tools.json", render=True, **more):
    content = json.loads(read(machine.store / "manifest.json"))
    content["shares"] = [{"from": source, "to": to, "render": render, **more}]
    machine.save(machine.store / "manifest.json", json.dumps(content))
    machine.sync()


def in_store(machine, text):
    return any(text.encode() in path.read_bytes() for path in machine.store.rglob("*") if path.is_file())


@pytest.fixture
def a(world):
    machine = world.machine("a")
    machine.add("ann")
    machine.save(machine.store / "config/tools.json", TEMPLATE)
    declare(machine, PROJECTS="/srv/projects")
    return machine


@pytest.fixture
def rendered(a):
    share(a, "{WORKSPACE}/tools.json")
    return a.workspaces["ann"] / "tools.json"


def test_known_names_are_filled_in_and_follow_both_sides(a, rendered):
    assert json.loads(read(rendered)) == {"root": "/srv/projects/src", "who": "ann on a", "keep": "{unknown} ${HOME}"}
    declare(a, PROJECTS=AWKWARD)
    a.sync()
    assert json.loads(read(rendered))["root"] == f"{AWKWARD}/src"
    a.swap(a.store / "config/tools.json", "/src", "/lib")
    a.sync()
    assert json.loads(read(rendered))["root"] == f"{AWKWARD}/lib"
    assert not in_store(a, "work")


@pytest.mark.parametrize("value", [AWKWARD, "C:\\new\\table", "/plain/path", "a, b", "yes", "", "*star"])
def test_values_are_escaped_for_their_place_in_yaml(value):
    template = (
        "bare: {V}\ninside: it's {V}/x # {V}\nsingle: '{V}'\ndouble: \"{V}\"\nlist: [{V}, b]\nblock: |-\n  x{V}\n"
    )
    text = "\n".join(line.text for line in placeholders.render(template, {"V": value}, ".yaml"))
    expected = dict.fromkeys(["bare", "single", "double"], value)
    assert yaml.safe_load(text) == expected | {"inside": f"it's {value}/x", "list": [value, "b"], "block": f"x{value}"}


def test_an_edit_flows_back_with_placeholders_only_where_they_were(a, rendered):
    a.swap(rendered, '/src",\n', '/app",\n  "author": "ann",\n')
    a.sync()
    assert read(a.store / "config/tools.json") == TEMPLATE.replace('/src",\n', '/app",\n  "author": "ann",\n')


def test_a_file_that_its_program_reformats_keeps_its_placeholders(a, rendered):
    a.save(rendered, json.dumps(json.loads(read(rendered)) | {"extra": 1}, sort_keys=True))
    a.sync()
    assert json.loads(read(a.store / "config/tools.json")) == json.loads(TEMPLATE) | {"extra": 1}


def test_an_edit_made_before_the_values_changed_is_read_with_the_old_ones(a, rendered):
    a.swap(rendered, "/src", "/app")
    declare(a, PROJECTS="/mnt/other")
    a.sync()
    assert json.loads(read(rendered))["root"] == "/mnt/other/app"
    assert not in_store(a, "/srv/projects")


@pytest.mark.parametrize("addition", ['"api_key": "correct-horse-battery"', '"url": "https://me:correct-horse@x.test"'])
def test_a_secret_stays_local_and_is_reported(a, rendered, addition):
    a.save(rendered, read(rendered).replace('"\n}', f'",\n  {addition}\n}}').replace("/src", "/app"))
    a.sync()
    assert read(a.store / "config/tools.json") == TEMPLATE.replace("/src", "/app")
    assert "secret" in a.problems()[0].message

    a.swap(a.store / "config/tools.json", "/app", "/lib")
    a.sync()
    assert addition in read(rendered)
    assert json.loads(read(rendered))["root"] == "/srv/projects/lib"
    assert not in_store(a, "correct-horse")


def test_a_file_waits_for_a_missing_value_and_a_folder_typed_for_it_stays(a, rendered):
    before, template = read(rendered), TEMPLATE.replace('  "who"', '  "cache": "{CACHE}/x",\n  "who"')
    a.save(a.store / "config/tools.json", template)
    a.sync()
    assert read(rendered) == before
    assert [problem.remedy for problem in a.problems()] == ["Run `onemind placeholder set CACHE VALUE`."]
    a.swap(rendered, "/src", "/app")
    declare(a, CACHE="/var/cache")
    a.sync()
    assert read(a.store / "config/tools.json") == template.replace("/src", "/app")
    assert (json.loads(read(rendered))["cache"], a.problems()) == ("/var/cache/x", [])


@pytest.mark.parametrize("folder", ["/var/typed", "~/typed"])
def test_a_folder_typed_for_a_name_without_a_value_stays(a, rendered, folder):
    a.swap(rendered, '  "who"', '  "cache": "{CACHE}/x",\n  "who"')
    a.sync()
    template = read(a.store / "config/tools.json")
    assert "{CACHE}" in template
    assert "{CACHE}" in a.problems()[0].message
    a.swap(rendered, "{CACHE}", os.path.expanduser(folder))
    a.sync()
    assert read(a.store / "config/tools.json") == template


@pytest.mark.parametrize(
    ("path", "shared"),
    [
        ("~/bin/helper", "{HOME}/bin/helper"),
        ("/srv/projects/docs", "{PROJECTS}/docs"),
        ("/usr/bin/env", "/usr/bin/env"),
        ("https://example.com/home/page", "https://example.com/home/page"),
        ("~/photos/2026", None),
        ("/srv/projects-old", None),
        ("/Users/someone/bin", None),
        ("D:\\tools", None),
    ],
)
def test_an_added_path_gets_a_name_that_all_machines_have_or_stays(a, rendered, path, shared):
    declare(a, PHOTOS="~/photos")
    a.sync()
    a.swap(rendered, '  "who"', f'  "new": {json.dumps(os.path.expanduser(path))},\n  "who"')
    a.sync()
    assert json.loads(read(a.store / "config/tools.json")).get("new") == shared
    assert json.loads(read(rendered))["new"] == os.path.expanduser(path)
    assert bool(a.problems()) == (shared is None)


@pytest.mark.parametrize("value", ["s3cr3t9", "tulip", "\\/Users\\/someone", "/photos/2026"])
def test_a_short_key_or_a_folder_of_this_machine_stays(a, rendered, value, monkeypatch):
    is_folder = os.path.isdir
    monkeypatch.setattr(os.path, "isdir", lambda path: path == "/photos" or is_folder(path))
    declare(a, DOOR="s3cr3t9", MAIL_PASSWORD="tulip")
    a.sync()
    a.swap(rendered, '  "who"', f'  "new": "{value}",\n  "route": "/api/users",\n  "who"')
    a.sync()
    assert read(a.store / "config/tools.json") == TEMPLATE.replace('  "who"', '  "route": "/api/users",\n  "who"')
    assert value in read(rendered)


def test_deleting_a_rendered_file_keeps_its_template(a, rendered):
    before = read(rendered)
    rendered.unlink()
    a.sync()
    assert (read(a.store / "config/tools.json"), read(rendered)) == (TEMPLATE, before)


def test_a_share_reaches_a_declared_folder(world, a):
    (projects := world.root / "projects").mkdir()
    declare(a, PROJECTS=str(projects))
    share(a, "{PROJECTS}/etc/tools.json", render=False)
    assert read(projects / "etc/tools.json") == TEMPLATE


def test_a_file_that_was_there_first_is_neither_read_in_nor_replaced(a):
    a.save(mine := a.workspaces["ann"] / "tools.json", "my own text")
    share(a, "{WORKSPACE}/tools.json")
    assert read(mine) == "my own text"
    assert not in_store(a, "my own text")
    assert a.problems()[0].path == str(mine)


@pytest.mark.parametrize(
    "to",
    [
        "{WORKSPACE}/../planted",
        "{HOME}/planted",
        "ROOT/planted",
        "planted",
        "{NOWHERE}/planted",
        "{CLOUD}/_onemind/planted",
        "{WORKSPACE}/.git/hooks/planted",
        "{WORKSPACE}/memory/planted",
        "{WORKSPACE}/door/planted",
    ],
)
def test_a_share_cannot_leave_the_permitted_folders(world, a, tmp_path, to):
    (a.workspaces["ann"] / "door").symlink_to(world.root)
    share(a, to.replace("ROOT", str(world.root)))
    assert not [*world.root.rglob("planted"), *tmp_path.rglob("planted")]
    assert "is not placed" in a.problems()[0].message


@pytest.mark.parametrize("private", ["agent.json", "skill.json", "drivers/mcp/x.yaml", "Credentials.yaml"])
def test_a_share_cannot_write_a_frameworks_private_files(a, private):
    paw = a.add("paw", framework="qwenpaw")
    share(a, f"{{WORKSPACE}}/{private}")
    assert not (paw / private).exists()
    assert "belongs to the framework" in a.problems()[0].message


def test_a_share_cannot_read_outside_the_store(world, a):
    a.save(world.root / "a/secret.txt", "secret")
    share(a, "{WORKSPACE}/copy.txt", source="../secret.txt")
    assert not (a.workspaces["ann"] / "copy.txt").exists()
    assert '"from"' in a.problems()[0].message


def test_a_share_can_leave_out_an_agent_whose_workspace_takes_none(a):
    a.add("bob"), a.add("hermes", framework="hermes")
    share(a, "{WORKSPACE}/tools.json", agents=["ann", "hermes"])
    assert ["To leave hermes out" in problem.remedy for problem in a.problems()] == [True]
    share(a, "{WORKSPACE}/tools.json", agents=["ann"])
    assert not a.problems()
    assert [name for name, folder in a.workspaces.items() if (folder / "tools.json").exists()] == ["ann"]
