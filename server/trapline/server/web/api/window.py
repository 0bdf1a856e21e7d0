"""The run of days that a page shows."""

from datetime import date, timedelta
from typing import Self

from pydantic import BaseModel, Field, model_validator

from trapline.server.web.fields import Day, Filled

MAX_DAYS = 366


class Span(BaseModel):
    first: date
    last: date
    # The ends of what is recorded, where that reaches beyond the span.
    earliest: date | None = None
    latest: date | None = None

    @property
    def length(self) -> timedelta:
        return self.last - self.first + timedelta(days=1)


class Window(Filled):
    first: Day | None = Field(None, description="The first day")
    last: Day | None = Field(None, description="The last day; by default the latest")
    days: int = Field(30, ge=1, le=MAX_DAYS, description="How many, unless both ends are given")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.first and self.last and not 0 <= (self.last - self.first).days < MAX_DAYS:
            raise ValueError(f"the last day must follow the first, by under {MAX_DAYS} days")
        return self

    def over(self, recorded: tuple[date, date] | None, today: date | None) -> Span | None:
        """It ends today while that still shows records, so that a trap's silence can be seen."""
        if recorded is None:
            return Span(first=self.first, last=self.last) if self.first and self.last else None
        earliest, latest = recorded
        reach = timedelta(days=self.days - 1)
        end = max(today, latest) if today and today - latest < reach else latest
        if self.first:
            first, last = self.first, self.last or max(self.first, min(self.first + reach, end))
        else:
            last = self.last or end
            first = min(last, max(last - reach, earliest))
        return Span(
            first=first,
            last=last,
            earliest=earliest if earliest < first else None,
            latest=latest if latest > last else None,
        )
