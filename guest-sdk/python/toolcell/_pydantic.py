"""Lets a tool use pydantic's models, fields and types. Nothing here imports pydantic unless the tool has."""

import sys
import warnings
from collections.abc import Callable
from typing import Any, get_args


def is_model(value: object) -> bool:
    return "pydantic.main" in sys.modules and isinstance(value, sys.modules["pydantic.main"].BaseModel)


def is_field(value: object) -> bool:
    return "pydantic.fields" in sys.modules and isinstance(value, sys.modules["pydantic.fields"].FieldInfo)


def is_note(value: object) -> bool:
    """Whether this member of an `Annotated` is a bound or a validator that only pydantic can apply."""
    return type(value).__module__.startswith(("pydantic", "annotated_types"))


def adapt(hint: Any, *, for_result: bool = False) -> tuple[dict[str, Any], Callable[[Any], Any]] | None:
    """Gives the type's schema, and what makes a value of JSON. It gives `None` if pydantic does not know the type."""
    pydantic = sys.modules.get("pydantic")
    if pydantic is None:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            adapter = pydantic.TypeAdapter(hint)
        schema = adapter.json_schema(mode="serialization" if for_result else "validation")
    except pydantic.PydanticUserError:
        return None
    to_json = sys.modules["pydantic_core"].to_json
    # A strict model takes a date as text only from JSON.
    return _inlined(schema, schema.get("$defs", {}), ()), lambda value: adapter.validate_json(to_json(value))


def has_model(hint: Any) -> bool:
    return hasattr(hint, "model_json_schema") or any(map(has_model, get_args(hint)))


def _inlined(schema: Any, definitions: dict[str, Any], outer: tuple[str, ...]) -> Any:
    """Some clients refuse `$ref`. As for a dataclass, the inner levels of a recursive model are only said to be objects."""
    if isinstance(schema, list):
        return [_inlined(item, definitions, outer) for item in schema]
    if not isinstance(schema, dict):
        return schema
    # The `discriminator` of a union names definitions too.
    is_keyword = "properties" not in outer[-1:]
    left_out = ("$defs", "$ref", "discriminator") if is_keyword else ()
    rest = {key: _inlined(it, definitions, (*outer, key if is_keyword else "")) for key, it in schema.items() if key not in left_out}
    if not (is_keyword and isinstance(reference := schema.get("$ref"), str)):
        return rest
    target = {"type": "object"} if reference in outer else definitions[reference.rpartition("/")[2]]
    return _inlined(target, definitions, (*outer, reference)) | rest
