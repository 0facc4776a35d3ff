import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from core.config.initial.init_data import open_database
from core.config.settings import load_settings
from core.db import knowledge_tables, pgvector
from core.db.migrate import VERSION_TABLE


@pytest.mark.filterwarnings("ignore:Did not recognize type")
def test_the_migrations_build_the_tables_that_the_code_declares():
    with open_database(load_settings()).read() as connection:
        options = {
            "version_table": VERSION_TABLE,
            "compare_server_default": True,
            "include_name": lambda name, *_: name != pgvector.COLUMN,
            # It has more columns on SQLite.
            "include_object": lambda _, name, *__: name != "crewyard_runs_by_tenant",
        }
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, knowledge_tables.metadata) == []
    assert all(name.startswith("crewyard_") for name in knowledge_tables.metadata.tables)
