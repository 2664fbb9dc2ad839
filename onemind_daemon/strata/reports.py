"""A run's status, and the exact dispatches that are due."""

from dataclasses import dataclass
from html import escape
from pathlib import Path

from onemind_daemon.errors import Problem
from onemind_daemon.store.home import absolute
from onemind_daemon.strata import outputs
from onemind_daemon.strata.outputs import Role, Verdict
from onemind_daemon.strata.progress import Phase, Worker, progress_of
from onemind_daemon.strata.runs import FINAL, PLAN, SOURCES, Run

_DISPATCH = "Hand each dispatch to one worker, word for word. When they have finished, ask for `next` again."
_INSTRUCTIONS = {
    Phase.PLAN: "Write {plan}: the request, then `- researcher: ...` and `- analyst: ...` lines. Then ask for `next`.",
    Phase.SYNTHESIS: "Write the final report to {final}, from `outputs`. Then ask for `next`.",
    Phase.TELL_USER: "The rounds are used up. Tell the user what the Verifier still objects to. Then write that, "
    "and what does hold, to {final}.",
    Phase.DONE: "The run is finished. Its report is {final}.",
}


@dataclass(frozen=True)
class Status:
    path: str
    topic: str
    coordinator: str
    started: str
    phase: Phase
    verdicts: list[Verdict]
    outputs: list[str]
    """The files that count now: the latest of each worker, and the latest verdict."""
    missing: list[str]
    problems: list[Problem]
    instruction: str


@dataclass(frozen=True)
class Dispatch:
    number: int
    role: Role
    output: str
    goal: str
    context: str


class Books:
    def __init__(self, run: Run, directory: Path) -> None:
        self._run, self._progress = run, progress_of(run)
        self._roots = [absolute(run.record.subject or directory), directory, run.folder]
        self._false_citations = {
            worker.output: cited
            for worker in self._progress.standing
            if (cited := list(outputs.false_citations(run.text(worker.output), self._roots)))
        }

    def _at(self, relative: str) -> str:
        return str(self._run.folder / relative)

    def status(self) -> Status:
        run, progress = self._run, self._progress
        instruction = _INSTRUCTIONS.get(progress.phase, _DISPATCH).format(plan=self._at(PLAN), final=self._at(FINAL))
        delivered = [worker for worker in (*progress.standing, progress.last_verifier) if worker not in progress.due]
        return Status(
            str(run.folder),
            run.record.topic,
            run.record.coordinator,
            run.record.started,
            progress.phase,
            progress.verdicts,
            [self._at(worker.output) for worker in delivered if worker],
            [self._at(worker.output) for worker in progress.due if worker.output not in progress.faults],
            self._problems(),
            instruction,
        )

    def _problems(self) -> list[Problem]:
        """A false citation holds nothing up, since the file may be on another machine. The Verifier is told."""
        problems = [
            Problem(self._at(file), f"It is malformed: {'; '.join(faults)}.", "Have its author write it again.")
            for file, faults in self._progress.faults.items()
        ]
        for file, cited in self._false_citations.items():
            message = f"It cites what does not exist on this machine: {', '.join(cited)}."
            problems.append(Problem(self._at(file), message, "Do not rely on those claims unless they are verified."))
        if self._progress.phase is not Phase.DONE and self._run.text(FINAL):
            problems.append(
                Problem(self._at(FINAL), "It was written before the last verdict.", "`next` makes it a draft.")
            )
        return problems

    def dispatches(self, role_prompts: dict[Role, str]) -> list[Dispatch]:
        return [
            Dispatch(
                worker.number,
                worker.role,
                self._at(worker.output),
                f"As the {worker.role} of a research run, write {self._at(worker.output)}. Your task: {worker.task}",
                f"{role_prompts[worker.role].strip()}\n\n{self._assignment(worker)}",
            )
            for worker in self._progress.due
        ]

    def _assignment(self, worker: Worker) -> str:
        subject = next(root for root in self._roots if root.is_dir())
        paths = [
            ("plan", self._at(PLAN)),
            ("subject_folder", str(subject)),
            ("folder_for_sources", self._at(SOURCES)),
            *(("input", self._at(file)) for file in worker.inputs),
            ("output_file", self._at(worker.output)),
        ]
        texts = [("topic", self._run.record.topic), ("task", worker.task)]
        texts += [("constraint", constraint) for constraint in worker.constraints]
        if worker.corrections:
            texts.append(("findings_to_correct_in_your_last_input", worker.corrections))
        texts += [("your_last_attempt_was_malformed", fault) for fault in self._progress.faults.get(worker.output, ())]
        if worker.role is Role.VERIFIER:
            for file, cited in self._false_citations.items():
                texts += [("citation_not_found", f"{citation} in {file}") for citation in cited]
        fields = [*((tag, escape(text, quote=False)) for tag, text in texts), *paths]
        closing = "Read the plan first. Write in its language, under the schema's English headings, to the output file."
        return "\n".join(
            ["<assignment>", *(f"<{tag}>{text}</{tag}>" for tag, text in fields), "</assignment>", closing]
        )
