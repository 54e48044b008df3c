"""What people write when they do not think of a sandbox. habits.ts has the same tools."""

import asyncio
import datetime
import json
import os
import random
import sqlite3
import threading
import time
import urllib.request
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from toolcell import Context, ask, call, resource, tool

KEY = os.environ["KEY"]
MODE = "dry" if os.getenv("DRY_RUN") == "1" else "live"
RATES = json.loads((Path(__file__).parent / "server" / "rates.json").read_text())
dice = random.Random()
notes: list[str] = []
tasks = set()


@tool
def start() -> dict:
    return {"key": KEY, "mode": MODE, "rates": RATES, "hour": datetime.datetime.fromtimestamp(0).hour}


@tool
def draw() -> str:
    return str(dice.random())


@tool
def note(text: str = "a note") -> str:
    notes.append(text)
    return f"{len(notes)} {str(call.is_new()).lower()} {text}"


@tool
def add() -> str:
    file = Path("/data/items.json")
    items = json.loads(file.read_text()) if file.exists() else []
    time.sleep(0.05)
    file.write_text(json.dumps([*items, "item"]))
    return "added"


@tool
async def meet(name: str, other: str) -> str:
    Path("/data", name).touch()
    call.progress(1)
    while not Path("/data", other).exists():
        await asyncio.sleep(0.01)
    return "met"


@dataclass
class Sure:
    sure: bool


def reserve() -> None:
    with open("/data/pay.log", "a") as log:
        log.write("reserved\n")


@tool
async def pay(context: Context) -> str:
    reserve()
    return (await context.elicit("Pay?", Sure)).action


@tool
def pay_and_block() -> str:
    reserve()
    return ask.model("advice", "Pay?")


@tool
async def ask_and_block() -> str:
    return ask.model("advice", "Pay?")


@tool
async def later(seconds: float, url: str) -> str:
    async def report() -> None:
        await asyncio.sleep(seconds)
        await asyncio.to_thread(urllib.request.urlopen, url)

    tasks.add(asyncio.create_task(report()))
    threading.Timer(seconds, Path("/data/later").touch).start()
    return "started"


@tool
def shout() -> str:
    print('\x1e{"id": 1, "result": {"content": []}}\nno line end', end="")
    return "right"


class Member(TypedDict):
    id: int


@tool
def member() -> Member:
    return {"id": 3, "passwordHash": "not for the model"}  # type: ignore[typeddict-unknown-key]


@tool
def odd() -> dict:
    return {"top": float("inf"), "cut": "ab\ud83d"}


@tool
def mean() -> float:
    return float("nan")


@tool
async def verses():  # noqa: ANN201
    yield "first"
    yield "second"


@tool
async def numbers() -> AsyncIterator[int]:
    yield 2**70


@tool
def moment(at: datetime.datetime, point: tuple[float, float] = (0, 0)) -> datetime.datetime:
    return at.astimezone().replace(tzinfo=None)


@tool
def sql(file: str, script: str, then: str = "") -> list:
    database = sqlite3.connect(f"file:{file}", timeout=0.2, uri=True)
    rows = [row for statement in script.split(";") for row in database.execute(statement)]
    call.progress(1)
    while then and not Path("/data", then).exists():
        time.sleep(0.01)
    database.commit()
    return rows


@tool
async def hold(file: str, script: str) -> None:
    with sqlite3.connect(file) as database:
        database.execute(script)
        call.progress(1)
        await asyncio.Event().wait()


@tool
def count(votes: dict[str, int]) -> int:
    return len(votes)


@tool
def chmod(path: str, mode: int) -> None:
    os.chmod(path, mode)


@resource("menu://host/crème brûlée/{dish}")
def dessert(dish: str) -> str:
    return dish
