"""Compiles C into a module that the guest's Python can load, with a Zig that is fetched on first use."""

import functools
import os
import shutil
import sys
import tarfile
import zipfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import zstandard

from .cache import made
from .downloads import download, unpack_files
from .programs import BUILDER, Words, attempt, run, say

ZIG = "0.15.2"
#: The headers of exactly the version of Python that componentize-py has, as the shim reads the interpreter's structs.
PYTHON_HEADERS = (
    "https://conda.anaconda.org/conda-forge/linux-64/python-3.14.0-h32b2ec7_103_cp314.conda",
    "0b2b29d9de342b1a5fb4ef38dcce6e8d5edcd51f6f3dd29e62bca1f58a217d5d",
)
MODULE_SUFFIX = ".cpython-314-wasm32-wasi.so"
TARGET = ["-target", "wasm32-wasi", "-fPIC"]
C_FLAGS = [*TARGET, "-O2", "-g0", "-DNDEBUG", "-fvisibility=hidden", "-fwrapv", "-fno-strict-aliasing"]
LINK_FLAGS = ["--shared", "--experimental-pic", "--unresolved-symbols=import-dynamic", "--gc-sections", "--strip-debug"]


class CompileError(Exception):
    """It has the compiler's message."""


@functools.cache
def zig(cache: Path) -> Path:
    def install(folder: Path) -> None:
        say(f"Fetching Zig {ZIG}, to compile native code")
        pip = [
            sys.executable,
            "-I",
            "-m",
            "pip",
            "--disable-pip-version-check",
            "install",
            "--no-compile",
            "--only-binary=:all:",
        ]
        run([*pip, "--target", folder, f"ziglang=={ZIG}"], f"Zig cannot be fetched; install Zig {ZIG} yourself")

    installed = shutil.which("zig")
    if installed and attempt([installed, "version"]).stdout.strip() == ZIG:
        return Path(installed)
    return made(cache / f"zig-{ZIG}", install) / "ziglang" / "zig"


def python_headers(cache: Path) -> Words:
    def unpack(folder: Path) -> None:
        with zipfile.ZipFile(download(*PYTHON_HEADERS, cache)) as package:
            inner = package.open(next(name for name in package.namelist() if name.startswith("pkg-")))
            with tarfile.open(fileobj=zstandard.ZstdDecompressor().stream_reader(inner), mode="r|") as archive:
                unpack_files(archive, "include/python3.14/", folder)
        # This one describes Linux.
        (folder / "python3.14" / "pyconfig.h").unlink()

    return ["-I", made(cache / "headers", unpack) / "python3.14", "-I", BUILDER / "shim"]


def run_zig(arguments: Words, cache: Path) -> None:
    own_cache = str(cache / "zig-cache")
    done = attempt(
        [zig(cache), *arguments], env=os.environ | {"ZIG_GLOBAL_CACHE_DIR": own_cache, "ZIG_LOCAL_CACHE_DIR": own_cache}
    )
    if done.returncode:
        raise CompileError(done.stderr[-2000:].strip())


def compile_c(sources: Iterable[Path], flags: Words, cache: Path, into: Path) -> list[Path]:
    def compile_one(number: int, source: Path) -> Path:
        output = into / f"{number}-{source.stem}.o"
        run_zig(["cc", *C_FLAGS, *flags, "-c", source, "-o", output], cache)
        return output

    into.mkdir(parents=True, exist_ok=True)
    zig(cache)
    largest_first = sorted(sources, key=lambda source: (-source.stat().st_size, source))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(compile_one, range(len(largest_first)), largest_first))


def link(module: str, inputs: Words, cache: Path, output: Path) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    entry = f"--export=PyInit_{module.rpartition('.')[2]}"
    run_zig(["wasm-ld", *LINK_FLAGS, "--no-export-dynamic", entry, *inputs, "-o", output], cache)
