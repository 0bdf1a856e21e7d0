"""Triggers that keep each trap's running totals equal to its records."""

from typing import NamedTuple

from alembic import op

revision = "tally_triggers"
down_revision = "tallies"


class Tally(NamedTuple):
    """Each row of `source` that meets `condition` adds `sums` to the row of `table` at `keys`.

    In the SQL, `@` stands for the row, and `watched` are all the columns that it reads.
    """

    table: str
    source: str
    watched: str
    condition: str
    keys: dict[str, str]
    sums: dict[str, str]


def _tallies(utc_day: str) -> list[Tally]:
    counted = "NOT @.withdrawn AND NOT @.dismissed"
    trap = {"trap_id": "@.trap_id"}
    card_day = trap | {"day": "@.day", "series_id": "@.series_id", "card": "coalesce(@.card, -1)"}
    readings = {}
    for name in ("temperature_c", "humidity_percent", "battery_v"):
        readings[name] = f"coalesce(@.{name}, 0)"
        readings[f"{name}_readings"] = f"CASE WHEN @.{name} IS NULL THEN 0 ELSE 1 END"
    return [
        Tally(
            "daily_effort",
            "capture",
            "trap_id day series_id card unusable test",
            "NOT @.test",
            card_day | {"unusable": "coalesce(@.unusable, '')"},
            {"captures": "1"},
        ),
        Tally(
            "daily_catch",
            "individual",
            "trap_id day series_id card taxon direction withdrawn dismissed",
            counted,
            card_day | {"taxon": "@.taxon"},
            {"individuals": "1", "backward": "CASE @.direction WHEN 'backward' THEN 1 ELSE 0 END"},
        ),
        Tally(
            "trap_catch",
            "individual",
            "trap_id withdrawn dismissed",
            counted,
            trap,
            {"individuals": "1"},
        ),
        Tally(
            "daily_climate",
            "health",
            "trap_id time temperature_c humidity_percent battery_v",
            "TRUE",
            trap | {"day": utc_day},
            readings,
        ),
    ]


def _add(tally: Tally, row: str, sign: str = "", source: str = "") -> str:
    values = [*tally.keys.values(), *(f"{sign}({value})" for value in tally.sums.values())]
    changes = (f"{name} = {tally.table}.{name} + excluded.{name}" for name in tally.sums)
    if source:
        values[len(tally.keys) :] = [f"sum({value})" for value in tally.sums.values()]
    return (
        f"INSERT INTO {tally.table} ({', '.join([*tally.keys, *tally.sums])})"
        f" SELECT {', '.join(values)} {source and f'FROM {source}'} WHERE {tally.condition}"
        f" {source and 'GROUP BY ' + ', '.join(tally.keys.values())}"
        f" ON CONFLICT ({', '.join(tally.keys)}) DO UPDATE SET {', '.join(changes)};"
    ).replace("@", row)


def upgrade() -> None:
    sqlite = op.get_bind().dialect.name == "sqlite"
    differs = "IS NOT" if sqlite else "IS DISTINCT FROM"
    for tally in _tallies("date(@.time)" if sqlite else "date(@.time AT TIME ZONE 'UTC')"):
        op.execute(_add(tally, tally.source, source=tally.source))
        add, take_back = _add(tally, "new"), _add(tally, "old", "-")
        changed = " OR ".join(f"old.{name} {differs} new.{name}" for name in tally.watched.split())
        for event, when, body in (
            ("insert", "", add),
            ("delete", "", take_back),
            ("update", f"WHEN ({changed})", take_back + add),
        ):
            name = f"{tally.table}_on_{event}"
            trigger = f"CREATE TRIGGER {name} AFTER {event} ON {tally.source} FOR EACH ROW {when}"
            if sqlite:
                op.execute(f"{trigger} BEGIN {body} END")
            else:
                op.execute(
                    f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql"
                    f" AS $$ BEGIN {body} RETURN NULL; END $$"
                )
                op.execute(f"{trigger} EXECUTE FUNCTION {name}()")
