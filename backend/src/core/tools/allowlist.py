"""The shape of `tools.yaml`."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from ..config.schema import Section, Text


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("must be the name of an environment variable, not its value.")
    return name


Builtin = Literal[
    "ask_user",
    "calculator",
    "current_time",
    "read_file",
    "generate_action_items",
    "classify_ticket",
    "create_ticket",
    "scan_contract",
    "score_risk",
]
VariableName = Annotated[str, AfterValidator(_variable_name)]


class ToolEntry(Section):
    """With none of builtin, python and mcp, the tool comes from create_crew(tools=...)."""

    builtin: Builtin | None = None
    root: Text | None = None
    """The only folder that read_file may read, relative to this file."""
    python: Text | None = None
    """A function or a CrewAI tool, as module:name."""
    mcp: Text | None = None
    """The server under mcp_servers that has this tool."""
    mcp_name: Text | None = None
    """The server's own name for the tool, where it differs."""
    description: Text | None = None
    """What the model is told, in place of the tool's own description."""
    approval: bool = False
    """Pause the run until a person approves the call."""
    idempotent: bool = False
    """Running it twice does no harm, so it may be run again after a crash."""
    timeout: PositiveFloat | None = None
    """In seconds."""
    max_output_chars: PositiveInt | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.builtin, self.python, self.mcp)) > 1:
            raise ValueError("has several sources. Keep one of builtin, python and mcp.")
        if self.builtin == "read_file" and not self.root:
            raise ValueError('needs the folder that it may read. Add "root: FOLDER".')
        if self.root and self.builtin != "read_file":
            raise ValueError('has "root", which only the builtin read_file uses. Remove it.')
        if self.mcp_name and not self.mcp:
            raise ValueError('has "mcp_name" but no server. Add "mcp: SERVER".')
        if self.python and not re.fullmatch(r"\w[\w.]*:\w+", self.python):
            raise ValueError('must name its code as "python: package.module:name".')
        return self


class McpServer(Section):
    command: Annotated[tuple[Text, ...], Field(min_length=1)] | None = None
    """The program and its arguments, for stdio. It starts in this file's folder."""
    pass_env: tuple[VariableName, ...] = ()
    """The environment variables that the program may see, beside PATH, HOME and the like."""
    url: Text | None = None
    """The endpoint, for streamable HTTP."""
    token_env: VariableName | None = None
    """The variable that holds the bearer token."""

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError('needs either "command" or "url".')
        if self.url and not re.match(r"https?://[^/\s]", self.url):
            raise ValueError('has a "url" that does not start with http:// or https://.')
        if (self.url and self.pass_env) or (self.command and self.token_env):
            raise ValueError('"pass_env" goes with "command", and "token_env" with "url".')
        return self


class ToolsFile(Section):
    tools: dict[str, ToolEntry | None] | None = None
    mcp_servers: dict[str, McpServer] | None = None
