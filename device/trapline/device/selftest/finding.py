"""One line of a self-test."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    part: str
    verdict: Literal["ok", "warn", "fail"]  # a trap that fails should not be left
    detail: str
    mend: str = ""
