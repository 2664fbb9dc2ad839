"""Only the person who started the page may use it: no other user of the machine, and no other site in their browser."""

import secrets
from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_NO_SECRET = "This address is incomplete, or from an earlier run. Use the one that `onemind ui` printed last."


class Guard:
    """The secret is the first part of every path. A cookie would be sent to every other port of the machine too."""

    def __init__(self, port: int) -> None:
        self.secret, self._port = secrets.token_urlsafe(24), port
        self._ticket = ""
        self._destination = ""

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self._port}/{self.secret}/"

    def ticket_to(self, screen: str) -> str:
        """An address that works once. A browser is started with it, since others can read a program's arguments."""
        self._ticket, self._destination = secrets.token_urlsafe(24), self.address + screen
        return f"http://127.0.0.1:{self._port}/{self._ticket}"

    async def __call__(self, request: Request, serve: Callable[[Request], Awaitable[Response]]) -> Response:
        response = self._in_place_of(request) or await serve(request)
        response.headers.update(_HEADERS)
        return response

    def _in_place_of(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        if host not in (f"127.0.0.1:{self._port}", f"localhost:{self._port}"):
            return PlainTextResponse("OneMind answers only at the address that it printed.", 403)
        if origin != f"http://{host}" and (origin or request.method not in ("GET", "HEAD")):
            return PlainTextResponse("OneMind takes no requests from other sites.", 403)
        given = str(request.scope["path"])[1:].partition("/")[0].encode(errors="replace")
        if self._ticket and secrets.compare_digest(given, self._ticket.encode()):
            self._ticket = ""
            return RedirectResponse(self._destination, 303)
        return None if secrets.compare_digest(given, self.secret.encode()) else PlainTextResponse(_NO_SECRET, 403)
