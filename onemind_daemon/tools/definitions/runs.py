"""The tool for research runs."""

from typing import ClassVar

import msgspec

from onemind_daemon.errors import Refusal
from onemind_daemon.strata.keeping import KeptFile
from onemind_daemon.tools import reference
from onemind_daemon.tools.caller import Caller
from onemind_daemon.tools.definitions.request import Request
from onemind_daemon.tools.research import Research
from onemind_daemon.tools.scope import Scope

_MOST_RUNS = 20


class Strata(Request):
    """Keep the books of a research run. Read the skill `strata` first: skill_catalog has it.
    action: start, next, status, list, hand-over (of your own run), accept (your revised report) or keep.
    run: the topic for `start`; otherwise the run's path.
    shared: for `start`, true puts the run in the shared store, so that it can be finished elsewhere.
    to: for `hand-over`, the agent that is to coordinate it from now on."""

    name: ClassVar[str] = "strata"
    action: str
    run: str = ""
    shared: bool = False
    to: str = ""

    def answer(self, caller: Caller) -> object:
        research = Research(caller)
        match self.action:
            case "start":
                return research.start(self.run, self.shared)
            case "next":
                return research.next(self.run).shown()
            case "status":
                return research.status(self.run)
            case "list":
                newest = research.listed()[:_MOST_RUNS]
                return [{"path": run.path, "topic": run.topic, "phase": run.phase} for run in newest]
            case "hand-over":
                return research.hand_over(self.run, self.to)
            case "accept":
                return research.accept(self.run)
            case "keep":
                return research.keep(self.run)
        remedy = "Use start, next, status, list, hand-over, accept or keep."
        raise Refusal(f"There is no action named {self.action}.", remedy)

    def answer_within(self, caller: Caller, scope: Scope) -> object:
        """`Research` itself keeps such a chat to its local runs."""
        if self.action != "keep":
            return self.answer(caller)
        subject, copy = Research(caller).copy_of(self.run)
        texts, problems = reference.as_text(copy)
        closed = {file: copy.files[file].closed for file in texts}
        lines = [line for file, text in texts.items() for line in (f"==> {file} <==", *text.splitlines())]
        waiting = _KeepRun(subject, texts, closed).wait(caller, scope, reference.report_path(subject), lines)
        return msgspec.to_builtins(waiting) | {"problems": problems}


class _KeepRun(Request):
    """No model calls this. It holds the files as the user is shown them, whatever becomes of the run."""

    name: ClassVar[str] = "strata keep"
    subject: str
    texts: dict[str, str]
    closed: dict[str, int]

    def answer(self, caller: Caller) -> object:
        files = {file: KeptFile(text.encode(), self.closed[file]) for file, text in self.texts.items()}
        return reference.add(caller, self.subject, files)
