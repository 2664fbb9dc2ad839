"""What `status` says of forgotten text, so that none is taken out, or left, in silence."""

from onemind_daemon.errors import Problem
from onemind_daemon.store.clock import ago
from onemind_daemon.store.database import Database

_TAKEN_OUT, _STILL_IN = "forgotten text was taken out of", "forgotten text is still in"
_SHOWN_S = 7 * 86_400


class ForgetNotices:
    def __init__(self, database: Database) -> None:
        self._database = database

    def taken_out(self) -> dict[str, float]:
        """When, by shared path or location."""
        return self._database.fact(_TAKEN_OUT, dict[str, float], {})

    def note_taken_out(self, file: str, now: float) -> None:
        recent = {name: time for name, time in self.taken_out().items() if now - time < _SHOWN_S}
        self._database.note(_TAKEN_OUT, recent | {file: now})

    def note_told(self) -> None:
        self._database.forget(_TAKEN_OUT)

    def still_in(self) -> list[str]:
        return self._database.fact(_STILL_IN, list[str], [])

    def note_still_in(self, files: list[str]) -> None:
        self._database.note(_STILL_IN, files)

    def warnings(self, now: float) -> list[Problem]:
        allow = "If you want to use those words again, run `onemind forget --allow`, and then write them anew."
        taken = [
            Problem(file, f"Text that was erased with `forget` turned up here, and was taken out {ago(time)}.", allow)
            for file, time in self.taken_out().items()
            if now - time < _SHOWN_S
        ]
        message = "It holds forgotten text, and was left as it is: it is binary, read-only or in use."
        return taken + [Problem(file, message, "Delete it, or take the text out.") for file in self.still_in()]
