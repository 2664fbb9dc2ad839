"""Work that the user should not have to wait for, in a process that outlasts the hook."""

import contextlib
import os
import select
import sys
from collections.abc import Callable, Iterator

Work = Callable[[Callable[[], object]], None]
"""It calls its argument once it holds the lock that makes later commands wait for it."""
_PATIENCE_S = 2


@contextlib.contextmanager
def meanwhile(work: Work) -> Iterator[None]:
    """No database may be open. Where that process fails, or cannot be had, this one does the work afterwards."""
    reading_end, writing_end = os.pipe()

    def tell_parent() -> None:
        with contextlib.suppress(OSError):  # it may have stopped waiting
            os.write(writing_end, b".")

    is_started = _in_a_child(lambda: work(tell_parent))
    os.close(writing_end)
    with open(reading_end, "rb", buffering=0) as from_child:
        yield
        has_failed = not is_started or (select.select([from_child], [], [], _PATIENCE_S)[0] and not from_child.read(1))
    if has_failed:
        work(lambda: None)


def _in_a_child(work: Callable[[], None]) -> bool:
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            if os.fork():
                return True
            try:
                os.setsid()
                with open(os.devnull, "rb") as nothing:
                    for stream in range(3):  # a program waits until its hook's output is closed
                        os.dup2(nothing.fileno(), stream)
                work()
            finally:
                os._exit(0)
    return False
