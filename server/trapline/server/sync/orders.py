"""Settings, models, software and commands for traps. Each waits until its trap next calls."""

import io
import json
import re
import secrets
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Literal

from sqlalchemy import update
from sqlmodel import Session, col, func, or_, select

from trapline.server.context import Server
from trapline.server.sync.tables import OrderRow
from trapline.server.tables import CaptureRow, SetupRow, Trap
from trapline.shared.bundle import Bundle
from trapline.shared.errors import UserError
from trapline.shared.settings.trap import MAX_SETTINGS_BYTES, Table, overlaid, trap_settings
from trapline.shared.sync.messages import MAX_PUSHED_BYTES, STANDING_ORDERS, OrderKind

# Files on the trap, which the server can neither see nor choose.
_NEVER_PUSHED = (("server", "credentials"), ("counting", "model"), ("camera", "folder"))


def traps_in(session: Session, name_or_group: str) -> list[Trap]:
    """The trap of that name or, failing that, the enrolled traps of that group."""
    query = select(Trap).where(~col(Trap.imported), col(Trap.revoked_at).is_(None))
    named = or_(col(Trap.name) == name_or_group, col(Trap.group) == name_or_group)
    sound = name_or_group and name_or_group.isprintable()
    traps = session.exec(query.where(named).order_by(col(Trap.name))).all() if sound else []
    if not traps:
        raise UserError(f"no enrolled trap or group is named {name_or_group}")
    return [trap for trap in traps if trap.name == name_or_group] or list(traps)


def push_settings(
    server: Server, traps: Sequence[Trap], table: Table, by: str, *, keep_earlier: bool = False
) -> list[OrderRow]:
    """`table` is laid over each trap's own trap.toml, in place of whatever was pushed before or,
    with `keep_earlier`, on top of it."""
    for section, key in _NEVER_PUSHED:
        if isinstance(table.get(section), dict) and key in table[section]:
            raise UserError(f"{section}.{key} names a file on the trap, so it cannot be pushed")
    receivers: dict[str, list[Trap]] = defaultdict(list)
    with server.database.read() as session:
        for trap in traps:
            whole = overlaid(pushed_settings(session, trap), table) if keep_earlier else table
            text = json.dumps(whole, default=str)  # TOML has times, and JSON has not
            if len(text) > MAX_SETTINGS_BYTES:
                raise UserError(f"the settings are larger than {MAX_SETTINGS_BYTES // 1000} kB")
            # A trap that has not reported its own settings yet judges these for itself.
            if (running := _running_settings(session, trap)) is not None:
                trap_settings(overlaid(running, json.loads(text)), f"on {trap.name}")
            receivers[text].append(trap)
    issued = (_issue(server, same, "settings", by, text) for text, same in receivers.items())
    return list(chain.from_iterable(issued))


def pushed_settings(session: Session, trap: Trap) -> Table:
    """The last that the trap runs or has yet to try."""
    query = select(OrderRow.text).filter_by(trap_id=trap.id, kind="settings")
    alive = col(OrderRow.state).in_(("wanted", "received", "applied"))
    text = session.exec(query.where(alive).order_by(col(OrderRow.id).desc()).limit(1)).first()
    return dict(json.loads(text or "{}"))


def push_model(server: Server, traps: Sequence[Trap], packed: bytes, by: str) -> list[OrderRow]:
    """`packed` is a detector's bundle, as `Bundle.pack` gives it."""
    with tempfile.TemporaryDirectory() as folder:
        manifest = Bundle.unpack(packed, Path(folder)).manifest
    if manifest.kind != "detector":
        raise UserError(f"{manifest.name} is a {manifest.kind}, and traps run only detectors")
    name = "".join(filter(str.isprintable, manifest.name[:200]))
    return _issue(server, traps, "model", by, name, _stored(server, packed), len(packed))


def push_software(
    server: Server, traps: Sequence[Trap], wheel: bytes, filename: str, by: str
) -> list[OrderRow]:
    named_so = re.fullmatch(r"trapline-[\w.+!]{1,40}-py3-none-any\.whl", filename, re.ASCII)
    if not named_so or not zipfile.is_zipfile(io.BytesIO(wheel)):
        raise UserError(
            f"{filename} is not a wheel of trapline, like trapline-1.0-py3-none-any.whl"
        )
    return _issue(server, traps, "software", by, filename, _stored(server, wheel), len(wheel))


def command(
    server: Server, traps: Sequence[Trap], kind: Literal["capture_now", "new_card"], by: str
) -> list[OrderRow]:
    return _issue(server, traps, kind, by)


def request_frame(server: Server, capture: CaptureRow, by: str) -> OrderRow:
    if capture.frame_sha256 is None:
        raise UserError("the trap did not keep that frame")
    with server.database.read() as session:
        trap = session.get_one(Trap, capture.trap_id)
    text = f"capture {capture.number}"
    return _issue(server, [trap], "send_frame", by, text, capture.frame_sha256)[0]


def latest_orders(session: Session, trap: Trap) -> list[OrderRow]:
    """The newest of each kind."""
    newest = (
        select(func.max(OrderRow.id)).where(OrderRow.trap_id == trap.id).group_by(OrderRow.kind)
    )
    query = select(OrderRow).where(col(OrderRow.id).in_(newest))
    return list(session.exec(query.order_by(col(OrderRow.id))))


def _running_settings(session: Session, trap: Trap) -> Table | None:
    query = select(SetupRow.settings_json).where(SetupRow.trap_id == trap.id)
    latest = session.exec(query.order_by(col(SetupRow.time).desc())).first()
    return None if latest is None else dict(json.loads(latest))


def _stored(server: Server, content: bytes) -> str:
    if len(content) > MAX_PUSHED_BYTES:
        raise UserError(f"the file is larger than {MAX_PUSHED_BYTES >> 20} MiB")
    return server.images.put(content)


def _issue(
    server: Server,
    traps: Sequence[Trap],
    kind: OrderKind,
    by: str,
    text: str = "",
    sha256: str | None = None,
    size: int = 0,
) -> list[OrderRow]:
    for trap in traps:
        if trap.imported or trap.revoked_at is not None:
            raise UserError(f"{trap.name} is not an enrolled trap, so it cannot be sent anything")
    with server.database.write() as session:
        # A second press of a button must not start a second card.
        waiting = update(OrderRow).where(
            col(OrderRow.trap_id).in_([trap.id for trap in traps]),
            col(OrderRow.kind) == kind,
            col(OrderRow.state) == "wanted",
        )
        if kind not in STANDING_ORDERS:
            waiting = waiting.where(col(OrderRow.sha256) == sha256)
        session.execute(waiting.values(state="replaced"))
        orders = [
            OrderRow(
                token=secrets.token_hex(8),
                trap_id=trap.id,
                kind=kind,
                text=text,
                sha256=sha256,
                size=size,
                issued=server.clock(),
                issued_by=by,
            )
            for trap in traps
        ]
        session.add_all(orders)
    return orders
