"""What OneMind takes for granted of Hermes, checked with Hermes's own code and no model."""

import json
import subprocess
from pathlib import Path

import pytest

from onemind_daemon.adapters import ADAPTERS, installed
from onemind_daemon.adapters.hermes import scanner, stock
from onemind_daemon.adapters.hermes.invisible import visible
from tests.features.test_hermes import entries
from tests.features.test_hermes_budget import facts
from tests.features.test_hermes_scanner import CODER, SAM, SHOWN, SOUL
from tests.support.command import write, write_skill
from tests.support.frameworks import python_with

pytestmark = pytest.mark.real


def test_hermes_loads_what_it_is_given_and_is_read_as_it_writes(host):
    python, home = python_with("hermes"), host.user / ".hermes"
    write(home / "SOUL.md", SOUL + SAM), write_skill(home, "bees"), write_skill(home, "jam")
    write(home / "memories/MEMORY.md", entries(*facts("home", 20), f"signs with {CODER}"))
    host.run("agent", "discover", "--yes", expect=None)
    driver = Path(__file__).parents[1] / "support/hermes_driver.py"
    environment = {"HOME": str(host.user), "HERMES_HOME": str(home), "HERMES_DISABLE_LAZY_INSTALLS": "1"}
    said = json.loads(subprocess.check_output([python, "-P", driver], env=environment, cwd=host.user, timeout=120))
    assert (said["soul"], said["added"]) == (SHOWN.strip(), True)
    assert "signs with" in said["memory"] and "BLOCKED" not in said["memory"]
    assert [(each.text, each.session) for each in ADAPTERS["hermes"].activity(home, 0).messages] == [
        (text, "s")
        for text in ("/bees smoke the hive", "/bees /jam for Sunday", "Which bee is this?", "A drone.", "Thanks.")
    ]

    source = next(each for each in installed.python_packages([python.parents[1]]) if (each / "hermes_cli").is_dir())
    rules = scanner.rules_in(source / "tools/threat_patterns.py")
    assert [[pattern.pattern, name] for name, pattern, _ in rules] == [rule[:2] for rule in said["rules"]]
    assert {(rule[0], rule[2]) for rule in scanner.EVERYDAY_RULES} <= {(rule[0], rule[2]) for rule in rules}
    assert visible("".join(said["invisible"])) == ""
    assert stock.souls_in(source / "hermes_cli/default_soul.py") >= {"2765a846e1bb", "82fa3438d86f", "6bc146a50e8f"}
