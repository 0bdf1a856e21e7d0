"""The migrations make what the models describe, and carry every released format forward."""

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlmodel import SQLModel

from trapline.server.context import Server
from trapline.server.database import all_tables
from trapline.shared.errors import UserError


def test_migrations_and_models_agree(server):
    all_tables()
    with server.database.snapshot() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_a_database_from_a_newer_version_is_refused(server):
    with server.database.write() as session:
        session.execute(text("INSERT INTO alembic_version VALUES ('from the future')"))
    with pytest.raises(UserError, match="newer trapline"):
        Server.open(server.data)
