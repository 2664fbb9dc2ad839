"""The words of a PDF, read in a process of its own. A few kilobytes can keep the parser busy for minutes."""

import io
import json
import logging
import os
import subprocess
import sys
import threading
import time

PAGES = 50
BUDGET_S = 3.0
"""Of processor time, so that a busy machine reads as much as an idle one."""
_PATIENCE_S = 30
_OUT_OF_TIME = 3


class Damaged(Exception):
    pass


def read_pdf(data: bytes) -> tuple[list[str], bool]:
    """Its title and then its pages, and whether the budget was enough for all of them."""
    command = [sys.executable, "-P", __file__, str(BUDGET_S)]
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=_PATIENCE_S, check=False)
        output, status = done.stdout, done.returncode
    except subprocess.TimeoutExpired as late:
        output, status = late.stdout or b"", _OUT_OF_TIME
    if status not in (0, _OUT_OF_TIME):
        raise Damaged
    return [json.loads(line) for line in output.split(b"\n")[:-1]], not status


def _end_after(seconds: float) -> None:
    deadline = time.process_time() + seconds
    while time.process_time() < deadline:
        time.sleep(0.05)
    os._exit(_OUT_OF_TIME)


def _print_texts(budget_s: float) -> None:
    """One line of JSON for each, so that what was read in time counts."""
    from pypdf import PdfReader

    logging.disable()
    data = sys.stdin.buffer.read()
    threading.Thread(target=_end_after, args=(budget_s,), daemon=True).start()
    pdf = PdfReader(io.BytesIO(data))
    print(json.dumps(str((pdf.metadata and pdf.metadata.title) or "")), flush=True)
    for page in pdf.pages[:PAGES]:
        print(json.dumps(page.extract_text()), flush=True)


if __name__ == "__main__":
    _print_texts(float(sys.argv[1]))
