"""From tracks to records. An insect that sits still is reported once, not once a frame."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
from msgspec.structs import replace

from trapline.shared.records import MAX_WAYPOINTS, Box, Crop, Individual, ModeName, Waypoint
from trapline.shared.tracking.catch import Catch, Moment
from trapline.shared.tracking.tracker import Tracks, seen_lately
from trapline.shared.vision import boxes, looks
from trapline.shared.vision.arrays import Floats
from trapline.shared.vision.detector import View
from trapline.shared.vision.outline import CROP_SIDE_PX, crop_of, length_of, outline_of
from trapline.shared.vision.picture import Picture
from trapline.shared.vision.watcher import Sight

KEPT_CROPS = 3
_MOST_CROPS_TAKEN = 6  # each costs bytes on the link
_BETTER_CROP = 1.25
_MOVED_IOU = 0.5


def pixel_box(corners: Floats) -> Box:
    left, top, right, bottom = (min(max(round(edge), 0), 2**16) for edge in corners.tolist())
    return left, top, right - left, bottom - top


@dataclass
class Reporter:
    """Gathers one step's changed individuals and their new crops."""

    mode: ModeName
    has_cards: bool
    crop_every_s: float
    px_per_mm: float | None
    individuals: dict[int, Individual] = field(default_factory=dict)
    images: dict[str, bytes] = field(default_factory=dict)

    def report(self, catch: Catch, sight: Sight, picture: Picture | None, moment: Moment) -> None:
        tracks = catch.tracker.tracks
        here, counted = seen_lately(tracks), tracks["counted"]
        moved = here & (boxes.iou(tracks["box"], tracks["reported_box"]) < _MOVED_IOU)
        quality = tracks["score"] * np.sqrt(looks.contrast(tracks["look"]))
        taken = tracks["crops_taken"]
        due = (taken < KEPT_CROPS) & (moment.now_s - tracks["crop_s"] >= self.crop_every_s)
        better = (taken < _MOST_CROPS_TAKEN) & (quality > _BETTER_CROP * tracks["crop_quality"])
        crop = here & counted & ((taken == 0) | due | better) & (picture is not None)
        state = 1 + tracks["present"] * counted + counted  # withdrawn, gone or present
        stale = (state != tracks["reported_state"]) & (counted | (tracks["reported_state"] > 0))
        for row in np.flatnonzero(stale | crop | (moved & counted)).tolist():
            track = tracks[row]
            individual = self._record(catch, track)
            if moved[row] or not individual.track:
                since = moment.capture if individual.track else individual.first_capture
                if sight.view and self.px_per_mm and not individual.track and not crop[row]:
                    individual = self._outlined(individual, track["box"], sight.view)
                individual = _with_waypoint(individual, Waypoint(since, pixel_box(track["box"])))
                track["reported_box"] = track["box"]
            if crop[row] and picture is not None:
                track["crop_s"], track["crops_taken"] = moment.now_s, taken[row] + 1
                track["crop_quality"] = max(track["crop_quality"], quality[row])
                individual = self._with_crop(
                    catch,
                    individual,
                    track["box"],
                    float(quality[row]),
                    sight,
                    picture,
                    moment.capture,
                )
            track["reported_state"] = state[row]
            self.individuals[individual.number] = catch.reported[individual.number] = individual

    def close(self, catch: Catch, tracks: Tracks, merged: dict[int, int] | None = None) -> None:
        """Give the last word on these tracks. They are reported again if they turn up after all."""
        for track in tracks:
            if int(track["id"]) in catch.reported:
                into = (merged or {}).get(int(track["id"]))
                individual = replace(self._record(catch, track), present=False, merged_into=into)
                was = catch.reported[individual.number]
                if into is not None or was.present or was.withdrawn != individual.withdrawn:
                    self.individuals[individual.number] = catch.reported[individual.number] = (
                        individual
                    )
                    track["reported_state"] = 1 + track["counted"]

    def _record(self, catch: Catch, track: Any) -> Individual:
        number, first_capture = int(track["id"]), int(track["first_capture"])
        was = catch.reported.get(number)
        return Individual(
            number=number,
            mode=self.mode,
            first_capture=first_capture,
            first_seen=datetime.fromtimestamp(track["first_time"], UTC),
            last_capture=int(track["last_capture"]),
            last_seen=datetime.fromtimestamp(track["last_time"], UTC),
            present=bool(track["present"] and track["counted"]),
            already_there=first_capture <= catch.first_capture,
            card=catch.first_capture if self.has_cards else None,
            score=round(min(1.0, float(track["score_sum"] / max(track["score_count"], 1))), 2),
            length_mm=was.length_mm if was else self._millimetres(boxes.lengths(track["box"])),
            track=was.track if was else (),
            crops=was.crops if was else (),
            outline=was.outline if was else (),
            withdrawn=not track["counted"],
        )

    def _with_crop(
        self, catch: Catch, individual: Individual, box: Floats, quality: float,
        sight: Sight, picture: Picture, capture: int,
    ) -> Individual:  # fmt: skip
        qualities = catch.crop_qualities.setdefault(individual.number, [])
        place = sum(other >= quality for other in qualities)
        if place >= KEPT_CROPS or sight.view is None:
            return individual
        view = sight.view
        within = view.boxes_from_frame(box)
        if boxes.lengths(within) >= CROP_SIDE_PX:
            jpeg = crop_of(view.pixels, within)
        else:
            jpeg = crop_of(picture.pixels(), box)
        sha256 = hashlib.sha256(jpeg).hexdigest()
        if any(crop.sha256 == sha256 for crop in individual.crops):
            return individual
        self.images[sha256] = jpeg
        crops = list(individual.crops)
        crops.insert(place, Crop(capture, pixel_box(box), sha256))
        qualities.insert(place, quality)
        del crops[KEPT_CROPS:], qualities[KEPT_CROPS:]
        individual = replace(individual, crops=tuple(crops))
        return self._outlined(individual, box, view) if place == 0 else individual

    def _outlined(self, individual: Individual, box: Floats, view: View) -> Individual:
        outline = view.points_to_frame(outline_of(view.pixels, view.boxes_from_frame(box)))
        return replace(
            individual,
            outline=tuple(np.maximum(outline, 0).round().astype(int).ravel().tolist()),
            length_mm=self._millimetres(length_of(outline)),
        )

    def _millimetres(self, length_px: Any) -> float | None:
        return min(round(float(length_px) / self.px_per_mm, 1), 10_000) if self.px_per_mm else None


def _with_waypoint(individual: Individual, waypoint: Waypoint) -> Individual:
    track = individual.track
    if len(track) >= MAX_WAYPOINTS:
        track = track[::2]
    return replace(individual, track=(*track, waypoint))
