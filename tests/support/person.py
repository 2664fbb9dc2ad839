"""Whoever is notified by a simulated machine. The notifier and the programs it runs are real; time is the world's."""

import json

from msgspec.structs import replace

from onemind_daemon.daemon import notifications
from onemind_daemon.local.setup import Setup
from onemind_daemon.store.settings import Identity, SettingsFile
from tests.support.world import read


class Person:
    def __init__(self, machine, monkeypatch):
        self.machine, self.folder, self.log = machine, machine.home.root.parent, []
        monkeypatch.setenv("WAYLAND_DISPLAY", "none")
        monkeypatch.setattr(notifications, "POPUP", self._program("desktop"))
        identity = SettingsFile(machine.home.identity, Identity)
        identity.save(replace(identity.load(), on_conflict=self._program("hook")))
        machine.stop()
        self.hung_for = 0
        self.restart()

    def _program(self, name):
        """It fails while a file NAME.down exists."""
        return "sh", "-c", 'echo >> "$0.tries"; test ! -e "$0.down" && { cat; echo; } >> "$0"', str(self.folder / name)

    def restart(self):
        def log(event, **details):
            self.log.append((event, details))

        self.notifier = notifications.Notifier(Setup(self.machine.home), log, self.machine.clock, lambda: self.hung_for)

    def wait(self, seconds, every=5, steps=True):
        for _ in range(seconds // every):
            self.machine.world.time += every
            if steps:
                self.machine.step()
                self.notifier.check(self.machine.engine)
            self.notifier.tell()
            self.notifier.wait_for_couriers(60)
        self.notifier.tell()
        self.notifier.wait_for_couriers(60)

    def _got(self, name):
        return [json.loads(line) for line in (read(self.folder / name) or "").splitlines()]

    def popups(self):
        """Each one's title and message, without the command for a click."""
        return [popup[:2] for popup in self._got("desktop")]

    def letters(self):
        return self._got("hook")

    def story(self):
        """Checks that the log, the desktop and `on_conflict` were told the same of standstills, and returns that."""
        told = [(each["kind"], bool(each["ended"])) for letter in self.letters() for each in letter["standstills"]]
        assert [(about["kind"], event != "standstill") for event, about in self.log if "standstill" in event] == told
        assert [popup[:2] for popup in self.popups()] == [
            [letter["title"], letter["message"]] for letter in self.letters()
        ]
        return [f"{kind} is over" if is_over else kind for kind, is_over in told]
