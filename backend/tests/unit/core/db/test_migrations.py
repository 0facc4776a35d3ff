import importlib
import pkgutil

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from core.config.initial.init_data import open_database
from core.config.settings import load_settings
from core.db import tables
from core.db.migrate import VERSION_TABLE


def test_the_migrations_build_the_tables_that_the_code_declares():
    for module in pkgutil.iter_modules(tables.__path__):
        importlib.import_module(f"{tables.__name__}.{module.name}")
    with open_database(load_settings()).read() as connection:
        options = {"version_table": VERSION_TABLE, "compare_server_default": True}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, tables.metadata) == []
    assert all(name.startswith("crewyard_") for name in tables.metadata.tables)
