"""A database that is far away: a TCP proxy on loopback that delays, stalls and cuts connections.

It runs in a process of its own, so that its delay does not depend on the load of the test's.
"""

import asyncio
import contextlib
import selectors
import subprocess
import sys
import time
from urllib.parse import urlsplit


class Distance:
    """`url` reaches the same database, with `milliseconds` added to each round trip."""

    def __init__(self, url, milliseconds=0):
        self._parts, self._milliseconds = urlsplit(url), milliseconds

    def __enter__(self):
        self._process = subprocess.Popen(
            [sys.executable, __file__, str(self._parts.port), str(self._milliseconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        login, port = self._parts.netloc.rpartition("@")[0], int(self._process.stdout.readline())
        self.url = self._parts._replace(netloc=f"{login}@127.0.0.1:{port}").geturl()
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def cut(self):
        """Drop every connection, with whatever is on its way."""
        self._ask("cut")

    def lose_commit(self):
        """The next commit goes through, and its connection breaks before the answer."""
        self._ask("lose_commit")

    def stall(self, seconds):
        """Nothing gets through for that long."""
        self._ask(f"stall {seconds}")

    @property
    def round_trips(self):
        return self._ask("count")

    def _ask(self, command):
        print(command, file=self._process.stdin, flush=True)
        return int(self._process.stdout.readline())


class _Proxy:
    def __init__(self, port, milliseconds):
        self._port, self._one_way = port, milliseconds / 2000
        self._open, self._trips, self._stalled_until, self._loses_commit = set(), 0, 0, False

    async def serve(self):
        server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        print(server.sockets[0].getsockname()[1], flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            command, _, seconds = line.strip().partition(" ")
            self._loses_commit |= command == "lose_commit"
            if command == "stall":
                self._stalled_until = time.monotonic() + float(seconds)
            for writer in list(self._open) if command == "cut" else ():
                writer.transport.abort()
            print(self._trips, flush=True)

    async def _connect(self, from_client, to_client):
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(to_client):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
            self._open |= (both := {to_client, to_server})
            state = {"was_asked": False, "is_doomed": False}
            await asyncio.gather(
                self._relay(from_client, to_server, state, True),
                self._relay(from_server, to_client, state, False),
            )
            self._open -= both

    async def _relay(self, reader, writer, state, asks):
        on_the_way = asyncio.Queue()

        async def deliver():
            while (item := await on_the_way.get())[1]:
                while (wait := max(item[0], self._stalled_until) - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                if not writer.is_closing():
                    writer.write(item[1])
            writer.close()

        delivering = asyncio.create_task(deliver())
        with contextlib.suppress(OSError):
            while data := await reader.read(2**20):
                if state["is_doomed"] and not asks:
                    break
                if asks and self._loses_commit and data.endswith(b"COMMIT\0"):
                    self._loses_commit, state["is_doomed"] = False, True
                self._trips += asks and not state["was_asked"]
                state["was_asked"] = asks
                on_the_way.put_nowait((time.monotonic() + self._one_way, data))
        on_the_way.put_nowait((0, b""))
        await delivering


if __name__ == "__main__":
    # epoll rounds each wait up to a whole millisecond.
    loop = asyncio.SelectorEventLoop(selectors.SelectSelector())
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(_Proxy(int(sys.argv[1]), float(sys.argv[2])).serve())
