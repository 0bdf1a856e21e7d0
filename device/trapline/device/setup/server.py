"""The set-up page's small web server. The hotspot's password is what keeps strangers out."""

import logging
import ssl
import threading
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from ipaddress import ip_address, ip_network
from pathlib import Path
from socketserver import TCPServer
from typing import Any

import msgspec

from trapline.device.background import in_background
from trapline.device.setup.actions import Actions
from trapline.shared.errors import UserError

_MAX_BODY_BYTES = 4096
_FILES = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_POLICY = "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'"

_log = logging.getLogger(__name__)


class SetupServer:
    """Listens until closed. `on_use` is told of each request, and whether it said "done"."""

    def __init__(self, actions: Actions, address: str, on_use: Callable[[bool], None]) -> None:
        self.actions, self.address, self.on_use = actions, address, on_use
        self.one_at_a_time = threading.Lock()  # there is one camera
        self.secure_url: str | None = None
        self._listeners: list[_Listener] = []

    def listen(self, port: int, certificate: Path | None = None) -> str:
        """Give the page's address. Phones tell their position only to a page that uses TLS."""
        listener = _Listener(self, port, certificate)
        self._listeners.append(listener)
        in_background(lambda: listener.serve_forever(poll_interval=0.1))
        url = f"{'https' if certificate else 'http'}://{self.address}:{listener.server_address[1]}/"
        self.secure_url = url if certificate else self.secure_url
        return url

    def close(self) -> None:
        for listener in self._listeners:
            listener.shutdown()
            listener.server_close()
        self.one_at_a_time.acquire(timeout=60)  # and never released: the camera is going back


class _Listener(ThreadingHTTPServer):
    def __init__(self, setup: SetupServer, port: int, certificate: Path | None) -> None:
        self.setup = setup
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH) if certificate else None
        if tls and certificate:
            tls.load_cert_chain(certificate)
        super().__init__((setup.address, port), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own asks DNS for a name, and a hotspot has none

    def verify_request(self, request: Any, client_address: Any) -> bool:
        # Linux answers for this address on every interface, the wired one too.
        return ip_address(client_address[0]) in ip_network(f"{self.setup.address}/24", False)

    def handle_error(self, request: Any, client_address: Any) -> None:
        _log.debug("a request failed", exc_info=True)  # phones drop connections all the time


class _Handler(BaseHTTPRequestHandler):
    server: _Listener
    timeout = 20

    def do_GET(self) -> None:
        setup = self.server.setup
        if self.path in _FILES:
            name, kind = _FILES[self.path]
            self._send(200, (files(__package__) / "page" / name).read_bytes(), kind)
        elif self.path == "/state":
            self._act(lambda: self._json(200, setup.actions.state() | {"secure": setup.secure_url}))
        elif self.path == "/preview":
            self._act(self._preview)
        else:
            self._json(404, {"error": "no such page"})

    def do_POST(self) -> None:
        actions = self.server.setup.actions
        routes: dict[str, Callable[[bytes], dict[str, Any]]] = {
            "/focus": actions.focus,
            "/settings": actions.settings,
            "/time": actions.time,
            "/new-card": actions.new_card,
            "/check": actions.check,
            "/done": lambda _: {"message": "The hotspot is closing, and the trap is back at work."},
        }
        length = self.headers.get("Content-Length", "")
        if self.path not in routes:
            self._json(404, {"error": "no such action"})
        elif self.headers.get_content_type() != "application/json":
            # Another site's page, open on the same phone, cannot send this type unasked.
            self._json(415, {"error": "the request must be JSON"})
        elif not length.isdecimal() or len(length) > 9 or int(length) > _MAX_BODY_BYTES:
            self._json(413, {"error": f"a request holds at most {_MAX_BODY_BYTES} bytes"})
        else:
            body = self.rfile.read(int(length))
            self._act(lambda: self._json(200, routes[self.path](body)), done=self.path == "/done")

    def log_message(self, format: str, *args: Any) -> None:
        """The preview would fill the log."""

    def _act(self, action: Callable[[], None], *, done: bool = False) -> None:
        setup = self.server.setup
        if self.headers.get("Host", "").partition(":")[0] != setup.address:
            self._json(421, {"error": f"open the page at {setup.address}"})
            return
        try:
            with setup.one_at_a_time:
                action()
        except (UserError, msgspec.DecodeError, UnicodeError) as error:
            self._json(400, {"error": str(error)})
        except OSError as error:
            self._json(500, {"error": f"the trap could not do it: {error}"})
        setup.on_use(done)

    def _preview(self) -> None:
        jpeg, headers = self.server.setup.actions.preview()
        self._send(200, jpeg, "image/jpeg", headers)

    def _json(self, status: int, value: object) -> None:
        self._send(status, msgspec.json.encode(value), "application/json")

    def _send(
        self, status: int, body: bytes, kind: str, extra: Mapping[str, str] | None = None
    ) -> None:
        self.send_response(status)
        headers = {"Content-Type": kind, "Content-Length": str(len(body)), **(extra or {})}
        headers |= {"Cache-Control": "no-store", "Content-Security-Policy": _POLICY}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
