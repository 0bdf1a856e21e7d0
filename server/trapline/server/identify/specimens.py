"""An individual's crops, and the embedding that is made from them once and kept."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import numpy as np
from sqlmodel import Session, col, select

from trapline.server.context import Server
from trapline.server.database import insert_into
from trapline.server.identify.tables import Embedding
from trapline.server.tables import IndividualRow
from trapline.shared.identification.encoder import MIN_CROP_PX, RECIPE, VIEWS, Encode, embed
from trapline.shared.identification.encoder_weights import EncoderSpec
from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.picture import DamagedPhotoError, EncodedPicture


def best_crops(server: Server, row: IndividualRow) -> list[Image]:
    """As many of those that have arrived as the encoder looks at."""
    crops: list[Image] = []
    for crop in row.record.crops:
        if len(crops) < VIEWS and (content := server.images.get(crop.sha256)):
            with suppress(DamagedPhotoError):
                crops.append(EncodedPicture(content, MIN_CROP_PX).pixels())
    return crops


def kept_embeddings(session: Session, ids: Collection[int], spec: EncoderSpec) -> dict[int, Floats]:
    query = select(Embedding.individual_id, Embedding.vector).where(
        col(Embedding.individual_id).in_(ids), Embedding.encoder == key_of(spec)
    )
    return {one: np.frombuffer(vector, "<f2") for one, vector in session.exec(query)}


def embed_and_keep(
    server: Server, crops: Mapping[int, Sequence[Image]], spec: EncoderSpec, encode: Encode
) -> dict[int, Floats]:
    if not crops:
        return {}
    made = dict(zip(crops, embed(encode, list(crops.values())).astype("<f2"), strict=True))
    rows = [
        {"individual_id": one, "encoder": key_of(spec), "vector": vector.tobytes()}
        for one, vector in made.items()
    ]
    with server.database.write() as session:
        session.execute(insert_into(session, Embedding).on_conflict_do_nothing(), rows)
    return made


def lengths_mm(rows: Sequence[IndividualRow]) -> Floats:
    return np.array([row.length_mm or np.nan for row in rows])


def key_of(spec: EncoderSpec) -> str:
    return f"{spec.name} {RECIPE}"
