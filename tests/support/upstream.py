"""A git repository of skills on this machine, which stands in for one on GitHub."""

import subprocess

from tests.support.command import write, write_skill
from tests.support.world import read

STEPS = "First, open it.\n\nThen read it.\n\nLast, close it."
SCRIPT = "".join(f"echo {n}\n" for n in range(9))


class Upstream:
    def __init__(self, root):
        self.folder = root / "github/acme/tools.git"
        self.skill = write_skill(self.folder, "pdf", STEPS).parent
        write(self.skill / "run.sh", SCRIPT).chmod(0o755)
        self.git("init", "--quiet", "--initial-branch=main")
        self.commit()

    def git(self, *words):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.invalid", *words]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message=Change")
        return self.git("rev-parse", "HEAD")

    def stand_in_for_github(self, host):
        write(
            host.user / ".gitconfig",
            f'[url "{self.folder.parent.parent.as_uri()}/"]\ninsteadOf = https://github.com/\n',
        )


def swap(file, old, new):
    assert old in read(file)
    write(file, read(file).replace(old, new))
