"""What a function may return beside text and data, and how it fails on purpose."""

import base64
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from ._types import to_json


class ToolError(Exception):
    """The client gets its text alone, and the log no traceback."""


@dataclass
class Media:
    kind: ClassVar[str]
    data: bytes
    #: The part of the media type after the slash.
    format: str


@dataclass
class Image(Media):
    kind: ClassVar[str] = "image"
    format: str = "png"


@dataclass
class Audio(Media):
    kind: ClassVar[str] = "audio"
    format: str = "wav"


@dataclass
class Message:
    """One message of a prompt."""

    #: A dict is a content block, as MCP writes it.
    content: str | Media | dict[str, Any]
    role: Literal["user", "assistant"] = "user"


def block_of(value: object) -> dict[str, Any]:
    if isinstance(value, Media):
        subtype = {"jpg": "jpeg", "svg": "svg+xml", "mp3": "mpeg"}.get(value.format.lower(), value.format.lower())
        data = base64.b64encode(value.data).decode()
        return {"type": value.kind, "data": data, "mimeType": f"{value.kind}/{subtype}"}
    return {"type": "text", "text": value if isinstance(value, str) else to_json(value)}
