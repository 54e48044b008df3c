"""A server on the real `mcp` package. Each of its checks asserts what the same code gives under CPython."""

import asyncio
import inspect
import os
import traceback

os.environ["SET_BY_THE_SERVER"] = "before its imports"

import dependencies  # noqa: F401
from checks import files, http_clients, native_packages, stand_ins, threads
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel

server = MCPServer("checked")
CHECKS = {
    f"{module.__name__.partition('.')[2]}.{name}": function
    for module in (files, http_clients, native_packages, stand_ins, threads)
    for name, function in vars(module).items()
    if inspect.isfunction(function) and function.__module__ == module.__name__ and not name.startswith("_")
}


@server.tool()
def checks() -> list[str]:
    return list(CHECKS)


@server.tool()
async def check(name: str) -> str:
    """A plain function runs on a thread, as a framework runs a plain tool."""
    try:
        await (CHECKS[name]() if inspect.iscoroutinefunction(CHECKS[name]) else asyncio.to_thread(CHECKS[name]))
    except BaseException:
        return traceback.format_exc()
    return "passed"


@server.tool()
def evaluate(code: str) -> str:
    """Gives what the code leaves in `result`, or its error."""
    try:
        exec(code, names := {})
    except Exception:
        return traceback.format_exc()
    return str(names.get("result"))


class Name(BaseModel):
    name: str


@server.tool()
def ask_from_a_thread(context: Context) -> str:
    import anyio.from_thread

    return anyio.from_thread.run(context.elicit, "Who are you?", Name).data.name


if __name__ == "__main__":
    server.run()
