"""The parameter through which tools that were written for FastMCP talk to the client."""

import asyncio
from dataclasses import dataclass
from typing import Any, TypeVar

from . import ask, call

T = TypeVar("T")


@dataclass
class Sampled:
    text: str


class Context:
    """A parameter of this type is filled in, and is no part of the schema."""

    def __init__(self) -> None:
        self._questions = 0

    def __class_getitem__(cls, _: object) -> type["Context"]:
        return cls

    async def report_progress(self, progress: float, total: float | None = None, message: str | None = None) -> None:
        call.progress(progress, total, message)

    async def debug(self, message: object) -> None:
        call.log("debug", message)

    async def info(self, message: object) -> None:
        call.log("info", message)

    async def warning(self, message: object) -> None:
        call.log("warning", message)

    async def error(self, message: object) -> None:
        call.log("error", message)

    async def elicit(self, message: str, response_type: type[T]) -> ask.Answer[T]:
        return await asyncio.to_thread(ask.form, self._next_key(), message, response_type)

    async def sample(self, messages: str, system_prompt: str | None = None, max_tokens: int = 512) -> Sampled:
        return Sampled(await asyncio.to_thread(ask.model, self._next_key(), messages, max_tokens, system_prompt))

    async def list_roots(self) -> list[dict[str, Any]]:
        return await asyncio.to_thread(ask.roots, self._next_key())

    def _next_key(self) -> str:
        self._questions += 1
        return f"question-{self._questions}"
