"""The worst sync client: late, out of order, the later time wins, and it makes no conflict copies."""

import os

from tests.storms.files import stamps


class Lossy:
    def __init__(self, stores, rng):
        self._stores, self._rng = stores, rng
        self._cut = set()
        self._seen = {}

    def cut_off(self, number, is_cut):
        (self._cut.add if is_cut else self._cut.discard)(self._stores[number])

    def carry(self):
        """One round, which delivers some of the changed files."""
        now = {store: stamps(store) for store in self._stores if store not in self._cut}
        paths = sorted(set().union(*now.values()))
        self._rng.shuffle(paths)
        for path in paths:
            if self._rng.random() < 0.6:
                self._carry(path, {store: files.get(path) for store, files in now.items()})

    def _carry(self, path, found):
        changed = {store: stamp for store, stamp in found.items() if stamp != self._seen.get((store, path))}
        if changed and not any(changed.values()):
            for store in found:
                (store / path).unlink(missing_ok=True)
                self._seen.pop((store, path), None)
        elif changed or len(set(found.values())) > 1:
            rivals = {store: stamp for store, stamp in (changed or found).items() if stamp}
            self._spread(path, max(rivals, key=rivals.get), found)

    def _spread(self, path, winner, found):
        try:
            with open(winner / path, "rb") as source:
                status = os.fstat(source.fileno())
                data = source.read(status.st_size)
        except OSError:
            return
        stamp = (status.st_mtime_ns, len(data))
        for store in found:
            if store != winner and found[store] != stamp:
                target = store / path
                target.parent.mkdir(parents=True, exist_ok=True)
                temporary = target.with_name(f".syncthing.{target.name}.tmp")
                temporary.write_bytes(data)
                temporary.chmod(status.st_mode & 0o777)
                os.utime(temporary, ns=(status.st_mtime_ns, status.st_mtime_ns))
                temporary.replace(target)
            self._seen[store, path] = stamp
