"""componentize-py imports this during the build, saves the memory, and takes the component's exports from it."""

import os
import sys

import _toolcell_shim

# Each module remembers its path, so the files must already be where they are in a cell.
_toolcell_shim.rename_preopen("/0/app", "toolcell")
sys.path.insert(0, "/toolcell/app/.toolcell/runtime")

from toolcell_runtime import preparation

globals().update(preparation.prepare(os.path.dirname(__file__)))
