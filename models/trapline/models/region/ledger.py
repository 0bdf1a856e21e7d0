"""What a run has learnt so far, on disk, so that it can be stopped and its memory stays flat."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

FILE_NAME = ".progress.sqlite"
KEPT = "kept"

_TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS reply (url TEXT PRIMARY KEY, body BLOB);
CREATE TABLE IF NOT EXISTS photo (
    url TEXT PRIMARY KEY, species, occurrence, licence, creator, source,
    outcome, file, sha256, likeness
);
CREATE INDEX IF NOT EXISTS photo_species ON photo (species);
CREATE INDEX IF NOT EXISTS photo_sha256 ON photo (sha256);
CREATE TEMP TABLE occurrence (id TEXT PRIMARY KEY, species, adult, recorder) WITHOUT ROWID;
CREATE TEMP TABLE candidate (url, species, occurrence, licence, creator, source, shuffled);
"""


class Candidate(NamedTuple):
    url: str
    species: str
    occurrence: str
    licence: str  # as the archive gives it
    creator: str
    source: str  # the photo's page


class Kept(NamedTuple):
    file: str
    likeness: bytes
    candidate: Candidate


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._database = sqlite3.connect(folder / FILE_NAME)
        self._database.executescript(_TABLES)

    def close(self) -> None:
        self._database.close()

    def reply(self, url: str) -> bytes | None:
        row = self._database.execute("SELECT body FROM reply WHERE url = ?", [url]).fetchone()
        return row[0] if row else None

    def keep_reply(self, url: str, body: bytes) -> None:
        with self._database:
            self._database.execute("INSERT OR IGNORE INTO reply VALUES (?, ?)", [url, body])

    def add_occurrences(self, rows: Iterable[tuple[str, str, bool, str]]) -> None:
        """Each with its id, its species, whether it may be an adult, and who recorded it."""
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO occurrence VALUES (?, ?, ?, ?)", rows)

    def occurrence(self, occurrence_id: str) -> tuple[str, bool, str] | None:
        query = "SELECT species, adult, recorder FROM occurrence WHERE id = ?"
        row = self._database.execute(query, [occurrence_id]).fetchone()
        return (row[0], bool(row[1]), row[2]) if row else None

    def add_candidates(self, candidates: Iterable[Candidate]) -> int:
        """Gives how many were dropped for sharing an address.

        One picture under several species is a placeholder or a drawer, so no species keeps it.
        """
        rows = ((*c, hashlib.sha256(c.url.encode()).digest()[:8]) for c in candidates)
        with self._database as database:
            database.executemany("INSERT INTO candidate VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            shared = database.execute(
                """DELETE FROM candidate WHERE rowid NOT IN (
                    SELECT min(rowid) FROM candidate GROUP BY url HAVING count(DISTINCT species) = 1
                )"""
            )
            database.execute("CREATE INDEX temp.candidate_species ON candidate (species)")
        return shared.rowcount

    def untried(self, species: str) -> list[Candidate]:
        """In a fixed random order, but one photo of every specimen before a second of any."""
        query = """
            SELECT url, species, occurrence, licence, creator, source FROM (
                SELECT *, row_number() OVER (PARTITION BY occurrence ORDER BY rowid) AS nth
                FROM candidate WHERE species = ?
            ) WHERE url NOT IN (SELECT url FROM photo) ORDER BY nth, shuffled"""
        return [Candidate(*row) for row in self._database.execute(query, [species])]

    def note(
        self,
        photo: Candidate,
        outcome: str,
        file: str = "",
        sha256: str = "",
        likeness: bytes = b"",
    ) -> None:
        with self._database:
            self._database.execute(
                "INSERT OR REPLACE INTO photo VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [*photo, outcome, file, sha256, likeness],
            )

    def forget(self, photo: Candidate) -> None:
        with self._database:
            self._database.execute("DELETE FROM photo WHERE url = ?", [photo.url])

    def kept(self, species: str | None = None) -> Iterator[Kept]:
        if species is None:
            return self._photos("outcome = ?", KEPT)
        return self._photos("outcome = ? AND species = ?", KEPT, species)

    def with_content(self, sha256: str) -> list[Kept]:
        """Every photo that had these bytes. Its `file` is empty unless it was kept."""
        return list(self._photos("sha256 = ?", sha256))

    def outcomes(self) -> Counter[str]:
        query = "SELECT outcome, count(*) FROM photo GROUP BY outcome"
        return Counter(dict(self._database.execute(query)))

    def _photos(self, condition: str, *values: str) -> Iterator[Kept]:
        query = f"""SELECT file, likeness, url, species, occurrence, licence, creator, source
                    FROM photo WHERE {condition} ORDER BY file"""
        for file, likeness, *candidate in self._database.execute(query, values):
            yield Kept(file, likeness, Candidate(*candidate))
