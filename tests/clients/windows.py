"""Calls and traps tools of the Windows binary, with Python's official client. scripts/check-platforms runs it."""

import asyncio
import os
import sys

from mcp import Client, MCPError, StdioServerParameters


async def main(command: str, *args: str) -> None:
    async with Client(StdioServerParameters(command=command, args=list(args), env=dict(os.environ))) as client:
        for how, kind in [
            ("trap", "trap"),
            ("panic", "panic"),
            ("stack_overflow", "stack_overflow"),
            ("spin", "timeout"),
        ]:
            try:
                result = await client.call_tool("faulty_fail", {"how": how})
            except MCPError as error:
                assert (error.code, error.data["kind"]) == (-32603, kind), error
            else:
                raise AssertionError(f"{how} gave {result}")
        written = await client.call_tool("files_write", {"path": "/data/new file", "text": "Written."})
        assert not written.is_error, written
        outside = await client.call_tool("files_read", {"path": "/data/..\\toolcell.toml"})
        assert outside.is_error, outside
        # Windows takes a name with a colon for a path on that drive, wherever the folder is.
        for how in ["write", "mkdir"]:
            escaped = await client.call_tool("probe_change", {"how": how, "path": "/data/./C:escaped"})
            assert escaped.is_error, escaped
        inside = await client.call_tool("probe_change", {"how": "mkdir", "path": "/data/./new folder"})
        assert not inside.is_error, inside


asyncio.run(main(*sys.argv[1:]))
