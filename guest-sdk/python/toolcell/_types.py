"""From a type hint to its JSON Schema, and between JSON and values of that type."""

import base64
import dataclasses
import datetime
import decimal
import enum
import functools
import json
import math
import pathlib
import types
import typing
import uuid
from collections import abc
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from . import _pydantic

Schema = dict[str, Any]
MISSING: Any = dataclasses.MISSING


class Shape(NamedTuple):
    schema: Schema
    #: Makes a value of JSON that fits the schema.
    read: Callable[[Any], Any]


@dataclasses.dataclass(eq=False)
class FieldInfo:
    default: Any
    default_factory: Callable[[], Any] | None
    keywords: Schema

    def make_default(self) -> Any:
        return self.default_factory() if self.default_factory else self.default


def Field(
    default: Any = MISSING,
    *,
    default_factory: Callable[[], Any] | None = None,
    title: str | None = None,
    description: str | None = None,
    examples: list[Any] | None = None,
    ge: float | None = None,
    gt: float | None = None,
    le: float | None = None,
    lt: float | None = None,
    multiple_of: float | None = None,
    min_length: int | None = None,
    max_length: int | None = None,
    pattern: str | None = None,
) -> Any:
    """Describes and bounds a value, inside `Annotated` or as a parameter's default. The names are pydantic's."""
    words: Schema = {"title": title, "description": description, "examples": examples, "pattern": pattern}
    bounds = {"minimum": ge, "exclusiveMinimum": gt, "maximum": le, "exclusiveMaximum": lt, "multipleOf": multiple_of}
    keywords = words | bounds | {"minLength": min_length, "maxLength": max_length}
    keywords = {key: value for key, value in keywords.items() if value is not None}
    return FieldInfo(MISSING if default is ... else default, default_factory, keywords)


def _same(value: Any) -> Any:
    return value


def _text(format: str, read: Callable[[str], Any]) -> Shape:
    return Shape({"type": "string", "format": format}, read)


_SIMPLE: dict[object, Shape] = {
    Any: Shape({}, _same),
    object: Shape({}, _same),
    None: Shape({"type": "null"}, _same),
    type(None): Shape({"type": "null"}, _same),
    str: Shape({"type": "string"}, _same),
    bool: Shape({"type": "boolean"}, _same),
    int: Shape({"type": "integer"}, int),
    float: Shape({"type": "number"}, float),
    bytes: Shape({"type": "string", "contentEncoding": "base64"}, base64.b64decode),
    decimal.Decimal: Shape({"type": ["number", "string"]}, lambda value: decimal.Decimal(str(value))),
    datetime.datetime: _text("date-time", datetime.datetime.fromisoformat),
    datetime.date: _text("date", datetime.date.fromisoformat),
    datetime.time: _text("time", datetime.time.fromisoformat),
    uuid.UUID: _text("uuid", uuid.UUID),
    pathlib.Path: Shape({"type": "string"}, pathlib.Path),
}
#: A function with one of these types yields its values.
STREAMS = (abc.Iterable, abc.Iterator, abc.Generator, abc.AsyncIterable, abc.AsyncIterator, abc.AsyncGenerator)
_JSON_TYPES = {type(None): "null", str: "string", bool: "boolean", int: "integer", float: "number"}


