"""How far a run has come, worked out by replaying the pipeline over its files."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from onemind_daemon.strata import outputs
from onemind_daemon.strata.crew import MOST_WORKERS, Worker, crew_of, verifier_of
from onemind_daemon.strata.outputs import Role, Verdict
from onemind_daemon.strata.runs import FINAL, PLAN, Run

_MOST_ROUNDS = 2
"""Of FIX, and of ESCALATE."""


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
"""Each stage builds on all that the one before has written."""


@dataclass
class Progress:
    phase: Phase = Phase.PLAN
    verdicts: list[Verdict] = field(default_factory=list)
    standing: list[Worker] = field(default_factory=list)
    """The latest author of each part of the work."""
    last_verifier: Worker | None = None
    delivered: list[str] = field(default_factory=list)
    """The files that are in order, also those that later ones have replaced."""
    due: list[Worker] = field(default_factory=list)
    faults: dict[str, list[str]] = field(default_factory=dict)
    """By file."""

    @property
    def outputs(self) -> list[str]:
        """The files that count now: the latest of each worker, and the latest verdict."""
        latest = (worker.output for worker in (*self.standing, self.last_verifier) if worker)
        return [file for file in latest if file in self.delivered]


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

    def _plan(self) -> list[Worker]:
        text = self._run.text(PLAN)
        if 0 < len(planned := crew_of(self._run, text)) <= MOST_WORKERS:
            return planned
        if text:
            lines = "`- researcher: ...`, `- analyst: ...` or `- implementer: ...`"
            self._progress.faults[PLAN] = [f"it needs 1 to {MOST_WORKERS} lines such as {lines}"]
        return []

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
            else:
                progress.delivered.append(worker.output)
        return not progress.due

    def _work_through(self, planned: list[Worker], constraints: tuple[str, ...]) -> bool:
        standing = self._progress.standing
        standing.clear()
        for phase, roles in _ROLES_IN.items():
            inputs = tuple(worker.output for worker in standing)
            workers = [
                self._hire(replace(worker, inputs=inputs, constraints=constraints))
                for worker in planned
                if worker.role in roles
            ]
            standing += workers
            if not self._have_delivered(phase, workers):
                return False
        return True

    def _next_verifier(self) -> Worker:
        return replace(verifier_of(len(self._progress.verdicts) + 1), number=self._hired + 1)

    def _verify(self) -> Verdict | None:
        progress = self._progress
        inputs = tuple(worker.output for worker in progress.standing)
        verifier = replace(self._next_verifier(), inputs=inputs, constraints=progress.standing[0].constraints)
        self._hired += 1
        if not self._have_delivered(Phase.VERIFY, [verifier]):
            return None
        progress.last_verifier = verifier
        return outputs.verdict_of(self._run.text(verifier.output))

    def _at_fault(self, report: str) -> list[Worker]:
        named = outputs.authors_named(outputs.findings_of(report))
        return [worker for worker in self._progress.standing if worker.number in named]

    def _answer(self, verdict: Verdict, planned: list[Worker]) -> bool:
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
        return self._correct(self._at_fault(report), findings)

    def _correct(self, at_fault: list[Worker], findings: str) -> bool:
        """Stage by stage, so that whoever built on a refuted file works again from its correction."""
        progress = self._progress
        inputs: tuple[str, ...] = ()
        for roles in _ROLES_IN.values():
            stage = [worker for worker in progress.standing if worker.role in roles]
            is_verified = self._run.text(self._next_verifier().output)  # a round that has its verdict stays as it was
            revisers = {
                author: self._hire(_reviser_of(author, inputs, findings))
                for author in stage
                if author in at_fault or (author.inputs != inputs and not is_verified)
            }
            progress.standing = [revisers.get(worker, worker) for worker in progress.standing]
            if not self._have_delivered(Phase.FIX, list(revisers.values())):
                return False
            inputs += tuple(revisers.get(worker, worker).output for worker in stage)
        return True


def _reviser_of(author: Worker, inputs: tuple[str, ...], findings: str) -> Worker:
    corrected = tuple(file for file in inputs if file not in author.inputs)
    return replace(author, inputs=inputs, earlier=author.output, corrections=findings, corrected=corrected)
