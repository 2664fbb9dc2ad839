"""Claude Code, Codex and Gemini CLI: their files, and the commands that we put in their settings."""

import json
import os
import shutil
import subprocess

import pytest
import tomlkit

from onemind_daemon.text.lenient_json import parse_object
from tests.support.command import write, write_skill
from tests.support.world import read

HOMES = {"claude-code": ".claude", "codex": ".codex", "gemini": ".gemini"}
INSTRUCTIONS = {"claude-code": ".claude/CLAUDE.md", "codex": ".codex/AGENTS.md", "gemini": ".gemini/GEMINI.md"}
SERVERS = {"claude-code": ".claude.json", "codex": ".codex/config.toml", "gemini": ".gemini/settings.json"}
HOOKS = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}
THEIR_HOOK = {"matcher": "startup", "hooks": [{"type": "command", "command": "echo 'mine"}]}
THEIR_JSON = json.dumps({"hooks": {"SessionStart": [THEIR_HOOK]}, "mcpServers": {"git": {"command": "g"}}}, indent=4)
THEIR_TOML = '# mine\nmodel = "x"\n\n[mcp_servers.git]\ncommand = "g"  # mine\n\n# about the next\n[tui]\nx = 1\n'

each_framework = pytest.mark.parametrize("framework", HOMES)


@pytest.fixture
def host(hosts):
    host = hosts("desk")
    host.home = host.user / "it's $HOME"
    host.env["ONEMIND_HOME"] = str(host.home)
    write(host.store / "MEMORY.md", "- lives in Lisbon\n")
    write(host.store / "SOUL.md", "Be brief.\n")
    return host.init()


def install(host, framework, spelling=lambda text: text):
    texts = {INSTRUCTIONS[framework]: "# Mine\nUse tabs.\n", HOOKS[framework]: THEIR_JSON}
    texts[SERVERS[framework]] = THEIR_TOML if framework == "codex" else THEIR_JSON
    return {write(host.user / name, spelling(text)): spelling(text).encode() for name, text in texts.items()}


def adopt(host):
    return [agent["name"] for agent in host.json("agent", "discover", "--yes")]


def attach_again(host, framework, name=None, folder=None):
    folder = folder or host.user / HOMES[framework]
    return host.run("agent", "add", name or framework, "--workspace", folder, "--framework", framework, expect=None)


def settings(file):
    text = file.read_text("utf-8-sig")
    return tomlkit.parse(text).unwrap() if file.suffix == ".toml" else parse_object(text, foreign=True)


def servers(host, framework):
    return settings(host.user / SERVERS[framework])["mcp_servers" if framework == "codex" else "mcpServers"]


def hooks(host, framework):
    return settings(host.user / HOOKS[framework])["hooks"]["SessionStart"]


@each_framework
def test_it_joins_the_shared_mind_and_gets_only_its_own_skills(host, framework):
    home, ann = host.user / HOMES[framework], host.add("ann")
    write_skill(home, "jam")
    assert adopt(host) == []
    install(host, framework)
    write_skill(host.store, "pdf")
    write_skill(host.store, "news")
    assert (adopt(host), adopt(host)) == ([framework], [])
    host.run("skills", "enable", "pdf", "--agent", framework)
    write(home / "onemind/MEMORY.md", read(home / "onemind/MEMORY.md") + "- has a cat\n")
    host.run("sync")
    assert read(ann / "MEMORY.md") == "- lives in Lisbon\n- has a cat\n"
    assert sorted(skill.parent.name for skill in home.glob("skills/*/SKILL.md")) == ["jam", "pdf"]
    assert (host.store / "skills/jam/SKILL.md").exists() and not (host.store / "AGENTS.md").exists()
    assert host.problems() == ""


