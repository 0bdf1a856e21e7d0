"""`trapline enrol`, `revoke`, `push` and `collect`."""

from pathlib import Path
from typing import Annotated

import typer

from trapline.cli.options import DEFAULT_DATA, DataFolder
from trapline.cli.output import warn
from trapline.shared.errors import UserError

_BY = "command line"


def enrol(
    name: Annotated[str, typer.Argument(help="Letters, digits, - and _, like orchard-3.")],
    data: DataFolder = DEFAULT_DATA,
    address: Annotated[
        str | None,
        typer.Option(help="This server's host name or IP address, as traps reach it. Needed once."),
    ] = None,
    group: Annotated[str, typer.Option(help="Settings can be pushed to a whole group.")] = "",
    out: Annotated[
        Path | None, typer.Option(help="The file to write; by default NAME.trapline.json.")
    ] = None,
    usb_only: Annotated[bool, typer.Option("--usb-only", help="The trap has no network.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Give a known trap a new key, voiding its old one.")
    ] = False,
    key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Let in a key that a restored server has forgotten."),
    ] = None,
) -> None:
    """Add a trap to the fleet, and write the file that lets it in."""
    from trapline.server.context import Server
    from trapline.server.settings import save_address
    from trapline.server.sync import enrolment
    from trapline.shared.files import write_atomically

    if key is not None:
        _readmit(name, data, group, key, replace=replace)
        return
    path = out or Path(f"{name}.trapline.json")
    if path.is_dir():
        path /= f"{name}.trapline.json"
    if path.exists() and not replace:
        raise UserError(f"{path} exists; choose another with --out, or re-key with --replace")
    with Server.open(data) as server:
        if address is not None and save_address(server.data, address):
            warn("the address is saved; if the server is running, start it again", label="note")
        credentials = enrolment.enrol(
            server,
            name,
            group,
            replace=replace,
            usb_only=usb_only,
            deliver=lambda made: write_atomically(path, made.to_json(), permissions=0o600),
        )
    print(
        f"Enrolled {name}. Its key is in {path}: keep it private, and give it to `trapline flash`."
    )
    if credentials.host is not None and credentials.authority is None:
        warn(
            "this server has no address, so only a trap on this machine can use that file. For a "
            f"trap elsewhere: trapline enrol {name} --replace --address HOST"
        )


def _readmit(name: str, data: Path, group: str, key: Path, *, replace: bool) -> None:
    from trapline.server.context import Server
    from trapline.server.sync import enrolment
    from trapline.shared.sync.credentials import Credentials

    held = Credentials.load(key)
    if held.trap != name:
        raise UserError(f"{key} is the key of {held.trap}, not of {name}")
    with Server.open(data, create=False) as server:
        enrolment.enrol(server, name, group, replace=replace, secret=held.secret)
    print(f"Enrolled {name} with the key that it holds.")


def revoke(name: str, data: DataFolder = DEFAULT_DATA) -> None:
    """Shut a lost or stolen trap out. Its records stay."""
    from trapline.server.context import Server
    from trapline.server.sync import enrolment

    with Server.open(data, create=False) as server:
        enrolment.revoke(server, name)
    print(f"Revoked {name}.")


def push(
    target: Annotated[str, typer.Argument(help="A trap, or a group.")],
    data: DataFolder = DEFAULT_DATA,
    settings: Annotated[
        Path | None, typer.Option(help="TOML to lay over trap.toml, in place of any earlier push.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="A detector bundle's folder.")] = None,
    software: Annotated[Path | None, typer.Option(help="A wheel of trapline.")] = None,
    capture_now: Annotated[bool, typer.Option("--capture-now", help="Take a test shot.")] = False,
    new_card: Annotated[bool, typer.Option("--new-card", help="The card was changed.")] = False,
) -> None:
    """Send traps settings, a model, software or a command. With none, show what was sent."""
    from trapline.server.context import Server
    from trapline.server.sync import orders
    from trapline.shared.bundle import Bundle
    from trapline.shared.settings.trap import parse_table

    with Server.open(data, create=False) as server:
        with server.database.read() as session:
            traps = orders.traps_in(session, target)
        if settings is not None:
            table = parse_table(settings.read_bytes(), str(settings))
            orders.push_settings(server, traps, table, _BY)
        if model is not None:
            orders.push_model(server, traps, Bundle.load(model).pack(), _BY)
        if software is not None:
            orders.push_software(server, traps, software.read_bytes(), software.name, _BY)
        if capture_now:
            orders.command(server, traps, "capture_now", _BY)
        if new_card:
            orders.command(server, traps, "new_card", _BY)
        with server.database.read() as session:
            for trap in traps:
                for order in orders.latest_orders(session, trap):
                    detail = "".join(filter(str.isprintable, order.detail))
                    issued = f"{order.issued:%Y-%m-%d %H:%M}Z"
                    print(
                        f"{trap.name}  {issued}  {order.kind:11}  {order.state}  {detail}".rstrip()
                    )


def collect(
    stick: Annotated[Path, typer.Argument(help="Where the USB stick is mounted.")],
    data: DataFolder = DEFAULT_DATA,
    trap: Annotated[
        list[str] | None, typer.Option(help="Carry settings and models for this trap only.")
    ] = None,
) -> None:
    """Take in what traps left on a USB stick, and prepare it for the next visit."""
    from trapline.server.context import Server
    from trapline.server.sync.collect import collect as collect_from

    with Server.open(data, create=False) as server:
        collected = collect_from(server, stick, trap or ())
    for problem in collected.problems:
        warn(problem)
    for name, count in collected.envelopes.items():
        print(f"{name}: envelopes taken in: {count}")
    for name, count in collected.orders.items():
        print(f"{name}: orders to carry out: {count}")
    print("The stick is ready for the traps.")
