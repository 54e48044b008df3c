"""Runs componentize-py, which links the native modules, runs one module in WebAssembly, and saves the memory."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from . import shim, wasm
from .compiler import MODULE_SUFFIX
from .programs import Words, attempt, rewrite_module, tool

#: Importing packages takes seconds, so one that takes this long will not end.
PATIENCE = 600


class BuildError(Exception):
    """It has what componentize-py has printed."""


def componentize(world: Words, module: str, folders: list[Path], cache: Path) -> bytes:
    """The guest sees the folders as /0, /1 and so on. It can write to them, so each must be a copy."""
    real_modules = {}
    # componentize-py would obey such a file, and write where it says.
    for file in [
        file for folder in folders for file in folder.rglob("*") if file.name.lower() == "componentize-py.toml"
    ]:
        shutil.rmtree(file) if file.is_dir() else file.unlink()
    for file in (file for folder in folders for file in folder.rglob(f"*{MODULE_SUFFIX}")):
        _rewrite("with-arities", file)
        if wasm.throws(real := file.read_bytes()):
            _rewrite("without-throwing-functions", file)
            real_modules[file.read_bytes()] = real
    with tempfile.TemporaryDirectory() as temporary:
        output, for_shim = Path(temporary, "component.wasm"), Path(temporary, "shim")
        for_shim.mkdir()
        shutil.copy(shim.build(cache), for_shim / f"{shim.MODULE}{MODULE_SUFFIX}")
        # Without an environment of its own, componentize-py would bundle the machine's packages.
        Path(temporary, "empty", "lib", "python3", "site-packages").mkdir(parents=True)
        environment = os.environ | {"VIRTUAL_ENV": str(Path(temporary, "empty")), "RUST_BACKTRACE": "0"}
        paths = [part for folder in [*folders, for_shim] for part in ("-p", folder)]
        command = [tool("componentize-py"), *world, "componentize", module, "-o", output, *paths]
        try:
            done = attempt(command, env=environment, timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            sys.exit(
                f"the code was still being imported after {PATIENCE} s; a module may loop or wait as it is imported"
            )
        if done.returncode:
            raise BuildError((done.stdout + done.stderr).strip())
        return wasm.with_real_code(output.read_bytes(), real_modules)


def _rewrite(change: str, module: Path) -> None:
    if why := rewrite_module(change, module, module):
        raise BuildError(f"{module.name}: {why}")
