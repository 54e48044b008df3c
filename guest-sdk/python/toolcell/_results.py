"""Makes a tool's result of what its function has returned."""

import datetime
from typing import Any

from ._content import Media, ToolError, block_of
from ._items import Item
from ._signature import Yielded
from ._types import NotFinite, Schema, may_fit, plain

#: A client that checks formats refuses a time without its offset.
_TIMES: dict[str, Any] = {"date-time": datetime.datetime, "time": datetime.time}


def tool_result(item: Item, value: Any) -> dict[str, Any]:
    output = item.output
    if output.schema:
        value = output.write(value)
        structured = _fitted(plain({"result": value} if output.is_wrapped else value), output.schema, "")
        return {
            "content": [block_of(structured["result"])] if output.is_wrapped else [],
            "structuredContent": structured,
        }
    if isinstance(value, dict):
        return {"content": [], "structuredContent": plain(value)}
    if isinstance(value, Yielded) or (isinstance(value, list | tuple) and any(isinstance(it, Media) for it in value)):
        return {"content": [block_of(part) for part in value]}
    return {"content": [block_of("ok" if value is None else value)]}


def _fitted(value: Any, schema: Any, path: str) -> Any:
    """What the schema does not declare is left out, as it was not meant for the client."""
    if not isinstance(schema, dict):
        return value
    if cases := schema.get("anyOf") or schema.get("oneOf"):
        schema = next((case for case in cases if may_fit(value, case)), cases[0])
    if isinstance(value, NotFinite) and "string" not in schema.get("type", "string"):
        raise ToolError(f"`{path[1:]}` of the result is {value}, which JSON has no number for")
    if isinstance(value, str) and schema.get("format") in _TIMES:
        return _with_offset(value, _TIMES[schema["format"]])
    if isinstance(value, list):
        schemas = schema.get("prefixItems", []) + [schema.get("items")] * len(value)
        return [_fitted(item, schemas[at], f"{path}.{at}") for at, item in enumerate(value)]
    return _fitted_members(value, schema, path) if isinstance(value, dict) else value


def _fitted_members(members: dict[str, Any], schema: Schema, path: str) -> dict[str, Any]:
    declared = schema.get("properties", {})
    others = schema.get("additionalProperties", "properties" not in schema)
    kept = {name: value for name, value in members.items() if name in declared or others is not False}
    missing = {name: it["default"] for name, it in declared.items() if name not in kept and "default" in it}
    return {
        name: _fitted(value, declared.get(name, others), f"{path}.{name}") for name, value in kept.items()
    } | missing


def _with_offset(text: str, kind: Any) -> str:
    """Python takes a time without a zone for a local one."""
    try:
        parsed = kind.fromisoformat(text)
        if parsed.tzinfo:
            return text
        is_time = kind is datetime.time
        local = (datetime.datetime.combine(datetime.date.today(), parsed) if is_time else parsed).astimezone()
    except (ValueError, OverflowError):
        return text
    return str((local.timetz() if is_time else local).isoformat())
