"""Mosquitto, run as the server's child on files that are made from the database."""

import base64
import getpass
import hashlib
import logging
import os
import resource
import secrets
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from typing import Self

import psutil

from trapline.server.broker.access import SERVER_USER, server_password
from trapline.server.broker.certificates import broker_pem
from trapline.server.context import Server
from trapline.server.ports import listen_on
from trapline.server.sync.enrolment import trap_secrets
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically
from trapline.shared.sync.credentials import broker_password
from trapline.shared.sync.envelope import MAX_ENVELOPE_BYTES
from trapline.shared.sync.places import topic

_START_S = 10
_OPEN_FILES = 65_536  # each trap takes one, and a shell allows 1,024
_ROUNDS = 101  # mosquitto_passwd's own number; the passwords are 128 random bits

_RULES = f"""\
user {SERVER_USER}
topic read {topic("+", "up")}
topic write {topic("+", "down")}

pattern write {topic("%u", "up")}
pattern read {topic("%u", "down")}
"""

# Paths are relative to the broker's folder, because this format cannot quote them.
_CONFIGURATION = """\
# Written by `trapline serve` at every start. Change server.toml instead.
user {user}
pid_file mosquitto.pid
log_type error
log_type warning
allow_anonymous false
password_file passwords
acl_file rules
# Receipts make delivery sure, so the broker needs to keep nothing.
persistence false
retain_available false
max_packet_size {max_packet_bytes}
max_queued_messages 20000
max_queued_bytes 500000000
set_tcp_nodelay true

# A listener's option above this line would open port 1883 as well, to everyone and without TLS.
listener {port} {listen}
max_qos 0
certfile broker.pem
keyfile broker.pem

# Last, so that it answers only if the other has opened.
listener {local_port} 127.0.0.1
max_qos 0
"""

log = logging.getLogger(__name__)


def find_mosquitto() -> str | None:
    # Debian puts it in /usr/sbin, which is not on an ordinary user's path.
    return shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin:/usr/local/sbin")


class Mosquitto:
    """Runs for the length of a `with` block. Call `tend` every second or so."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._folder = server.data / "broker"
        self._members: dict[str, str] | None = None
        self.port = server.settings.broker.local_port

    def __enter__(self) -> Self:
        program = find_mosquitto()
        if program is None:
            raise UserError("traps on a network need Mosquitto: sudo apt install mosquitto")
        self._command = [program, "-c", str(self._folder / "mosquitto.conf")]
        self._end_orphan()
        self._write_files()
        with suppress(ValueError):  # the system allows no more
            ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            wanted = _OPEN_FILES if ceiling == resource.RLIM_INFINITY else ceiling
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, _OPEN_FILES), ceiling))
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def tend(self) -> None:
        """Let new traps in, drop revoked ones, and start Mosquitto again if it has died."""
        changed = self._write_passwords()
        if self.process.poll() is not None:
            log.error("Mosquitto ended with status %s; starting it again.", self.process.returncode)
            self._start()
        elif changed:  # it reloads, and disconnects whoever's password no longer holds
            self.process.send_signal(signal.SIGHUP)

    def _start(self) -> None:
        broker = self._server.settings.broker
        for host, port in (("127.0.0.1", broker.local_port), (broker.listen or "", broker.port)):
            listen_on(host, port).close()
        self.process = subprocess.Popen(self._command, cwd=self._folder, start_new_session=True)
        deadline = time.monotonic() + _START_S
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
                return
            time.sleep(0.01)
        self.process.kill()
        self.process.wait()
        raise UserError("Mosquitto did not start; its own message, above, says why")

    def _end_orphan(self) -> None:
        """A server that was killed leaves its Mosquitto running, on our ports."""
        with suppress(OSError, ValueError, psutil.Error):
            orphan = psutil.Process(int((self._folder / "mosquitto.pid").read_text()))
            if orphan.cmdline() == self._command:
                orphan.kill()
                while orphan.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.01)

    def _write_files(self) -> None:
        broker = self._server.settings.broker
        configuration = _CONFIGURATION.format(
            # Started by root, Mosquitto would become a user who cannot read its folder.
            user=getpass.getuser() if os.getuid() else "root",
            # Above our own limit, so that ingest sees one too large, and can say so.
            max_packet_bytes=2 * MAX_ENVELOPE_BYTES,
            local_port=broker.local_port,
            port=broker.port,
            listen=broker.listen or "",
        )
        addresses = [str(broker.address), *broker.former_addresses]
        self._write("mosquitto.conf", configuration.encode())
        self._write("rules", _RULES.encode())
        self._write("broker.pem", broker_pem(self._server, addresses))
        self._write_passwords()

    def _write_passwords(self) -> bool:
        with self._server.database.read() as session:
            members = trap_secrets(session)
        if members == self._members:
            return False
        passwords = {name: broker_password(secret) for name, secret in members.items()}
        passwords[SERVER_USER] = server_password(self._server)
        lines = (f"{user}:{_hashed(password)}\n" for user, password in passwords.items())
        self._write("passwords", "".join(lines).encode())
        self._members = members
        return True

    def _write(self, name: str, content: bytes) -> None:
        write_atomically(self._folder / name, content, permissions=0o600)


def _hashed(password: str) -> str:
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ROUNDS)
    return f"$7${_ROUNDS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"
