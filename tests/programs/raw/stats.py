"""A guest that implements the contract by hand, with no SDK. `componentize-py` makes a component of it."""

import json
import statistics

from wit_world import exports
from wit_world.exports import tools
from wit_world.imports import types

NUMBERS = {"type": "array", "items": {"type": "number"}, "minItems": 2}
MEASURES = ("mean", "median", "stdev")


def object_schema(**properties: object) -> str:
    return json.dumps({"type": "object", "properties": properties, "required": list(properties)})


class Tools(exports.Tools):
    """The interface `tools` of wit/mcp.wit."""

    def list_tools(self) -> list[tools.Tool]:
        about = "Gives the mean, the median and the sample standard deviation of some numbers."
        summary = object_schema(**{measure: {"type": "number"} for measure in MEASURES})
        return [
            tools.Tool("describe", about, object_schema(numbers=NUMBERS), summary, None),
            tools.Tool("echo", "Gives the text back.", object_schema(text={"type": "string"}), None, None),
        ]

    def call_tool(self, name: str, arguments: str) -> tools.ToolOutcome:
        given = json.loads(arguments)
        if name == "echo":
            result = tools.ToolResult([types.Content_Text(given["text"])], None, False, None)
        else:
            summary = {measure: getattr(statistics, measure)(given["numbers"]) for measure in MEASURES}
            result = tools.ToolResult([], json.dumps(summary), False, None)
        return tools.ToolOutcome_Complete(result)