@each_framework
def test_memory_and_events_reach_the_model_by_import_or_by_the_hook(host, framework):
    install(host, framework)
    host.add("ann")
    write(host.store / f"agents/{framework}/SOUL.md", "Use spaces.\n")
    host.run("agent", "discover", "--yes", "--chats-to-coding-agents")
    host.run("bridge", "record", "planning the trip", "--agent", "ann", "--channel", "telegram")
    theirs, ours = hooks(host, framework)
    bare = {"PATH": "/usr/bin:/bin", "HOME": str(host.user), "PYTHONPATH": host.env["PYTHONPATH"]}
    host.run("agent", "headless", framework, "on")
    options = {"env": bare, "input": b"{}", "capture_output": True}
    reply = subprocess.run(ours["hooks"][0]["command"], shell=True, check=True, **options)
    context = json.loads(reply.stdout)["hookSpecificOutput"]["additionalContext"]
    file = host.user / INSTRUCTIONS[framework]
    lines = (line[1:].replace("~", str(host.user)) for line in read(file).splitlines() if line.startswith("@"))
    imported = [read(file.parent / line) for line in lines]
    assert (theirs, "planning the trip" in context) == (THEIR_HOOK, True)
    assert (context + "".join(filter(None, imported))).count("Lisbon") == 1
    assert imported == ["Use spaces.\n", "- lives in Lisbon\n"] or framework != "gemini"
    assert servers(host, framework)["onemind"]["args"][-1].endswith(f" mcp --agent {framework}")


