"""Imported photos, and counting on the server."""

import sqlalchemy as sa
from alembic import op

revision = "imports"
down_revision = "core"


def upgrade() -> None:
    op.create_table(
        "imported_photo",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("series_id", sa.Integer(), _key_to("series", "imported_photo"), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("frame_sha256", sa.String(), nullable=False),
        sa.Column("preview_sha256", sa.String(), nullable=False),
        sa.Column("stamp", sa.String(), nullable=False),
        sa.Column("waiting", sa.Boolean(), nullable=False),
        sa.Index("ix_imported_photo_frame_sha256", "frame_sha256"),
        sa.Index("ix_imported_photo_series_id_waiting", "series_id", "waiting"),
    )
    op.create_table(
        "imported_crop",
        sa.Column("series_id", sa.Integer(), _key_to("series", "imported_crop"), primary_key=True),
        sa.Column("sha256", sa.String(), primary_key=True),
    )
    op.create_table(
        "counting",
        sa.Column("series_id", sa.Integer(), _key_to("series", "counting"), primary_key=True),
        sa.Column("trap_id", sa.Integer(), _key_to("trap", "counting"), nullable=False),
        sa.Column("mode", sa.String(), nullable=False),
        sa.Column("settings_json", sa.String(), nullable=False),
        sa.Column("model_sha256", sa.String()),
        sa.Column("site_json", sa.String(), nullable=False),
        sa.Column("due", sa.DateTime(timezone=True)),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("first", sa.Integer()),
        sa.Column("last", sa.Integer()),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("checkpoint", sa.LargeBinary(), nullable=False),
        sa.Column("problem", sa.String(), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.Column("individuals_before", sa.Integer(), nullable=False),
        sa.Column("individuals_after", sa.Integer(), nullable=False),
    )
    op.create_table(
        "draft",
        sa.Column("series_id", sa.Integer(), _key_to("series", "draft"), primary_key=True),
        sa.Column("done", sa.Integer(), primary_key=True),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
    )


def _key_to(other: str, table: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{other}.id", name=f"fk_{table}_{other}_id")
