"""What identification is waiting for."""

from pydantic import BaseModel
from sqlmodel import Session, col, func, select

from trapline.server.context import Server
from trapline.server.identify.models import encoder_folder
from trapline.server.identify.tables import UNRESOLVED, Download, Identification
from trapline.server.tables import IndividualRow
from trapline.shared.identification.encoder_weights import SMALL, EncoderSpec, find_weights

MOST_COUNTED = 1000  # beyond this, counting them would slow every page that says so


class EncoderStatus(BaseModel):
    name: str
    megabytes: int
    installed: bool
    percent: int | None  # while it is being downloaded
    problem: str


def encoder_status(server: Server, session: Session, spec: EncoderSpec) -> EncoderStatus:
    download = session.get(Download, spec.name)
    if download is None:
        download = Download(encoder=spec.name, percent=100)
        installed = find_weights(spec, encoder_folder(server)) is not None
    else:
        installed = download.percent == 100 and not download.problem
    return EncoderStatus(
        name=spec.name,
        megabytes=spec.megabytes,
        installed=installed,
        percent=None if download.problem or download.percent == 100 else download.percent,
        problem=download.problem,
    )


def queued(session: Session) -> int:
    """How many individuals the models have still to look at, up to MOST_COUNTED."""
    due = select(Identification.due).where(col(Identification.due).is_not(None))
    new = select(IndividualRow.id).where(
        UNRESOLVED,
        IndividualRow.resolved_revision == -1,
        col(IndividualRow.crop_sha256).is_not(None),
    )
    counts = (
        select(func.count()).select_from(q.limit(MOST_COUNTED).subquery()) for q in (due, new)
    )
    return min(sum(session.exec(count).one() for count in counts), MOST_COUNTED)


def waiting(server: Server, session: Session) -> str:
    """A line for the dashboard, to link to /identification. Empty unless a person must act."""
    if not (count := queued(session)) or encoder_status(server, session, SMALL).installed:
        return ""
    insects = f"{count:,}{' or more' if count == MOST_COUNTED else ''} insects are counted and wait"
    if count == 1:
        insects = "1 insect is counted and waits"
    return f"{insects} to be identified: the encoder ({SMALL.megabytes} MB) is not installed yet."
