"""Recognises the files with which OpenClaw seeds a workspace.

The lists are of the last release of 2026.1 to 2026.9 each. Any other is known while it is installed.
To add a release, add what `texts_in` finds in its `docs/reference/templates`.
"""

import re
from collections import ChainMap
from pathlib import Path

from onemind_daemon.adapters import installed
from onemind_daemon.adapters.base import Stock, fingerprint
from onemind_daemon.store.home import absolute

_SEEDED = re.compile(r"(AGENTS|SOUL|USER|CLAW)(\.[\w-]+)*\.md")
"""A role's soul is in its CLAW.md."""
_FRONTMATTER = re.compile(rb"\A---\r?\n.*?\n---", re.DOTALL)
_NPM_PREFIXES = ("~/.openclaw", "~/.npm-global", "~/.local", "/usr", "/usr/local", "/opt/homebrew")
_TEMPLATES = """
02cae48b7c6f 090835866348 0baf6e9b9f39 18252721e8f1 36ea5d915797 48d7e911d1ad 513bfac983f7 7147251e2258 7393024d0a99
80325233c54b 8f6c048d35d4 a5dd5af58d44 a9b81f8685a3 aa41dd8babe4 f0d3a7f599d4 f4595c15b918 ffa0cc4fda5d
"""
_SPECIALISTS = """
04c55b647d66 0ee9a9a79c34 231afacfb2ee 285c8c167476 2a6b2be4e6cd 30e498aa52f9 3d101eab1c9b 41836223a1d4 440b95537181
4a617eac18e3 714b2150d0aa 77f761309591 845521017d92 95ce7626a8ba aa01ae1b9fbf af07f6eaf055 b9bfe1a5a1f1 d0a743cc2941
d4c79187fa93 d776a313d35c dc4ab2b922c9 e4f4066e9d76 e8eef4285c5b ef35fef4a84c f337b343cd2c
"""
_STOCK = dict.fromkeys(_TEMPLATES.split(), Stock.TEMPLATE) | dict.fromkeys(_SPECIALISTS.split(), Stock.SPECIALIST)


def stock_of(data: bytes) -> Stock | None:
    return _STOCK.get(key := fingerprint(data)) or _installed().get(key)


def _installed() -> ChainMap[str, Stock]:
    """Its command is a link into its package, or on Windows stands beside `node_modules`."""
    near = installed.folders_of_command("openclaw")
    prefixes = [*map(absolute, _NPM_PREFIXES), *Path.home().glob(".nvm/versions/node/*")]
    packages = [*near, *(each / "node_modules/openclaw" for each in (*near, *(root / "lib" for root in prefixes)))]
    return ChainMap(*installed.read_each((each / "docs/reference/templates" for each in packages), texts_in))


def texts_in(templates: Path) -> dict[str, Stock]:
    return {
        fingerprint(_FRONTMATTER.sub(b"", file.read_bytes())): (
            Stock.SPECIALIST if ".dev" in file.suffixes or file.parent != templates else Stock.TEMPLATE
        )
        for file in templates.rglob("*.md")
        if _SEEDED.fullmatch(file.name)
    }
