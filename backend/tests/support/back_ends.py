"""A pytest plugin that runs one suite on both databases.

`pytest` gives each test a SQLite file, and notes which tests never made it. `pytest --postgres`
gives each a database on a real server, and leaves out those tests, those in a browser, and those
marked `one_pass` or `local_model`. Tests that ask for `postgres_url` run in the first pass.
"""

from collections import deque

import pytest

from support.postgres import NOT_FOUND, PostgresServer, find_binaries

_UNUSED = "crewyard/no-database"
_OPENED = "opened a database"
# A test's background writes may outlast it, so its database is dropped some tests later.
_KEPT_DATABASES = 20


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run on PostgreSQL, not on SQLite")
    parser.addoption(
        "--require-postgres", action="store_true", help="fail without a server that has pgvector"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "one_pass: is not run again by --postgres")
    if hasattr(config, "cache") and not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Notes(config))


def pytest_collection_modifyitems(config, items):
    if not config.option.postgres:
        return
    unused = set(config.cache.get(_UNUSED, []) if hasattr(config, "cache") else [])
    left_out = {
        item
        for item in items
        if item.nodeid in unused
        or any(map(item.get_closest_marker, ("one_pass", "local_model")))
        or "browser" in item.fixturenames
    }
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def pytest_terminal_summary(terminalreporter):
    if find_binaries() is None:
        terminalreporter.write_line(f"PostgreSQL was NOT tested: {NOT_FOUND}", yellow=True)


class _Notes:
    """Which tests passed on SQLite without opening it. Any other test may use a database."""

    def __init__(self, config):
        self._cache, self._passed, self._seen, self._unused = config.cache, set(), set(), set()

    def pytest_runtest_logreport(self, report):
        if report.when == "call" and report.passed:
            self._passed.add(report.nodeid)
        if (opened := dict(report.user_properties).get(_OPENED)) is not None:
            self._seen.add(report.nodeid)
            if not opened and report.nodeid in self._passed:
                self._unused.add(report.nodeid)

    def pytest_sessionfinish(self):
        if self._seen:
            earlier = set(self._cache.get(_UNUSED, [])) - self._seen
            self._cache.set(_UNUSED, sorted(earlier | self._unused))


def use_a_database(request, monkeypatch, home):
    """For the fixture `home` to yield from."""
    if request.config.option.postgres:
        databases = request.getfixturevalue("_databases")
        monkeypatch.setenv("CREWYARD_DATABASE_URL", databases.create(seeded=True))
        yield home
        databases.release()
    else:
        yield home
        request.node.user_properties.append((_OPENED, (home / "crewyard.db").exists()))


class _Databases:
    def __init__(self, server):
        self._server, self._template, self._made = server, None, deque()

    def create(self, *, seeded):
        from core.config.initial.init_data import init_data

        if seeded and self._template is None:
            template = self._server.create_database()
            init_data(database_url=template)
            _disconnect(template)
            self._template = template
        self._made.append(self._server.create_database(self._template if seeded else None))
        return self._made[-1]

    def release(self):
        for url in self._made:
            _disconnect(url)
        while len(self._made) > _KEPT_DATABASES:
            self._server.drop_database(self._made.popleft())


def _disconnect(url):
    from core.db.database import connect

    connect(url).engine.dispose()


@pytest.fixture(scope="session")
def postgres_binaries(pytestconfig):
    """Skips without a server's programs. For a test that starts a `PostgresServer` of its own."""
    if (binaries := find_binaries()) is None:
        (pytest.fail if pytestconfig.option.require_postgres else pytest.skip)(NOT_FOUND)
    return binaries


@pytest.fixture(scope="session")
def postgres(postgres_binaries):
    """The server that tests share, which none may restart."""
    quick = {"fsync": "off", "full_page_writes": "off", "max_wal_size": "128MB"}
    with PostgresServer(in_memory=True, max_connections=200, **quick) as server:
        yield server


@pytest.fixture(scope="session")
def _databases(postgres):
    return _Databases(postgres)


@pytest.fixture
def postgres_url(home, _databases):
    """A new database, migrated and seeded, in either pass."""
    yield _databases.create(seeded=True)
    _databases.release()


@pytest.fixture
def empty_postgres_url(home, _databases):
    yield _databases.create(seeded=False)
    _databases.release()


@pytest.fixture
def on_postgres(postgres_url, monkeypatch):
    """The test's database is on PostgreSQL, in the first pass too."""
    monkeypatch.setenv("CREWYARD_DATABASE_URL", postgres_url)


@pytest.fixture
def empty_database(home, request, monkeypatch):
    """The test's database has no tables, on either back end."""
    if request.config.option.postgres:
        monkeypatch.setenv("CREWYARD_DATABASE_URL", request.getfixturevalue("empty_postgres_url"))


@pytest.fixture
def pgvector(postgres, pytestconfig):
    if not postgres.has_pgvector:
        reason = f"the PostgreSQL in {postgres.binaries} has no pgvector"
        (pytest.fail if pytestconfig.option.require_postgres else pytest.skip)(reason)


@pytest.fixture
def vector_search(request):
    """Skips where the test's database cannot search vectors."""
    if request.config.option.postgres:
        request.getfixturevalue("pgvector")
