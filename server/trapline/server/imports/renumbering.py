"""From the pipeline's own numbers, which count the planned frames from 1, to the series'."""

from collections.abc import Callable, Iterable
from itertools import accumulate

from msgspec.structs import replace

from trapline.server.imports.plan import Plan
from trapline.shared.records import Capture, Crop, Individual, Record, Waypoint


def results_of(plan: Plan, records: Iterable[Record]) -> tuple[list[Capture], list[Individual]]:
    """The last word on each capture and each insect, without those that the context shows."""
    latest = {(type(record), record.number): record for record in records}.values()
    context_up_to = [0, *accumulate(frame.context for frame in plan.frames)]
    own = plan.own

    def number_of(place: int) -> int:
        """A card that began in the context begins with the next frame that is the series' own."""
        return own[min(place - 1 - context_up_to[place - 1], len(own) - 1)].capture.number

    captures, individuals = [], []
    for record in latest:
        if isinstance(record, Individual):
            shown = context_up_to[record.last_capture] > context_up_to[record.first_capture - 1]
            if not (shown or record.withdrawn):
                individuals.append(renumbered(record, number_of))
        elif not (planned := plan.frames[record.number - 1]).context:
            captures.append(
                replace(
                    planned.capture,
                    width=record.width,
                    height=record.height,
                    unusable=record.unusable,
                    in_view=record.in_view,
                    card=record.card and number_of(record.card),
                    covered=record.covered,
                )
            )
    return captures, individuals


def renumbered(individual: Individual, number_of: Callable[[int], int]) -> Individual:
    """With each capture that it names under its new number."""
    return replace(
        individual,
        first_capture=number_of(individual.first_capture),
        last_capture=number_of(individual.last_capture),
        card=individual.card and number_of(individual.card),
        track=tuple(Waypoint(number_of(point.capture), point.box) for point in individual.track),
        crops=tuple(Crop(number_of(c.capture), c.box, c.sha256) for c in individual.crops),
    )
