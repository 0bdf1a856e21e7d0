"""A USB stick at the server: what traps left on it comes in; receipts and orders go back."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from sqlmodel import col, select

from trapline.server.context import Server
from trapline.server.sync.enrolment import trap_secrets
from trapline.server.sync.greeting import as_order, orders_due
from trapline.server.sync.ingest import Ingest
from trapline.server.sync.tables import OrderRow
from trapline.server.traps import trap_named
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically
from trapline.shared.sync.credentials import signing_key
from trapline.shared.sync.envelope import EnvelopeError, seal
from trapline.shared.sync.messages import MAX_LOAD_BYTES, Delivery, Piece, Welcome
from trapline.shared.sync.places import STICK_FOLDER, STICK_MARKER, Tray

_MARKER_TEXT = b"""This stick carries data between trapline traps and their server.
Plug it into a running trap, then run `trapline collect` on it at the server.
It is not encrypted: whoever holds it can read the counts and where the traps stand.
"""


@dataclass
class Collected:
    envelopes: dict[str, int] = field(default_factory=dict)  # taken in, by trap
    orders: dict[str, int] = field(default_factory=dict)  # put on the stick, by trap
    problems: list[str] = field(default_factory=list)


def collect(server: Server, stick: Path, only: Collection[str] = ()) -> Collected:
    """This also prepares a blank stick. With `only`, orders are written for those traps alone."""
    if not stick.is_dir():
        raise UserError(f"{stick} is not a folder: name the place where the stick is mounted")
    with server.database.read() as session:
        keys = {name: signing_key(secret) for name, secret in trap_secrets(session).items()}
    if unknown := [name for name in only if name not in keys]:
        raise UserError(f"no enrolled trap is named {unknown[0]}")
    root = stick / STICK_FOLDER
    if root.is_symlink():
        raise UserError(f"{root} is a link, not a folder on the stick")
    write_atomically(root / STICK_MARKER, _MARKER_TEXT)

    collected, ingest = Collected(), Ingest(server)
    for folder in sorted(path for path in root.glob("[!.]*") if path.is_dir()):
        if folder.name in keys:
            _take_in(ingest, stick, folder.name, collected)
        else:
            collected.problems.append(f"{folder.name} is not enrolled here; its files are left")
    for name in only or keys:
        if count := _write_orders(server, stick, name, keys[name]):
            collected.orders[name] = count
    return collected


def _take_in(ingest: Ingest, stick: Path, trap: str, collected: Collected) -> None:
    replies, visit = Tray(stick, trap, "down"), secrets.token_hex(4)
    for serial, (path, content) in enumerate(Tray(stick, trap, "up")):
        try:
            reply = ingest.reply_to(trap, content, live=False)
        except EnvelopeError as error:
            collected.problems.append(f"{trap}/{path.name}: {error}; the trap still has its own")
            path.replace(path.with_suffix(".set-aside"))
            continue
        path.unlink()  # first, so that a full stick has room for the reply
        replies.put(f"1-reply-{visit}-{serial:08}", reply)
        collected.envelopes[trap] = collected.envelopes.get(trap, 0) + 1


def _write_orders(server: Server, stick: Path, name: str, key: bytes) -> int:
    now = server.clock()
    with server.database.write() as session:
        trap = trap_named(session, name)
        orders = orders_due(session, trap, now, None, live=False)
        unfinished = select(OrderRow).where(
            OrderRow.trap_id == trap.id, OrderRow.state == "received", col(OrderRow.size) > 0
        )
        with_files = [*orders, *map(as_order, session.exec(unfinished))]
    if not with_files:
        return 0
    tray = Tray(stick, name, "down")
    tray.put("2-orders", seal(name, key, Welcome(time=now, orders=orders)))
    for sha256 in {str(order.sha256) for order in with_files if order.size}:
        content = server.images.get(sha256) or b""
        for offset in range(0, len(content), MAX_LOAD_BYTES):
            piece = Piece(sha256, len(content), offset, content[offset : offset + MAX_LOAD_BYTES])
            tray.put(f"3-file-{offset:010}", seal(name, key, Delivery(piece=piece)))
    return len(with_files)
