"""Crops, previews, frames and pushed files, each kept under the SHA-256 of its content."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically

_SHA256 = re.compile(r"[0-9a-f]{64}")


class ImageStore:
    def __init__(self, url: str, options: Mapping[str, Any] | None = None) -> None:
        try:
            self._files, self._root = fsspec.url_to_fs(url, **(options or {}))
        except (ImportError, ValueError) as error:
            raise UserError(f"images: {error}") from None

    def put(self, content: bytes) -> str:
        """Store `content` durably, once, and give its hash."""
        sha256 = hashlib.sha256(content).hexdigest()
        if sha256 not in self:
            if isinstance(self._files, LocalFileSystem):
                write_atomically(Path(self._path(sha256)), content)
            else:  # an object store shows an object only when it is whole
                self._files.pipe_file(self._path(sha256), content)
        return sha256

    def get(self, sha256: str) -> bytes | None:
        """The content, or None if it has not arrived or `sha256` is no hash."""
        if not _SHA256.fullmatch(sha256):
            return None
        try:
            content: bytes = self._files.cat_file(self._path(sha256))
        except FileNotFoundError:
            return None
        return content

    def delete(self, sha256: str) -> None:
        if sha256 in self:
            self._files.rm_file(self._path(sha256))

    def __contains__(self, sha256: str) -> bool:
        return bool(_SHA256.fullmatch(sha256) and self._files.exists(self._path(sha256)))

    def __iter__(self) -> Iterator[str]:
        for prefix in range(256):
            self._files.invalidate_cache()
            for path in self._files.find(f"{self._root}/{prefix:02x}"):
                if _SHA256.fullmatch(name := path.rpartition("/")[2]):
                    yield name

    def _path(self, sha256: str) -> str:
        return f"{self._root}/{sha256[:2]}/{sha256}"
