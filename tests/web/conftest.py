"""`onemind ui` as a process of its own, and the system's Chromium with no network."""

import contextlib
import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright

OFFLINE = ["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Server:
    def __init__(self, host, *words):
        options = {"env": host.env, "cwd": host.user, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([*host.command, *map(str, words), "--no-open"], text=True, **options)
        self.address = self.process.stdout.readline().strip()
        self.port = int(self.address.split("/")[2].partition(":")[2])

    def close(self):
        with self.process:
            self.process.terminate()


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:
        yield lambda host, *words: stack.enter_context(contextlib.closing(Server(host, *words or ("ui", "--port", 0))))


@pytest.fixture(scope="module")
def browser():
    """For one module only: Playwright keeps an event loop running, which other tests' `asyncio.run` would meet."""
    program = shutil.which("chromium") or pytest.skip("not installed: chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def page(browser):
    """It fails on an error in the script, a breach of the content policy, or a request to anywhere else."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
    assert faults == []
