"""Reads `Series` from a server's database."""

import sys
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Select, and_, extract, func, select
from sqlmodel import Session, col

from trapline.server.analysis.arrays import Integers
from trapline.server.analysis.effort import Captures
from trapline.server.analysis.missing import missing_days
from trapline.server.analysis.series import Arrivals, Series
from trapline.server.analysis.zeitgeber import DAY_S, EPOCH_ORDINAL
from trapline.server.context import Server
from trapline.server.selection import Placement, Selection, placements
from trapline.server.tables import COUNTED, EFFORT, CaptureRow, IndividualRow
from trapline.server.taxa import load_taxonomy
from trapline.shared.taxonomy.tree import Taxonomy

# Captures before and after the chosen days tell the usual interval, even for weekly photos.
_CONTEXT = timedelta(days=40)
_ROWS_AT_ONCE = 5000


def open_season(data: Path | str, **selection: Any) -> tuple[list[Series], Taxonomy]:
    """For notebooks: `open_season("trapline-data", mode="moth", first="2026-06-01")`."""
    if unknown := selection.keys() - Selection.model_fields.keys():
        raise TypeError(f"cannot select by {min(unknown)}")
    with Server.open(Path(data), create=False) as server, server.database.read() as session:
        return load_season(session, Selection(**selection), server.clock()), load_taxonomy(session)


def load_season(
    session: Session,
    selection: Selection,
    now: datetime,
    progress: Callable[[int, int], None] = lambda *_: None,
) -> list[Series]:
    """One series for each deployment with records. `progress` gets traps done and their number."""
    traps, taxa = selection.traps(session), selection.taxa(session)
    season = []
    for done, trap in enumerate(traps):
        progress(done, len(traps))
        for placement in placements(session, trap, selection.mode):
            series = load_series(session, placement, selection, now)
            if len(series.captures.day) or len(series.arrivals.day) or series.missing:
                season.append(series if taxa is None else series.only(taxa))
    return season


def load_series(
    session: Session, placement: Placement, selection: Selection, now: datetime
) -> Series:
    """With every taxon. The arrivals are in order of day, time and id."""
    time_s, day, usable, card, series_id = _columns(
        session,
        select(
            extract("epoch", col(CaptureRow.time)),
            extract("epoch", col(CaptureRow.day)),
            EFFORT,
            func.coalesce(col(CaptureRow.card), 0),
            col(CaptureRow.series_id),
        )
        .where(placement.holds(CaptureRow), ~col(CaptureRow.test), _near(selection))
        .order_by(col(CaptureRow.time), col(CaptureRow.id)),
        *(float, int, bool, int, int),
    )
    # Cards are numbered within a series, and a new series starts its count afresh.
    captures = Captures(time_s, _ordinals(day), usable, series_id << 32 | card)

    first_seen_s, day, already_there, taxon = _columns(
        session,
        select(
            extract("epoch", col(IndividualRow.first_seen)),
            extract("epoch", col(IndividualRow.day)),
            col(IndividualRow.already_there),
            col(IndividualRow.taxon),
        )
        .where(placement.holds(IndividualRow), COUNTED, selection.on_days(IndividualRow))
        .order_by(col(IndividualRow.day), col(IndividualRow.first_seen), col(IndividualRow.id)),
        *(float, int, bool, object),
    )
    arrivals = Arrivals(first_seen_s, _ordinals(day), already_there, taxon)
    series = Series.of(placement.trap.name, placement.mode, placement.site, captures, arrivals)
    series = replace(series, missing=missing_days(session, placement, selection, series, now))
    return series.between(selection.first, selection.last)


def _near(selection: Selection) -> ColumnElement[bool]:
    taken, bounds = col(CaptureRow.time), []
    if selection.first:
        bounds.append(taken >= datetime.combine(selection.first - _CONTEXT, time(), UTC))
    if selection.last:
        bounds.append(taken < datetime.combine(selection.last + _CONTEXT, time(), UTC))
    return and_(True, *bounds)


def _columns(session: Session, query: Select[*tuple[Any, ...]], *types: type) -> list[Any]:
    """As arrays, which take a tenth of the memory that all of the rows at once would."""
    parts: list[list[Any]] = [[np.zeros(0, kind)] for kind in types]
    rows = session.connection().execute(query.execution_options(yield_per=_ROWS_AT_ONCE))
    for some in rows.partitions():
        for part, kind, cells in zip(parts, types, zip(*some, strict=True), strict=True):
            # One string for each name, not one for each insect.
            part.append(np.array(list(map(sys.intern, cells)) if kind is object else cells, kind))
    return [np.concatenate(part) for part in parts]


def _ordinals(midnights_s: Integers) -> Integers:
    return midnights_s // DAY_S + EPOCH_ORDINAL
