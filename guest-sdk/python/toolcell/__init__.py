"""Write MCP tools as ordinary functions. `toolcell build` makes a component of them."""

from . import ask, call, calls, kv, needs, testing
from ._content import Audio, Image, Message, ToolError
from ._context import Context
from ._items import Server, instructions, keep, prompt, resource, tool
from ._types import Field

__all__ = [
    "Audio",
    "Context",
    "Field",
    "Image",
    "Message",
    "Server",
    "ToolError",
    "ask",
    "call",
    "calls",
    "instructions",
    "keep",
    "kv",
    "needs",
    "prompt",
    "resource",
    "testing",
    "tool",
]
