"""Indexes for the review grid's lists of what is reviewed, and of debris."""

import sqlalchemy as sa
from alembic import op

revision = "review_indexes"
down_revision = "identify"


def upgrade() -> None:
    for name, where in {
        "ix_individual_reviewed": sa.text(
            "(identified_how = 'person' OR reviewed_sex IS NOT NULL)"
        ),
        "ix_individual_debris": sa.text("given_name = 'debris'"),
    }.items():
        op.create_index(name, "individual", ["id"], sqlite_where=where, postgresql_where=where)
