"""Builds the native module that the runtime and Emscripten's wheels need."""

import sys
import tempfile
from pathlib import Path

from . import compiler, wasm
from .cache import digest, made
from .programs import BUILDER

MODULE = "_toolcell_shim"
SOURCES = ["adapters.c", "emscripten.c", "module.c", "patches.c", "sqlite.c", "threads.c"]
#: The C library has these routines of the compiler's too, and does not export them.
ROUTINES = [
    "__addtf3",
    "__divtf3",
    "__eqtf2",
    "__extenddftf2",
    "__extendsftf2",
    "__fixtfdi",
    "__fixtfsi",
    "__fixunstfdi",
    "__fixunstfsi",
    "__floatditf",
    "__floatsitf",
    "__floatunditf",
    "__floatunsitf",
    "__getf2",
    "__gttf2",
    "__letf2",
    "__lttf2",
    "__multf3",
    "__multi3",
    "__netf2",
    "__subtf3",
    "__trunctfdf2",
    "__trunctfsf2",
    "__udivti3",
    "__umodti3",
    "__unordtf2",
]


def build(cache: Path) -> Path:
    carried = cache / "carried-shim.wasm"
    if carried.exists() and carried.stat().st_size:
        return carried

    def make(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as temporary:
            of_zig, sources = Path(temporary, "zig.o"), BUILDER / "shim"
            flags = ["-Wall", "-Werror", *compiler.python_headers(cache)]
            objects = compiler.compile_c([sources / name for name in SOURCES], flags, cache, Path(temporary))
            options = [*compiler.TARGET, "-OReleaseFast", "-fstrip", "-fcompiler-rt", f"-femit-bin={of_zig}"]
            compiler.run_zig(["build-obj", sources / "aes_gcm.zig", *options], cache)
            exports = ["--export-dynamic", *(f"--export={name}" for name in ROUTINES)]
            compiler.link(MODULE, [*exports, "-Bsymbolic", *objects, of_zig], cache, folder / "shim.wasm")
            with open(folder / "shim.wasm", "ab") as module:
                module.write(wasm.custom_section("notices", (sources / "zig-license.txt").read_bytes()))

    try:
        return made(cache / "native" / f"shim-{digest(BUILDER / 'shim', Path(__file__))}", make) / "shim.wasm"
    except compiler.CompileError as error:
        sys.exit(f"{error}\ntoolcell's own native module cannot be built; report that")
