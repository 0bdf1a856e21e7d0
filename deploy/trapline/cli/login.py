"""`trapline login`."""

from typing import Annotated

import typer

from trapline.cli.options import DEFAULT_DATA, DataFolder


def login(
    name: Annotated[str | None, typer.Argument(help="A user; by default the first admin.")] = None,
    data: DataFolder = DEFAULT_DATA,
    url: Annotated[
        str | None, typer.Option(help="The dashboard's address, if it is not on this machine.")
    ] = None,
) -> None:
    """Print a link that logs in, for when a password is forgotten."""
    from trapline.server.access.links import login_link
    from trapline.server.context import Server

    with Server.open(data, create=False) as server:
        print(login_link(server, url or f"http://127.0.0.1:{server.settings.port}", name))
