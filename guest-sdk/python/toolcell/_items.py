"""The decorators. Each notes its function and returns it unchanged, so a test can still call it."""

import functools
import json
import re
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar, overload

from . import _pydantic
from ._content import Media
from ._signature import Signature
from ._types import Schema, shape_of

F = TypeVar("F", bound=Callable[..., Any])
#: Gives candidates for what has been typed so far.
Completer = Callable[[str], Iterable[str]]
#: A dict, or the `ToolAnnotations` of the `mcp` package.
Annotations = Mapping[str, Any] | Iterable[tuple[str, Any]]


class InvalidArguments(ValueError):
    """The client's text for a parameter is none of its type."""


class DuplicateName(ValueError):
    """Two functions are offered under one name."""


@dataclass
class Output:
    schema: Schema | None = None
    #: Whether the schema has the returned value under `result`, as that is no object.
    is_wrapped: bool = False
    #: Makes JSON of a result that has pydantic's models in it, with only what its type declares.
    write: Callable[[Any], Any] = lambda value: value


@dataclass
class Item:
    """Its schemas are made on first need, since a fresh instance defines all items and uses one."""

    name: str
    function: Callable[..., Any]
    description: str | None
    #: Further members of its entry in MCP's list.
    extra: dict[str, Any]
    completers: Mapping[str, Completer] = field(default_factory=dict)
    uri: str = ""
    mime_type: str | None = None
    lister: Callable[[], Iterable[str]] | None = None

    @functools.cached_property
    def signature(self) -> Signature:
        return Signature(self.function)

    @functools.cached_property
    def output(self) -> Output:
        returns = self.signature.returns
        if returns in (Any, str, None, type(None)) or _has_media(returns):
            return Output()
        # A model may have other members, or other names for them, on its way out.
        adapted = _pydantic.adapt(returns, for_result=True) if _pydantic.has_model(returns) else None
        schema, write = adapted or (shape_of(returns).schema, Output.write)
        if schema.get("type") == "object":
            return Output(schema, False, write)
        return Output({"type": "object", "properties": {"result": schema}, "required": ["result"]}, True, write)

    def check_variables(self) -> None:
        variables = re.findall(r"\w+", " ".join(re.findall(r"\{(.*?)\}", self.uri)))
        for missing in sorted(set(self.signature.input.schema["required"]) - set(variables)):
            raise TypeError(f"the URI has no `{{{missing}}}`; add it, or give that parameter a default")

    def call_with_texts(self, texts: Iterable[tuple[str, str]]) -> Any:
        """The arguments of a prompt or a template all come as text, whatever their types."""
        properties = self.signature.input.schema["properties"]
        try:
            arguments = {name: _from_text(text, properties.get(name, {})) for name, text in texts}
            self.signature.input.read(arguments)
        except (ValueError, TypeError) as error:
            raise InvalidArguments(f"invalid arguments: {error}") from None
        return self.signature.call(arguments)

    def suggestions(self, argument: str, typed: str) -> Iterable[str]:
        if argument in self.completers:
            return self.completers[argument](typed)
        choices = self.signature.input.schema["properties"].get(argument, {}).get("enum", [])
        return [str(choice) for choice in choices if str(choice).lower().startswith(typed.lower())]


TOOLS: dict[str, Item] = {}
RESOURCES: dict[str, Item] = {}
PROMPTS: dict[str, Item] = {}
ABOUT: dict[str, Any] = {"needs": []}


def instructions(text: str) -> None:
    """Tells the model how to use this component's tools."""
    ABOUT["instructions"] = text


def keep(is_kept: bool, /) -> None:
    """Overrules the build's finding of whether the tool holds state, and so has an instance kept for each caller.

    The build reads this from the source, so it must stand at the top of a module, with `True` or `False`.
    """


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    name: str | None = None,
    *,
    title: str | None = None,
    description: str | None = None,
    annotations: Annotations | None = None,
    page: str | None = None,
    ui: Mapping[str, Any] | None = None,
) -> Callable[[F], F]: ...
def tool(
    name: Any = None,
    *,
    title: str | None = None,
    description: str | None = None,
    annotations: Annotations | None = None,
    page: str | None = None,
    ui: Mapping[str, Any] | None = None,
) -> Any:
    """Offers a plain or `async` function as a tool. `annotations` are MCP's, such as `{"readOnlyHint": True}`.

    `page` is the HTML that a client with MCP Apps shows beside the result, and `ui` has its `csp` and `permissions`.
    """

    def register(function: F) -> F:
        item = _add(TOOLS, function, name, description, title=title, annotations=_as_in_mcp(annotations))
        if page is not None:
            _attach(item, page, ui or {})
        return function

    return register(name) if callable(name) else register


