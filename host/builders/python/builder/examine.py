"""Has a tool's sources compiled and read by the Python that will run them, which may be newer than this one.

That happens in a cell, and none of the tool's own code runs.
"""

import base64
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from .archive import UNCHECKED
from .programs import BUILDER, run, say
from .project_files import Reached
from .snapshot import CONTROL, Snapshot, outermost

#: The limits are those of a build, and none of the user's own.
LIMITS = ["--timeout=10m", "--max-output=200MiB", "--memory=1GiB", "--max-component=1GiB"]


@dataclass
class Findings:
    keep: bool
    why: str
    #: By the path of each source file.
    bytecode: dict[str, bytes]
    magic: bytes

    def declaration(self) -> str:
        return f"{'An instance is kept for each caller' if self.keep else 'Each call gets a fresh instance'}, as {self.why}"

    def cached_bytecode(self) -> dict[str, bytes]:
        """Without these files, each instance would compile each module."""
        sources = {PurePosixPath(path): code for path, code in self.bytecode.items()}
        return {
            f"{source.parent / '__pycache__' / source.stem}.cpython-314.pyc": self.magic + UNCHECKED + code
            for source, code in sources.items()
        }


def examine(snapshot: Snapshot, files: dict[str, bytes], reached: Reached) -> Findings:
    sources = {path: content for path, content in files.items() if path.endswith(".py")}
    examiner = {f".toolcell/examiner/{file.name}": file.read_bytes() for file in (BUILDER / "examiner").glob("*.py")}
    entry = json.dumps({"command": "examiner", "path": [".toolcell/examiner"], "tool": "examiner"}).encode()
    packages = sorted(set(map(outermost, reached.imported)))
    arguments = json.dumps({"sources": list(sources), "reached": reached.modules, "packages": packages})
    with tempfile.TemporaryDirectory() as temporary:
        component = Path(temporary, "python.wasm")
        manifest = {"kind": "server", "sdk": {"keep": False}}
        component.write_bytes(snapshot.component(manifest, {".toolcell/entry": entry} | examiner | sources))
        say("Compiling")
        kept = {name: value for name, value in os.environ.items() if not name.startswith("TOOLCELL_")}
        command = [os.environ["TOOLCELL_PROGRAM"], "call", *LIMITS, component, "examine", "-"]
        why = "the sources cannot be compiled, for the reason above"
        found = json.loads(run(command, why, input=arguments, env=kept | {"XDG_DATA_HOME": temporary}))
    if "error" in found:
        sys.exit(CONTROL.sub("\ufffd", found["error"]))
    bytecode = {path: base64.b64decode(code) for path, code in found["bytecode"].items()}
    return Findings(found["keep"], CONTROL.sub("\ufffd", found["why"]), bytecode, base64.b64decode(found["magic"]))
