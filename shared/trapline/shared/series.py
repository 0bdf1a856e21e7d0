"""Running whole series of frames through the pipeline, and keeping the latest of each record."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from trapline.shared.files import write_atomically
from trapline.shared.folders import DatedPhoto
from trapline.shared.frames import Frame, Step
from trapline.shared.pipeline import Pipeline
from trapline.shared.records import Capture, Individual, ModeName
from trapline.shared.results.tracks import TrackLog
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.settings.site import Site
from trapline.shared.vision.picture import DamagedPhotoError, EncodedPicture, Picture


@dataclass
class Count:
    mode: ModeName
    counting: CountingSettings | None = None
    site: Site | None = None
    tracks: TrackLog | None = None
    crops: Path | None = None  # a folder for a duct's crops, sorted by sex
    captures: dict[int, Capture] = field(default_factory=dict)
    _individuals: dict[int, Individual] = field(default_factory=dict)
    _frames: int = 0
    _last_track: int = 0

    @property
    def individuals(self) -> list[Individual]:
        return [one for _, one in sorted(self._individuals.items()) if not one.withdrawn]

    def add_series(self, frames: Iterable[Frame]) -> None:
        """One trap's frames, in the order of their times."""
        pipeline = Pipeline(
            self.mode, self.counting, self.site, crops=self.crops is not None,
            first_capture=len(self.captures) + 1, first_individual=self._last_track + 1,
        )  # fmt: skip
        for frame in frames:
            self._frames += 1
            self._keep(pipeline.process(frame))
        self._keep(pipeline.finish())

    def _keep(self, step: Step) -> None:
        for record in step.records:
            if isinstance(record, Capture):
                self.captures[record.number] = record
            else:
                self._individuals[record.number] = replace(record, track=record.track[:1])
                self._last_track = max(self._last_track, record.number)
                if self.crops:
                    for view, crop in enumerate(record.crops, 1):
                        name = f"{record.sex}/{record.number}-{view}.jpg"
                        write_atomically(self.crops / name, step.images[crop.sha256])
        if step.sightings is not None and len(step.sightings.track_ids):
            self._last_track = max(self._last_track, int(step.sightings.track_ids.max()))
        if step.sightings is not None and self.tracks:
            self.tracks.add(self._frames, step.sightings)


def photo_frames(photos: Iterable[DatedPhoto]) -> Iterator[Frame]:
    """While one photo is counted the next is decoded, to the size that the last was needed at."""
    with ThreadPoolExecutor(1) as reader:
        last: EncodedPicture | None = None
        readings = ((photo, reader.submit(_read, photo, last)) for photo in photos)
        coming = next(readings, None)
        while coming:
            photo, picture = coming[0], coming[1].result()
            coming = next(readings, None)
            yield Frame(photo.time, picture, photo.time_source, photo.name)
            last = picture


def _read(photo: DatedPhoto, like: EncodedPicture | None) -> EncodedPicture | None:
    picture = None
    try:
        picture = Picture.open(photo.path)
        if like is not None and like.first_width:
            picture.decode_ahead(like.first_width)
    except DamagedPhotoError:
        pass  # the pipeline records it as unusable
    return picture
