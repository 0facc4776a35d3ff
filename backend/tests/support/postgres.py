"""A private PostgreSQL server on loopback, thrown away afterwards.

with PostgresServer() as server:
    url = server.create_database()
    server.restart("immediate")
"""

import contextlib
import itertools
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

VARIABLE = "CREWYARD_TEST_POSTGRES"
NOT_FOUND = (
    f"no PostgreSQL server was found. Set {VARIABLE} to the folder that holds initdb, or run: "
    "micromamba create -y -p .tools/postgres -c conda-forge postgresql pgvector"
)
USER = "crewyard"

_ROOT = Path(__file__).parents[3]
# A database is hundreds of files, which some disks take a second to copy and delete.
_MEMORY = Path("/dev/shm")
# It reads a line, or the end of its input if this process is killed, so no server is left behind.
_CLEAN_UP = """
read -r _
pid="$1/data/postmaster.pid"
if [ -f "$pid" ] && kill -QUIT "$(head -n 1 "$pid")"; then
    for _ in $(seq 200); do [ -f "$pid" ] || break; sleep 0.05; done
fi
rm -rf "$1"
"""


def find_binaries():
    """The folder of initdb and pg_ctl, or None. One that has pgvector is preferred."""
    if named := os.environ.get(VARIABLE):
        if not Path(named, "initdb").exists():
            raise RuntimeError(f"{VARIABLE} names {named}, which holds no initdb.")
        return Path(named).absolute()
    on_path = [Path(found).resolve().parent] if (found := shutil.which("initdb")) else []
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [*on_path, *debian, _ROOT / ".tools/postgres/bin"]
    usable = [folder for folder in folders if (folder / "initdb").exists()]
    return max(usable, key=has_pgvector, default=None)


def has_pgvector(binaries):
    config = binaries / "pg_config"
    if not config.exists():
        return False
    shared = subprocess.run([config, "--sharedir"], capture_output=True, text=True).stdout
    return Path(shared.strip(), "extension/vector.control").exists()


class PostgresServer:
    """`settings` go into postgresql.conf. Without any, it is as durable as a real server."""

    def __init__(self, *, in_memory=False, **settings):
        binaries = find_binaries()
        if binaries is None:
            raise RuntimeError(NOT_FOUND)
        self.binaries, self.has_pgvector = binaries, has_pgvector(binaries)
        self.password = secrets.token_hex(12)
        self.port = _free_port()
        self._settings = settings
        roomy = in_memory and _MEMORY.is_dir() and shutil.disk_usage(_MEMORY).free > 4 * 2**30
        self._parent = _MEMORY if roomy else None
        self._numbers = itertools.count(1)

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="crewyard-postgres-", dir=self._parent))
        self._undertaker = subprocess.Popen(
            ["sh", "-c", _CLEAN_UP, "sh", self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            self._initialise()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._undertaker.communicate(b"\n")

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log")

    def stop(self, mode="fast"):
        """`fast` ends the sessions and shuts down cleanly. `immediate` is a crash."""
        if (self.folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def url(self, database, user=USER, password=None):
        return f"postgresql://{user}:{password or self.password}@127.0.0.1:{self.port}/{database}"

    def create_database(self, template=None, options=""):
        """The URL of a new database: empty, or a copy of the one at the URL `template`."""
        name = f"test_{next(self._numbers)}"
        source = _name_in(template) if template else "template0"
        self.sql(f"CREATE DATABASE {name} TEMPLATE {source} {options}")
        return self.url(name)

    def drop_database(self, url):
        self.sql(f"DROP DATABASE {_name_in(url)} WITH (FORCE)")

    def sql(self, statement, url=None):
        """Run one statement, by default as the superuser, and give its rows."""
        import psycopg

        with psycopg.connect(url or self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def _initialise(self):
        (self.folder / "password").write_text(self.password)
        if _account():
            for path in (self.folder, self.folder / "password"):
                os.chown(path, _account()["user"], _account()["group"])
        login = ("--username", USER, "--pwfile", self.folder / "password", "--auth=scram-sha-256")
        command = ("initdb", *login, "--no-sync", "--encoding=UTF8", "--locale=C")
        try:
            # Most servers sort by a language's rules, which SQLite does not.
            self._run(*command, "--locale-provider=icu", "--icu-locale=en-US")
        except RuntimeError:
            self._run(*command)
        place = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": ""}
        with (self.folder / "data/postgresql.conf").open("a") as file:
            file.writelines(f"{k} = '{v}'\n" for k, v in (place | self._settings).items())

    def _run(self, program, *arguments):
        env = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        try:
            done = subprocess.run(
                [self.binaries / program, *arguments],
                env=env | {"PGDATA": str(self.folder / "data"), "LC_ALL": "C"},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                **_account(),
            )
        except PermissionError:
            raise RuntimeError(
                f"PostgreSQL does not run as root, and the user nobody cannot run {self.binaries}. "
                f"Install it in a folder that all may read, and set {VARIABLE}."
            ) from None
        if done.returncode:
            log = self.folder / "log"
            tail = log.read_text(errors="replace")[-2000:] if log.exists() else ""
            raise RuntimeError(f"{program} failed.\n{done.stdout}{done.stderr}{tail}")


def _account():
    """PostgreSQL refuses to run as root."""
    if os.name != "posix" or os.geteuid() != 0:
        return {}
    import pwd

    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _free_port():
    """Below the ports of outgoing connections, one of which could take it during a restart."""
    while True:
        port = 20_000 + secrets.randbelow(12_000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def _name_in(url):
    return url.partition("?")[0].rpartition("/")[2]


if __name__ == "__main__":
    if not (found := find_binaries()):
        raise SystemExit(f"SKIPPED the tests on PostgreSQL: {NOT_FOUND}")
    lack = "" if has_pgvector(found) else " It has no pgvector, so tests of vectors are SKIPPED."
    print(f"Testing on the PostgreSQL in {found}.{lack}")
