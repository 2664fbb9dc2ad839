"""Who works on a run: those whom its plan names, or those whom its first Verifier has checked."""

import contextlib
import os
import re
import unicodedata
from dataclasses import dataclass, replace

from onemind_daemon.strata.outputs import Role
from onemind_daemon.strata.runs import SECONDARY, Run, words_of

MOST_WORKERS = 12
_PLANNED = re.compile(
    r"^(?:[-*+]|\d+[.)]) +\**(?:subject )?(researcher|analyst|implementer)[ \d*]*[:：][ *]*(\S.*(?:\n +\S.*)*)",
    re.MULTILINE | re.IGNORECASE,
)
_OUTPUT = re.compile(rf"agent_([1-9]\d?)_({'|'.join(Role)})_([^ ._]+)\.md")


@dataclass(frozen=True)
class Worker:
    number: int
    role: Role
    task: str
    slug: str
    inputs: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    """The findings that made the Verifier escalate."""
    earlier: str = ""
    """The file that this worker's is to replace."""
    corrections: str = ""
    corrected: tuple[str, ...] = ()
    """Those of the inputs that replace what the earlier file was built on."""

    @classmethod
    def for_task(cls, role: Role, task: str) -> "Worker":
        return cls(0, role, task, "-".join(words_of(task, 30)).lower() or "task")

    @property
    def output(self) -> str:
        return f"{SECONDARY}/agent_{self.number}_{self.role}_{self.slug}.md"


def verifier_of(round: int) -> Worker:
    return Worker.for_task(Role.VERIFIER, f"Check round {round}")


def crew_of(run: Run, plan: str) -> list[Worker]:
    """Implementers come last. Once there is a verdict, a note in the plan can neither hire a worker nor rename one."""
    lines = [Worker.for_task(Role(role.lower()), " ".join(task.split())) for role, task in _PLANNED.findall(plan)]
    lines.sort(key=lambda worker: worker.role is Role.IMPLEMENTER)
    planned = [replace(worker, number=number) for number, worker in enumerate(lines, 1)]
    authors, first = _authors(run), verifier_of(1)
    verifiers = [author.number for author in authors if (author.role, author.slug) == (first.role, first.slug)]
    if not (checked := range(1, max(verifiers, default=0))):
        return planned
    crew = []
    for number in checked:
        wanted = planned[number - 1 : number]
        written = [author for author in authors if author.number == number and author.role is not Role.VERIFIER]
        if written and not any(run.text(worker.output) for worker in wanted):
            crew.append(_with_its_task(written[0], planned))
        else:
            crew += wanted
    return crew


def has_been_checked(run: Run, worker: Worker) -> bool:
    return any(author.role is Role.VERIFIER and author.number > worker.number for author in _authors(run))


def _authors(run: Run) -> list[Worker]:
    """As the names of their files describe them."""
    names: list[str] = []
    with contextlib.suppress(OSError):
        names = sorted(os.listdir(run.folder / SECONDARY), key=lambda name: (len(name), name))
    matches = filter(None, (_OUTPUT.fullmatch(unicodedata.normalize("NFC", name)) for name in names))
    return [Worker(int(match[1]), Role(match[2]), match[3].replace("-", " "), match[3]) for match in matches]


def _with_its_task(author: Worker, planned: list[Worker]) -> Worker:
    """Its line may have moved in the plan, or grown by a note."""
    lines = [worker for worker in planned if worker.role is author.role and worker.slug.startswith(author.slug)]
    return replace(author, task=min(lines, key=lambda worker: len(worker.slug), default=author).task)
