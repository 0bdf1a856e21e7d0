"""The classifiers and encoders of a server, each opened once."""

from collections.abc import Callable, Sequence
from pathlib import Path

from sqlmodel import Session, col, select

from trapline.server.context import Server
from trapline.server.identify.tables import ChecklistRow, Download, HeadRow
from trapline.shared.errors import UserError
from trapline.shared.identification.classifier import (
    GROUPS,
    MOTH_SPECIES,
    Classifier,
    bundled,
    unpack,
)
from trapline.shared.identification.encoder import Encode, Encoder
from trapline.shared.identification.encoder_weights import EncoderSpec, fetch_weights, find_weights
from trapline.shared.taxonomy.tree import Taxon, Taxonomy

OpenEncoder = Callable[[Server, EncoderSpec], Encode | None]


def open_installed(server: Server, spec: EncoderSpec) -> Encode | None:
    """None while its weights are absent. Nothing is downloaded until an admin asks."""
    with server.database.read() as session:
        download = session.get(Download, spec.name)
    if download and (download.problem or download.percent < 100):
        return None
    try:
        weights = (fetch_weights if download else find_weights)(spec, encoder_folder(server))
        return Encoder(spec, weights, server.settings.identify.threads) if weights else None
    except UserError as error:
        with server.database.write() as session:
            session.merge(Download(encoder=spec.name, problem=str(error)))
        return None


def encoder_folder(server: Server) -> Path | None:
    folder = server.settings.identify.encoder_folder
    return folder and server.data / folder


class Models:
    def __init__(
        self,
        server: Server,
        first_stages: Sequence[Classifier] = (),
        open_encoder: OpenEncoder = open_installed,
    ) -> None:
        self._first_stages = first_stages
        self._server = server
        self._open_encoder = open_encoder
        self._encoders: dict[EncoderSpec, Encode] = {}
        self._own: dict[str, Classifier] = {}
        self._checklists: dict[int, Taxonomy] = {}

    @property
    def first_stages(self) -> Sequence[Classifier]:
        return self._first_stages or [bundled(GROUPS), bundled(MOTH_SPECIES)]

    def encoder(self, spec: EncoderSpec) -> Encode | None:
        if spec not in self._encoders and (opened := self._open_encoder(self._server, spec)):
            self._encoders[spec] = opened
        return self._encoders.get(spec)

    def stages(self, session: Session, mode: str) -> list[Classifier]:
        """The bundled heads, then the server's own for this mode if one is in use."""
        own = select(HeadRow.sha256).where(HeadRow.mode == mode, col(HeadRow.in_use))
        return [*self.first_stages, *(self._head(sha) for sha in session.exec(own) if sha)]

    def checklist(self, session: Session, checklist_id: int | None) -> Taxonomy | None:
        if checklist_id is None:
            return None
        if checklist_id not in self._checklists:
            names = session.get_one(ChecklistRow, checklist_id).names
            self._checklists[checklist_id] = Taxonomy(Taxon(name, "species") for name in names)
        return self._checklists[checklist_id]

    def _head(self, sha256: str) -> Classifier:
        if sha256 not in self._own:
            if (packed := self._server.images.get(sha256)) is None:
                raise UserError("the head in use is missing from the image store: switch it off")
            self._own[sha256] = unpack(packed, self._server.settings.identify.threads)
        return self._own[sha256]
