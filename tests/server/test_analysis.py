import runpy
from datetime import UTC, date, datetime, timedelta
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trapline.server.analysis.diversity import accumulation, richness
from trapline.server.analysis.effort import Captures
from trapline.server.analysis.loading import open_season
from trapline.server.analysis.ordination import aligned, ordinate, profile_distances
from trapline.server.analysis.rates import (
    capture_rate,
    catch,
    rate,
    running_median,
    seasonal_curve,
    smoothed_rate,
)
from trapline.server.analysis.rhythm import Profiles, actogram, daily_profiles
from trapline.server.analysis.series import Arrivals, Series
from trapline.server.analysis.zeitgeber import hours_of_day, warped_hours
from trapline.server.context import Server
from trapline.shared.errors import UserError
from trapline.shared.settings.site import Site
from trapline.shared.sun import sun_day
from trapline.shared.taxonomy.tree import Taxonomy, taxon_from

START = datetime(2026, 6, 1, tzinfo=UTC)
PARIS = Site(latitude=48.85, longitude=2.35, timezone="Europe/Paris")
DAY = 24 * 60


def series(minutes, caught=(), mode="sticky", dark=(), taxa=None, new_card_at=np.inf):
    """A trap in UTC with captures, and insects first seen, at these minutes from START."""

    def times_and_days(values):
        values = np.array(list(values), float)
        days = (values - 720 * (mode == "moth")) // DAY + START.toordinal()
        return START.timestamp() + values * 60, days.astype(int)

    minutes = np.array(list(minutes))
    usable, card = ~np.isin(minutes, dark), (minutes >= new_card_at).astype(int)
    names = np.array(taxa or [""] * len(caught), object)
    arrivals = Arrivals(*times_and_days(caught), np.zeros(len(caught), bool), names)
    return Series.of("a", mode, Site(), Captures(*times_and_days(minutes), usable, card), arrivals)


def hours(trap):
    return trap.watches.hours.sum()


def test_one_lost_capture_is_bridged_and_three_are_missing_time():
    every = range(0, 601, 20)
    assert hours(series(every)) == pytest.approx(10)
    assert hours(series(m for m in every if m != 200)) == pytest.approx(10)
    assert hours(series(m for m in every if m not in (200, 220, 240))) == pytest.approx(10 - 4 / 3)
    assert hours(series(every, dark=(200, 220, 240))) == pytest.approx(10 - 4 / 3)


def test_insects_seen_after_a_gap_count_but_not_in_the_rate():
    trap = series([*range(0, 121, 20), *range(600, 721, 20)], caught=[0, 40, 600, 600, 620])
    total = catch(trap.days())
    assert (total.individuals, total.rate.timed) == (5, 2)
    assert total.rate.per_hour == pytest.approx(2 / 4)


def test_effort_follows_a_change_of_schedule_and_stops_at_a_new_card():
    minutes = [*range(0, 240, 10), *range(240, 961, 60)]
    assert hours(series(minutes)) == pytest.approx(16)
    assert hours(series(minutes, new_card_at=300)) == pytest.approx(15)


def test_captures_on_motion_do_not_make_the_schedule_look_like_gaps():
    scheduled, bursts = range(1320, 1801, 10), np.arange(1401, 1409, 0.05)
    assert hours(series(sorted([*scheduled, *bursts]), mode="moth")) == pytest.approx(8)


def test_a_duct_is_watched_for_each_minute_that_it_reports():
    trap = series([0, 1, 2, 30], caught=[0, 2.5, 10, 30.9], mode="duct")
    assert (hours(trap), catch(trap.days()).rate.timed) == (pytest.approx(4 / 60), 3)


