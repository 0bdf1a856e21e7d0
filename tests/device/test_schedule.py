from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trapline.shared.settings.trap import trap_settings

PARIS = """
mode = "moth"
[site]
latitude = 48.85
longitude = 2.35
timezone = "Europe/Paris"
[schedule]
start = "22:00"
end = "06:00"
every = "1h"
"""
SVALBARD = {"latitude": 78.22, "longitude": 15.63, "timezone": "Arctic/Longyearbyen"}
REYKJAVIK = {"latitude": 64.15, "longitude": -21.94, "timezone": "Atlantic/Reykjavik"}
PARIS_SITE = {"latitude": 48.85, "longitude": 2.35, "timezone": "Europe/Paris"}


def captures(site, since, days=1, **schedule):
    table = {"mode": "moth", "site": site, "schedule": {"every": "1h"} | schedule}
    start = datetime.fromisoformat(since).replace(tzinfo=UTC)
    plan = trap_settings(table, "test").capture_schedule()
    return list(plan.captures(start, start + timedelta(days)))


def test_the_night_the_clocks_go_back_has_nine_captures(trapline, tmp_path):
    (tmp_path / "trap.toml").write_text(PARIS)
    span = ["--from", "2026-10-24T12:00", "--to", "2026-10-25T12:00"]
    hours = [f"24T{hour}" for hour in range(20, 24)] + [f"25T0{hour}" for hour in range(5)]
    printed = trapline("schedule", "--config", "trap.toml", *span, cwd=tmp_path).stdout
    assert printed.split() == [f"2026-10-{hour}:00:00Z" for hour in hours]
    assert [path.name for path in tmp_path.iterdir()] == ["trap.toml"]


def test_an_unknown_zone_is_refused_by_name(trapline, tmp_path):
    (tmp_path / "trap.toml").write_text(PARIS.replace("Europe/Paris", "Europe/Pariss"))
    refused = trapline("schedule", cwd=tmp_path)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "Europe/Pariss" in refused.stderr and refused.stderr.count("\n") == 1


def test_the_night_the_clocks_go_forward_has_seven():
    assert len(captures(PARIS_SITE, "2026-03-28T12:00", start="22:00", end="06:00")) == 7


def test_polar_summer_has_no_captures_and_polar_winter_has_no_pause():
    assert captures(SVALBARD, "2026-06-15T12:00", days=10) == []
    winter = captures(SVALBARD, "2026-12-15T12:00", days=10)
    assert len(winter) == 240
    assert {later - earlier for earlier, later in pairwise(winter)} == {timedelta(hours=1)}


def test_reykjavik_in_june_has_a_short_night():
    night = captures(REYKJAVIK, "2026-06-21T12:00", every="10m")
    assert f"{night[0]:%d %H:%M}" == "22 00:04"  # the sun sets after midnight
    assert f"{night[-1]:%d %H:%M}" == "22 02:54"


def test_an_offset_follows_the_sun():
    first = captures(PARIS_SITE, "2026-06-21T12:00", start="sunset+30m", end="06:00")[0]
    assert f"{first:%H:%M}" == "20:28"  # sunset is at 21:58 in Paris


def test_a_night_belongs_to_the_weekday_on_which_it_starts():
    week = captures({}, "2026-07-01T12:00", 7, start="23:00", end="02:00", weekdays=["Fri"])
    assert [f"{time:%a %H}" for time in week] == ["Fri 23", "Sat 00", "Sat 01"]


@given(
    latitude=st.floats(-90, 90),
    longitude=st.floats(-180, 180),
    zone=st.sampled_from(["UTC", "Pacific/Kiritimati", "America/Santiago", "Australia/Lord_Howe"]),
    day=st.dates(datetime(2026, 1, 1).date(), datetime(2027, 1, 1).date()),  # noqa: DTZ001
    ends=st.tuples(*[st.sampled_from(["sunset-3h", "sunrise+3h", "sunset", "02:30", "00:00"])] * 2),
)
def test_any_schedule_is_ordered_and_can_be_read_in_pieces(latitude, longitude, zone, day, ends):
    site = {"latitude": latitude, "longitude": longitude, "timezone": zone}
    whole = captures(site, f"{day}", 3, start=ends[0], end=ends[1])
    days = (captures(site, f"{day + timedelta(n)}", start=ends[0], end=ends[1]) for n in range(3))
    assert whole == sorted(set(whole)) == [time for piece in days for time in piece]


@pytest.mark.parametrize("span", [["--from", "yesterday"], ["--to", "2020-01-01"]])
def test_a_bad_span_is_refused(trapline, tmp_path, span):
    (tmp_path / "trap.toml").write_text(PARIS)
    refused = trapline("schedule", *span, cwd=tmp_path)
    assert refused.returncode == 2 and span[0] in refused.stderr
