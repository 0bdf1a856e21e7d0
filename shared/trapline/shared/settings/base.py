"""What every section of the settings has in common."""

from pydantic import BaseModel, ConfigDict, ValidationError

from trapline.shared.errors import UserError


class Section(BaseModel):
    # A misspelt key must not be passed over in silence.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def explained(error: ValidationError, source: str) -> UserError:
    """One line that names each bad value in `source` and what is wrong with it."""
    faults = []
    for fault in error.errors():
        where = ".".join(str(part) for part in fault["loc"])
        unknown = fault["type"] == "extra_forbidden"
        what = "no such setting" if unknown else fault["msg"].removeprefix("Value error, ")
        faults.append(f"{where}: {what}" if where else what)
    return UserError(f"{source}: {'; '.join(faults)}")
