"""A run's status, and the exact dispatches that are due."""

from dataclasses import dataclass
from html import escape
from pathlib import Path

from onemind_daemon.errors import Problem
from onemind_daemon.store.home import absolute
from onemind_daemon.strata import outputs
from onemind_daemon.strata.crew import Worker, has_been_checked
from onemind_daemon.strata.outputs import Role, Verdict
from onemind_daemon.strata.progress import Phase, Progress, progress_of
from onemind_daemon.strata.runs import FINAL, PLAN, SOURCES, Run
from onemind_daemon.strata.seals import Outcome, Seals

_DISPATCH = "Hand each dispatch to one worker, word for word. When they have finished, ask for `next` again."
_GONE = "It was finished, and is gone or has yet to arrive."
_INSTRUCTIONS = {
    Phase.PLAN: "Write {plan}: the request, then a line for each worker, as `- researcher: ...`, `- analyst: ...` or "
    "`- implementer: ...`. Then ask for `next`.",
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
        self._run, self._progress, self.seals = run, progress_of(run), Seals(run)
        self._outputs = self._progress.outputs
        if outcome := self.seals.outcome:  # whatever has become of its files since
            standing = [worker for worker in self._progress.standing if worker.output in outcome.outputs]
            self._progress = Progress(Phase.DONE, outcome.verdicts, standing, delivered=self._progress.delivered)
            self._outputs = outcome.outputs
        self._roots = [absolute(run.record.subject or directory), directory, run.folder]
        self._false_citations = {
            worker.output: cited
            for worker in self._progress.standing
            if (cited := list(outputs.false_citations(run.text(worker.output), self._roots)))
        }

    def _at(self, relative: str) -> str:
        return str(self._run.folder / relative)

    @property
    def phase(self) -> Phase:
        return self._progress.phase

    @property
    def changed(self) -> list[str]:
        """The finished files that have changed or gone since."""
        return self.seals.broken(dict.fromkeys([*self._progress.delivered, *self._outputs, FINAL]))

    def seal_what_is_finished(self) -> None:
        for worker in self._progress.due:
            if not has_been_checked(self._run, worker):  # otherwise its new text would pass for what was verified
                self.seals.reopen(worker.output)
        for file in self._progress.delivered:
            self.seals.seal(file)
        if self.phase is Phase.DONE:
            self.seals.seal(FINAL, Outcome(self._progress.verdicts, self._outputs))

    def status(self) -> Status:
        run, progress = self._run, self._progress
        instruction = _INSTRUCTIONS.get(progress.phase, _DISPATCH).format(plan=self._at(PLAN), final=self._at(FINAL))
        return Status(
            str(run.folder),
            run.record.topic,
            run.record.coordinator,
            run.record.started,
            progress.phase,
            progress.verdicts,
            list(map(self._at, self._outputs)),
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
        problems += self.changes()
        for file, cited in self._false_citations.items():
            message = f"It cites what does not exist on this machine: {', '.join(cited)}."
            problems.append(Problem(self._at(file), message, "Do not rely on those claims unless they are verified."))
        if self._progress.phase is not Phase.DONE and self._run.text(FINAL):
            problems.append(
                Problem(self._at(FINAL), "It was written before the last verdict.", "`next` makes it a draft.")
            )
        return problems

    def changes(self) -> list[Problem]:
        problems = []
        for file in self.changed:
            message = "It was changed after it was finished." if self._run.text(file) else _GONE
            remedy = (
                f'Put it back as it was. If that was meant, the user runs `onemind strata accept "{self._run.folder}"`.'
            )
            own = " A coordinator that revised its own report asks for `accept` itself." * (file == FINAL)
            problems.append(Problem(self._at(file), message, remedy + own))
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
            *(("corrected_input" if file in worker.corrected else "input", self._at(file)) for file in worker.inputs),
            *(("input_changed_after_it_was_finished", self._at(file)) for file in self.seals.broken(worker.inputs)),
            *[("your_earlier_file", self._at(worker.earlier))] * bool(worker.earlier),
            ("output_file", self._at(worker.output)),
        ]
        texts = [("topic", self._run.record.topic), ("task", worker.task)]
        texts += [("constraint", constraint) for constraint in worker.constraints]
        if worker.corrections:
            texts.append(("findings_to_correct", worker.corrections))
        texts += [("your_last_attempt_was_malformed", fault) for fault in self._progress.faults.get(worker.output, ())]
        if worker.role is Role.VERIFIER:
            for file, cited in self._false_citations.items():
                texts += [("citation_not_found", f"{citation} in {file}") for citation in cited]
        fields = [*((tag, escape(text, quote=False)) for tag, text in texts), *paths]
        closing = "Read the plan first. Write in its language, under the schema's English headings, to the output file."
        if worker.earlier:
            closing += " It replaces your earlier file, so write all of it anew."
        if worker.corrected:
            closing += (
                " What you made rests on findings that were refuted: bring it into line with each corrected input."
            )
        return "\n".join(
            ["<assignment>", *(f"<{tag}>{text}</{tag}>" for tag, text in fields), "</assignment>", closing]
        )
