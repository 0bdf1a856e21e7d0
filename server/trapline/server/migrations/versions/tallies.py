"""Running totals, and the indexes for browsing."""

import sqlalchemy as sa
from alembic import op

revision = "tallies"
down_revision = "core"


def upgrade() -> None:
    op.create_table(
        "clade_at_trap",
        sa.Column("clade", sa.String(), nullable=False),
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("individuals", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("clade", "trap_id", name=op.f("pk_clade_at_trap")),
        info={"derived": True},
        sqlite_with_rowid=False,
    )
    op.create_table(
        "clade_on_day",
        sa.Column("clade", sa.String(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("individuals", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("clade", "day", name=op.f("pk_clade_on_day")),
        info={"derived": True},
        sqlite_with_rowid=False,
    )
    op.create_table(
        "clade_total",
        sa.Column("clade", sa.String(), nullable=False),
        sa.Column("parent", sa.String(), nullable=False),
        sa.Column("individuals", sa.Integer(), nullable=False),
        sa.Column("named", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("clade", name=op.f("pk_clade_total")),
        info={"derived": True},
        sqlite_with_rowid=False,
    )
    op.create_table(
        "daily_catch",
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("card", sa.Integer(), nullable=False),
        sa.Column("taxon", sa.String(), nullable=False),
        sa.Column("individuals", sa.Integer(), nullable=False),
        sa.Column("backward", sa.Integer(), nullable=False),
        sa.Column("passed_on", sa.Integer(), server_default="0", nullable=False),
        sa.PrimaryKeyConstraint(
            "trap_id", "day", "series_id", "card", "taxon", name=op.f("pk_daily_catch")
        ),
        info={"derived": True},
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_daily_catch_pending",
        "daily_catch",
        ["trap_id"],
        unique=False,
        sqlite_where=sa.text("individuals <> passed_on"),
        postgresql_where=sa.text("individuals <> passed_on"),
    )
    op.create_table(
        "daily_climate",
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("temperature_c", sa.Float(), nullable=False),
        sa.Column("temperature_c_readings", sa.Integer(), nullable=False),
        sa.Column("humidity_percent", sa.Float(), nullable=False),
        sa.Column("humidity_percent_readings", sa.Integer(), nullable=False),
        sa.Column("battery_v", sa.Float(), nullable=False),
        sa.Column("battery_v_readings", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("trap_id", "day", name=op.f("pk_daily_climate")),
        info={"derived": True},
        sqlite_with_rowid=False,
    )
    op.create_table(
        "daily_effort",
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("card", sa.Integer(), nullable=False),
        sa.Column("unusable", sa.String(), nullable=False),
        sa.Column("captures", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint(
            "trap_id", "day", "series_id", "card", "unusable", name=op.f("pk_daily_effort")
        ),
        info={"derived": True},
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_daily_effort_usable",
        "daily_effort",
        ["day"],
        sqlite_where=sa.text("unusable = '' AND captures > 0"),
        postgresql_where=sa.text("unusable = '' AND captures > 0"),
    )
    op.create_table(
        "trap_catch",
        sa.Column("trap_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("individuals", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("trap_id", name=op.f("pk_trap_catch")),
        info={"derived": True},
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_capture_pictured",
        "capture",
        ["trap_id", "time"],
        unique=False,
        sqlite_where=sa.text("preview_sha256 IS NOT NULL"),
        postgresql_where=sa.text("preview_sha256 IS NOT NULL"),
    )
    op.create_index("ix_individual_first_seen", "individual", ["first_seen"], unique=False)
    op.create_index(
        "ix_individual_in_view",
        "individual",
        ["series_id", "first_capture", "last_capture", "present"],
        unique=False,
    )
    op.create_index(
        "ix_individual_trap_taxon", "individual", ["trap_id", "taxon", "first_seen"], unique=False
    )