def shape_of(hint: Any, outer: tuple[Any, ...] = ()) -> Shape:
    """`outer` are the classes that this one is a field of."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)

    def inner(index: int) -> Shape:
        return shape_of(arguments[index] if arguments else Any, outer)

    if _is_for_pydantic(hint) and (adapted := _pydantic.adapt(hint)):
        return _annotated(Shape(*adapted), arguments[1:] if origin is Annotated else ())
    if origin is Annotated:
        return _annotated(inner(0), arguments[1:])
    if origin in (typing.Required, typing.NotRequired):
        return inner(0)
    if origin in (typing.Union, types.UnionType):
        return _union([shape_of(argument, outer) for argument in arguments])
    if origin is Literal:
        return Shape(_choices(arguments), _same)
    if hasattr(hint, "__supertype__") or type(hint).__name__ == "TypeAliasType":
        return shape_of(getattr(hint, "__supertype__", None) or hint.__value__, outer)
    if origin in _SIMPLE:
        return _SIMPLE[origin]
    if isinstance(hint, enum.EnumMeta):
        return Shape(_choices(list(hint)), hint)
    if origin is tuple and arguments and arguments[-1] is not ...:
        parts = [inner(index) for index in range(len(arguments))]
        schema: Schema = {"type": "array", "prefixItems": [part.schema for part in parts]}
        sizes = {"minItems": len(parts), "maxItems": len(parts)}
        return Shape(schema | sizes, lambda items: tuple(p.read(item) for p, item in zip(parts, items, strict=True)))
    if origin in (list, tuple, set, frozenset, abc.Sequence, *STREAMS):
        item, make = inner(0), origin if origin in (tuple, set, frozenset) else list
        return Shape({"type": "array", "items": item.schema}, lambda items: make(map(item.read, items)))
    if origin in (dict, abc.Mapping):
        key, value = inner(0), inner(1)
        schema = {"type": "object", "additionalProperties": value.schema}
        return Shape(schema, lambda members: {key.read(k): value.read(v) for k, v in members.items()})
    if dataclasses.is_dataclass(hint) or typing.is_typeddict(hint):
        return _record(hint, outer)
    if adapted := _pydantic.adapt(hint):
        return Shape(*adapted)
    raise TypeError(
        f"JSON cannot carry the type {hint!r}; use a dataclass, a pydantic model, a TypedDict or a simple type"
    )


def _is_for_pydantic(hint: Any) -> bool:
    """pydantic chooses best among models in a union, and only it can apply its validators and bounds."""
    if get_origin(hint) is Annotated:
        return any(map(_pydantic.is_note, get_args(hint)[1:]))
    return get_origin(hint) in (typing.Union, types.UnionType) and _pydantic.has_model(hint)


def object_shape(hints: Mapping[str, Any], defaults: Mapping[str, Any], outer: tuple[Any, ...] = ()) -> Shape:
    """Reads into a dict. A name that is among `defaults` may be left out, even if its default is `MISSING`."""
    shapes: dict[str, Shape] = {}
    optional, factories = set(defaults), {}
    for name, hint in hints.items():
        default = defaults.get(name, MISSING)
        if _pydantic.is_field(default):
            hint, default = Annotated[hint, default], _as_our_field([default])
        elif name not in defaults and (theirs := list(filter(_pydantic.is_field, getattr(hint, "__metadata__", ())))):
            default = _as_our_field(theirs)
            optional.add(name)
        shape = shape_of(hint, outer)
        for note in get_args(hint)[1:] if get_origin(hint) is Annotated and name not in defaults else ():
            if isinstance(note, FieldInfo):
                default = note
                optional.add(name)
        if isinstance(default, FieldInfo):
            field, default = default, default.default
            shape = _annotated(shape, [field])
            if field.default_factory or default is not MISSING:
                factories[name] = field.make_default
            else:
                optional.remove(name)
        shapes[name] = _with_default(shape, default)

    def read(members: dict[str, Any]) -> dict[str, Any]:
        given = {name: shapes[name].read(value) for name, value in members.items() if name in shapes}
        return {name: make() for name, make in factories.items() if name not in given} | given

    properties = {name: shape.schema for name, shape in shapes.items()}
    required = [name for name in shapes if name not in optional]
    return Shape({"type": "object", "properties": properties, "required": required}, read)


def _as_our_field(fields: list[Any]) -> FieldInfo:
    """Takes the default of a `pydantic.Field`, which copies one that can change."""
    for field in reversed(fields):
        if not field.is_required():
            make = functools.partial(field.get_default, call_default_factory=True)
            return FieldInfo(MISSING if field.default_factory else field.default, make, {})
    return FieldInfo(MISSING, None, {})


class NotFinite(str):
    """JSON has no number for these, so they are written as the words that JavaScript has for them."""


def to_json(value: object) -> str:
    return json.dumps(plain(value), ensure_ascii=False)


def plain(value: Any) -> Any:
    if isinstance(value, FieldInfo):
        # A dataclass that was made without this field holds the `Field` itself.
        return plain(value.make_default())
    if _pydantic.is_model(value):
        return plain(value.model_dump(mode="json", by_alias=True))
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        # A `longdouble` is the one scalar that has no type of Python's to become.
        return float(value) if type(converted := value.tolist()) is type(value) else plain(converted)
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if isinstance(value, float) and not math.isfinite(value):
        return NotFinite(json.dumps(value))
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {plain(key): plain(member) for key, member in value.items()}
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, abc.Awaitable | abc.AsyncIterable):
        raise TypeError(f"the result holds {value!r}, which has not been awaited")
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return [plain(item) for item in value] if isinstance(value, abc.Iterable) else str(value)


def _with_default(shape: Shape, default: Any) -> Shape:
    return shape if default is MISSING else Shape(shape.schema | {"default": plain(default)}, shape.read)


def _choices(values: abc.Sequence[Any]) -> Schema:
    kinds = {_JSON_TYPES.get(type(value)) for value in plain(values)}
    return ({"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}) | {"enum": plain(values)}


def _annotated(shape: Shape, notes: abc.Sequence[Any]) -> Shape:
    schema = dict(shape.schema)
    is_array = schema.get("anyOf", [schema])[0].get("type") == "array"
    for note in notes:
        if isinstance(note, str):
            schema["description"] = note
        elif _pydantic.is_field(note):
            schema |= {key: it for key in ("title", "description", "examples") if (it := getattr(note, key))}
        elif isinstance(note, FieldInfo):
            schema |= {key.replace("Length", "Items") if is_array else key: it for key, it in note.keywords.items()}
    return Shape(schema, shape.read)


def _union(shapes: list[Shape]) -> Shape:
    def read(value: Any) -> Any:
        *others, last = [shape for shape in shapes if may_fit(value, shape.schema)] or shapes
        for shape in others:
            try:
                return shape.read(value)
            except (ValueError, TypeError, ArithmeticError):
                continue
        return last.read(value)

    return Shape({"anyOf": [shape.schema for shape in shapes]}, read)


def may_fit(value: Any, schema: Schema) -> bool:
    """Tells the cases of a union apart. The host checks that one of them fits."""
    kind = _JSON_TYPES.get(
        str if isinstance(value, str) else type(value), "array" if isinstance(value, list) else "object"
    )
    wanted = schema.get("type", kind)
    if kind not in wanted and not (kind == "integer" and "number" in wanted):
        return False
    if kind == "object":
        members = schema.get("properties", {}).items()
        has_required = all(name in value for name in schema.get("required", ()))
        return has_required and all(may_fit(value[name], inner) for name, inner in members if name in value)
    return value in schema.get("enum", [value])


def _record(cls: Any, outer: tuple[Any, ...]) -> Shape:
    if cls in outer:
        # Some clients refuse `$ref`, so the inner levels of a recursive type are only said to be objects.
        return Shape({"type": "object"}, lambda members: shape_of(cls).read(members))
    hints = typing.get_type_hints(cls, include_extras=True)
    if typing.is_typeddict(cls):
        optional = [
            n for n, hint in hints.items() if n in cls.__optional_keys__ or get_origin(hint) is typing.NotRequired
        ]
        return object_shape(hints, dict.fromkeys(optional, MISSING), (*outer, cls))
    fields = [field for field in dataclasses.fields(cls) if field.init]
    defaults = {it.name: it.default for it in fields if it.default is not MISSING or it.default_factory is not MISSING}
    shape = object_shape({field.name: hints[field.name] for field in fields}, defaults, (*outer, cls))
    return Shape(shape.schema, lambda members: cls(**shape.read(members)))
