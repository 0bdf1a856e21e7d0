"""What is wrong with the trap at this moment."""

import logging

from trapline.shared.health import Fault, FaultKind

_log = logging.getLogger(__name__)
_MAX_DETAIL = 500


class Faults:
    def __init__(self) -> None:
        self._details: dict[tuple[FaultKind, str], str] = {}

    def note(self, kind: FaultKind, detail: str | None, *, part: str = "") -> None:
        """Raise a fault or, given no detail, clear it. `part` tells faults of one kind apart."""
        if detail is None:
            self._details.pop((kind, part), None)
            return
        if (kind, part) not in self._details:
            _log.warning("%s: %s", kind, detail)
        self._details[kind, part] = detail[:_MAX_DETAIL]

    def causes(self) -> frozenset[tuple[FaultKind, str]]:
        """Changes when a fault comes or goes, but not when its figures do."""
        return frozenset(self._details)

    def current(self) -> tuple[Fault, ...]:
        return tuple(Fault(kind, detail) for (kind, _), detail in sorted(self._details.items()))
