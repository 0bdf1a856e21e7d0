from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from trapline.shared.health import Gap, Health
from trapline.shared.records import Capture, Individual
from trapline.shared.summary import summarise

TIMER = 'power.between_captures = "timer"\nwiring.preset = "sticky-pi"'


def lose_the_time(clock, **error):
    clock.error, clock.vouched_by = timedelta(**error), None


def find_the_time(clock):
    clock.error, clock.vouched_by = timedelta(), "ntp"


def minutes(captures, since):
    return [round((capture.time - since).total_seconds() / 60) for capture in captures]


def test_captures_on_a_stale_clock_are_redated_with_their_nights_and_arrivals(make_trap, scene):
    start = datetime(2026, 7, 1, 22, tzinfo=UTC)
    trap = make_trap("schedule.on_motion = false", "moth", start)
    trap.view = lambda: scene(2 if trap.clock.true_time == start else 3, moths=True)
    lose_the_time(trap.clock, days=-40, hours=3)
    trap.after(lambda: find_the_time(trap.clock), minutes=25)
    trap.run(minutes=45)

    captures, moths = trap.records(Capture), trap.records(Individual)
    assert [c.time_source for c in captures] == ["corrected"] * 3 + ["ntp"] * 2
    assert minutes(captures, start) == [0, 10, 20, 30, 40]
    assert sorted(moth.first_seen for moth in moths) == [start, start, captures[1].time]
    [night] = summarise("moth", captures, moths, UTC)["nights"]
    assert (night["night"], night["individuals"]) == ("2026-07-01", 3)
    assert all(health.time >= start for health in trap.records(Health))
    assert trap.records(Gap) == []


def test_a_timer_board_with_no_clock_has_its_times_interpolated(make_trap):
    trap = make_trap(TIMER)
    start = trap.clock.true_time
    for wake in range(6):
        if wake in (0, 5):
            find_the_time(trap.clock)
        else:  # it boots at the time of its last shutdown
            lose_the_time(trap.clock, minutes=-23 * wake)
        assert trap.run() == "halted"
        assert trap.board.pins.levels[17] is True
        trap.clock.reboot(timedelta(minutes=23))  # the timer is slower than the schedule

    captures = trap.records(Capture)
    assert [c.time_source for c in captures] == ["ntp", *["estimated"] * 4, "ntp"]
    assert minutes(captures, start) == [0, 23, 46, 69, 92, 115]
    assert len(trap.records(Individual)) == 3


def test_the_order_is_kept_while_no_clock_is_ever_trusted(make_trap):
    trap = make_trap(TIMER, "moth")
    for _ in range(3):
        trap.clock.error = datetime(2026, 1, 1, 9, tzinfo=UTC) - trap.clock.true_time
        trap.clock.vouched_by = None
        trap.run()
        trap.clock.reboot(timedelta(minutes=10))
    captures = trap.records(Capture)
    assert [c.time_source for c in captures] == ["untrusted"] * 3  # though it seems to be day
    assert all(earlier.time < later.time for earlier, later in pairwise(captures))


@pytest.mark.parametrize("hours", [-5, 5])
def test_a_clock_that_steps_neither_stalls_nor_repeats_the_schedule(make_trap, hours):
    trap = make_trap()
    start = trap.clock.true_time
    trap.after(lambda: lose_the_time(trap.clock, hours=hours), minutes=30)
    trap.after(lambda: find_the_time(trap.clock), minutes=70)
    trap.run(minutes=110)
    assert minutes(trap.records(Capture), start) == [0, 20, 40, 60, 80, 100]
    assert trap.records(Gap) == []


@pytest.mark.parametrize("has_clock", [True, False])
def test_a_power_cut_is_put_down_as_a_gap(make_trap, has_clock):
    trap = make_trap()
    start = trap.clock.true_time
    trap.run(minutes=30)
    trap.clock.reboot(timedelta(hours=2))
    if not has_clock:
        lose_the_time(trap.clock, hours=-2)
        trap.after(lambda: find_the_time(trap.clock), minutes=1)
    trap.run(minutes=15)
    [gap] = trap.records(Gap)
    assert (gap.reason, gap.captures, gap.time) == ("off", 5, start + timedelta(minutes=40))
    assert len(trap.records(Capture)) == 4  # the one due at 140 minutes is taken late


def test_a_clock_fault_is_raised_only_once_the_trap_has_had_time_to_ask(make_trap):
    trap = make_trap()
    lose_the_time(trap.clock, days=-3)
    trap.run(minutes=1)
    assert trap.faults() == {}
    trap.run(minutes=25)
    assert "clock" in trap.faults()


def test_72_hours_from_noon_are_three_nights_of_144(make_trap, scene):
    trap = make_trap(
        'schedule = {start = "12:00", end = "12:00", on_motion = false}\n'
        "storage.keep_frames = false",
        "moth",
    )
    trap.view = lambda: scene(1, moths=True)[:160, :192]
    trap.start().run(trap.clock.true_time + timedelta(hours=72))
    nights = summarise("moth", trap.records(Capture), trap.records(Individual), UTC)["nights"]
    assert [night["frames"] for night in nights] == [144] * 3


def test_estimated_times_keep_the_intervals_within_a_boot(make_trap):
    trap = make_trap()
    start = trap.clock.true_time
    trap.run(once=True)
    trap.clock.reboot(timedelta(hours=4))
    lose_the_time(trap.clock, hours=-4)
    trap.run(minutes=70)
    trap.clock.reboot(timedelta(hours=4))
    find_the_time(trap.clock)
    trap.run(once=True)
    estimated = [capture for capture in trap.records(Capture) if capture.time_source == "estimated"]
    first, second, third = minutes(estimated, start)
    assert (second - first, third - second) == (20, 20)
    assert abs(first - 260) < 10
