"""What a function's signature and docstring say of it."""

import inspect
import re
import typing
from collections.abc import AsyncIterable, Callable
from typing import Any

from ._context import Context
from ._types import object_shape

_ARGS_SECTION = re.compile(r"^(?:Args|Arguments|Parameters):\n((?:[ \t]+.*\n?)+)", re.MULTILINE)
_ARGS_ENTRY = re.compile(r"^([ \t]+)(\w+)(?: \(.*?\))?:[ \t]*(.*(?:\n\1[ \t]+.*)*)", re.MULTILINE)
_SPHINX_ENTRY = re.compile(r"^():param (?:\S+ )?(\w+):[ \t]*(.*(?:\n[ \t]+.*)*)\n?", re.MULTILINE)


class Yielded(list[Any]):
    """All that a generator has given."""


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        hints = typing.get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters
        for parameter in parameters.values():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"a client passes arguments by name, so `{parameter}` cannot be a parameter")
        self.contexts = [name for name in parameters if hints.get(name) in (Context, Context | None)]
        given = {name: parameter for name, parameter in parameters.items() if name not in self.contexts}
        defaults = {name: it.default for name, it in given.items() if it.default is not it.empty}
        self.input = object_shape({name: hints.get(name, Any) for name in given}, defaults)
        self.returns = hints.get("return", Any)

        docstring = inspect.getdoc(function) or ""
        entries = _ARGS_ENTRY.findall("".join(_ARGS_SECTION.findall(docstring))) + _SPHINX_ENTRY.findall(docstring)
        properties = self.input.schema["properties"]
        for _, name, text in entries:
            if name in properties:
                properties[name] = {"description": " ".join(text.split())} | properties[name]
        self.description = _SPHINX_ENTRY.sub("", _ARGS_SECTION.sub("", docstring)).strip() or None

    def call(self, arguments: dict[str, Any]) -> Any:
        """`arguments` fit the schema. For an `async` function it gives something to await."""
        result = self.function(**self.input.read(arguments), **{name: Context() for name in self.contexts})
        if inspect.isasyncgen(result):
            return _collect(result)
        return Yielded(result) if inspect.isgenerator(result) else result


async def _collect(generator: AsyncIterable[Any]) -> Yielded:
    return Yielded([value async for value in generator])
