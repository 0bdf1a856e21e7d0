"""Fetches an encoder's weights once an admin has asked, and notes how far it has come."""

import io
from typing import Any

from sqlalchemy import update
from sqlmodel import Session, col, select
from tqdm import tqdm

from trapline.server.context import Server
from trapline.server.identify.models import encoder_folder
from trapline.server.identify.tables import Download
from trapline.shared.errors import UserError
from trapline.shared.identification.encoder_weights import (
    EncoderSpec,
    encoder_named,
    fetch_weights,
)


def ask_for(session: Session, spec: EncoderSpec) -> None:
    session.merge(Download(encoder=spec.name, percent=0, problem=""))


def download_wanted(server: Server) -> int:
    with server.database.read() as session:
        query = select(Download.encoder).where(Download.problem == "", Download.percent < 100)
        wanted = session.exec(query).all()
    for name in wanted:
        _download(server, encoder_named(name))
    return len(wanted)


def _download(server: Server, spec: EncoderSpec) -> None:
    row = col(Download.encoder) == spec.name

    def note(**columns: object) -> None:
        with server.database.write() as session:
            session.execute(update(Download).where(row).values(columns))

    class Progress(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            options |= {"file": io.StringIO(), "disable": False, "mininterval": 1}
            super().__init__(**options)

        def display(self, *_: object, **__: object) -> None:
            note(percent=min(99, int(self.n / spec.megabytes / 10**4)))

    try:
        fetch_weights(spec, encoder_folder(server), Progress)
    except UserError as error:
        note(problem=str(error))
    else:
        note(percent=100)
