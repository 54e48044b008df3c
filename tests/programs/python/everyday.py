# /// script
# dependencies = ["httpx==0.28.1", "requests==2.32.5", "pyyaml==6.0.3"]
# ///
"""Everyday Python, written as it would be for FastMCP."""

import asyncio
import dataclasses
import datetime
import enum
import os
import time
from typing import Annotated, Literal, NotRequired, TypedDict

import httpx
from toolcell import Context, Field, Image, Message, ToolError, call, kv, needs
from toolcell import Server as FastMCP

mcp = FastMCP("everyday", instructions="Ask first.")
needs.store("Notes")
notes = kv.Bucket()


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


class Address(TypedDict):
    city: str
    floor: NotRequired[int]


@dataclasses.dataclass
class Order:
    size: Size
    due: datetime.date
    to: Address
    label: bytes | None = None


@mcp.tool
def postpone(order: Order, days: Annotated[int, Field(ge=1)] = 1) -> Order:
    """Postpones an order.

    Args:
        days: By how many
            days.
    """
    assert order.size in Size and isinstance(order.label, bytes | None)
    return dataclasses.replace(order, due=order.due + datetime.timedelta(days))


@mcp.tool()
def library() -> list[str]:
    import importlib.metadata
    import zoneinfo

    import yaml

    noon = datetime.datetime.strptime("2026-07-01 12:00 +0000", "%Y-%m-%d %H:%M %z")
    fractions = __import__("fractions")
    return [
        noon.astimezone(zoneinfo.ZoneInfo("Asia/Kolkata")).strftime("%H:%M"),
        "é".encode("cp1252").hex() + "あ".encode("shift_jis").hex(),
        yaml.safe_load("a: [b]")["a"][0],
        str(fractions.Fraction(2, 4)),
        os.environ["GIVEN"],
        importlib.metadata.version("PyYAML"),
    ]


@mcp.tool
async def wait(ctx: Context) -> list[int]:
    order = []

    async def after(milliseconds: int) -> None:
        await asyncio.sleep(milliseconds / 1000)
        order.append(milliseconds)

    await asyncio.gather(after(200), after(1), asyncio.to_thread(time.sleep, 0))
    await ctx.info("woke" if call.time_left() > 1 and call.caller() is None else "wrong")
    return order


@mcp.tool
async def post(client: Literal["httpx", "async", "requests", "urllib"], url: str, body: str) -> str:
    if client == "async":
        async with httpx.AsyncClient(follow_redirects=True) as web:
            return (await asyncio.gather(web.post(url, content=body), web.post(url, content=body)))[1].text
    return post_blocking(client, url, body)


def post_blocking(client: str, url: str, body: str) -> str:
    if client == "httpx":
        return httpx.post(url, content=body, follow_redirects=True).text
    if client == "requests":
        import requests

        return requests.post(url, data=body, timeout=60).text
    import urllib.request

    with urllib.request.urlopen(url, body.encode()) as response:
        return response.read().decode()


@mcp.tool
def fail(how: str) -> Image:
    if how == "purpose":
        raise ToolError("on purpose")
    return Image(bytes([1 // len(how)]))


@mcp.tool
async def remember(ctx: Context) -> str:
    answer = await ctx.elicit("Where?", Address)
    notes["home"] = answer.accepted()
    return answer.accepted()["city"]


@mcp.resource("everyday://{key}", list=lambda: [f"everyday://{key}" for key in notes])
def note(key: str) -> Address | None:
    return notes.get(key)


@mcp.prompt
def greet(tone: Literal["warm", "wry", "dry"], times: int = 1) -> list[Message]:
    return [Message(tone)] * times


if __name__ == "__main__":
    mcp.run()
