"""The tool that builder/examine.py calls. It runs in a cell, beside the sources that it reads."""

import ast
import marshal
import traceback
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from typing import Any

from state import UnreadableKeep, find_state
from toolcell import tool
from toolcell_runtime.layout import APP


@tool
def examine(sources: list[str], reached: list[str], packages: list[str]) -> Any:
    """`reached` are the sources that the tool imports, and `packages` are the other outermost modules that those do."""
    bytecode, trees = {}, {}
    for path in sources:
        try:
            tree = ast.parse(Path(APP, path).read_bytes(), path)
            bytecode[path] = marshal.dumps(compile(tree, f"{APP}/{path}", "exec", dont_inherit=True))
            trees[path] = tree
        except (SyntaxError, ValueError) as error:
            # A file that is never imported may be a template, or be for another Python.
            if path in reached:
                return {"error": "".join(traceback.format_exception_only(error)).strip()}
    try:
        keep, why = find_state({path: trees[path] for path in reached}, packages)
    except UnreadableKeep as mistake:
        return {"error": str(mistake)}
    return {"keep": keep, "why": why, "bytecode": bytecode, "magic": MAGIC_NUMBER}
