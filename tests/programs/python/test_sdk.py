"""The parts of the Python SDK that run natively."""

import dataclasses
import datetime
import enum
import json
import random
import unittest
from typing import Literal

from toolcell import call, kv, testing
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

    def test_each_stand_in_starts_empty_and_keeps_what_it_is_told(self) -> None:
        for _ in range(2):
            with testing.host() as host:
                call.progress(1, 2)
                self.assertEqual([kv.Bucket().increment("calls") for _ in range(2)], [1, 2])
                self.assertEqual(host.progresses, [(1, 2, None)])


if __name__ == "__main__":
    unittest.main()
