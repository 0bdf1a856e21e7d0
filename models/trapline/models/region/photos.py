"""Fills a species' folder with photos that are whole, large enough, and all different."""

import hashlib
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from trapline.models.region.fetching import Fetcher, RefusedError, UnavailableError
from trapline.models.region.ledger import KEPT, Candidate, Ledger
from trapline.shared.files import write_atomically
from trapline.shared.vision.picture import DamagedPhotoError, EncodedPicture

THUMBNAIL_PX = 128  # on the shorter side
SAVED_SIDE_PX = 768
_AT_ONCE = 4
_LIKENESS_SIDE = 16
_SAME_WITHIN_BITS = 16  # of 256


@dataclass(frozen=True)
class _Photo:
    sha256: str  # of the file as it was served
    likeness: bytes
    jpeg: bytes


def fill_folder(
    species: str, cap: int, out: Path, fetcher: Fetcher, ledger: Ledger
) -> Counter[str]:
    """Gives the failures that a later run will try again, by cause."""
    for photo in list(ledger.kept(species)):
        if not (out / photo.file).exists():
            ledger.note(photo.candidate, "deleted from its folder")
    likenesses = [photo.likeness for photo in ledger.kept(species)]
    untried = iter(ledger.untried(species))
    unavailable: Counter[str] = Counter()
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        # Never more at once than are still needed, so nothing is fetched only to be thrown away.
        while batch := list(islice(untried, max(0, min(_AT_ONCE, cap - len(likenesses))))):
            fetches = [pool.submit(_fetch, fetcher, candidate.url) for candidate in batch]
            for candidate, fetch in zip(batch, fetches, strict=True):
                try:
                    fetched = fetch.result()
                except UnavailableError as error:
                    unavailable[str(error)] += 1
                except RefusedError as error:
                    ledger.note(candidate, str(error))
                else:
                    if _keep(candidate, fetched, likenesses, out, ledger):
                        likenesses.append(fetched.likeness)
    return unavailable


def _fetch(fetcher: Fetcher, url: str) -> _Photo:
    content = fetcher.get(url)
    try:
        picture = EncodedPicture(content)
        if min(picture.width, picture.height) < THUMBNAIL_PX:
            raise RefusedError("thumbnail")
        jpeg = picture.jpeg(SAVED_SIDE_PX)
    except DamagedPhotoError:
        raise RefusedError("not a whole photo") from None
    return _Photo(hashlib.sha256(content).hexdigest(), _likeness(jpeg), jpeg)


def _likeness(jpeg: bytes) -> bytes:
    """The signs of the broadest cosine terms, which outlast resizing and recompression."""
    grey = cv2.cvtColor(EncodedPicture(jpeg).pixels(), cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey, (64, 64), interpolation=cv2.INTER_AREA).astype(np.float32)
    terms = cv2.dct(small)[:_LIKENESS_SIDE, :_LIKENESS_SIDE]
    return np.packbits(terms > np.median(np.asarray(terms, float))).tobytes()


def _keep(
    candidate: Candidate, photo: _Photo, likenesses: list[bytes], out: Path, ledger: Ledger
) -> bool:
    same_bytes = ledger.with_content(photo.sha256)
    for other in same_bytes:
        if other.file and other.candidate.species != candidate.species:  # a placeholder
            ledger.note(other.candidate, "duplicate", sha256=photo.sha256)
            (out / other.file).unlink(missing_ok=True)
    bits = int.from_bytes(photo.likeness)
    differences = ((bits ^ int.from_bytes(other)).bit_count() for other in likenesses)
    if same_bytes or any(difference <= _SAME_WITHIN_BITS for difference in differences):
        ledger.note(candidate, "duplicate", sha256=photo.sha256)
        return False
    folder = re.sub(r"[^\w -]", "_", candidate.species)
    file = f"{folder}/{photo.sha256[:16]}.jpg"
    write_atomically(out / file, photo.jpeg)
    ledger.note(candidate, KEPT, file, photo.sha256, photo.likeness)
    return True
