"""Everything that the analysis page shows, worked out in one go."""

from collections import Counter
from collections.abc import Callable
from datetime import date, datetime
from functools import cache
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from trapline.server.analysis.diversity import Richness, accumulation, richness
from trapline.server.analysis.loading import load_season
from trapline.server.analysis.ordination import MIN_BINS, MIN_TAXA, ordinate
from trapline.server.analysis.rates import Catch, capture_rate, catch, catch_by_trap, seasonal_curve
from trapline.server.analysis.rhythm import Profiles, actogram, daily_profiles
from trapline.server.analysis.series import Series, trap_days
from trapline.server.analysis.zeitgeber import Timescale
from trapline.server.context import Server
from trapline.server.selection import Selection
from trapline.server.taxa import load_taxonomy
from trapline.server.web import analysis_charts as charts
from trapline.server.web.charts import Chart
from trapline.server.web.fields import Line
from trapline.server.web.slow_work import Report
from trapline.shared.records import ModeName
from trapline.shared.taxonomy.tree import INSECTA, Rank, Taxonomy

MAX_COMPARED = 8  # as many as the charts have colours
MIN_ARRIVALS = 10  # for a taxon's rhythm to be worth drawing
_DAILY_UP_TO_DAYS = 120


class Question(Selection):
    rank: Literal["order", "family", "genus"] | None = Field(
        None, description="Pool names at this rank; by default they are as identified"
    )
    timescale: Timescale = "warped"
    compare: tuple[Line, ...] = Field(
        (), max_length=MAX_COMPARED, description="Taxa to compare; by default the most caught"
    )


class TrapResult(BaseModel):
    trap: str
    catch: Catch
    taxa: int


class TaxonResult(BaseModel):
    taxon: str  # "" for those not identified
    rank: str | None
    individuals: int
    compared: bool


class Analysis(BaseModel):
    as_of: datetime
    mode: ModeName
    simulated: bool
    first: date
    last: date
    timescale: Timescale  # the clock's wherever the sun's times are not known
    catch: Catch
    richness: Richness
    traps: list[TrapResult]
    taxa: list[TaxonResult]
    charts: dict[str, Chart]  # by id; one that the data cannot support is left out


def analyse(server: Server, question: Question, report: Report) -> Analysis | None:
    """None where nothing was recorded. Modes are never pooled: their hours are not alike."""
    with server.database.read() as session:
        traps = question.traps(session)
        # Reading is about four fifths of the work.
        found = load_season(session, question, server.clock(), lambda n, of: report(4 * n, 5 * of))
        taxonomy = load_taxonomy(session)
    if not found:
        return None
    # The commonest kind of trap; ducts have no taxa to compare, so they come last.
    modes = Counter(series.mode for series in found)
    mode = max(modes, key=lambda kind: (kind != "duct", modes[kind]))
    season = [series for series in found if series.mode == mode]
    if question.rank:
        label_of = _pooling(question.rank, taxonomy)
        season = [series.relabelled(label_of) for series in season]

    days, by_trap = trap_days(season), catch_by_trap(season)
    totals = Counter(name for series in season for name in series.arrivals.taxon)
    ranked = sorted(totals, key=lambda name: (-totals[name], name))
    named = [name for name in ranked if name not in ("", INSECTA.name)]
    compared = [name for name in named if name in question.compare] or named[:MAX_COMPARED]
    ranks = {taxon.name: taxon.rank for name in ranked if (taxon := taxonomy.find(name))}
    timescale, profiles = _profiles(season, question.timescale)
    drawn = [
        *_catch_charts(season, by_trap, compared),
        *_rhythm_charts(season, profiles, timescale, compared),
    ]
    if curve := accumulation(season, taxonomy):
        drawn.append(charts.accumulation_chart(curve))
    return Analysis(
        as_of=server.clock(),
        mode=mode,
        simulated=any(trap.simulated and trap.name in by_trap for trap in traps),
        first=min(day.day for day in days),
        last=max(day.day for day in days),
        timescale=timescale,
        catch=catch(days),
        richness=richness(season, taxonomy),
        traps=[
            TrapResult(
                trap=trap,
                catch=caught,
                taxa=richness([s for s in season if s.trap == trap], taxonomy).taxa,
            )
            for trap, caught in by_trap.items()
        ],
        taxa=[
            TaxonResult(taxon=n, rank=ranks.get(n), individuals=totals[n], compared=n in compared)
            for n in ranked
        ],
        charts={chart.id: chart for chart in drawn},
    )


def _pooling(rank: Rank, taxonomy: Taxonomy) -> Callable[[str], str]:
    @cache
    def label_of(name: str) -> str:
        taxon = taxonomy.find(name)
        return above.name if taxon and (above := taxon.at(rank)) else name

    return label_of


def _profiles(season: list[Series], wanted: Timescale) -> tuple[Timescale, Profiles]:
    by_clock = daily_profiles(season, "clock")
    if wanted == "warped":
        warped = daily_profiles(season, "warped")
        if warped.hours.sum() >= 0.999 * by_clock.hours.sum():  # no trap or day was left out
            return "warped", warped
    return "clock", by_clock


def _catch_charts(season: list[Series], by_trap: dict[str, Catch], taxa: list[str]) -> list[Chart]:
    curve = seasonal_curve(season)
    if weekly := len(curve) > _DAILY_UP_TO_DAYS:
        curve = seasonal_curve(season, weekly=True)
    drawn = [charts.season_chart(curve, weekly)]
    if len(taxa) > 1:
        curves = {t: seasonal_curve([s.only([t]) for s in season], weekly=weekly) for t in taxa}
        drawn.append(charts.taxa_season_chart(curves, drawn[0]))
    if len(by_trap) > 1:
        drawn.append(charts.traps_chart(by_trap))
    elif np.isfinite(capture_rate(season[-1])[1]).any():
        drawn.append(charts.smoothed_chart(season[-1]))
    return drawn


def _rhythm_charts(
    season: list[Series], profiles: Profiles, timescale: Timescale, taxa: list[str]
) -> list[Chart]:
    if not profiles.hours.any():
        return []
    by_day = actogram(season, from_hour=12 if season[0].mode == "moth" else 0)
    drawn = [charts.profile_chart(profiles, timescale), charts.actogram_chart(by_day)]
    arrivals = dict(zip(profiles.taxa, profiles.counts.sum(axis=1), strict=True))
    common = [taxon for taxon in taxa if arrivals.get(taxon, 0) >= MIN_ARRIVALS]
    if len(profiles.taxa) > 1:
        drawn += [charts.profile_chart(profiles, timescale, taxon) for taxon in common]
    if len(common) >= MIN_TAXA and (profiles.hours > 0).sum() >= MIN_BINS:
        drawn.append(charts.rhythm_map_chart(ordinate(profiles.only(common))))
    return drawn
