"""Crops, previews, frames and pushed files, each kept under the SHA-256 of its content."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically

_SHA256 = re.compile(r"[0-9a-f]{64}")
_SIDE_BY_SIDE = ThreadPoolExecutor(8, "images")  # each mostly waits for a disk or a network


def browsers_show(file_name: str) -> bool:
    """They show no TIFF, and not all of them turn a PNG upright."""
    return not file_name.lower().endswith((".tif", ".tiff", ".png"))


class ImageStore:
    def __init__(self, url: str, options: Mapping[str, Any] | None = None) -> None:
        try:
            # Other processes write here too, so a remembered listing would go stale.
            self._files, self._root = fsspec.url_to_fs(
                url, **{"use_listings_cache": False, **(options or {})}
            )
        except ImportError as error:
            lacking = (
                "S3 needs the 's3' extra: install trapline[s3]" if "s3fs" in str(error) else error
            )
            raise UserError(f"images: {lacking}") from None
        except ValueError as error:
            raise UserError(f"images: {error}") from None
        self._is_folder = isinstance(self._files, LocalFileSystem)

    def reach(self) -> None:
        """Make sure that it answers, and make the bucket if there is none."""
        try:
            if not self._files.exists(self._root):
                self._files.makedirs(self._root, exist_ok=True)
        except Exception as error:  # each store's library has errors of its own
            raise UserError(f"cannot reach the image store: {error}") from None

    def put(self, content: bytes) -> str:
        """Store `content` durably, once, and give its hash."""
        sha256 = hashlib.sha256(content).hexdigest()
        if not self._is_folder:  # an object shows only when whole, and asking first costs as much
            self._files.pipe_file(self._path(sha256), content)
        elif sha256 not in self:
            write_atomically(Path(self._path(sha256)), content)
        return sha256

    def put_all(self, contents: Iterable[bytes]) -> list[str]:
        return list(_SIDE_BY_SIDE.map(self.put, contents))

    def get(self, sha256: str) -> bytes | None:
        """The content, or None if it has not arrived or `sha256` is no hash."""
        if not _SHA256.fullmatch(sha256):
            return None
        try:
            content: bytes = self._files.cat_file(self._path(sha256))
        except FileNotFoundError:
            return None
        return content

    def get_all(self, hashes: Iterable[str]) -> list[bytes | None]:
        return list(_SIDE_BY_SIDE.map(self.get, hashes))

    def delete(self, sha256: str) -> None:
        if sha256 in self:
            self._files.rm_file(self._path(sha256))

    def __contains__(self, sha256: str) -> bool:
        return bool(_SHA256.fullmatch(sha256) and self._files.exists(self._path(sha256)))

    def __iter__(self) -> Iterator[str]:
        for prefix in range(256):
            yield from self._starting_with(prefix)

    def missing_from(self, other: "ImageStore") -> Iterator[str]:
        """By listing both, which is far quicker than asking after each."""
        for prefix in range(256):
            if ours := self._starting_with(prefix):
                yield from ours - other._starting_with(prefix)

    def _starting_with(self, prefix: int) -> set[str]:
        names = (path.rpartition("/")[2] for path in self._files.find(f"{self._root}/{prefix:02x}"))
        return set(filter(_SHA256.fullmatch, names))

    def _path(self, sha256: str) -> str:
        return f"{self._root}/{sha256[:2]}/{sha256}"
