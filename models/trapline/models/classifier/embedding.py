"""Embedding many photos: on every core, and with a cache for runs that may be repeated."""

import hashlib
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

from trapline.shared.errors import UserError
from trapline.shared.identification.encoder import MIN_CROP_PX, RECIPE, SIDE_PX, Encode, Encoder
from trapline.shared.identification.encoder_weights import SMALL, EncoderSpec, fetch_weights
from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.picture import DamagedPhotoError, Picture

Result = TypeVar("Result")


def open_encoder(
    spec: EncoderSpec, folder: Path | None = None, cache: Path | None = None
) -> Encode:
    """Downloads its weights, unless they are in `folder` or have been fetched before."""
    encoder = Encoder(spec, fetch_weights(spec, folder))
    return CachedEncoder(encoder, f"{spec.name} {RECIPE}", cache) if cache else encoder


def public_data_encoder() -> Encode:
    """For the bundled heads and their benchmarks, which share the cache TRAPLINE_EMBEDDINGS."""
    cache = os.environ.get("TRAPLINE_EMBEDDINGS")
    return open_encoder(SMALL, cache=Path(cache) if cache else None)


def each_photo(
    paths: Sequence[Path], look: Callable[[Path, Image], Result]
) -> Iterator[Result | DamagedPhotoError]:
    """In order. One thread for each photo keeps the cores busier than several for one would."""

    def one(path: Path) -> Result | DamagedPhotoError:
        try:
            return look(path, Picture.open(path, MIN_CROP_PX).pixels(2 * SIDE_PX))
        except DamagedPhotoError as error:
            return error

    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        yield from pool.map(one, paths)
    finally:
        pool.shutdown(cancel_futures=True)


class CachedEncoder:
    """Keeps each view's embedding in a SQLite file, under the hash of its pixels."""

    def __init__(self, encode: Encode, encoder_name: str, path: Path) -> None:
        self._encode = encode
        self._name = encoder_name
        self._lock = threading.Lock()
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._file = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
            self._file.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS views (key TEXT PRIMARY KEY, vector BLOB)"
            )
        except sqlite3.Error as error:
            raise UserError(f"{path} cannot be the cache: {error}") from None

    def __call__(self, views: Sequence[Image]) -> Floats:
        return np.array([self._embedding(view) for view in views])

    def _embedding(self, view: Image) -> Floats:
        key = f"{self._name} {hashlib.blake2b(view.tobytes(), digest_size=16).hexdigest()}"
        with self._lock:
            kept = self._file.execute("SELECT vector FROM views WHERE key = ?", [key]).fetchone()
        if kept:
            return np.frombuffer(kept[0], "<f2")
        vector: Floats = self._encode([view])[0].astype("<f2")
        with self._lock:
            self._file.execute("REPLACE INTO views VALUES (?, ?)", [key, vector.tobytes()])
        return vector
