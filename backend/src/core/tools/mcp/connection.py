"""A server as every crew and run shares it: connected when needed, and again after it dies."""

import asyncio
import contextlib
import logging
import os
import textwrap
from pathlib import Path
from typing import Any

from mcp import McpError, types

from ...errors import OutcomeUnknownError, ToolError, ToolServerError, UsageError
from ..allowlist import McpServer
from .content import result_text
from .link import Link, Session
from .messages import NoAnswerError
from .remote import http_streams
from .stdio import Child

START_SECONDS = 60.0
_TAIL_LINES, _TAIL_CHARS = 8, 1500
_MIN_SECRET_CHARS = 6

_log = logging.getLogger("crewyard")


class Connection:
    """`label` is the server's name in the caller's tools.yaml; crews may differ on it."""

    def __init__(self, server: McpServer, folder: Path) -> None:
        self._server, self._folder = server, folder
        self._link: Link | None = None
        self._opening: asyncio.Task[Link] | None = None
        self._links: set[Link] = set()
        self._secrets: dict[str, str] = {}

    async def tools(self, label: str) -> dict[str, types.Tool]:
        try:
            # Opening has the same limit, and a better error when it is reached.
            async with asyncio.timeout(START_SECONDS + 10):
                return await _list_tools(await self._live(label))
        except (NoAnswerError, McpError, TimeoutError) as error:
            reason = self._hidden(str(error)) or "it did not answer in time"
        raise ToolServerError(f'The MCP server "{label}" did not list its tools: {reason}.')

    async def call(self, label: str, name: str, arguments: dict[str, Any]) -> str:
        try:
            link = await self._live(label)
        except (ToolServerError, UsageError) as error:
            # What the server wrote may hold users' text.
            _log.warning("%s", str(error).partition("\n")[0])
            raise ToolError(
                "The tool's server is not available, so the call was not made."
            ) from None
        params = types.CallToolRequestParams(name=name, arguments=arguments)
        request = types.ClientRequest(types.CallToolRequest(params=params))
        try:
            # Not `call_tool`, which reports finished work as failed if its result is off-schema.
            result = await link.ask(lambda s: s.send_request(request, types.CallToolResult))
        except McpError as error:
            raise ToolError(self._hidden(str(error))) from None
        except NoAnswerError as error:
            reason = self._hidden(str(error))
            _log.warning('The MCP server "%s" gave no result for %s: %s.', label, name, reason)
            raise OutcomeUnknownError(
                f"The tool's server gave no result: {reason}. "
                "The call may have taken effect, so do not repeat it."
            ) from None
        if result.isError:
            raise ToolError(self._hidden(result_text(result)) or "The tool reported an error.")
        return result_text(result)

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in self._links))

    async def _live(self, label: str) -> Link:
        """A ping finds a dead server before a call is sent, so no call has to be sent again."""
        if link := self._link:
            try:
                with contextlib.suppress(McpError):
                    await link.ask(Session.send_ping)
                return link
            except NoAnswerError:
                link.retire()
                if self._link is link:
                    self._link = None
        if self._link:
            return self._link
        if self._opening is None or self._opening.done():
            self._opening = asyncio.create_task(self._open(label))
            self._opening.add_done_callback(lambda task: task.cancelled() or task.exception())
        # Others wait for it too, and a start may take longer than one call's timeout.
        return await asyncio.shield(self._opening)

    async def _open(self, label: str) -> Link:
        server, child = self._server, None
        if server.command:
            self._secrets = {n: os.environ[n] for n in server.pass_env if n in os.environ}
            child = Child(server.command, self._folder, self._secrets)
        link = Link(
            child.streams() if child else http_streams(server.url or "", self._token(label))
        )
        self._links.add(link)
        link.task.add_done_callback(lambda _: self._links.discard(link))
        try:
            async with asyncio.timeout(START_SECONDS):
                await link.ask(Session.initialize)
        except TimeoutError:
            reason = f"it did not answer in {START_SECONDS:g} s"
        except (NoAnswerError, McpError, RuntimeError) as error:
            reason = " ".join(self._hidden(str(error)).split())[:_TAIL_CHARS]
        else:
            self._link = link
            return link
        await link.close()
        raise ToolServerError(self._explain(label, reason, child))

    def _token(self, label: str) -> str:
        if (variable := self._server.token_env) is None:
            return ""
        token = os.environ.get(variable, "").strip()
        if not (token and token.isascii() and token.isprintable()):
            fault = "holds characters that no token has" if token else "is not set"
            raise UsageError(f'the MCP server "{label}" needs a token, and {variable} {fault}.')
        self._secrets = {variable: token}
        return token

    def _explain(self, label: str, reason: str, child: Child | None) -> str:
        if child:
            what, fix = "did not start", '"command"'
        elif reason.endswith(("HTTP 401", "HTTP 403")):
            what, fix = "refused access", '"token_env" and the token in that variable'
        else:
            what, fix = "cannot be reached", '"url"'
        text = f'The MCP server "{label}" {what}: {reason}. Check its {fix} in tools.yaml.'
        lines = self._hidden(child.last_words).splitlines() if child else []
        # The indented lines of a stack trace say less than the line that names the error.
        kept = [line for line in lines if line[:1].strip() and not line.startswith("Traceback (")]
        tail = "\n".join((kept or lines)[-_TAIL_LINES:])[-_TAIL_CHARS:]
        return f"{text}\nIts last output:\n{textwrap.indent(tail, '  ')}" if tail else text

    def _hidden(self, text: str) -> str:
        for name, value in sorted(self._secrets.items(), key=lambda pair: -len(pair[1])):
            if len(value) >= _MIN_SECRET_CHARS:
                text = text.replace(value, f"[{name}]")
        return text


async def _list_tools(link: Link) -> dict[str, types.Tool]:
    """A page may be empty and still not be the last."""
    tools, params, cursors = dict[str, types.Tool](), None, set[str]()
    while True:
        page = await link.ask(lambda session, params=params: session.list_tools(params=params))
        tools |= {tool.name: tool for tool in page.tools}
        if not page.nextCursor or page.nextCursor in cursors:
            return tools
        cursors.add(page.nextCursor)
        params = types.PaginatedRequestParams(cursor=page.nextCursor)
