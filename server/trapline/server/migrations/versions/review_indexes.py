"""Indexes for the review grid's lists: what is in doubt, what is reviewed, and debris."""

import sqlalchemy as sa
from alembic import op

revision = "review_indexes"
down_revision = "identify"

REVIEWED = "(identified_how = 'person' OR reviewed_sex IS NOT NULL)"
DEBRIS = "given_name = 'debris'"
IN_DOUBT = "guess_score IS NOT NULL AND identified_how <> 'person' AND reviewed_sex IS NULL"


def upgrade() -> None:
    for name, columns, condition in (
        ("reviewed", "id", REVIEWED),
        ("reviewed_trap_id", "trap_id first_seen", REVIEWED),
        ("debris", "id", DEBRIS),
        ("debris_trap_id", "trap_id first_seen", DEBRIS),
        ("doubt_guess_score", "guess_score id", IN_DOUBT),
        ("doubt_trap_id", "trap_id guess_score id", IN_DOUBT),
        ("doubt_taxon", "taxon guess_score id", IN_DOUBT),
    ):
        where = sa.text(condition)
        name, keys = f"ix_individual_{name}", columns.split()
        op.create_index(name, "individual", keys, sqlite_where=where, postgresql_where=where)
