"""The settings of Claude Code, Codex and Gemini CLI in shared dotfiles, and the permission to use OneMind's tools."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

from onemind_daemon.adoption.agents import detach
from tests.features.test_other_frameworks import HOMES, HOOKS, INSTRUCTIONS, SERVERS, adopt, install, servers, settings
from tests.support.command import write
from tests.support.world import read

each_framework = pytest.mark.parametrize("framework", HOMES)


def contents(files):
    return {file: file.read_bytes() for file in files}


def commands(host, framework):
    groups = (group for each in settings(host.user / HOOKS[framework])["hooks"].values() for group in each)
    return [hook["command"] for group in groups for hook in group["hooks"] if "onemind" in hook["command"]]


def run_hook(host, command):
    env = {name: host.env[name] for name in ("PATH", "HOME", "PYTHONPATH")}
    return subprocess.run(command, shell=True, env=env, input="{}", capture_output=True, text=True, timeout=60)


def is_allowed(host, framework):
    if framework == "claude-code":
        return "mcp__onemind" in settings(host.user / HOOKS[framework]).get("permissions", {}).get("allow", ())
    entry = servers(host, framework)["onemind"]
    return entry.get("trust") is True or entry.get("default_tools_approval_mode") == "approve"


@each_framework
def test_two_machines_and_one_without_onemind_share_their_settings(hosts, framework):
    desk, laptop, bare = hosts("desk"), hosts("laptop"), hosts("bare")
    laptop.env["ONEMIND_HOME"] = str(laptop.user / "it's $ELSEWHERE")
    files = install(desk, framework)
    adopt(desk.init())
    written = contents(files)
    for file in files:
        (link := laptop.user / file.relative_to(desk.user)).parent.mkdir(exist_ok=True)
        link.symlink_to(file)
    assert adopt(laptop.init()) == [framework]
    assert contents(files) == written
    assert not any(text.encode() in data for text in (str(desk.user), sys.executable) for data in written.values())
    start, *others = commands(desk, framework)
    assert all(f"on the machine {host.name}" in run_hook(host, start).stdout for host in (desk, laptop))
    assert {(done.returncode, done.stdout + done.stderr) for c in (start, *others) for done in [run_hook(bare, c)]} == {
        (0, "")
    }


@pytest.mark.parametrize("how", ["removed", "removed and pulled later", "taken out by hand"])
def test_what_another_machines_removal_takes_from_shared_settings_is_put_back(world, how):
    desk, laptop = world.machine("desk"), world.machine("laptop")
    ours = desk.add("codex", framework="codex") / "hooks.json"
    theirs = laptop.add("codex", framework="codex") / "hooks.json"
    wanted = read(ours)
    world.settle()
    if how == "removed":
        theirs.unlink(), theirs.symlink_to(ours)
    elif how == "taken out by hand":
        write(ours, "{}"), desk.sync()
        world.time += 2 * 86_400
    laptop.stop(), detach(laptop.home, "codex", restore_originals=False), world.settle()
    if how == "removed and pulled later":
        world.time += 2 * 86_400
        write(ours, "{}"), desk.sync()
    assert (json.loads(read(ours)) == json.loads(wanted)) == (how != "taken out by hand")
    write(ours, "{}"), desk.sync()
    assert read(ours) == "{}"


@pytest.mark.parametrize("script", ["exec /gone/python", "exit 2"])
def test_a_broken_installation_blocks_nothing(host, script):
    install(host, "gemini"), adopt(host)
    write(host.user / ".local/libexec/onemind/gemini.sh", script)
    assert [run_hook(host, command).returncode for command in commands(host, "gemini")] == [1, 1, 1]


def test_a_second_onemind_of_one_user_does_not_take_over_the_firsts_hooks(host):
    install(host, "codex"), adopt(host)
    host.env["ONEMIND_HOME"] = str(host.user / "second")
    host.run("init", host.user / "other store", "--machine", "work")
    hooks = host.add("codex", "--framework", "codex") / "hooks.json"
    second = settings(hooks)["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    assert "on the machine work" in run_hook(host, second).stdout
    host.run("agent", "remove", "codex")
    assert "onemind" not in read(hooks)
    assert "on the machine desk" in run_hook(host, commands(host, "codex")[0]).stdout


@each_framework
def test_entries_of_the_last_release_are_upgraded_in_place(host, framework, monkeypatch):
    files = install(host, framework)
    adopt(host)
    wanted = commands(host, framework), servers(host, framework)
    run_hook(host, wanted[0][0])  # the first step is done
    old = ["/old/python", "-P", "-m", "onemind_daemon", "--home", "/old/home"]
    start = {"hooks": [{"type": "command", "command": shlex.join([*old, "brief", "--agent", framework, "--hook"])}]}
    server = {"command": old[0], "args": [*old[1:], "mcp", "--agent", framework]}
    for file in files.keys() - {host.user / INSTRUCTIONS[framework]}:
        if file.suffix == ".toml":
            keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in server.items())
            write(file, f"{files[file].decode()}\n[mcp_servers.onemind]\n{keys}")
            continue
        content = json.loads(files[file])
        content["hooks"]["SessionStart"] += [start, start] * (file == host.user / HOOKS[framework])
        content["mcpServers"] |= {"onemind": server} if file == host.user / SERVERS[framework] else {}
        write(file, json.dumps(content, indent=4))
    shutil.rmtree(host.user / ".local/libexec")
    monkeypatch.setattr("onemind_daemon.sync.upgrade.edition", lambda: "the next")
    host.run("sync")
    assert (commands(host, framework), servers(host, framework)) == wanted
    assert ("/hooks" in host.run("status").stdout) == (framework == "codex")
    assert "You are the agent" in run_hook(host, wanted[0][0]).stdout
    host.run("agent", "remove", framework)
    assert contents(files) == files and not (host.user / ".local/libexec/onemind").exists()


@each_framework
def test_the_permission_comes_and_goes_with_the_yes(host, framework):
    files = install(host, framework)
    adopt(host)
    without = contents(files)
    host.run("agent", "headless", framework, "on")
    host.run("agent", "add", framework)
    assert is_allowed(host, framework) and json.loads(read(host.home / "agents.json"))["agents"][0]["headless"]
    host.run("agent", "headless", framework, "off")
    assert contents(files) == without and not is_allowed(host, framework)
    host.run("agent", "headless", framework, "on"), host.run("agent", "rename", framework, "coder")
    assert is_allowed(host, framework)
    assert "You are the agent coder" in run_hook(host, commands(host, framework)[0]).stdout
    assert [file.name for file in host.user.glob(".local/libexec/onemind/*")] == ["coder.sh"]
    host.run("agent", "remove", "coder")
    assert contents(files) == files


@pytest.mark.parametrize(
    "theirs",
    [
        {"permissions": {"allow": [], "deny": []}, "hooks": {}},
        {"permissions": {}, "hooks": {"Stop": []}},
        {"permissions": {"allow": ["mcp__onemind"]}},
    ],
)
def test_what_the_user_had_there_already_stays_on_removal(host, theirs):
    texts = {".claude/settings.json": theirs, ".claude.json": {"mcpServers": {}, "theme": "dark"}}
    files = contents([write(host.user / name, json.dumps(value, indent=2)) for name, value in texts.items()])
    adopt(host), host.run("agent", "headless", "claude-code", "on"), host.run("agent", "add", "claude-code")
    host.run("agent", "remove", "claude-code")
    assert contents(files) == files


def test_only_a_coding_agent_of_this_machine_can_be_allowed(host):
    host.add("ann")
    assert "no coding agent" in host.refused("agent", "headless", "ann", "on")
    assert "no agent named" in host.refused("agent", "headless", "nobody", "on")


def test_up_offers_the_permission_and_yes_declines_it(host):
    install(host, "codex")
    host.run("bridge", "keep", "whole"), adopt(host)
    host.start("up", "--yes"), host.stop()
    assert "onemind agent headless codex on" in host.output() and not is_allowed(host, "codex")
    host.start()
    assert "Let codex use" in host.at_a_terminal("up", keys="y\nn\nn\n") and is_allowed(host, "codex")


def test_gemini_imports_the_memory_once_there_is_one_and_takes_no_handle_for_a_file(host):
    install(host, "gemini"), adopt(host)
    instructions, copy = host.user / INSTRUCTIONS["gemini"], host.user / ".gemini/onemind"
    assert "@./" not in read(instructions) and "onemind remember" in read(instructions)
    write(host.store / "MEMORY.md", note := "- @annlee reviews @types/node; mail ann@example.com, @ 5 pm\n")
    write(host.store / "agents/gemini/SOUL.md", "Ask @annlee first.\n")
    assert "annlee" in host.run("brief", "--agent", "gemini").stdout
    host.run("sync")
    assert (
        "@./onemind/MEMORY.md" in read(instructions) and "annlee" not in host.run("brief", "--agent", "gemini").stdout
    )
    assert read(copy / "MEMORY.md") == note.replace("@annlee", "\\@annlee").replace("@types", "\\@types")
    assert read(copy / "SOUL.md") == "Ask \\@annlee first.\n"
    write(copy / "MEMORY.md", read(copy / "MEMORY.md").replace("reviews", "maintains"))
    host.run("sync")
    assert read(host.store / "MEMORY.md") == note.replace("reviews", "maintains")
