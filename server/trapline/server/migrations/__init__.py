"""Alembic migrations. Each part of the server keeps its own line of them, after "core"."""
