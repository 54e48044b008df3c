"""Questions for the user and the client.

Each function waits for its answer. The key names the question to the client, and to the stand-in in a test.
"""

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from . import _host
from ._content import ToolError
from ._host import InputRequired
from ._types import shape_of

__all__ = ["Answer", "InputRequired", "can", "form", "model", "roots", "sample", "url"]

T = TypeVar("T")


@dataclass
class Answer(Generic[T]):
    action: Literal["accept", "decline", "cancel"]
    data: T | None = None

    def accepted(self) -> T:
        """The data. Any other answer fails the call."""
        if self.action != "accept" or self.data is None:
            raise ToolError("the user did not accept")
        return self.data


def can(kind: Literal["form", "url", "sampling", "sampling-tools", "roots"]) -> bool:
    """Whether the operator allows this kind of question, and the client supports it."""
    return _host.current.can_ask(kind)


def form(key: str, message: str, of: type[T]) -> Answer[T]:
    """Has the user fill in a dataclass or a `TypedDict` with flat fields, or give one simple value."""
    shape = shape_of(of)
    is_single = "properties" not in shape.schema
    fields = {"value": shape.schema} if is_single else shape.schema["properties"]
    required = ["value"] if is_single else shape.schema["required"]
    properties = {name: _as_form_field(schema) for name, schema in fields.items()}
    schema = {"type": "object", "properties": properties, "required": required}
    answer = _host.current.ask(key, "elicitation/create", {"message": message, "requestedSchema": schema})
    if answer["action"] != "accept":
        return Answer(answer["action"])
    content = answer.get("content") or {}
    return Answer("accept", shape.read(content["value"] if is_single else content))


def url(key: str, message: str, address: str) -> Answer[bool]:
    """Sends the user to a page. It needs the grant `open-urls`."""
    return Answer(
        _host.current.ask(key, "elicitation/create", {"mode": "url", "message": message, "url": address})["action"],
        True,
    )


def model(key: str, prompt: str, max_tokens: int = 512, system_prompt: str | None = None) -> str:
    """Asks the client's model. It needs the grant `sampling`."""
    params = {"messages": [{"role": "user", "content": {"type": "text", "text": prompt}}], "maxTokens": max_tokens}
    content = sample(key, params | ({"systemPrompt": system_prompt} if system_prompt else {}))["content"]
    return "".join(block.get("text", "") for block in (content if isinstance(content, list) else [content]))


def sample(key: str, params: dict[str, Any]) -> dict[str, Any]:
    """Sends `sampling/createMessage` with these params."""
    return _host.current.ask(key, "sampling/createMessage", params)


def roots(key: str) -> list[dict[str, Any]]:
    """The client's roots. It needs the grant `roots`."""
    return list(_host.current.ask(key, "roots/list", {})["roots"])


def _as_form_field(schema: dict[str, Any]) -> dict[str, Any]:
    """A form has no `null`. An optional field is simply not required."""
    first = schema["anyOf"][0] if "anyOf" in schema else {}
    return {key: value for key, value in (first | schema).items() if key != "anyOf" and value is not None}
