"""The parts of the Python SDK that run natively."""

import dataclasses
import datetime
import enum
import json
import random
import unittest
from typing import Annotated, Literal

import pydantic
from mcp.types import ToolAnnotations
from toolcell import call, kv, testing, tool
from toolcell._items import TOOLS
from toolcell._types import shape_of, to_json


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


def any_typed_value(dice: random.Random, depth: int) -> tuple[object, object]:
    if depth == 0:
        return dice.choice(
            [
                (int, dice.getrandbits(70) - 2**69),
                (float, dice.uniform(-1e9, 1e9)),
                (str, "".join(dice.choices('a"\\\n\0é🙂', k=4))),
                (bytes, dice.randbytes(5)),
                (bool, dice.random() < 0.5),
                (datetime.date, datetime.date.fromordinal(dice.randrange(1, 3_000_000))),
                (Size, dice.choice(list(Size))),
                (Literal["a", "b"], dice.choice("ab")),
            ]
        )
    hint, value = any_typed_value(dice, dice.randrange(depth))
    record = dataclasses.make_dataclass("Record", [("inner", hint)])
    containers = [(list[hint], [value] * 2), (dict[str, hint], {"k": value}), (tuple[hint, int], (value, 1))]
    return dice.choice([*containers, (hint | None, dice.choice([value, None])), (record, record(value))])


class Sdk(unittest.TestCase):
    def test_a_typed_value_comes_back_from_its_json(self) -> None:
        dice = random.Random(1)
        for _ in range(1000):
            hint, value = any_typed_value(dice, 4)
            self.assertEqual(shape_of(hint).read(json.loads(to_json(value))), value, hint)

    def test_a_model_is_read_and_written_as_pydantic_would(self) -> None:
        class Cat(pydantic.BaseModel):
            name: str
            lives: int = 9

        class Dog(pydantic.BaseModel):
            name: str = pydantic.Field(serialization_alias="Name")
            friend: Cat | None = None

        class Guard(Dog):
            secret: str = "hidden"

        @tool
        def adopt(
            pet: Cat | Dog,
            photo: Annotated[bytes, pydantic.Field(description="A photo.")] = b"",
            count: int = pydantic.Field(2, ge=1),
        ) -> Dog:
            return Guard(name=f"{type(pet).__name__} {photo!r} {count}")

        item = TOOLS["adopt"]
        result = item.signature.call({"pet": {"name": "a", "friend": None}, "photo": "aGk="})
        self.assertEqual(item.output.write(result), {"Name": "Dog b'hi' 2", "friend": None})
        schema = item.signature.input.schema
        self.assertEqual((schema["required"], schema["properties"]["count"]["minimum"]), (["pet"], 1))
        self.assertEqual(schema["properties"]["photo"]["description"], "A photo.")
        self.assertEqual(item.output.schema["required"], ["Name"])
        self.assertNotIn("$ref", json.dumps([schema, item.output.schema]))

    def test_annotations_are_kept_in_either_spelling(self) -> None:
        for given in ({"readOnlyHint": True}, {"read_only_hint": True}, ToolAnnotations(read_only_hint=True)):
            tool("look", annotations=given)(lambda: None)
            self.assertEqual(TOOLS["look"].extra["annotations"], {"readOnlyHint": True})

    def test_each_stand_in_starts_empty_and_keeps_what_it_is_told(self) -> None:
        for _ in range(2):
            with testing.host() as host:
                call.progress(1, 2)
                self.assertEqual([kv.Bucket().increment("calls") for _ in range(2)], [1, 2])
                self.assertEqual(host.progresses, [(1, 2, None)])


if __name__ == "__main__":
    unittest.main()
