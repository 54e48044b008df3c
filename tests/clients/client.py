"""Uses a server with Python's official client. It prints what it saw, for tests/suite/protocol/clients.rs to check."""

import asyncio
import json
import sys

from mcp import Client, MCPError, StdioServerParameters, types


async def answer(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
    return types.ElicitResult(action="accept", content={"name": "Ada"})


def text(result: types.CallToolResult) -> str:
    return "".join(block.text for block in result.content if isinstance(block, types.TextContent))


async def main(target: str, *args: str) -> None:
    reports: list[int] = []

    async def report(progress: float, total: float | None, message: str | None) -> None:
        reports.append(int(progress))

    server = StdioServerParameters(command=target, args=list(args)) if args else target
    async with Client(server, elicitation_callback=answer) as client:
        seen: dict[str, object] = {"revision": client.protocol_version, "progress": reports}
        seen["tools"] = [tool.name for tool in (await client.list_tools()).tools]
        await client.call_tool("test_tool_with_progress", progress_callback=report)
        seen["greeting"] = text(await client.call_tool("test_input_required_result_elicitation"))
        try:
            await client.call_tool("faulty_fail", {"how": "trap"})
        except MCPError as error:
            seen["trap"] = error.code
        seen["after"] = text(await client.call_tool("faulty_fail", {"how": "not"}))
    print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
