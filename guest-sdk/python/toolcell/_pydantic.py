"""Lets a tool use pydantic's models, fields and types. Nothing here imports pydantic unless the tool has."""

import json
import sys
import warnings
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any, get_args, get_type_hints, is_typeddict

_HOLD_DATA = ("const", "default", "enum", "examples")


def is_model(value: object) -> bool:
    return "pydantic.main" in sys.modules and isinstance(value, sys.modules["pydantic.main"].BaseModel)


def is_field(value: object) -> bool:
    return "pydantic.fields" in sys.modules and isinstance(value, sys.modules["pydantic.fields"].FieldInfo)


def is_note(value: Any) -> bool:
    """Whether this member of an `Annotated` is a bound or a validator, which only pydantic can apply."""
    if is_field(value):
        return bool(value.metadata or value.discriminator or value.json_schema_extra)
    return type(value).__module__.startswith(("pydantic", "annotated_types"))


def has_model(hint: Any, outer: tuple[Any, ...] = ()) -> bool:
    if "pydantic" not in sys.modules or hint in outer:
        return False
    fields = get_type_hints(hint).values() if is_dataclass(hint) or is_typeddict(hint) else ()
    return hasattr(hint, "model_json_schema") or any(has_model(it, (*outer, hint)) for it in [*get_args(hint), *fields])


def adapt(hint: Any, *, for_result: bool = False) -> tuple[dict[str, Any], Callable[[Any], Any]] | None:
    """Gives the type's schema, and what makes a value of JSON, or JSON of a result. It gives `None` for an unknown type."""
    pydantic = sys.modules.get("pydantic")
    if pydantic is None:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            adapter = pydantic.TypeAdapter(hint)
        schema = adapter.json_schema(mode="serialization" if for_result else "validation")
    except pydantic.PydanticUserError:
        return None

    def read(value: Any) -> Any:
        # A strict model takes a date as text only from JSON.
        return adapter.validate_json(json.dumps(value))

    def write(value: Any) -> Any:
        return adapter.dump_python(adapter.validate_python(value), mode="json", by_alias=True)

    return _inlined(schema, schema.get("$defs", {}), ()), write if for_result else read


def _inlined(schema: Any, definitions: dict[str, Any], outer: tuple[str, ...]) -> Any:
    """Some clients refuse `$ref`. As for a dataclass, the inner levels of a recursive model are only said to be objects."""
    if isinstance(schema, list):
        return [_inlined(item, definitions, outer) for item in schema]
    if not isinstance(schema, dict):
        return schema
    inlined = {}
    for key, value in schema.items():
        if key in ("properties", "patternProperties"):
            inlined[key] = {name: _inlined(inner, definitions, outer) for name, inner in value.items()}
        # The `discriminator` of a union names definitions too.
        elif key not in ("$defs", "$ref", "discriminator"):
            inlined[key] = value if key in _HOLD_DATA else _inlined(value, definitions, outer)
    if (reference := schema.get("$ref")) is None:
        return inlined
    target = {"type": "object"} if reference in outer else definitions[reference.rpartition("/")[2]]
    return _inlined(target, definitions, (*outer, reference)) | inlined
