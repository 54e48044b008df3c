"""The interfaces that the component exports."""

import json
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from componentize_py_types import Err
from toolcell_runtime import instance
from toolcell_runtime.threads import scheduler
from wit_world import exports
from wit_world.exports import completion, prompts, resources, tools
from wit_world.imports import mcp_types as types

from .._content import Media, Message, ToolError, block_of
from .._items import ABOUT, PROMPTS, RESOURCES, TOOLS, InvalidArguments, Item
from .._types import to_json
from ..ask import InputRequired


class Tools(exports.Tools):
    def list_tools(self) -> list[tools.Tool]:
        def entry(item: Item) -> tools.Tool:
            takes = json.dumps(item.signature.input.schema | {"additionalProperties": False})
            gives = json.dumps(item.output_schema) if item.output_schema else None
            return tools.Tool(item.name, item.description, takes, gives, to_json(item.extra))

        return [entry(item) for item in TOOLS.values()]

    def call_tool(self, name: str, arguments: str) -> tools.ToolOutcome:
        item = TOOLS[name]
        try:
            content, structured = _tool_result(item, _run(item.signature.call, json.loads(arguments)))
            return tools.ToolOutcome_Complete(tools.ToolResult(content, structured, False, None))
        except BaseException as error:
            if questions := _questions(error):
                return tools.ToolOutcome_InputRequired(questions)
            return tools.ToolOutcome_Complete(tools.ToolResult([_content(_report(error))], None, True, None))


class Resources(exports.Resources):
    def list_resources(self) -> list[resources.ResourceInfo]:
        return [
            resources.ResourceInfo(item.name, item.uri, item.description, item.mime_type, to_json(item.extra))
            for item in RESOURCES.values()
        ]

    def read_resource(self, name: str, uri: str, variables: list[tuple[str, str]]) -> resources.ResourceOutcome:
        item = RESOURCES[name]
        try:
            value = _run(item.call_with_texts, variables)
            if value is None:
                return resources.ResourceOutcome_Failed(types.Failure_NotFound())
            body: types.Body
            if isinstance(value, bytes):
                body, mime_type = types.Body_Bytes(value), "application/octet-stream"
            elif isinstance(value, str):
                body, mime_type = types.Body_Text(_encodable(value)), "text/plain"
            else:
                body, mime_type = types.Body_Text(_encodable(to_json(value))), "application/json"
            contents = types.Contents(uri, item.mime_type or mime_type, body, None)
            return resources.ResourceOutcome_Complete(resources.ResourceResult([contents], None))
        except BaseException as error:
            if questions := _questions(error):
                return resources.ResourceOutcome_InputRequired(questions)
            return resources.ResourceOutcome_Failed(_failure(error))


class ResourceLists(exports.ResourceLists):
    def list_matching(self, name: str) -> list[resources.ResourceInfo]:
        item = RESOURCES[name]
        try:
            uris = [_encodable(uri) for uri in _run(item.lister)] if item.lister else []
        except Exception as error:
            raise Err(types.Failure_Internal(_report(error))) from None
        return [resources.ResourceInfo(uri, uri, None, item.mime_type, None) for uri in uris]


class About(exports.About):
    def describe(self) -> str:
        return json.dumps(ABOUT | {"lists": [item.name for item in RESOURCES.values() if item.lister]})


class Prompts(exports.Prompts):
    def list_prompts(self) -> list[prompts.Prompt]:
        def entry(item: Item) -> prompts.Prompt:
            schema = item.signature.input.schema
            arguments = [
                prompts.PromptArgument(name, inner.get("description"), name in schema["required"], None)
                for name, inner in schema["properties"].items()
            ]
            return prompts.Prompt(item.name, item.description, arguments, to_json(item.extra))

        return [entry(item) for item in PROMPTS.values()]

    def get_prompt(self, name: str, arguments: list[tuple[str, str]]) -> prompts.PromptOutcome:
        try:
            value = _run(PROMPTS[name].call_with_texts, arguments)
            messages = [_message(one) for one in (value if isinstance(value, list | tuple) else [value])]
            return prompts.PromptOutcome_Complete(prompts.PromptResult(messages, None))
        except BaseException as error:
            if questions := _questions(error):
                return prompts.PromptOutcome_InputRequired(questions)
            return prompts.PromptOutcome_Failed(_failure(error))


class Completion(exports.Completion):
    def complete(
        self, target: completion.Reference, argument: str, typed: str, others: list[tuple[str, str]]
    ) -> completion.Suggestions:
        item = (PROMPTS if isinstance(target, completion.Reference_Prompt) else RESOURCES).get(target.value)
        try:
            values = _run(item.suggestions, argument, typed) if item else []
        except Exception as error:
            raise Err(_failure(error)) from None
        return completion.Suggestions([_encodable(str(value)) for value in values], None, False)


def _run(function: Callable[..., Any], *arguments: Any) -> Any:
    instance.begin()
    try:
        return function(*arguments)
    finally:
        # A thread that the function has started and not waited for has had no turn yet.
        scheduler.run_until_all_wait()


def _tool_result(item: Item, value: Any) -> tuple[list[types.Content], str | None]:
    if item.write_output:
        value = item.write_output(value)
    if item.output_schema or isinstance(value, dict):
        structured = to_json({"result": value} if item.wraps_output else value)
        return [_content(value)] if item.wraps_output else [], _encodable(structured)
    if isinstance(value, list | tuple) and any(isinstance(part, Media) for part in value):
        return [_content(part) for part in value], None
    return [_content("ok" if value is None else value)], None


def _content(value: object) -> types.Content:
    block = block_of(value)
    return types.Content_Text(_encodable(block["text"])) if "text" in block else types.Content_Json(json.dumps(block))


def _message(value: Any) -> prompts.Message:
    message = Message(**value) if isinstance(value, dict) else value if isinstance(value, Message) else Message(value)
    is_block = isinstance(message.content, dict)
    content = types.Content_Json(to_json(message.content)) if is_block else _content(message.content)
    return prompts.Message_Assistant(content) if message.role == "assistant" else prompts.Message_User(content)


def _encodable(text: str) -> str:
    """Half of a surrogate pair, as in the name of a file that is not UTF-8, would trap on its way out."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _leaves(error: BaseException) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _leaves(inner)
    else:
        yield error


def _questions(error: BaseException) -> types.InputRequired | None:
    asked = {leaf.key: leaf.request for leaf in _leaves(error) if isinstance(leaf, InputRequired)}
    questions: list[tuple[str, types.Question]] = [(key, types.Question_Json(to_json(it))) for key, it in asked.items()]
    return types.InputRequired(questions, None) if questions else None


def _report(error: BaseException) -> str:
    """Gives what the client is told, and leaves the traceback for the log."""
    first = next(_leaves(error))
    if isinstance(first, ToolError):
        return str(first)
    traceback.print_exception(error)
    sys.stderr.flush()
    return _encodable(f"{type(first).__name__}: {first}")


def _failure(error: BaseException) -> types.Failure:
    if isinstance(error, InvalidArguments):
        return types.Failure_InvalidParams(_encodable(str(error)))
    return types.Failure_Internal(_report(error))
