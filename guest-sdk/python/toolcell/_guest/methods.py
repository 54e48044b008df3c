"""What each of toolcell's requests runs, and what its reply says."""

import asyncio
import base64
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .._content import Message, ToolError, block_of
from .._items import ABOUT, PROMPTS, RESOURCES, TOOLS, InvalidArguments, Item
from .._results import tool_result
from .._types import plain, to_json
from .channel import encoded

Json = dict[str, Any]

_NOT_FOUND, _INVALID_PARAMS, _INTERNAL = -32002, -32602, -32603


@dataclass
class Failure:
    """Why the tool's own modules did not run to their end."""

    text: str
    #: Whether no variable and no grant could make a difference.
    is_mistake: bool


class _NotFound(ToolError):
    pass


class Method:
    def __init__(self, params: Json) -> None:
        self.params = params

    def run(self) -> Any:
        """Gives the handler's value, or something to await for it."""
        raise NotImplementedError

    def result(self, value: Any) -> Json:
        raise NotImplementedError

    def failure(self, error: BaseException) -> Json:
        kinds: dict[type, int] = {_NotFound: _NOT_FOUND, InvalidArguments: _INVALID_PARAMS}
        return {"error": {"code": kinds.get(type(error), _INTERNAL), "message": _report(error)}}

    def reply(self, number: int, value: Any, error: BaseException | None) -> bytes:
        try:
            if error is None:
                return encoded({"id": number, "result": self.result(value)})
        except Exception as unwritable:
            return encoded({"id": number} | self.failure(unwritable))
        return encoded({"id": number} | self.failure(error))

    def item(self, items: dict[str, Item]) -> Item:
        if self.params["name"] not in items:
            raise ToolError("the component no longer offers this with its present settings; lock it again")
        return items[self.params["name"]]


class _CallTool(Method):
    def run(self) -> Any:
        return self.item(TOOLS).signature.call(self.params["arguments"])

    def result(self, value: Any) -> Json:
        return tool_result(self.item(TOOLS), value)

    def failure(self, error: BaseException) -> Json:
        return {"result": {"content": [block_of(_report(error))], "isError": True}}


class _ReadResource(Method):
    def run(self) -> Any:
        return self.item(RESOURCES).call_with_texts(self.params["arguments"].items())

    def result(self, value: Any) -> Json:
        if value is None:
            raise _NotFound
        if isinstance(value, bytes):
            body = {"mimeType": "application/octet-stream", "blob": base64.b64encode(value).decode()}
        elif isinstance(value, str):
            body = {"mimeType": "text/plain", "text": value}
        else:
            body = {"mimeType": "application/json", "text": to_json(value)}
        return {"contents": [{"uri": self.params["uri"]} | body | _given(mimeType=self.item(RESOURCES).mime_type)]}


class _ListMatching(Method):
    def run(self) -> Any:
        lister = self.item(RESOURCES).lister
        return lister() if lister else []

    def result(self, value: Any) -> Json:
        return {"resources": [{"uri": uri, "mimeType": self.item(RESOURCES).mime_type} for uri in value]}


class _GetPrompt(Method):
    def run(self) -> Any:
        return self.item(PROMPTS).call_with_texts(self.params["arguments"].items())

    def result(self, value: Any) -> Json:
        return {"messages": [_message(one) for one in (value if isinstance(value, list | tuple) else [value])]}


class _Complete(Method):
    def run(self) -> Any:
        item = self.item(PROMPTS if self.params["ref"]["type"] == "ref/prompt" else RESOURCES)
        return item.suggestions(self.params["argument"]["name"], self.params["argument"]["value"])

    def result(self, value: Any) -> Json:
        return {"completion": {"values": [str(one) for one in value]}}


BY_NAME: dict[str, Callable[[Json], Method]] = {
    "tools/call": _CallTool,
    "resources/read": _ReadResource,
    "toolcell/list-matching": _ListMatching,
    "prompts/get": _GetPrompt,
    "completion/complete": _Complete,
}


def after_start(method: str, failure: Failure | None) -> Json:
    """The reply to a request for the lists, or to any request once the start has failed."""
    if method != "toolcell/describe":
        return BY_NAME[method]({}).failure(ToolError(f"its code failed at its start: {failure and failure.text}"))
    try:
        if not (failure or TOOLS or RESOURCES or PROMPTS):
            raise TypeError("nothing is offered; put @tool from toolcell on a function")
        if not failure:
            return {"result": _lists()}
    except Exception as error:
        failure = Failure(" ".join([*getattr(error, "__notes__", ()), str(error)]), is_mistake=True)
    return {"result": {"about": ABOUT, "failure": failure.text, "isMistake": failure.is_mistake}}


def _lists() -> Json:
    def entries(items: dict[str, Item], members: Callable[[Item], Json]) -> Iterator[Json]:
        for item in items.values():
            try:
                about = _given(name=item.name, description=item.description or item.signature.description)
                yield about | members(item) | plain(item.extra)
            except Exception as error:
                error.add_note(f"in `{item.name}`,")
                raise

    def tool(item: Item) -> Json:
        takes = item.signature.input.schema | {"additionalProperties": False}
        return _given(inputSchema=takes, outputSchema=item.output.schema)

    def prompt(item: Item) -> Json:
        schema = item.signature.input.schema
        arguments = [
            _given(name=name, description=inner.get("description"), required=name in schema["required"])
            for name, inner in schema["properties"].items()
        ]
        return {"arguments": arguments}

    def resource(item: Item) -> Json:
        item.check_variables()
        return {"uriTemplate" if "{" in item.uri else "uri": item.uri} | _given(mimeType=item.mime_type)

    resources = list(entries(RESOURCES, resource))
    return {
        "tools": list(entries(TOOLS, tool)),
        "prompts": list(entries(PROMPTS, prompt)),
        "resources": [entry for entry in resources if "uri" in entry],
        "resourceTemplates": [entry for entry in resources if "uri" not in entry],
        "about": ABOUT | {"lists": [item.name for item in RESOURCES.values() if item.lister]},
    }


def _given(**members: object) -> Json:
    return {name: value for name, value in members.items() if value is not None}


def _message(value: Any) -> Json:
    message = Message(**value) if isinstance(value, dict) else value if isinstance(value, Message) else Message(value)
    content = plain(message.content) if isinstance(message.content, dict) else block_of(message.content)
    return {"role": "assistant" if message.role == "assistant" else "user", "content": content}


def _report(error: BaseException) -> str:
    """Gives what the client is told, and leaves the traceback for the log."""
    first = error
    while isinstance(first, BaseExceptionGroup):
        first = first.exceptions[0]
    if isinstance(first, ToolError | InvalidArguments):
        return str(first)
    if not isinstance(first, asyncio.CancelledError):
        traceback.print_exception(error, file=sys.__stderr__)
    return f"{type(first).__name__}: {first}"
