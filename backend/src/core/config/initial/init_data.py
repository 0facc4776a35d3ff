"""Migrate the database and seed the catalogs."""

from ...db.database import Database, connect
from ...db.migrate import migrate
from ..settings import Settings


def open_database(settings: Settings) -> Database:
    """The database, ready for use."""
    database = connect(settings.resolved_database_url)
    with database.write() as connection:
        migrate(connection)
    return database
