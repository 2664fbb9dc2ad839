"""Serves the screens and the actions, on loopback."""

import asyncio
import os
import socket
import sqlite3
import threading
import time
import webbrowser
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import jinja2
import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from onemind_daemon.errors import Refusal
from onemind_daemon.store.clock import ago, iso_time, seconds_of
from onemind_daemon.store.failures import refusal_for
from onemind_daemon.store.usage import in_units
from onemind_daemon.text.controls import plain
from onemind_daemon.web import agents, conversations, history, memory, overview, review, skills
from onemind_daemon.web.guard import Guard
from onemind_daemon.web.markdown import rendered, with_code
from onemind_daemon.web.site import Done, Given, Site, View, address

Answer = TypeVar("Answer")

USUAL_PORT = 7463
"""A browser keeps drafts by port, so they are found again after a restart."""
_HERE = Path(__file__).parent
_SCREENS: dict[str, tuple[str, Callable[[Site, Given], View]]] = {
    "": ("overview", overview.screen),
    "memory": ("memory", memory.screen),
    "search": ("memory", memory.search),
    "edit": ("memory", memory.editor),
    "review": ("review", review.screen),
    "history": ("history", history.screen),
    "undo": ("history", history.undo_preview),
    "restore": ("history", history.restore_preview),
    "skills": ("skills", skills.screen),
    "skill": ("skills", skills.one),
    "agents": ("agents", agents.screen),
    "access": ("agents", agents.access_preview),
    "conversations": ("conversations", conversations.screen),
}
"""By address, which names the template too. Each with its entry in the menu."""
_ACTIONS: dict[str, Callable[[Site, Given], Done]] = {
    "sync": overview.sync,
    "edit": memory.save,
    "answer": review.answer,
    "resolve": review.keep,
    "undo": history.undo,
    "restore": history.restore,
    "switch": skills.switch,
    "access": agents.change,
    "own": agents.own,
    "pick": conversations.pick,
}
_FAILURES = (Refusal, OSError, sqlite3.Error)


class Pages:
    def __init__(self, site: Site) -> None:
        self._site, self.last_request = site, time.monotonic()
        self._worker = ThreadPoolExecutor(1)  # SQLite's connections and the work lock belong to one thread
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_HERE / "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.globals["address"] = address
        filters = (ago, iso_time, seconds_of, in_units, plain, rendered, with_code)
        self._templates.filters |= {each.__name__: each for each in filters}

    async def _work(self, job: Callable[[], Answer]) -> Answer:
        return await asyncio.wrap_future(self._worker.submit(job))

    async def alive(self, _: Request) -> Response:
        self.last_request = time.monotonic()
        return Response(status_code=204)

    async def show(self, request: Request) -> Response:
        name, given = request.path_params.get("name", ""), defaultdict(str, request.query_params)
        html, status = await self._work(partial(self.render, name, given))
        return Response(html.encode(errors="replace"), status, media_type="text/html")

    def render(self, name: str, given: Given) -> tuple[str, int]:
        """A screen's HTML, and its status."""
        site, (section, screen) = self._site, _SCREENS.get(name, ("", _missing))
        frame = {"screen": name, "section": section, "given": given, "is_demo": bool(site.stand_in)}
        frame["is_stopped"] = not (site.stand_in or site.home.daemon_alive())
        try:
            view = screen(site, given)
            return self._templates.get_template(f"{name or 'overview'}.html").render(frame | view), 200
        except _FAILURES as error:
            refused = self._templates.get_template("refused.html").render(frame, refusal=refusal_for(error))
            return refused, 400 if section else 404

    async def act(self, request: Request) -> Response:
        try:
            given = defaultdict(str, msgspec.json.decode(await request.body(), type=dict[str, str]))
            done = await self._work(partial(self.carry_out, request.path_params["name"], given))
        except (*_FAILURES, msgspec.DecodeError) as error:
            refusal = refusal_for(error)
            return JSONResponse({"cause": refusal.cause, "remedy": refusal.remedy}, 400)
        return JSONResponse(vars(done))

    def carry_out(self, name: str, given: Given) -> Done:
        if name not in _ACTIONS:
            _missing(self._site, given)
        done = _ACTIONS[name](self._site, given)
        if self._site.stand_in:
            self._site.stand_in()
        return done


def _missing(site: Site, given: Given) -> View:
    raise Refusal("There is no such page.", "Choose one from the menu.")


def serve(
    site: Site, port: int | None, announce: Callable[[str], None], open_at: str | None, idle_s: float = 0
) -> None:
    """Until Ctrl-C or, with `idle_s`, until no page has been open for that long."""
    with _listening(port) as listener:
        guard, pages = Guard(listener.getsockname()[1]), Pages(site)
        routes = [
            Mount("/static", StaticFiles(directory=_HERE / "static")),
            Route("/alive", pages.alive),
            Route("/", pages.show),
            Route("/{name}", pages.show),
            Route("/{name}", pages.act, methods=["POST"]),
        ]
        guarded = [Middleware(BaseHTTPMiddleware, dispatch=guard)]
        app = Starlette(routes=[Mount(f"/{guard.secret}", routes=routes)], middleware=guarded)
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", proxy_headers=False, ws="none", lifespan="off"))

        def end_when_idle() -> None:
            while (left := pages.last_request + idle_s - time.monotonic()) > 0:
                time.sleep(left)
            server.should_exit = True

        announce(guard.address)
        if open_at is not None:
            threading.Thread(target=webbrowser.open, args=[guard.ticket_to(open_at)], daemon=True).start()
        if idle_s:
            threading.Thread(target=end_when_idle, daemon=True).start()
        server.run([listener])


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        reason = os.strerror(error.errno or 0)
        raise Refusal(f"Port {port} cannot be used: {reason}.", "Choose another, or give --port 0 for any.") from None
