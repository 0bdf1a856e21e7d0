"""The taxa tables."""

import sqlalchemy as sa
from alembic import op

revision = "taxa"
down_revision = "core"


def upgrade() -> None:
    op.create_table(
        "synonym",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("accepted", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_synonym")),
    )
    op.create_table(
        "taxon",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("rank", sa.String(), nullable=False),
        sa.Column("parent", sa.String(), nullable=True),
        sa.Column("gbif_key", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_taxon")),
    )
    op.create_index(op.f("ix_taxon_parent"), "taxon", ["parent"], unique=False)
