"""The examples at the end of each command's `--help`."""

import click

EXAMPLES = (
    "up ~/Dropbox/OneMind",
    "up ~/Sync/OneMind --machine laptop --yes --service",
    "up ~/Sync/OneMind --yes --only-you qwenpaw --others-too support --skip codex",
    "up /shared --yes --agent health --access team-only",
    "init ~/Dropbox/OneMind --machine office",
    "status --watch",
    "status --json",
    "doctor --fix",
    "agent add writer --workspace ~/agents/writer",
    "agent add support --workspace ~/agents/support --access skills-only",
    "agent access qwenpaw only-you",
    "agent access support skills-only --sees 'memory/product/**'",
    "agent rename hermes health",
    "agent skip codex",
    "agent discover --yes",
    "agent remove writer --restore-originals",
    'skills search "fill in a form"',
    "skills enable pdf news --agent writer",
    "skills disable news --agent writer",
    "team claim billing --agent clerk",
    'team write billing "Invoices go out on the 1st." --agent clerk --append',
    "resolve 3f9c21 --keep laptop/writer",
    'recall "what did we decide about pricing last month?"',
    'recall invoice --since "3 days ago" --agent writer',
    'remember "Has a balcony" --section Home --agent writer',
    'remember "Lives in Porto" --replaces "Lives in Lisbon" --agent writer',
    'retract "Edits in vim" --agent writer',
    "review",
    "review 3f9c21 --answer as-written",
    "review 3f9c21 --answer accept",
    "review 3f9c21 --answer keep-2",
    "log memory/ --limit 10",
    "log --agent writer --since yesterday",
    "undo 3f9c21",
    'undo --agent writer --since "2 hours ago" --dry-run',
    "show MEMORY.md --at 3f9c21",
    "diff MEMORY.md --from 2026-01-02",
    "blame MEMORY.md",
    "restore MEMORY.md --to 3f9c21",
    "restore skills/pdf",
    "bridge catchup --agent writer --channel console",
    "bridge keep whole",
    "continue",
    'continue "tax return" --agent writer',
    "continue --list",
    "mcp --agent writer",
    "sync --dry-run",
    "service install",
    "service install --print --platform macos",
    "service logs --follow",
    "syncthing on",
    "machine retire old-laptop",
    "placeholder set PROJECTS ~/work",
    "eject --yes",
    "completion fish",
)


def add_examples(command: click.Command, words: str) -> None:
    if lines := [f"  onemind {example}" for example in EXAMPLES if f"{example} ".startswith(f"{words} ")]:
        command.epilog = command.epilog or "\n".join(["\b", "Examples:", *lines])
    for name, inner in command.commands.items() if isinstance(command, click.Group) else ():
        add_examples(inner, f"{words} {name}")
