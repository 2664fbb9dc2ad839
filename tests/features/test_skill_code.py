"""What a skill runs unasked. Each spelling in `RUNS` made Claude Code 2.1.358 run its command."""

import pytest

from onemind_daemon.store.skill_code import examine, what_runs

HOOKS = '{Stop: [{hooks: [{type: command, command: "COMMAND"}]}]}'
PLAIN = "---\ndescription: d\n---\n"
RUNS = [
    f"---\ndescription: d\nhooks: {HOOKS}\n---\n",
    f'---\ndescription: d\n"hooks": {HOOKS}\n---\n',
    f'---\ndescription: d\n"\\x68ooks": {HOOKS}\n---\n',
    f"---\n{{description: d, hooks: {HOOKS}}}\n---\n",
    f"---\ndescription: d\nm: &a\n  hooks: {HOOKS}\n<<: *a\n---\n",
    f"\ufeff---\ndescription: d\nhooks: {HOOKS}\n---\n",
    f"---\ndescription: d\nhooks: {HOOKS}---\n",
    f"---\ndescription: d\nhooks:\n\t{HOOKS[1:-1]}\n---\n",
    f"---\n  description: d\n  hooks: {HOOKS}\n---\n",
    PLAIN + "a !`COMMAND`",
    PLAIN + "a !`true\nCOMMAND`",
    PLAIN + "```\n!`COMMAND`\n```",
    PLAIN + "`` !`COMMAND` ``",
    PLAIN + "<!-- !`COMMAND` -->",
    PLAIN + "```!\nCOMMAND\n```",
    PLAIN + "a```!COMMAND```",
    PLAIN[:-1] + "!`COMMAND`",
]
MAY_RUN = [
    "---\nallowed-tools: Bash(COMMAND)\n---\n",
    "---\r\nallowed-tools:\r\n- Read\r\n- Bash(COMMAND)\r\n---\r\n",
    f"---\nm: &a {HOOKS}\nhooks: *a\n---\n",
    '---\nhooks: {Stop: [{hooks: [{command: "true\nand: ; COMMAND"}]}]}\n---\n',
    f"---\n? hooks\n: {HOOKS}\n---\n",
]


def runs(files):
    return what_runs(list(files), lambda path: examine(path, files[path].encode()))


@pytest.mark.parametrize("text", [*RUNS, *MAY_RUN])
def test_a_command_is_shown_and_any_change_to_it_is_new(text):
    one, other = (runs({"SKILL.md": text.replace("COMMAND", command)}) for command in ("touch a", "touch b"))
    assert any("touch a" in code.text for code in one.code)
    assert other.ids - one.ids


@pytest.mark.parametrize(
    "text",
    [
        "---\ndescription: Use when: writing React hooks\n---\nhooks: are functions\n",
        "---\ndescription: >\n  About hooks\nmetadata:\n  hooks: none\nallowed-tools: []\nhooks:\n---\n",
        PLAIN + "Call `println!` or `vec!`, mind `#REF!`, and the `!` operator. Wow!`x`\n```sh\n! grep x\n```",
    ],
)
def test_talk_of_hooks_is_no_command(text):
    assert runs({"SKILL.md": text}).code == []


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("git status", []),
        ("python ${CLAUDE_SKILL_DIR}/run.py state.json", ["lib/more.py", "package.json", "run.py"]),
        ("python -m lib.more", ["lib/more.py", "package.json", "run.py"]),
        ("cat notes.md", ["lib/more.py", "package.json", "run.py"]),
        ("bash -e ./notes.md", ["lib/more.py", "notes.md", "package.json", "run.py"]),
        ("cat notes.md | sh", ["lib/more.py", "notes.md", "package.json", "run.py"]),
        ("./steps.txt", ["lib/more.py", "package.json", "run.py", "steps.txt"]),
    ],
)
def test_the_scripts_that_a_command_may_run(command, scripts):
    files = dict.fromkeys(["run.py", "lib/more.py", "package.json", "state.json", "notes.md", "LICENSE"], "x")
    found = runs(files | {"steps.txt": "#!/bin/sh\n", "SKILL.md": f"{PLAIN}!`{command}`"})
    assert [code.path for code in found.code] == ["SKILL.md", *scripts]
