"""Values as forms and query strings send them, with their limits."""

from datetime import date
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, model_validator

MAX_ID = 2**31 - 1  # a larger number would overflow the database's integers


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a null character")
    return text


Line = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200), AfterValidator(_storable)
]
Paragraph = Annotated[str, StringConstraints(max_length=8000), AfterValidator(_storable)]
RowId = Annotated[int, Field(ge=1, le=MAX_ID)]
BigId = Annotated[int, Field(ge=1, le=2**53)]  # of a capture or an individual
PageNumber = Annotated[int, Field(ge=1, le=10_000)]
Day = Annotated[date, Field(ge=date(1970, 1, 2), le=date(2200, 1, 1))]


class Filled(BaseModel):
    """A form or a set of filters, in which a field left empty takes its default."""

    @model_validator(mode="before")
    @classmethod
    def _without_empty(cls, given: object) -> object:
        if isinstance(given, dict):
            return {name: value for name, value in given.items() if value != ""}
        return given
