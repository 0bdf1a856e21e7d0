"""The totals of a series, worked out from its records wherever they are held."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta, tzinfo
from statistics import median
from typing import Any

from trapline.shared.modes.duct.ratio import female_share
from trapline.shared.nights import night_of
from trapline.shared.records import Capture, Individual, ModeName

_DAYTIME_HOURS = range(9, 17)
_LONE_AFTER = timedelta(hours=2)
_MOST_TEST_SHOTS = 5


def summarise(
    mode: ModeName, captures: Iterable[Capture], individuals: Iterable[Individual], zone: tzinfo
) -> dict[str, Any]:
    """What `trapline count --json` prints. Give the latest revision of each record."""
    ordered = sorted(captures, key=lambda capture: (capture.time, capture.number))
    counted = [individual for individual in individuals if not individual.withdrawn]
    usable = [capture for capture in ordered if capture.unusable is None]
    summary: dict[str, Any] = {
        "frames_used": sum(capture.frames for capture in usable),
        "frames_skipped": [
            {
                "file": capture.name or capture.time.astimezone(zone).isoformat(),
                "reason": capture.unusable,
            }
            for capture in ordered
            if capture.unusable
        ],
        "individuals": len(counted),
    }
    if mode == "sticky":
        summary["cards"] = _cards(usable, counted, zone)
    elif mode == "moth":
        summary["nights"] = _nights(ordered, counted, zone)
    else:
        summary |= _passages(counted)
    return summary


def _passages(counted: Sequence[Individual]) -> dict[str, Any]:
    net: Counter[str] = Counter()
    for individual in counted:
        net[individual.sex or "unknown"] += 1 if individual.direction == "forward" else -1
    forward = sum(individual.direction == "forward" for individual in counted)
    share = female_share(net)
    return {
        "forward": forward,
        "backward": len(counted) - forward,
        "net": net.total(),
        **{sex: net[sex] for sex in ("female", "male", "unknown")},
        "female_share": share and round(share.estimate, 4),
        "female_share_interval": share and [round(share.low, 4), round(share.high, 4)],
    }


def _cards(
    usable: Sequence[Capture], counted: Sequence[Individual], zone: tzinfo
) -> list[dict[str, Any]]:
    by_card: dict[int | None, list[Capture]] = defaultdict(list)
    for capture in usable:
        by_card[capture.card].append(capture)
    totals = Counter(individual.card for individual in counted)
    at_start = Counter(individual.card for individual in counted if individual.already_there)
    return [
        {
            **_span(captures, zone),
            "individuals": totals[card],
            "already_there": at_start[card],
            "frames": len(captures),
            "covered": captures[-1].covered,
        }
        for card, captures in by_card.items()
    ]


def _nights(
    ordered: Sequence[Capture], counted: Sequence[Individual], zone: tzinfo
) -> list[dict[str, Any]]:
    by_night: dict[date, list[Capture]] = defaultdict(list)
    tests = trial_shots(ordered, zone)
    for capture in ordered:
        if capture not in tests:
            by_night[night_of(capture.time, zone)].append(capture)
    stays_s: dict[date, list[float]] = defaultdict(list)
    for individual in counted:
        stay = individual.last_seen - individual.first_seen
        stays_s[night_of(individual.first_seen, zone)].append(stay.total_seconds())
    nights = []
    for night, captures in by_night.items():
        effort = [capture for capture in captures if capture.unusable is None]
        nights.append(
            {
                "night": night.isoformat(),
                **_span(captures, zone),
                # With no usable frame the night is missing, which is not the same as empty.
                "individuals": len(stays_s[night]) if effort else None,
                "most_at_once": max((capture.in_view for capture in effort), default=None),
                "median_stay_s": median(stays_s[night]) if stays_s[night] else None,
                "frames": len(effort),
            }
        )
    return nights


def trial_shots(ordered: Sequence[Capture], zone: tzinfo) -> set[Capture]:
    """Those marked as tests, and lone daytime shots in a series that is otherwise by night."""
    runs: list[list[Capture]] = []
    for capture in ordered:
        if not runs or capture.time - runs[-1][-1].time > _LONE_AFTER:
            runs.append([])
        runs[-1].append(capture)
    lone = {
        capture
        for run in runs
        if len(run) <= _MOST_TEST_SHOTS
        and all(c.time.astimezone(zone).hour in _DAYTIME_HOURS for c in run)
        for capture in run
    }
    return {capture for capture in ordered if capture.test} | (
        lone if len(lone) < len(ordered) else set()
    )


def _span(captures: Sequence[Capture], zone: tzinfo) -> dict[str, str]:
    return {
        "start": captures[0].time.astimezone(zone).isoformat(),
        "end": captures[-1].time.astimezone(zone).isoformat(),
    }
