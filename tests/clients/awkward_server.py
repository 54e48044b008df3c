"""A stdio server of the `initialize` era, with the one bad habit that its argument names."""

import json
import sys
from typing import Any

HABIT = sys.argv[1]


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call() -> dict[str, Any]:
    text = "x" * 20_000_000 if HABIT == "huge" else "done"
    if HABIT == "closes":
        print('{"jsonrpc": "2.0", "result": {"cont', end="", flush=True)
        sys.exit()
    if HABIT == "garbles":
        return {"content": [], "structuredContent": {"method": "GET", "half": "\ud83d"}}
    if HABIT == "stalls":
        sys.stdin.read()
    if HABIT == "pings":
        send(id="p", method="ping")
        text = f"you said {sys.stdin.readline()}"
    return {"content": [{"type": "text", "text": text}]}


for line in sys.stdin:
    request = json.loads(line)
    method = request["method"]
    if HABIT == "babbles":
        print("<html>Welcome!</html>", flush=True)
    elif HABIT == "silent" or "id" not in request:
        pass
    elif method == "initialize":
        about = {"name": HABIT, "version": "0"}
        send(
            id=request["id"],
            result={"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
        )
    elif method == "tools/list":
        send(id=request["id"], result={"tools": [{"name": "work", "inputSchema": {"type": "object"}}]})
    elif method == "tools/call":
        send(id=request["id"], result=call())
    elif HABIT == "exits":
        sys.exit(1)
    else:
        send(id=request["id"], error={"code": -32601, "message": "no such method"})