def resource(
    uri: str,
    *,
    name: str | None = None,
    title: str | None = None,
    description: str | None = None,
    mime_type: str | None = None,
    list: Callable[[], Iterable[str]] | None = None,
    complete: Mapping[str, Completer] | None = None,
) -> Callable[[F], F]:
    """Offers what a function returns at a URI. Each `{variable}` is a parameter. `list` gives the URIs there are.

    The function returns `None` if there is no such resource.
    """
    if not isinstance(uri, str):
        raise TypeError('a resource needs a URI, like @resource("notes://{id}")')

    def register(function: F) -> F:
        item = _add(RESOURCES, function, name, description, title=title)
        # FastMCP writes `{path*}` for a variable that may hold slashes.
        item.uri = re.sub(r"\{(\w+)\*\}", r"{+\1}", uri)
        item.mime_type, item.completers, item.lister = mime_type, complete or {}, list
        return function

    return register


@overload
def prompt(function: F, /) -> F: ...
@overload
def prompt(
    name: str | None = None,
    *,
    title: str | None = None,
    description: str | None = None,
    complete: Mapping[str, Completer] | None = None,
) -> Callable[[F], F]: ...
def prompt(
    name: Any = None,
    *,
    title: str | None = None,
    description: str | None = None,
    complete: Mapping[str, Completer] | None = None,
) -> Any:
    """Offers a function that returns a text, a `Message`, or a list of them."""

    def register(function: F) -> F:
        _add(PROMPTS, function, name, description, title=title).completers = complete or {}
        return function

    return register(name) if callable(name) else register


class Server:
    """Takes the place of `FastMCP`, so that a port changes only its imports. The component's file gives the name."""

    tool = staticmethod(tool)
    resource = staticmethod(resource)
    prompt = staticmethod(prompt)

    def __init__(self, name: str | None = None, instructions: str | None = None, *, version: str | None = None) -> None:
        self.name, self.instructions, self.version = name, instructions, version
        if version:
            ABOUT["version"] = version
        if instructions:
            ABOUT["instructions"] = instructions

    def run(self, *_: object, **__: object) -> None:
        raise SystemExit("Build this file with `toolcell build`, and serve the result with `toolcell serve`.")


def _add(items: dict[str, Item], function: Any, name: Any, description: str | None, **extra: Any) -> Item:
    name = name if isinstance(name, str) else function.__name__
    earlier = items.get(name)
    # A test may import a module twice, which defines the same function again.
    if earlier and earlier.function.__qualname__ != function.__qualname__:
        raise DuplicateName(f"two functions are offered as {name!r}; give one another `name`")
    extra = {key: value for key, value in extra.items() if value is not None}
    items[name] = Item(name, function, description, extra)
    return items[name]


def _as_in_mcp(annotations: Any) -> dict[str, Any] | None:
    """Version 2 of the `mcp` package spells them `read_only_hint`, and its `ToolAnnotations` is a model."""
    if annotations is None:
        return None
    given = {name: value for name, value in dict(annotations).items() if value is not None}
    return {re.sub(r"(?<=[a-z])_([a-z])", lambda found: found[1].upper(), name): value for name, value in given.items()}


def _attach(item: Item, html: str, ui: Mapping[str, Any]) -> None:
    """The page has its tool's name, so whoever may use the tool may read it. The host completes the URI."""
    page = _add(RESOURCES, lambda: html, item.name, None, _meta={"ui": dict(ui)})
    page.uri, page.mime_type = f"ui://./{item.name}", "text/html;profile=mcp-app"
    item.extra["_meta"] = {"ui": {"resourceUri": page.uri}}


def _has_media(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Media) or any(map(_has_media, typing.get_args(hint)))


def _from_text(text: str, schema: Schema) -> Any:
    cases = schema.get("anyOf", [schema])
    value = text if any("string" in case.get("type", "string") for case in cases) else json.loads(text)
    if value not in schema.get("enum", [value]):
        raise ValueError(f"{text!r} is none of {schema['enum']}")
    return value
