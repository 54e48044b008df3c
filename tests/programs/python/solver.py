# /// script
# dependencies = ["numpy==2.6.0", "pydantic"]
# ///
"""A tool for the SDK that uses native packages."""

import numpy
import numpy.random
from pydantic import BaseModel, model_validator
from toolcell import Server

server = Server("solver", version="4.5.6")


class System(BaseModel):
    matrix: list[list[float]]
    right: list[float]

    @model_validator(mode="after")
    def fits(self) -> "System":
        if len(self.matrix) != len(self.right):
            raise ValueError("one value for each row")
        return self


@server.tool(annotations={"read_only_hint": True})
def solve(system: System) -> list[float]:
    return numpy.linalg.solve(system.matrix, system.right).round(9)


@server.tool
def draw() -> float:
    return numpy.random.rand()
