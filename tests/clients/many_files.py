"""Does one job in two ways with Python's official client, and prints the bytes of results that each way got."""

import asyncio
import json
import sys
from typing import Any

from mcp import Client, StdioServerParameters

CODE = """
for entry in files_list("/data"):
    text = files_read(f"/data/{entry['name']}")
    for match in text_find(pattern="ERROR.*", text=text)["matches"]:
        print(entry["name"], match["text"])
"""


async def main(command: str, *args: str) -> None:
    sizes: list[int] = []
    async with Client(StdioServerParameters(command=command, args=list(args))) as client:

        async def call(name: str, **arguments: str) -> Any:
            result = await client.call_tool(name, arguments)
            sizes.append(len(result.model_dump_json(by_alias=True, exclude_unset=True)))
            return result

        by_code = (await call("python_run", code=CODE)).content[0].text.splitlines()
        by_calls = []
        for entry in (await call("files_list", path="/data")).structured_content["result"]:
            text = (await call("files_read", path=f"/data/{entry['name']}")).content[0].text
            found = (await call("text_find", pattern="ERROR.*", text=text)).structured_content
            by_calls += [f"{entry['name']} {match['text']}" for match in found["matches"]]
    print(json.dumps({"lines": [by_code, by_calls], "bytes": [sizes[0], sum(sizes[1:])], "calls": len(sizes) - 1}))


asyncio.run(main(*sys.argv[1:]))
