"""The tables of identification and review."""

import sqlalchemy as sa
from alembic import op

revision = "identify"
down_revision = "core"

BIG_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
UNRESOLVED = sa.text("resolved_revision <> revision AND mode <> 'duct'")


def upgrade() -> None:
    op.create_table(
        "checklist",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("names", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_checklist")),
    )
    op.create_table(
        "encoder_download",
        sa.Column("encoder", sa.String(), nullable=False),
        sa.Column("percent", sa.Integer(), nullable=False),
        sa.Column("problem", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("encoder", name=op.f("pk_encoder_download")),
    )
    op.create_table(
        "head",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("mode", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("by", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("sha256", sa.String(), nullable=True),
        sa.Column("problem", sa.String(), nullable=False),
        sa.Column("in_use", sa.Boolean(), nullable=False),
        sa.Column("last_day", sa.Date(), nullable=True),
        sa.Column("report", sa.JSON(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_head")),
    )
    op.create_table(
        "review_action",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("summary", sa.String(), nullable=False),
        sa.Column("by", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("undone_by", sa.String(), nullable=True),
        sa.Column("undone_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_review_action")),
    )
    op.create_table(
        "trap_stages",
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("checklist_id", sa.Integer(), nullable=True),
        sa.Column("applied", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["checklist_id"], ["checklist.id"], name=op.f("fk_trap_stages_checklist_id")
        ),
        sa.ForeignKeyConstraint(
            ["trap_id"], ["trap.id"], name=op.f("fk_trap_stages_trap_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("trap_id", name=op.f("pk_trap_stages")),
    )
    op.create_table(
        "decision",
        sa.Column("id", BIG_ID, nullable=False),
        sa.Column("action_id", sa.Integer(), nullable=False),
        sa.Column("value", sa.String(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("capture", sa.Integer(), nullable=False),
        sa.Column("frame_sha256", sa.String(), nullable=True),
        sa.Column("left", sa.Integer(), nullable=False),
        sa.Column("top", sa.Integer(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("holder_id", BIG_ID, nullable=True),
        sa.ForeignKeyConstraint(
            ["action_id"], ["review_action.id"], name=op.f("fk_decision_action_id")
        ),
        sa.ForeignKeyConstraint(
            ["holder_id"],
            ["individual.id"],
            name=op.f("fk_decision_holder_id"),
            ondelete="SET NULL",
        ),
        sa.ForeignKeyConstraint(
            ["series_id"], ["series.id"], name=op.f("fk_decision_series_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_decision")),
    )
    op.create_index(op.f("ix_decision_action_id"), "decision", ["action_id"])
    op.create_index(op.f("ix_decision_holder_id"), "decision", ["holder_id"])
    op.create_table(
        "embedding",
        sa.Column("individual_id", BIG_ID, nullable=False),
        sa.Column("encoder", sa.String(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["individual_id"],
            ["individual.id"],
            name=op.f("fk_embedding_individual_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("individual_id", "encoder", name=op.f("pk_embedding")),
    )
    op.create_table(
        "identification",
        sa.Column("individual_id", BIG_ID, nullable=False),
        sa.Column("noticed", sa.DateTime(timezone=True), nullable=False),
        sa.Column("due", sa.DateTime(timezone=True), nullable=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("score", sa.Float(), nullable=True),
        sa.Column("how", sa.String(), nullable=False),
        sa.Column("by", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("best", sa.String(), nullable=False),
        sa.Column("best_score", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(
            ["individual_id"],
            ["individual.id"],
            name=op.f("fk_identification_individual_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("individual_id", name=op.f("pk_identification")),
    )
    op.create_index(op.f("ix_identification_due"), "identification", ["due"])
    op.create_table(
        "track_piece",
        sa.Column("individual_id", BIG_ID, nullable=False),
        sa.Column("whole_id", BIG_ID, nullable=False),
        sa.Column("from_capture", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["individual_id"],
            ["individual.id"],
            name=op.f("fk_track_piece_individual_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["whole_id"],
            ["individual.id"],
            name=op.f("fk_track_piece_whole_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("individual_id", name=op.f("pk_track_piece")),
    )
    op.create_index(op.f("ix_track_piece_whole_id"), "track_piece", ["whole_id"])
    op.create_index(
        "ix_individual_unresolved",
        "individual",
        ["id"],
        sqlite_where=UNRESOLVED,
        postgresql_where=UNRESOLVED,
    )
