"""The sync tables."""

import sqlalchemy as sa
from alembic import op

revision = "sync"
down_revision = "core"


def upgrade() -> None:
    op.create_table(
        "ledger",
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("run", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["trap_id"], ["trap.id"], name=op.f("fk_ledger_trap_id")),
        sa.PrimaryKeyConstraint("trap_id", "run", name=op.f("pk_ledger")),
    )
    op.create_table(
        "piece",
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.String(), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("stop", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["trap_id"], ["trap.id"], name=op.f("fk_piece_trap_id")),
        sa.PrimaryKeyConstraint("trap_id", "sha256", "start", name=op.f("pk_piece")),
    )
    op.create_table(
        "server_secret",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("secret", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_server_secret")),
    )
    op.create_table(
        "set_aside",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("trap_id", sa.Integer(), nullable=True),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("last_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("sample", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["trap_id"], ["trap.id"], name=op.f("fk_set_aside_trap_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_set_aside")),
    )
    op.create_index(op.f("ix_set_aside_trap_id"), "set_aside", ["trap_id"], unique=False)
    op.create_table(
        "trap_order",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("token", sa.String(), nullable=False),
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("sha256", sa.String(), nullable=True),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("issued", sa.DateTime(timezone=True), nullable=False),
        sa.Column("issued_by", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("detail", sa.String(), nullable=False),
        sa.Column("answered_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("answered_by_store", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["trap_id"], ["trap.id"], name=op.f("fk_trap_order_trap_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_trap_order")),
        sa.UniqueConstraint("token", name=op.f("uq_trap_order_token")),
    )
    op.create_index(
        op.f("ix_trap_order_trap_id_state"), "trap_order", ["trap_id", "state"], unique=False
    )
    op.create_table(
        "trap_secret",
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("secret", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["trap_id"], ["trap.id"], name=op.f("fk_trap_secret_trap_id")),
        sa.PrimaryKeyConstraint("trap_id", name=op.f("pk_trap_secret")),
    )
