"""Check an approver's edits to a call, before the approval is used up."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ...db.database import Database
from ...db.records import Entry, RunRecord
from ...db.runs import read_config
from ...engine.loop import in_pool
from ...engine.store import Store
from ...errors import UsageError
from ...tools.pinning import checked_arguments
from ...tools.tool import Tool


async def check_edited_call(
    database: Database,
    record: RunRecord,
    call: Entry,
    arguments: dict[str, Any],
    tool: Tool | None = None,
) -> None:
    """By the tool's own check. Without its code, by what the run has stored of it."""
    if tool is not None:
        checked = await in_pool("restore", partial(checked_arguments, tool, arguments))
        fault = checked if isinstance(checked, str) else None
    else:
        stored = await Store.of(database).read(lambda c: read_config(c, record.config_hash))
        fault = await in_pool("restore", partial(_fault, stored, call, arguments))
    if fault:
        raise UsageError(f"The edited arguments of {call.name} are not valid: {fault}")


def _fault(stored: Mapping[str, Any], call: Entry, arguments: dict[str, Any]) -> str | None:
    from ...util.json_schema import schema_check

    declared = stored.get("tools", {}).get(call.name)
    try:
        schema_check(declared["parameters"] if declared else _like(call.arguments))(arguments)
    except ValueError as error:
        return str(error)
    return None


def _like(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A project's tool has no stored schema, so each value must keep its type."""
    types = {bool: "boolean", int: "number", float: "number", str: "string", list: "array"}
    properties = {
        name: {} if value is None else {"type": types.get(type(value), "object")}
        for name, value in arguments.items()
    }
    return {"properties": properties, "additionalProperties": False}