def test_a_catch_an_empty_screen_and_a_dead_trap():
    nights = [m + night * DAY for night in (0, 1, 3) for m in range(1320, 1801, 60)]
    curve = seasonal_curve([series(nights, caught=[1380, 1440], mode="moth")])
    caught, empty, dead, _ = curve.values()
    assert (caught.individuals, caught.rate.per_hour) == (2, 0.25)
    assert (empty.individuals, empty.rate.per_hour, empty.rate.hours) == (0, 0, 8)
    assert empty.rate.high == pytest.approx(3.689 / 8, abs=1e-4)
    assert (dead.individuals, dead.rate.per_hour, dead.missing_days) == (None, None, 1)


@given(
    st.sampled_from(["sticky", "moth", "duct"]),
    st.lists(st.integers(0, 4 * DAY), max_size=60).map(sorted),
    st.lists(st.integers(0, 4 * DAY), max_size=20),
    st.integers(0, 3),
)
def test_cutting_a_season_in_two_keeps_its_effort_and_catch(mode, minutes, caught, cut):
    whole = series(minutes, caught + minutes[::3], mode)
    day = START.date() + timedelta(days=cut)
    halves = whole.between(None, day), whole.between(day + timedelta(days=1), None)
    parts, total = catch([d for half in halves for d in half.days()]), catch(whole.days())
    assert (parts.individuals, parts.rate.timed) == (total.individuals, total.rate.timed)
    assert parts.rate.hours == pytest.approx(total.rate.hours)
    assert (total.individuals or 0) == len(caught + minutes[::3])
    assert total.rate.hours <= 4 * 24 + 1 / 60


def test_the_exact_poisson_interval():
    ten = rate(10, 2)
    assert (ten.low * 2, ten.high * 2) == pytest.approx((4.795, 18.390), abs=1e-3)


def test_intervals_hold_the_true_rate_when_nights_differ():
    nights = np.random.default_rng(1).negative_binomial(3, 3 / 23, size=(400, 40))  # mean 20
    intervals = [rate(counts, np.full(40, 10)) for counts in nights]
    assert 0.9 < np.mean([found.low <= 2 <= found.high for found in intervals]) < 0.99


def test_the_smoothed_rate_spreads_an_arrival_over_five_captures():
    smoothed = smoothed_rate(np.arange(12) * 1200, [0] * 6 + [1] * 6)
    np.testing.assert_allclose(smoothed, [np.nan] * 3 + [0] + [0.6] * 5 + [0] + [np.nan] * 2)
    assert list(running_median([1, 1, 7, 1, 2, 2, 2])) == [1, 1, 1, 2, 2, 2, 2]


def test_the_rate_is_not_smoothed_across_missing_time():
    time_s, smoothed = capture_rate(series([*range(0, 201, 20), *range(600, 801, 20)], [620]))
    minutes = (time_s - START.timestamp()) / 60
    assert np.isnan(smoothed[(minutes > 160) & (minutes < 660)]).all()
    assert np.nansum(smoothed[minutes <= 200]) == 0


@pytest.mark.parametrize("day", [date(2026, 6, 21), date(2026, 12, 21)])
def test_sunrise_is_zero_and_sunset_twelve_in_every_season(day):
    sun = sun_day(PARIS.latitude, PARIS.longitude, day, PARIS.zone)
    rise, fall = sun.sunrise.timestamp(), sun.sunset.timestamp()
    midnight = (fall + rise + 86_400) / 2
    warped = warped_hours([rise, (rise + fall) / 2, fall, midnight], PARIS)
    assert warped == pytest.approx([0, 6, 12, 18], abs=0.02)


def test_there_is_no_warped_time_without_a_sunset_or_a_position():
    svalbard = Site(latitude=78.2, longitude=15.6)
    assert np.isnan(warped_hours(START.timestamp(), svalbard)).all()
    assert np.isnan(warped_hours(START.timestamp(), Site())).all()


def test_clock_time_follows_the_change_from_summer_time():
    times = datetime(2026, 10, 25, tzinfo=UTC).timestamp() + np.array([-1, 0.5, 1.5, 3]) * 3600
    assert list(hours_of_day(times, PARIS, "clock")) == [1, 2.5, 2.5, 4]


