"""How far a run has come, worked out by replaying the pipeline over its files."""

import re
from dataclasses import dataclass, field, replace
from enum import StrEnum

from onemind_daemon.strata import outputs
from onemind_daemon.strata.outputs import Role, Verdict
from onemind_daemon.strata.runs import FINAL, PLAN, SECONDARY, Run, words_of

_MOST_ROUNDS = 2
"""Of FIX, and of ESCALATE."""
_MOST_WORKERS = 12
_PLANNED = re.compile(
    r"^(?:[-*+]|\d+[.)]) +\**(?:subject )?(researcher|analyst|implementer)[ \d*]*[:：][ *]*(\S.*(?:\n +\S.*)*)",
    re.MULTILINE | re.IGNORECASE,
)


class Phase(StrEnum):
    PLAN = "plan"
    RESEARCH = "research"
    IMPLEMENT = "implement"
    VERIFY = "verify"
    FIX = "fix"
    SYNTHESIS = "synthesis"
    TELL_USER = "tell-user"
    DONE = "done"


_ROLES_IN = {Phase.RESEARCH: (Role.RESEARCHER, Role.ANALYST), Phase.IMPLEMENT: (Role.IMPLEMENTER,)}


@dataclass(frozen=True)
class Worker:
    number: int
    role: Role
    task: str
    inputs: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    """The findings that made the Verifier escalate."""
    corrections: str = ""

    @property
    def output(self) -> str:
        slug = "-".join(words_of(self.task, 30)).lower() or "task"
        return f"{SECONDARY}/agent_{self.number}_{self.role}_{slug}.md"


@dataclass
class Progress:
    phase: Phase = Phase.PLAN
    verdicts: list[Verdict] = field(default_factory=list)
    standing: list[Worker] = field(default_factory=list)
    """The latest author of each part of the work."""
    last_verifier: Worker | None = None
    due: list[Worker] = field(default_factory=list)
    faults: dict[str, list[str]] = field(default_factory=dict)
    """By file."""


def progress_of(run: Run) -> Progress:
    return _Replay(run).play()


class _Replay:
    def __init__(self, run: Run) -> None:
        self._run, self._progress, self._hired = run, Progress(), 0

    def play(self) -> Progress:
        planned = self._plan()
        has_work_to_verify = bool(planned) and self._work_through(planned, ())
        while has_work_to_verify and (verdict := self._verify()):
            has_work_to_verify = self._answer(verdict, planned)
        return self._progress

    def _plan(self) -> list[tuple[Role, str]]:
        text = self._run.text(PLAN)
        planned = [(Role(role.lower()), " ".join(task.split())) for role, task in _PLANNED.findall(text)]
        roles = [role for role, _ in planned]
        faults = [f"it needs a line `- {role}: ...`" for role in (Role.RESEARCHER, Role.ANALYST) if role not in roles]
        if roles.count(Role.IMPLEMENTER) > 1 or len(roles) > _MOST_WORKERS:
            faults.append(f"it may have one implementer, and {_MOST_WORKERS} workers in all")
        if text and faults:
            self._progress.faults[PLAN] = faults
        return [] if faults else planned

    def _hire(self, worker: Worker) -> Worker:
        self._hired += 1
        return replace(worker, number=self._hired)

    def _have_delivered(self, phase: Phase, workers: list[Worker]) -> bool:
        progress = self._progress
        progress.phase = phase
        for worker in workers:
            text = self._run.text(worker.output)
            faults = list(outputs.faults(worker.role, text)) if text else []
            if worker.role is Role.VERIFIER and outputs.verdict_of(text) is Verdict.FIX and not self._at_fault(text):
                numbers = ", ".join(str(author.number) for author in progress.standing)
                faults.append(f"a finding must name its author as `agent N`, N being one of {numbers}")
            if faults:
                progress.faults[worker.output] = faults
            if faults or not text:
                progress.due.append(worker)
        return not progress.due

    def _work_through(self, planned: list[tuple[Role, str]], constraints: tuple[str, ...]) -> bool:
        standing = self._progress.standing
        standing.clear()
        for phase, roles in _ROLES_IN.items():
            inputs = tuple(worker.output for worker in standing)
            workers = [
                self._hire(Worker(0, role, task, inputs, constraints)) for role, task in planned if role in roles
            ]
            standing += workers
            if not self._have_delivered(phase, workers):
                return False
        return True

    def _verify(self) -> Verdict | None:
        progress = self._progress
        inputs = tuple(worker.output for worker in progress.standing)
        task = f"Check round {len(progress.verdicts) + 1}"
        verifier = self._hire(Worker(0, Role.VERIFIER, task, inputs, progress.standing[0].constraints))
        if not self._have_delivered(Phase.VERIFY, [verifier]):
            return None
        progress.last_verifier = verifier
        return outputs.verdict_of(self._run.text(verifier.output))

    def _at_fault(self, report: str) -> list[Worker]:
        named = outputs.authors_named(outputs.findings_of(report))
        return [worker for worker in self._progress.standing if worker.number in named]

    def _answer(self, verdict: Verdict, planned: list[tuple[Role, str]]) -> bool:
        """Returns whether there is new work to verify."""
        progress = self._progress
        progress.verdicts.append(verdict)
        if verdict is Verdict.PASS or progress.verdicts.count(verdict) > _MOST_ROUNDS:
            closing = Phase.SYNTHESIS if verdict is Verdict.PASS else Phase.TELL_USER
            progress.phase = Phase.DONE if self._run.text(FINAL) else closing
            return False
        report = self._run.text(progress.last_verifier.output) if progress.last_verifier else ""
        findings = outputs.findings_of(report)
        if verdict is Verdict.ESCALATE:
            return self._work_through(planned, (*progress.standing[0].constraints, findings))
        revisers = {
            author: self._hire(replace(author, inputs=(*author.inputs, author.output), corrections=findings))
            for author in self._at_fault(report)
        }
        progress.standing = [revisers.get(worker, worker) for worker in progress.standing]
        return self._have_delivered(Phase.FIX, list(revisers.values()))