@each_framework
@pytest.mark.parametrize("spelling", [str, str.rstrip, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_removal_gives_the_users_files_back_byte_for_byte(host, framework, spelling):
    originals = install(host, framework, spelling)
    adopt(host)
    fitted = {file: file.read_bytes() for file in originals}
    attach_again(host, framework)
    assert all(b"onemind" in file.read_bytes() and file.read_bytes() == fitted[file] for file in originals)
    host.run("agent", "remove", framework)
    assert {file: file.read_bytes() for file in originals} == originals
    assert read(host.user / HOMES[framework] / "onemind/MEMORY.md") == "- lives in Lisbon\n"


@each_framework
def test_entries_of_an_earlier_installation_are_brought_up_to_date(host, framework):
    files = install(host, framework)
    adopt(host)
    for file in files:
        added = 'enabled = false\nargs = ["-c"' if file.suffix == ".toml" else '"enabled": false, "args": ['
        write(file, read(file).replace('args = ["-c"', added).replace('"args": [', added))
    wanted = servers(host, framework), hooks(host, framework)
    for file in files:
        write(file, read(file).replace("~/.local/libexec/onemind", "/gone/libexec"))
    attach_again(host, framework)
    assert (servers(host, framework), hooks(host, framework)) == wanted
    assert wanted[0]["onemind"]["enabled"] is False


@each_framework
@pytest.mark.parametrize("fault", ["broken", "taken"])
def test_settings_that_cannot_be_edited_are_left_alone(host, framework, fault):
    install(host, framework)
    file = host.user / SERVERS[framework]
    text = read(write(file, "{ [" if fault == "broken" else read(file).replace("git", "onemind")))
    assert f"{file.name} cannot be edited" in host.run("agent", "discover", "--yes").stdout
    assert read(file) == text or (framework == "gemini" and servers(host, framework) == {"onemind": {"command": "g"}})
    assert read(host.user / HOMES[framework] / "onemind/MEMORY.md") == "- lives in Lisbon\n"
    assert str(file) in [warning["path"] for warning in host.json("status")["warnings"]]
    install(host, framework), attach_again(host, framework)
    assert str(file) not in [warning["path"] for warning in host.json("status")["warnings"]]


@pytest.mark.parametrize(
    "config",
    [
        "",
        "mcp_servers = { git = { command = 'g' } }  # mine\n",
        "mcp_servers = {}\n",
        "#:schema codex.json\nmcp_optional_startup_grace_ms = 0\n",
        "mcp_servers.git.command = 'g'\n",
        "[mcp_servers]\n",
        'tui = {\n  animations = false,  # TOML 1.1\n}\nbell = "\\e\\x07"\nquiet_from = 22:30\n',
        "mcp_servers = {\n  git = { command = 'g', },  # TOML 1.1\n}\n",
    ],
)
def test_codex_may_spell_its_servers_in_any_way(host, config):
    file = write(host.user / ".codex/config.toml", config)
    adopt(host)
    host.run("agent", "headless", "codex", "on")
    ours = servers(host, "codex")["onemind"]
    assert (ours["args"][-1].split()[-1], ours["default_tools_approval_mode"]) == ("codex", "approve")
    assert settings(file)["mcp_optional_startup_grace_ms"] == (0 if "grace" in config else 5000)
    host.run("agent", "remove", "codex")
    assert read(file) == config


def test_what_is_written_after_our_parts_stays(host):
    install(host, "codex")
    adopt(host)
    config, instructions = host.user / SERVERS["codex"], host.user / INSTRUCTIONS["codex"]
    later = '\n# trusted since May\n[projects."/a"]\ntrust_level = "trusted"\n'
    write(config, read(config) + '\n[mcp_servers.onemind.tools.remember]\napproval_mode = "approve"\n' + later)
    write(instructions, read(instructions) + "Added later.\n")
    host.run("agent", "remove", "codex")
    assert read(config) == THEIR_TOML + later
    assert read(instructions) == "# Mine\nUse tabs.\n\nAdded later.\n"


def test_codexs_override_gets_the_block_too(host):
    install(host, "codex")
    override = write(host.user / ".codex/AGENTS.override.md", "For now.\n")
    adopt(host)
    assert "~/.codex/onemind" in read(override)


def test_half_a_block_is_not_guessed_at(host):
    file = write(host.user / ".claude/CLAUDE.md", text := "<!-- onemind:claude-code begin -->\nMy own text.\n")
    assert "CLAUDE.md cannot be edited" in host.run("agent", "discover", "--yes").stdout
    assert read(file) == text


def test_one_linked_file_of_instructions_serves_two_frameworks(host):
    dotfile = write(host.user / "dotfiles/AGENTS.md", "")
    for framework in ("claude-code", "codex"):
        (host.user / HOMES[framework]).mkdir()
        (host.user / INSTRUCTIONS[framework]).symlink_to(dotfile)
    adopt(host)
    assert ("for Claude Code" in read(dotfile), "for Codex" in read(dotfile)) == (True, True)
    host.run("agent", "remove", "claude-code")
    assert ("for Claude Code" in read(dotfile), "for Codex" in read(dotfile)) == (False, True)
    host.run("agent", "remove", "codex")
    assert (host.user / INSTRUCTIONS["codex"]).read_text().strip() == ""


def test_two_agents_that_share_their_settings_do_not_take_over_each_others_hook(host):
    install(host, "claude-code")
    adopt(host)
    before, work = hooks(host, "claude-code"), host.user / "work"
    work.mkdir()
    (work / "settings.json").symlink_to(host.user / HOOKS["claude-code"])
    assert "serve another agent" in attach_again(host, "claude-code", "work", work).stdout
    assert settings(work / ".claude.json")["mcpServers"]["onemind"]["args"][-1].endswith(" work")
    host.run("agent", "remove", "work")
    assert hooks(host, "claude-code") == before


def test_homes_that_the_environment_has_moved(host):
    moved = {"CLAUDE_CONFIG_DIR": "a", "CODEX_HOME": "b", "GEMINI_CLI_HOME": "c"}
    host.env |= {name: str(host.user / folder) for name, folder in moved.items()}
    files = [write(host.user / name, "") for name in ("a/.claude.json", "b/config.toml", "c/.gemini/settings.json")]
    assert adopt(host) == list(HOMES)
    assert all("mcp --agent" in read(file) for file in files) and not (host.user / ".claude.json").exists()


def test_deleting_the_copy_does_not_delete_the_shared_memory(host):
    install(host, "claude-code")
    adopt(host)
    shutil.rmtree(host.user / ".claude/onemind")
    host.run("sync", expect=None)
    assert read(host.store / "MEMORY.md") == "- lives in Lisbon\n"


def test_removing_the_folder_that_holds_the_mind_deletes_nothing(host):
    write(host.store / "MEMORY.md", "- lives in Lisbon\n")
    home = host.add("claude", "--framework", "claude-code")
    shutil.rmtree(home / "onemind")
    host.run("sync", expect=1)
    assert read(host.store / "MEMORY.md") == read(home / "onemind/MEMORY.md") == "- lives in Lisbon\n"


def test_instructions_linked_to_the_store_get_no_block(host):
    write(host.store / "AGENTS.md", "Be brief.\n")
    bob = host.add("bob")
    (host.user / "ann").mkdir()
    (host.user / "ann/CLAUDE.md").symlink_to(host.store / "AGENTS.md")
    host.add("ann", "--framework", "claude-code")
    host.run("sync")
    host.run("agent", "remove", "ann")
    assert read(bob / "AGENTS.md") == "Be brief.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_mixed_line_ends_stay_as_they_are(host, encoding):
    file = write(host.user / ".claude/CLAUDE.md", mine := "one\r\ntwo\n\r\nthree\r\r\nfour\n".encode(encoding))
    adopt(host)
    assert file.read_bytes().startswith(mine) and "@~/.claude/onemind" in file.read_text(encoding)
    host.run("agent", "remove", "claude-code")
    assert file.read_bytes() == mine


def test_hard_linked_instructions_stay_linked(host):
    file = write(host.user / ".claude/CLAUDE.md", "Use tabs.\n")
    os.link(file, dotfile := host.user / "dotfile")
    adopt(host)
    assert file.samefile(dotfile) and "for Claude Code" in read(dotfile)
    host.run("agent", "remove", "claude-code")
    assert file.samefile(dotfile) and read(dotfile) == "Use tabs.\n"


@pytest.mark.parametrize("folder", ["cloud", "bob"])
def test_instructions_hard_linked_to_a_shared_file_get_no_block(host, folder):
    write(host.store / "AGENTS.md", "Be brief.\n")
    bob = host.add("bob")
    (host.user / ".claude").mkdir()
    os.link(host.user / folder / "AGENTS.md", host.user / ".claude/CLAUDE.md")
    assert "is a link to the shared AGENTS.md" in attach_again(host, "claude-code").stdout
    host.run("sync")
    assert read(bob / "AGENTS.md") == "Be brief.\n"


@pytest.mark.parametrize("name", ["AGENTS.md", "config.toml"])
def test_removal_deletes_only_the_files_that_onemind_made(host, name):
    home = write(host.user / ".codex" / name, "").parent
    adopt(host)
    attach_again(host, "codex")
    host.run("agent", "remove", "codex")
    assert {file: read(home / file) for file in ("AGENTS.md", "config.toml") if (home / file).exists()} == {name: ""}


def test_removal_does_not_edit_a_shared_file_through_a_link(host):
    install(host, "claude-code")
    adopt(host)
    file = host.user / INSTRUCTIONS["claude-code"]
    text = read(file.rename(host.store / "AGENTS.md"))
    file.symlink_to(host.store / "AGENTS.md")
    assert "is a link to the shared AGENTS.md" in host.refused("agent", "remove", "claude-code")
    assert "onemind" in servers(host, "claude-code")
    file.unlink()
    host.run("agent", "remove", "claude-code")
    assert read(host.store / "AGENTS.md") == text


def test_removal_leaves_an_absent_workspace_alone_and_takes_out_what_lies_elsewhere(host):
    install(host, "claude-code")
    adopt(host)
    home = host.user / ".claude"
    home.rename(host.user / "unmounted")
    host.run("sync", expect=1)
    stray = read(write(home / "CLAUDE.md", read(host.user / "unmounted/CLAUDE.md")))
    assert "folder is missing" in host.run("agent", "remove", "claude-code").stdout
    assert (read(home / "CLAUDE.md"), list(servers(host, "claude-code"))) == (stray, ["git"])


@each_framework
def test_an_agent_that_gets_another_workspace_leaves_the_old_settings_as_they_were(host, framework):
    theirs = install(host, framework)
    adopt(host)
    assert {file: file.read_bytes() for file in theirs} != theirs
    (host.user / "elsewhere").mkdir()
    host.run("agent", "add", framework, "--workspace", host.user / "elsewhere", "--framework", "generic")
    assert {file: file.read_bytes() for file in theirs} == theirs
