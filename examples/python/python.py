"""Code mode: runs the model's Python, in which the tools of the `calls` grant are functions."""

import ast
import builtins
import functools
import io
import itertools
import json
import re
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

from toolcell import ToolError, calls, keep, needs, tool

needs.calls("*", "The code calls other tools. Grant only those that it should reach.")
# What the model's code leaves behind lasts only if the operator asks for that.
keep(False)

MAX_SIGNATURES = 30
TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None", "object": "dict"}


class Names(dict[str, Any]):
    """The built-in names. The tools are listed only when the code uses a name that nothing else has."""

    def __missing__(self, name: str) -> Callable[..., Any]:
        return as_function(tools()[name])


# With `keep`, these last from one call to the next.
variables: dict[str, Any] = {"__name__": "__main__", "__builtins__": Names(vars(builtins), CallError=calls.CallError)}
runs = itertools.count()


@tool
def run(code: str) -> str:
    """Runs Python, and gives what it prints and the value of its last line.

    Use it for jobs of many steps or much data, as only that output reaches you. The server's other tools are functions
    here, which `signatures` shows. One that fails raises CallError. The standard library is there, and no packages.
    """
    tools.cache_clear()
    filename = f"<code {next(runs)}>"
    printed = io.StringIO()
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            value = evaluate(code, filename)
            if value is not None:
                print(value)
    except SystemExit as stop:
        if stop.code:
            raise ToolError(printed.getvalue() + explain(stop, code, filename)) from None
    except Exception as error:  # noqa: BLE001 (the code may raise anything)
        raise ToolError(printed.getvalue() + explain(error, code, filename)) from None
    return printed.getvalue()


@tool(annotations={"readOnlyHint": True})
def signatures(containing: str = "") -> str:
    """Shows the functions that `run` has, or those whose name or description has all the words of `containing`."""
    tools.cache_clear()
    every = (signature(name, entry) for name, entry in tools().items())
    found = [text for text in every if all(word in text.lower() for word in containing.lower().split())]
    if len(found) > MAX_SIGNATURES:
        found[MAX_SIGNATURES:] = [f"# There are {len(found) - MAX_SIGNATURES} more; narrow them with `containing`."]
    return "\n\n".join(found) or "# There is no such function."


def evaluate(code: str, filename: str) -> object:
    module = ast.parse(code, filename)
    last = module.body[-1] if module.body else None
    value = last.value if isinstance(last, ast.Expr | ast.Return) else None
    if value:
        module.body.pop()
    if module.body:
        exec(compile(module, filename, "exec"), variables)  # noqa: S102 (the cell is what makes this safe)
    return eval(compile(ast.Expression(value), filename, "eval"), variables) if value else None


def explain(error: BaseException, code: str, filename: str) -> str:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == filename]
    if isinstance(error, SyntaxError) and error.filename == filename and error.lineno:
        lines.append(error.lineno)
    sources = dict(enumerate(code.split("\n"), start=1))
    place = f"line {lines[-1]}: {sources.get(lines[-1], '').strip()}\n" if lines else ""
    return f"{place}{type(error).__name__}: {getattr(error, 'msg', error)}"


@functools.cache
def tools() -> dict[str, dict[str, Any]]:
    """The tools by the names of their functions."""
    return {re.sub(r"\W|^(?=\d)", "_", entry["name"]): entry for entry in calls.tools()}


def as_function(entry: dict[str, Any]) -> Callable[..., Any]:
    def function(*given: object, **named: object) -> object:
        names = list(parameters(entry))
        if len(given) > len(names):
            raise TypeError(f"{entry['name']} takes only {names}")
        result = calls.call(entry["name"], dict(zip(names, given, strict=False)) | named)
        blocks = result.get("content", [])
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        if result.get("isError"):
            raise calls.CallError("failed", text)
        if "structuredContent" in result:
            return result["structuredContent"]["result"] if is_wrapped(entry) else result["structuredContent"]
        return text if all(block["type"] == "text" for block in blocks) else blocks

    return function


def is_wrapped(entry: dict[str, Any]) -> bool:
    """A result's data must be an object, so the SDKs put any other value under `result`."""
    return list(entry.get("outputSchema", {}).get("properties", {})) == ["result"]


def parameters(entry: dict[str, Any]) -> dict[str, str]:
    """Each as a signature has it, the required ones first."""
    schema = entry["inputSchema"]
    required = schema.get("required", [])
    ordered = sorted(schema.get("properties", {}).items(), key=lambda member: member[0] not in required)
    return {name: f"{name}: {type_of(inner)}{'' if name in required else ' = ...'}" for name, inner in ordered}


def signature(name: str, entry: dict[str, Any]) -> str:
    output = entry.get("outputSchema", {"type": "string"})
    returns = type_of(output["properties"]["result"] if is_wrapped(entry) else output)
    members = entry["inputSchema"].get("properties", {}).items()
    notes = [f"{key}: {inner['description']}" for key, inner in members if is_described(inner)]
    about = "\n    ".join([entry.get("description", ""), *notes])
    return f'def {name}({", ".join(parameters(entry).values())}) -> {returns}:\n    """{about}"""'


def is_described(schema: object) -> bool:
    return isinstance(schema, dict) and "description" in schema


def type_of(schema: object) -> str:
    if not isinstance(schema, dict):
        return "Any"
    if "enum" in schema:
        return f"Literal{json.dumps(schema['enum'])}"
    kind = schema.get("type")
    if choices := schema.get("anyOf") or (isinstance(kind, list) and [schema | {"type": one} for one in kind]):
        return " | ".join(map(type_of, choices))
    if kind == "array":
        return f"list[{type_of(schema.get('items'))}]"
    if members := schema.get("properties"):
        return "{" + ", ".join(f'"{name}": {type_of(inner)}' for name, inner in members.items()) + "}"
    return TYPES.get(str(kind), "Any")
