"""Summarises numbers. `toolcell build examples/python/stats.py` makes a component of it."""

import statistics
from dataclasses import dataclass
from typing import Annotated

from toolcell import Field, tool


@dataclass
class Summary:
    mean: float
    median: float
    stdev: float


@tool
def describe(numbers: Annotated[list[float], Field(min_length=2)]) -> Summary:
    """Gives the mean, the median and the sample standard deviation of some numbers."""
    return Summary(statistics.mean(numbers), statistics.median(numbers), statistics.stdev(numbers))


@tool
def echo(text: str) -> str:
    """Gives the text back."""
    return text
