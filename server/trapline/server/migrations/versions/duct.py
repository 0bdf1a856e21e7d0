"""A duct's batches and audits."""

import sqlalchemy as sa
from alembic import op

revision = "duct"
down_revision = "core"


def upgrade() -> None:
    op.create_table(
        "batch",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("notes", sa.String(), nullable=False),
        sa.Column("by", sa.String(), nullable=False),
        sa.Column("start", sa.DateTime(timezone=True), nullable=False),
        sa.Column("end", sa.DateTime(timezone=True), nullable=True),
        sa.Column("hand_count", sa.Integer(), nullable=True),
        sa.Column("hand_females", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["trap_id"], ["trap.id"], name=op.f("fk_batch_trap_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_batch")),
    )
    op.create_index(op.f("ix_batch_trap_id_start"), "batch", ["trap_id", "start"])
    op.create_table(
        "audit_answer",
        sa.Column(
            "individual_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False
        ),
        sa.Column("sex", sa.String(), nullable=False),
        sa.Column("by", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["individual_id"],
            ["individual.id"],
            name=op.f("fk_audit_answer_individual_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("individual_id", name=op.f("pk_audit_answer")),
    )