def test_profiles_and_the_actogram_leave_unwatched_hours_empty():
    minutes = [m + day * DAY for day in (0, 2) for m in range(360, 721, 20)]
    trap = series(minutes, caught=[420, 420, 2 * DAY + 400])
    rates = daily_profiles([trap], "clock").rates()
    assert [found.per_hour for found in rates[5:8]] == [None, pytest.approx(1.5), 0]
    grid = actogram([trap]).per_hour
    assert (grid.shape, grid[0, 6], grid[2, 6]) == ((3, 24), pytest.approx(2), pytest.approx(1))
    assert np.isnan(grid[1]).all()


def peaked(hour, insects):
    return np.round(insects / 24 * (1 + np.cos((np.arange(24) - hour) * np.pi / 12))).astype(int)


def test_the_map_puts_like_rhythms_together_and_rare_taxa_in_wide_ellipses():
    counts = np.array([peaked(6, 2000), peaked(7, 40), peaked(18, 2000), peaked(12, 2000)])
    found = ordinate(Profiles(("day", "rare", "night", "dusk"), counts, np.ones(24)))
    assert profile_distances(counts.astype(float))[0, 2:] == pytest.approx([1, 0.5], abs=0.01)
    from_day = np.linalg.norm(found.points - found.points[0], axis=1)
    assert from_day[1] < from_day[3] < from_day[2]
    areas = [ellipse.semi_major * ellipse.semi_minor for ellipse in found.ellipses]
    assert areas[1] > 4 * areas[2]
    assert found.replicates.shape == (500, 4, 2)
    inside = [found.ellipses[1].holds(*point) for point in found.replicates[:, 1]]
    assert np.mean(inside) == pytest.approx(0.95, abs=0.005)
    np.testing.assert_allclose(aligned(found.points[:, ::-1] + 3, found.points), found.points)


def test_the_map_needs_three_taxa():
    with pytest.raises(UserError, match="3 taxa"):
        ordinate(Profiles(("a", "b"), np.ones((2, 24), int), np.ones(24)))


def test_richness_and_accumulation():
    taxonomy = Taxonomy(
        taxon_from({"order": "Lepidoptera", "species": name}) for name in ("A a", "B b", "C c")
    )
    by_day = [["A a", "B b", "Lepidoptera"], ["A a", ""], ["C c", "A a", "Diptera"], []]
    caught = [day * DAY + 60 for day, names in enumerate(by_day) for _ in names]
    minutes = [*range(0, 3 * DAY, 60), *range(5 * DAY, 6 * DAY, 60)]  # two days are missing
    season = [series(minutes, caught, taxa=[name for names in by_day for name in names])]

    found = richness(season, taxonomy)
    assert (found.taxa, found.species, found.trap_days) == (4, 3, 4)
    assert found.estimated == pytest.approx(4 + 3 / 4 * 3)
    samples = [set(names) - {"", "Lepidoptera"} for names in by_day]
    by_hand = [
        np.mean([len(set().union(*draw)) for draw in combinations(samples, n)]) for n in range(1, 5)
    ]
    assert [point.taxa for point in accumulation(season, taxonomy)] == pytest.approx(by_hand)


def test_the_published_figures(real_data, tmp_path, monkeypatch):
    benchmarks = Path(__file__).parents[2] / "benchmarks"
    monkeypatch.syspath_prepend(benchmarks)
    check = runpy.run_path(str(benchmarks / "published_rhythms.py"))
    folder = real_data / "field-season"
    assert check["rate_errors"](folder).max() < 1e-9

    with Server.open(tmp_path) as server:
        check["load_season"](server, folder)
    season, _ = open_season(tmp_path)
    assert sum(len(trap.arrivals.day) for trap in season) == 7504 - 985
    fit = check["map_fit"](season, folder, "warped")
    assert fit["disparity"] < fit["median disparity of the paper's own replicates"]
