"""The core tables."""

import sqlalchemy as sa
from alembic import op

revision = "core"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "trap",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("mode", sa.String(), nullable=True),
        sa.Column("group", sa.String(), nullable=False),
        sa.Column("notes", sa.String(), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("imported", sa.Boolean(), nullable=False),
        sa.Column("timezone", sa.String(), nullable=False),
        sa.Column("latitude", sa.Float(), nullable=True),
        sa.Column("longitude", sa.Float(), nullable=True),
        sa.Column("enrolled_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_contact", sa.DateTime(timezone=True), nullable=True),
        sa.Column("backlog_records", sa.Integer(), nullable=False),
        sa.Column("backlog_bytes", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_trap")),
        sa.UniqueConstraint("name", name=op.f("uq_trap_name")),
    )
    op.create_table(
        "deployment",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("start", sa.DateTime(timezone=True), nullable=False),
        sa.Column("end", sa.DateTime(timezone=True), nullable=True),
        sa.Column("place", sa.String(), nullable=False),
        sa.Column("latitude", sa.Float(), nullable=True),
        sa.Column("longitude", sa.Float(), nullable=True),
        sa.Column("timezone", sa.String(), nullable=False),
        sa.Column("lure", sa.String(), nullable=False),
        sa.Column("height_m", sa.Float(), nullable=True),
        sa.Column("notes", sa.String(), nullable=False),
        sa.Column("setup_id", sa.BigInteger(), nullable=True),
        sa.Column("edited", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["trap_id"], ["trap.id"], name=op.f("fk_deployment_trap_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deployment")),
        sa.UniqueConstraint("trap_id", "start", name=op.f("uq_deployment_trap_id_start")),
    )
    op.create_table(
        "series",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("epoch", sa.String(), nullable=False),
        sa.Column("opened_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["trap_id"], ["trap.id"], name=op.f("fk_series_trap_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_series")),
        sa.UniqueConstraint("trap_id", "epoch", name=op.f("uq_series_trap_id_epoch")),
    )
    op.create_table(
        "capture",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("birth", sa.BigInteger(), nullable=False),
        sa.Column("mode", sa.String(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("time_source", sa.String(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("unusable", sa.String(), nullable=True),
        sa.Column("test", sa.Boolean(), nullable=False),
        sa.Column("in_view", sa.Integer(), nullable=False),
        sa.Column("card", sa.Integer(), nullable=True),
        sa.Column("covered", sa.Float(), nullable=False),
        sa.Column("frames", sa.Integer(), nullable=False),
        sa.Column("dropped_frames", sa.Integer(), nullable=False),
        sa.Column("jammed", sa.Boolean(), nullable=False),
        sa.Column("frame_sha256", sa.String(), nullable=True),
        sa.Column("preview_sha256", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["series_id"], ["series.id"], name=op.f("fk_capture_series_id")),
        sa.ForeignKeyConstraint(["trap_id"], ["trap.id"], name=op.f("fk_capture_trap_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_capture")),
        sa.UniqueConstraint("series_id", "number", name=op.f("uq_capture_series_id_number")),
    )
    op.create_index(op.f("ix_capture_frame_sha256"), "capture", ["frame_sha256"], unique=False)
    effort = ["mode", "day", "test", "unusable", "series_id", "card", "time_source"]
    op.create_index("ix_capture_effort", "capture", ["trap_id", "time", "id", *effort])
    op.create_table(
        "gap",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("birth", sa.BigInteger(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last", sa.DateTime(timezone=True), nullable=False),
        sa.Column("captures", sa.Integer(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["series_id"], ["series.id"], name=op.f("fk_gap_series_id")),
        sa.ForeignKeyConstraint(["trap_id"], ["trap.id"], name=op.f("fk_gap_trap_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_gap")),
        sa.UniqueConstraint("series_id", "number", name=op.f("uq_gap_series_id_number")),
    )
    op.create_index(op.f("ix_gap_trap_id_time"), "gap", ["trap_id", "time"], unique=False)
    op.create_table(
        "health",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("birth", sa.BigInteger(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("time_source", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("next_capture", sa.DateTime(timezone=True), nullable=True),
        sa.Column("next_contact", sa.DateTime(timezone=True), nullable=True),
        sa.Column("faults", sa.JSON(), nullable=False),
        sa.Column("temperature_c", sa.Float(), nullable=True),
        sa.Column("humidity_percent", sa.Float(), nullable=True),
        sa.Column("pressure_hpa", sa.Float(), nullable=True),
        sa.Column("battery_v", sa.Float(), nullable=True),
        sa.Column("cpu_temperature_c", sa.Float(), nullable=True),
        sa.Column("disk_free_mb", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["series_id"], ["series.id"], name=op.f("fk_health_series_id")),
        sa.ForeignKeyConstraint(["trap_id"], ["trap.id"], name=op.f("fk_health_trap_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_health")),
        sa.UniqueConstraint("series_id", "number", name=op.f("uq_health_series_id_number")),
    )
    op.create_index(op.f("ix_health_trap_id_time"), "health", ["trap_id", "time"], unique=False)
    op.create_table(
        "individual",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("birth", sa.BigInteger(), nullable=False),
        sa.Column("mode", sa.String(), nullable=False),
        sa.Column("first_capture", sa.Integer(), nullable=False),
        sa.Column("first_seen", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_capture", sa.Integer(), nullable=False),
        sa.Column("last_seen", sa.DateTime(timezone=True), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("present", sa.Boolean(), nullable=False),
        sa.Column("already_there", sa.Boolean(), nullable=False),
        sa.Column("card", sa.Integer(), nullable=True),
        sa.Column("score", sa.Float(), nullable=False),
        sa.Column("length_mm", sa.Float(), nullable=True),
        sa.Column("direction", sa.String(), nullable=True),
        sa.Column("sex", sa.String(), nullable=True),
        sa.Column("crop_sha256", sa.String(), nullable=True),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.Column("merged_into", sa.Integer(), nullable=True),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.Column("superseded", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("dismissed", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("taxon", sa.String(), server_default=sa.text("''"), nullable=False),
        sa.Column("given_name", sa.String(), server_default=sa.text("''"), nullable=False),
        sa.Column("taxon_score", sa.Float(), nullable=True),
        sa.Column("identified_by", sa.String(), server_default=sa.text("''"), nullable=False),
        sa.Column("identified_how", sa.String(), server_default=sa.text("''"), nullable=False),
        sa.Column("identified_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("guess_score", sa.Float(), nullable=True),
        sa.Column("reviewed_sex", sa.String(), nullable=True),
        sa.Column(
            "resolved_revision", sa.BigInteger(), server_default=sa.text("-1"), nullable=False
        ),
        sa.ForeignKeyConstraint(["series_id"], ["series.id"], name=op.f("fk_individual_series_id")),
        sa.ForeignKeyConstraint(["trap_id"], ["trap.id"], name=op.f("fk_individual_trap_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_individual")),
        sa.UniqueConstraint("series_id", "number", name=op.f("uq_individual_series_id_number")),
    )
    op.create_index(
        op.f("ix_individual_series_id_present_last_capture"),
        "individual",
        ["series_id", "present", "last_capture"],
        unique=False,
    )
    op.create_index(
        op.f("ix_individual_taxon_first_seen"), "individual", ["taxon", "first_seen"], unique=False
    )
    op.create_index(
        op.f("ix_individual_trap_id_day"), "individual", ["trap_id", "day"], unique=False
    )
    op.create_index(
        op.f("ix_individual_trap_id_first_seen"),
        "individual",
        ["trap_id", "first_seen"],
        unique=False,
    )
    op.create_table(
        "setup",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("trap_id", sa.Integer(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("birth", sa.BigInteger(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("time_source", sa.String(), nullable=False),
        sa.Column("software", sa.String(), nullable=False),
        sa.Column("settings_json", sa.String(), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["series_id"], ["series.id"], name=op.f("fk_setup_series_id")),
        sa.ForeignKeyConstraint(["trap_id"], ["trap.id"], name=op.f("fk_setup_trap_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_setup")),
        sa.UniqueConstraint("series_id", "number", name=op.f("uq_setup_series_id_number")),
    )
    op.create_index(op.f("ix_setup_trap_id_time"), "setup", ["trap_id", "time"], unique=False)
