"""Offers functions to toolcell as tools."""

import json
from collections.abc import Callable

from greeting import greet
from wit_world import exports
from wit_world.exports import tools
from wit_world.imports import types

# Each function with the schema of its arguments, which the host checks before the function is called.
TOOLS: dict[str, tuple[Callable[..., str], object]] = {
    "greet": (
        greet,
        {
            "type": "object",
            "properties": {"name": {"type": "string", "description": "Who to greet."}},
            "required": ["name"],
            "additionalProperties": False,
        },
    ),
}


class Tools(exports.Tools):
    """The interface `tools` of wit/mcp.wit."""

    def list_tools(self) -> list[tools.Tool]:
        return [tools.Tool(name, run.__doc__, json.dumps(schema), None, None) for name, (run, schema) in TOOLS.items()]

    def call_tool(self, name: str, arguments: str) -> tools.ToolOutcome:
        run, _ = TOOLS[name]
        try:
            text, is_error = run(**json.loads(arguments)), False
        except ValueError as error:
            text, is_error = str(error), True
        return tools.ToolOutcome_Complete(tools.ToolResult([types.Content_Text(text)], None, is_error, None))
