"""The real Hermes seeds its bundled skills, and opens one whose name a shared skill has too."""

import json
import subprocess

import pytest

from tests.support.command import write, write_skill
from tests.support.frameworks import python_with

pytestmark = pytest.mark.real

SEED_AND_VIEW = """
from tools.skills_sync import sync_skills
from tools.skills_tool import skill_view
sync_skills(quiet=True)
print(skill_view("pdf"))
"""


def test_it_opens_the_shared_one_and_then_its_own_again(host):
    home, bundled = host.user / ".hermes", host.user / "bundled"
    write(bundled / "office/pdf/SKILL.md", "---\nname: pdf\ndescription: Forms\n---\nAs it came.\n")
    env = {"HOME": str(host.user), "HERMES_HOME": str(home), "HERMES_BUNDLED_SKILLS": str(bundled)}

    def opened():
        command = [python_with("hermes"), "-P", "-c", SEED_AND_VIEW]
        options = {"env": env | {"HERMES_DISABLE_LAZY_INSTALLS": "1"}, "cwd": host.user, "timeout": 120}
        answer = json.loads(subprocess.run(command, capture_output=True, check=True, **options).stdout)
        return answer.get("error") or answer["content"].splitlines()[-1]

    assert opened() == "As it came."
    write_skill(host.store, "pdf", "The user's way.")
    host.run("agent", "add", "hermes", "--workspace", home, "--framework", "hermes")
    host.run("skills", "enable", "pdf", "--agent", "hermes")
    assert opened() == "The user's way."
    host.run("skills", "disable", "pdf", "--agent", "hermes")
    assert opened() == "As it came."
