"""Every request passes here first, so a new route is closed to strangers unless listed as open."""

import hmac
from collections.abc import Mapping
from urllib.parse import urlencode

from fastapi.security.utils import get_authorization_scheme_param
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trapline.server.access import credentials
from trapline.server.access.roles import Visitor
from trapline.server.context import Server

SESSION_COOKIE = "trapline_session"
MAX_BODY_BYTES = 2**20
_OPEN_PATHS = ("/login", "/healthz")


class Gate:
    def __init__(self, app: ASGIApp, server: Server, large_bodies: Mapping[str, int]) -> None:
        self._app = app
        self._server = server
        self._large_bodies = large_bodies
        tiles = " https: http:" if server.settings.map_tiles else ""
        self._headers = {
            "content-security-policy": (
                f"default-src 'self'; img-src 'self' data:{tiles};"
                " style-src 'self' 'unsafe-inline';"
                " frame-ancestors 'none'; form-action 'self'; base-uri 'none'"
            ),
            "x-content-type-options": "nosniff",
            "referrer-policy": "same-origin",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":  # none is served, and one added later must not be open
            return await send({"type": "websocket.close"})
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path = scope["path"]
        static = path.startswith("/static/")
        request = Request(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(self._headers)
                if message["status"] == 303 and "hx-request" in request.headers:
                    # htmx would follow it unseen and leave the old address and CSRF token in place.
                    message["status"] = 200
                    headers["hx-redirect"] = headers["location"]
                headers.setdefault("cache-control", "max-age=3600" if static else "no-store")
            await send(message)

        request.state.visitor = request.state.csrf_token = None
        if not (static or path in _OPEN_PATHS or await run_in_threadpool(self._admit, request)):
            return await _refusal(request)(scope, receive, send_with_headers)
        limits = (size for start, size in self._large_bodies.items() if path.startswith(start))
        limited = RequestBodyLimitMiddleware(self._app, next(limits, MAX_BODY_BYTES))
        return await limited(scope, receive, send_with_headers)

    def _admit(self, request: Request) -> Visitor | None:
        scheme, token = get_authorization_scheme_param(request.headers.get("authorization"))
        visitor = None
        with self._server.database.read() as db:
            if scheme.lower() == "bearer":
                visitor = credentials.holder(db, token, "token", self._server.clock())
            elif session := request.cookies.get(SESSION_COOKIE):
                visitor = credentials.holder(db, session, "session", self._server.clock())
                request.state.csrf_token = csrf_token(session)
        request.state.visitor = visitor
        return visitor


def csrf_token(session: str) -> str:
    """What a form must send beside the cookie. Another site can work out neither."""
    return hmac.new(session.encode(), b"csrf", "sha256").hexdigest()


def wants_page(request: Request) -> bool:
    """Whether a person will see the answer as a whole page."""
    path = request.scope["path"]
    for_programs = path.startswith(("/api/", "/images/")) or path in ("/metrics", "/openapi.json")
    return not for_programs and "hx-request" not in request.headers


def _refusal(request: Request) -> Response:
    if wants_page(request) and request.method == "GET":
        wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        return RedirectResponse(f"/login?{urlencode({'next': wanted})}", 303)
    headers = {"www-authenticate": "Bearer", "hx-redirect": "/login"}
    return JSONResponse({"detail": "log in, or send an API token"}, 401, headers)
